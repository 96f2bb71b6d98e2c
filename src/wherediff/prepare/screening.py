"""Which columns and rows to leave out, and why."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

#: Missing values count as "more on one side" when chance would do that this rarely. It is the only
#: choice of features that reads the labels in favour of a finding, so it bounds what that adds to the level.
LOPSIDED_MISSING = 1e-4
_FEW_LEVELS = 20

_ID_WORDS = {"id", "ids", "idx", "uid", "uuid", "guid", "rowid", "serial"}
_COUNTER_WORDS = {"index", "row", "key", "no", "nr", "num", "number", "n", "unnamed", "event", "record", "seq"}
_TIME_WORDS = {"timestamp", "time", "ts", "date", "datetime", "epoch", "created", "updated", "at"}
_DATE = re.compile(r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ].*)?")
_FILE = re.compile(r".+\.(csv|tsv|txt|fcs|png|jpe?g|tiff?|wav|json|h5|npy|parquet|gz|pdf|xlsx?)", re.IGNORECASE)


class LeftOut(NamedTuple):
    """One line of a result's `left_out` table."""

    kind: str  # "column"; "separating" for a column that alone tells the samples apart; or "rows"
    column: str
    sample: str  # "x", "y" or "both"
    rows: int
    reason: str


def left_out_table(entries: Sequence[LeftOut]) -> pd.DataFrame:
    return pd.DataFrame(entries, columns=["kind", "column", "sample", "count", "reason"]).astype({"count": int})


def screen_columns(table: pd.DataFrame, in_y: np.ndarray, trusted: Collection[str]) -> list[LeftOut]:
    """Return the columns that say nothing or, unless `trusted`, that would make any two files differ."""
    found = []
    for name, column in table.items():
        present = ~pd.isna(column.array)
        values = column.array.codes if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()
        sides = values[present & ~in_y], values[present & in_y]
        kind, reason = "column", None
        if not present.any():
            reason = "empty"
        elif column.dtype.kind == "M":
            reason = "a timestamp"
        elif _is_constant(values[present]) and present.mean() > 0.98:
            reason = "constant"
        elif name in trusted:
            continue
        elif min(map(len, sides)) == 0:
            kind, reason = "separating", f"empty in {'x' if len(sides[0]) == 0 else 'y'} only"
        elif all(map(_is_constant, sides)) and not _is_constant(values[present]):
            first, second = (column[present & side].iloc[0] for side in (~in_y, in_y))
            kind, reason = "separating", f"always {_spelt(first)} in x and {_spelt(second)} in y"
        else:
            reason = bookkeeping(column, [present & ~in_y, present & in_y])
        if reason:
            found.append(LeftOut(kind, str(name), "both", len(table), reason))
    return found


def bookkeeping(column: pd.Series, files: Sequence[np.ndarray]) -> str | None:
    """Say what a column is if it labels rows rather than measures them. `files` mark each file's filled rows."""
    if column.dtype == "category":
        return _text_bookkeeping(column)
    return _numeric_bookkeeping(str(column.name), [column.to_numpy()[rows] for rows in files])


def screen_rows(table: pd.DataFrame, in_y: np.ndarray) -> tuple[np.ndarray, list[LeftOut]]:
    """Return which rows to keep. Rows with a missing value go only if they are few and not one-sided."""
    missing = {name: table[name].isna().to_numpy() for name in table.columns[table.isna().any()]}
    n, tests = len(table), len(missing)
    few = max(0.02 * n, min(10, 0.1 * n))
    missing = {name: rows for name, rows in missing.items() if rows.sum() <= few}
    missing = {name: rows for name, rows in missing.items() if tests * _balance(rows, in_y) > LOPSIDED_MISSING}
    dropped = np.logical_or.reduce([np.zeros(n, bool), *missing.values()])
    if dropped.sum() > max(few, 0.05 * n):
        return np.ones(n, bool), []
    return ~dropped, [
        LeftOut("rows", name, sample, int(np.sum(rows & side)), "a missing or infinite value")
        for name, rows in missing.items()
        for sample, side in (("x", ~in_y), ("y", in_y))
        if np.any(rows & side)
    ]


def _balance(rows: np.ndarray, in_y: np.ndarray) -> float:
    """The two-sided chance of a split of these rows that is so uneven."""
    from scipy.stats import hypergeom

    law, count = hypergeom(len(in_y), in_y.sum(), rows.sum()), in_y[rows].sum()
    return 2 * min(law.cdf(count), law.sf(count - 1))


def _is_constant(values: np.ndarray) -> bool:
    """Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, are one value."""
    low, high = float(values.min()), float(values.max())
    return high - low <= 4 * float(np.finfo(float).eps) * abs(high)


def _spelt(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else repr(value)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _text_bookkeeping(column: pd.Series) -> str | None:
    levels = column.cat.categories
    if all(_DATE.fullmatch(level) for level in levels[:100]):
        return "a timestamp"
    if all(_FILE.fullmatch(level) for level in levels[:100]):
        return "a file name"
    if len(levels) > max(_FEW_LEVELS, column.count() / 4) or len(levels) == column.count() > 6:
        return "an identifier or free text: its values rarely repeat"
    if len(levels) > _FEW_LEVELS and _ID_WORDS.intersection(_words(str(column.name))[-1:]):
        return "an identifier"
    return None


def _numeric_bookkeeping(name: str, sides: Sequence[np.ndarray]) -> str | None:
    """A measurement is never taken for bookkeeping on its name alone, nor only because the file is sorted by it."""
    words = _words(name)
    steps = [np.diff(side) for side in sides]
    ordered = all(np.all(step >= 0) or np.all(step <= 0) for step in steps)
    low, high = min(side.min() for side in sides), max(side.max() for side in sides)
    since_1970 = any(0.6e9 * unit < low and high < 2.5e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    timed = _TIME_WORDS.intersection(words)
    if (since_1970 and (timed or ordered)) or (timed and ordered and _TIME_WORDS.issuperset(words)):
        return "a timestamp"
    if not all(np.array_equal(side[:1000], side[:1000].round()) for side in sides):
        return None
    distinct = [len(pd.unique(side)) for side in sides]
    unrepeated = distinct == [len(side) for side in sides] and sum(distinct) > 6
    if _ID_WORDS.intersection(words[-1:] + words[:1]) and (unrepeated or max(distinct) > _FEW_LEVELS):
        return "an identifier"
    gapless = all(np.ptp(side) < 1.1 * len(side) for side in sides) or high - low < 1.1 * sum(distinct)
    if unrepeated and (gapless or (words and _COUNTER_WORDS.issuperset(words))):
        return "a row number"
    return None
