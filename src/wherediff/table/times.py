"""Times, as date types, as text and as numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from wherediff.table.spacing import spaced

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\s*(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{{4}}"
    rf"|(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d\d(\d\d)?)([T ,].*)?",
    re.IGNORECASE,
)
_DAY_OR_MONTH_FIRST = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.]")
UNITS_A_SECOND = {unit: np.timedelta64(1, "s") / np.timedelta64(1, unit) for unit in ("s", "ms", "us", "ns")}
#: Numbers are taken for times only between these, in seconds since 1970: from 1989 to 2049.
_EARLIEST, _LATEST = 0.6e9, 2.5e9


def look_like_dates(levels: pd.Index) -> bool:
    return len(levels) > 0 and all(_DATE.fullmatch(level) for level in spaced(levels))


def unit_since_1970(numbers: pd.Series | np.ndarray) -> str | None:
    """Return the unit in which these numbers would be times of our day, if there is one."""
    low, high = numbers.min() / _EARLIEST, numbers.max() / _LATEST
    return next((unit for unit, count in UNITS_A_SECOND.items() if high < count < low), None)


def as_times(column: pd.Series) -> pd.Series | None:
    """Return a normalised column as times, or None if it holds none or could be read in two ways."""
    if column.dtype.kind == "M":
        return column
    if column.dtype == "category":
        parsed = _parsed(column.cat.categories)
        return None if parsed is None else pd.Series(parsed.take(column.cat.codes, fill_value=pd.NaT), name=column.name)
    if unit := unit_since_1970(column):
        microseconds = (column * (UNITS_A_SECOND["us"] / UNITS_A_SECOND[unit])).round()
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
        day_first, day_second = levels.str.extract(_DAY_OR_MONTH_FIRST).astype(float).max() > 12
        if day_first == day_second:  # only a number that cannot be a month tells which is the day
            return None
    times = pd.to_datetime(levels, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return None if times.hasnans else times.tz_localize(None).as_unit("us")
