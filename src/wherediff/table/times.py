"""Times, as date types, as text and as numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\s*(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{{4}}"
    rf"|(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d\d(\d\d)?)([T ,].*)?",
    re.IGNORECASE,
)
_DAY_OR_MONTH_FIRST = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.]")
UNITS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def look_like_dates(levels: pd.Index) -> bool:
    return len(levels) > 0 and all(_DATE.fullmatch(level) for level in levels[:: len(levels) // 100 + 1])


def unit_since_1970(low: float, high: float) -> str | None:
    """Return the unit in which such numbers would be times from 1989 to 2049."""
    return next((unit for unit, count in UNITS_A_SECOND.items() if low > 0.6e9 * count and high < 2.5e9 * count), None)


def as_times(column: pd.Series) -> pd.Series | None:
    """Return a normalised column as times, or None if it holds none or could be read in two ways."""
    if column.dtype.kind == "M":
        return column
    if column.dtype == "category":
        parsed = _parsed(column.cat.categories)
        return None if parsed is None else pd.Series(parsed.take(column.cat.codes, fill_value=pd.NaT), name=column.name)
    if unit := unit_since_1970(column.min(), column.max()):
        microseconds = (column * (1e6 / UNITS_A_SECOND[unit])).round()
        return pd.to_datetime(microseconds, unit="us").dt.as_unit("us")
    if column.min() > 19_000_000 and column.max() < 21_001_232 and not (column % 1).any():  # as in 20240105
        days = pd.to_datetime(column.astype("Int64").astype("str"), format="%Y%m%d", errors="coerce")
        return days.dt.as_unit("us") if days.count() == column.count() else None
    return None


def with_times(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return a normalised table with the named columns as times, where they hold any."""
    return table.assign(**{name: times for name in names if (times := as_times(table[name])) is not None})


def seconds(times: pd.Series) -> np.ndarray:
    """Count from 1970, with NaN for a gap."""
    return (times - pd.Timestamp(0).as_unit("us")).dt.total_seconds().to_numpy()


def _parsed(levels: pd.Index) -> pd.DatetimeIndex | None:
    if not look_like_dates(levels):
        return None
    day_first = False
    if _DAY_OR_MONTH_FIRST.match(levels[0]):
        first, second = levels.str.extract(_DAY_OR_MONTH_FIRST).astype(float).max()
        if (first > 12) == (second > 12):
            return None
        day_first = first > 12
    times = pd.to_datetime(levels, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return None if times.hasnans else times.tz_localize(None).as_unit("us")
