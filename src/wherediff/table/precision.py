"""Numbers that were saved with fewer digits in one sample are compared with those digits in all."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wherediff.table.spacing import spaced

#: Decimal places, significant digits, and whether in single precision.
type Precision = tuple[int, int, bool]

#: More places and digits than any float has.
_ALL_PLACES, _ALL_DIGITS = 400, 17
_EXACT, _SINGLE = (_ALL_PLACES, _ALL_DIGITS, False), (_ALL_PLACES, _ALL_DIGITS, True)
#: With fewer places or digits than this, rounding could hide a change of kind, such as scores that became 0 or 1.
_HARMLESS = 3
#: A sample with fewer places counts as rounded if it has this many values, and this share of another's are finer.
_FEWEST_VALUES, _LEAST_FINER = 6, 0.4
#: The formats that show in a sample's values. With more digits, rounding cannot be told from the error of arithmetic.
_PLACES, _DIGITS = np.arange(15), np.arange(_HARMLESS, 13)
#: Samples that differ only beyond these digits are rounded to them.
_SURE = _ALL_PLACES, 10, False
_FLOAT32 = np.finfo(np.float32)


def coarsest_precision(table: pd.DataFrame, groups: Sequence[np.ndarray]) -> dict[str, Precision]:
    """Return the precision to round to, for the columns in which the groups of rows differ in it."""
    numbers, found = table.select_dtypes("float"), {}
    for name, *samples in zip(numbers, *(numbers.take(spaced(rows)).to_numpy().T for rows in groups), strict=True):
        samples = [values for sample in samples if len(values := sample[~np.isnan(sample)])]
        if len(samples) > 1 and (precision := _best_match(samples, _coarsest(samples))) != _EXACT:
            found[name] = precision
    return found


def at_precision(table: pd.DataFrame, precision: Mapping[str, Sequence[int]]) -> pd.DataFrame:
    """Round those columns of a normalised table that `precision` lists."""
    names = table.select_dtypes("float").columns.intersection(list(precision))
    return table.assign(**{name: _rounded(table[name].to_numpy(), *precision[name]) for name in names})


def _coarsest(samples: Sequence[np.ndarray]) -> Precision:
    """Return the fewest places and digits that any sample was saved with, if another has more."""
    own = [_precision_of(_distinct(sample)) for sample in samples]
    if len(set(own)) == 1:
        return _EXACT
    all_places, all_digits, singles = zip(*own, strict=True)
    fewest_places, fewest_digits = _ALL_PLACES, _ALL_DIGITS
    for sample, (places, digits, _) in zip(samples, own, strict=True):
        is_coarser = places < max(all_places) or digits < max(all_digits)
        if is_coarser and (places >= _HARMLESS or _is_another_format(sample, samples, places, digits)):
            fewest_places, fewest_digits = min(fewest_places, places), min(fewest_digits, digits)
    return fewest_places, fewest_digits, any(singles)


def _is_another_format(sample: np.ndarray, samples: Sequence[np.ndarray], places: int, digits: int) -> bool:
    """A few fractions among whole numbers are a real difference. Only many finer values show a change of format."""
    finer = max(np.mean(~_fits(other, places, digits, _FLOAT32.eps)) for other in samples)
    return bool(finer > _LEAST_FINER) and len(_distinct(sample)) >= _FEWEST_VALUES


def _best_match(samples: Sequence[np.ndarray], found: Precision) -> Precision:
    """Return the precision that was `found`, unless one that no sample shows by itself makes more values equal."""
    if found == _EXACT:
        # Text with more than `_DIGITS` does not look rounded. Whole numbers that differ in a late digit really differ.
        values = [_distinct(sample[sample != sample.round()]) for sample in samples]
        pooled = pd.unique(np.concatenate(values))
        across = _count(pooled, _SURE) < len(pooled)
        return _SURE if across and all(_count(each, _SURE) == len(each) for each in values) else found
    # Text that was written from single precision looks rounded to about 8 digits, but its last one is not.
    values = list(map(_distinct, samples))
    pooled = np.concatenate(values)
    return _SINGLE if _count(pooled, _SINGLE) < _count(pooled, found) and any(map(_was_single, values)) else found


def _count(values: np.ndarray, precision: Precision) -> int:
    """Return how many of the values still differ once they are rounded."""
    return len(pd.unique(_rounded(values, *precision)))


def _was_single(values: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(values.astype(np.float32).astype(str).astype(float), values)


def _precision_of(values: np.ndarray) -> Precision:
    """Return the fewest places and digits that write all these values."""
    size = np.abs(values).max()
    if not (values % 1).any() and size < 1 / _FLOAT32.resolution:
        return 0, _ALL_DIGITS, False
    single = bool(size < _FLOAT32.max) and np.array_equal(values.astype(np.float32), values)
    slack = 2 * (_FLOAT32.eps if single else np.finfo(float).eps)
    digits = int(_DIGITS[_fits(values, _ALL_PLACES, _DIGITS[:, None], slack).all(axis=1)].min(initial=_ALL_DIGITS))
    if digits >= (_FLOAT32.precision if single else _ALL_DIGITS):
        return _ALL_PLACES, _ALL_DIGITS, single
    places = int(_PLACES[_fits(values, _PLACES[:, None], _ALL_DIGITS, slack).all(axis=1)].min(initial=_ALL_PLACES))
    # Prices up to 99.99 have four digits, but only because they have two places. 0.5 is the same in either precision.
    digits_matter = digits - 1 - _exponent(size) < places
    single_matters = single and not _fits(values, places, digits, 0).all()
    return places, digits if digits_matter else _ALL_DIGITS, single_matters


def _rounded(values: np.ndarray, places: np.ndarray | int, digits: np.ndarray | int, single: int = False) -> np.ndarray:
    """Round to whichever is coarser. A value that would overflow, or has no more digits anyway, stays as it is."""
    exponent = _exponent(values)
    kept = np.minimum(places, digits - 1 - exponent)
    with np.errstate(over="ignore", invalid="ignore"):
        scale = 10.0 ** np.abs(kept)
        rounded = np.where(kept >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)
        rounded = np.where(np.isfinite(rounded) & (kept + exponent < _ALL_DIGITS - 1), rounded, values)
        narrow = rounded.astype(np.float32) if single else rounded
    return np.where(np.isfinite(narrow), narrow, rounded)


def _fits(
    values: np.ndarray, places: np.ndarray | int, digits: np.ndarray | int, slack: float | np.floating
) -> np.ndarray:
    """Return which values rounding moves by at most this share of their size."""
    return np.abs(values - _rounded(values, places, digits)) <= slack * np.abs(values)


def _exponent(values: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(np.abs(np.where(values == 0, 1, values))))


def _distinct(sample: np.ndarray) -> np.ndarray:
    return pd.unique(sample)[:100]
