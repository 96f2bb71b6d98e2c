"""Numbers that were saved with fewer digits in one sample are compared with those digits in all."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

#: Decimal places, significant digits, and whether in single precision.
type Precision = tuple[int, int, bool]

_ALL_PLACES, _ALL_DIGITS = 400, 17
_PLACES, _DIGITS = np.arange(15), np.arange(3, 13)
#: With fewer places than this, rounding could hide a change of kind, such as scores that became 0 or 1.
_HARMLESS_PLACES = 3
_FEWEST_VALUES = 6
#: Past `_DIGITS`, rounding cannot be told from arithmetic. Samples that agree to this many digits are rounded to them.
_SURE_DIGITS = 10


def coarsest_precision(table: pd.DataFrame, groups: Sequence[np.ndarray]) -> dict[str, Precision]:
    """Return the precision to round to, for the columns in which the groups of rows differ in it."""
    numbers = table.select_dtypes("float")
    spaced = [numbers.take(rows[:: len(rows) // 1000 + 1]).to_numpy() for rows in groups]
    found = {}
    for index, name in enumerate(numbers.columns):
        samples = [each[:, index] for each in spaced]
        samples = [values for sample in samples if len(values := sample[np.isfinite(sample)])]
        if len(samples) > 1 and (precision := _coarsest(samples) or _alike_but_for_last_digits(samples)):
            found[name] = precision
    return found


def at_precision(table: pd.DataFrame, precision: Mapping[str, Sequence[int]]) -> pd.DataFrame:
    """Round those columns of a normalised table that `precision` lists."""
    names = [name for name in precision if name in table and table[name].dtype == np.float64]
    if not names:
        return table
    columns = pd.DataFrame({name: _rounded(table[name].to_numpy(), *precision[name]) for name in names}, table.index)
    return pd.concat([table.drop(columns=names), columns], axis=1)[table.columns]


def _coarsest(samples: Sequence[np.ndarray]) -> Precision | None:
    distinct = [pd.unique(sample)[:100] for sample in samples]
    own = [_precision_of(values) for values in distinct]
    if len(set(own)) == 1:
        return None
    places, digits, single = _ALL_PLACES, _ALL_DIGITS, any(each[2] for each in own)
    for values, (its_places, its_digits, _) in zip(distinct, own, strict=True):
        harmless = its_places >= _HARMLESS_PLACES
        # A few fractions among whole numbers are a real difference. Only many of them show a change of format.
        finer = max(np.mean(~_close(sample, _rounded(sample, its_places, its_digits), 1e-7)) for sample in samples)
        if harmless or (len(values) >= _FEWEST_VALUES and finer > 0.4):
            places, digits = min(places, its_places), min(digits, its_digits)
    finest = max(each[0] for each in own), max(each[1] for each in own)
    if (places >= finest[0] and digits >= finest[1]) and not single:
        return None
    # Text that was written from single precision looks rounded to about 8 digits, but its last one is not.
    pooled = np.concatenate(distinct)
    readings = [(places, digits, single), (_ALL_PLACES, _ALL_DIGITS, True)]
    if single or not any(_was_single(values) for values, each in zip(distinct, own, strict=True) if each[0] == places):
        return readings[0]
    return min(readings, key=lambda precision: len(np.unique(_rounded(pooled, *precision))))


def _alike_but_for_last_digits(samples: Sequence[np.ndarray]) -> Precision | None:
    """Return `_SURE_DIGITS` if rounding to them makes values equal across samples, but none within a sample."""
    distinct = [pd.unique(sample[sample != np.rint(sample)])[:100] for sample in samples]
    rounded = [pd.unique(_rounded(values, _ALL_PLACES, _SURE_DIGITS)) for values in distinct]
    joined = len(pd.unique(np.concatenate(rounded))) < len(pd.unique(np.concatenate(distinct)))
    return (_ALL_PLACES, _SURE_DIGITS, False) if joined and [*map(len, rounded)] == [*map(len, distinct)] else None


def _was_single(values: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(values.astype(np.float32).astype(str).astype(float), values)


def _precision_of(values: np.ndarray) -> Precision:
    """Return the fewest places and digits that write all these values."""
    if np.array_equal(values, np.rint(values)) and np.abs(values).max() < 1e6:
        return 0, _ALL_DIGITS, False
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    single = np.array_equal(narrow, values)
    slack = 2 * np.finfo(np.float32 if single else np.float64).eps
    if not single and not _close(values, _rounded(values, _ALL_PLACES, _DIGITS[-1]), slack).all():
        return _ALL_PLACES, _ALL_DIGITS, False
    by_places = _close(values, _rounded(values, _PLACES[:, None], _ALL_DIGITS), slack).all(axis=1)
    by_digits = _close(values, _rounded(values, _ALL_PLACES, _DIGITS[:, None]), slack).all(axis=1)
    places = int(_PLACES[by_places.argmax()]) if by_places.any() else _ALL_PLACES
    digits = int(_DIGITS[by_digits.argmax()]) if by_digits.any() else _ALL_DIGITS
    if single and digits > 5:
        return _ALL_PLACES, _ALL_DIGITS, True
    limited = digits - 1 - _exponent(values).max() < places
    inexact = single and not np.array_equal(values, _rounded(values, places, digits))
    return places, digits if limited else _ALL_DIGITS, inexact


def _rounded(values: np.ndarray, places: np.ndarray | int, digits: np.ndarray | int, single: int = False) -> np.ndarray:
    exponent = _exponent(values)
    kept = np.minimum(places, digits - 1 - exponent)
    with np.errstate(over="ignore", invalid="ignore"):
        scale = 10.0 ** np.abs(kept)
        rounded = np.where(kept >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)
        rounded = np.where(np.isfinite(rounded) & (kept + exponent < _ALL_DIGITS - 1), rounded, values)
        narrow = rounded.astype(np.float32) if single else rounded
    return np.where(np.isfinite(narrow), narrow, rounded)


def _exponent(values: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(np.abs(np.where(values == 0, 1e-300, values))))


def _close(values: np.ndarray, rounded: np.ndarray, slack: float) -> np.ndarray:
    return np.abs(values - rounded) <= slack * np.abs(values)
