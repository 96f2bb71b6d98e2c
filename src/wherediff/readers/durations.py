"""Durations and times of day as text. Both become seconds."""

from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

DAY = 86_400
_SECONDS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
#: As spreadsheets, Python, pandas and PostgreSQL write them: 0:05:00, 2:24 PM, -1 days +23:59:00.
_CLOCK = (
    r"(?i)^(?:(?P<days>-?\d+) days?,? ?)?(?:(?P<sign>[-+]?)(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?[ \x{202f}]?(?:(?P<half>[ap])\.?m\.?|z|[-+]\d\d(?::?\d\d)?)?)?$"
)
#: A stopwatch's 5:02.4.
_STOPWATCH = r"^(?P<sign>-?)(?P<minutes>\d+):(?P<seconds>[0-5]\d[.,]\d+)$"
#: .NET's 1.06:00:00.
_TIME_SPAN = r"^(?P<sign>-?)(?P<days>\d+)\.(?P<hours>\d\d):(?P<minutes>\d\d):(?P<seconds>\d\d(?:\.\d+)?)$"
#: ISO 8601's PT5M, as in JSON and OpenDocument.
_ISO = (
    r"^(?P<sign>-?)P(?:(?P<days>-?\d+)D)?"
    r"(?:T(?:(?P<hours>-?\d+)H)?(?:(?P<minutes>-?\d+)M)?(?:(?P<seconds>-?\d+(?:[.,]\d+)?)S)?)?$"
)


class Durations(NamedTuple):
    seconds: np.ndarray  # NaN for a cell that is none
    short: np.ndarray  # the cells such as 5:02, which are read as hours and minutes but could be minutes and seconds


def parse(cells: pa.Array) -> Durations:
    """Read each cell in whichever form it has."""
    import pyarrow.compute as pc

    def number(part: pa.Array) -> np.ndarray:
        digits = pc.replace_substring(pc.if_else(pc.equal(part, ""), None, part), ",", ".")
        return digits.cast("float64").to_numpy(zero_copy_only=False)

    seconds, short = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
    for form in (_CLOCK, _STOPWATCH, _TIME_SPAN, _ISO):
        found = pc.extract_regex(cells, form)
        fits = found.is_valid().to_numpy(zero_copy_only=False)
        parts = dict(zip(found.type.names, found.filter(fits).flatten(), strict=True))
        amounts = {unit: number(parts[unit]) * size for unit, size in _SECONDS.items() if unit in parts}
        sign = np.where(pc.equal(parts["sign"], "-"), -1, 1)
        if form is _CLOCK:
            half = pc.utf8_lower(parts["half"]).to_numpy(zero_copy_only=False)
            amounts["hours"] = np.where(half == "", amounts["hours"], amounts["hours"] % (DAY / 2))
            amounts["hours"] += (half == "p") * DAY / 2
            amounts["days"] = amounts["days"] * sign  # here the days have a sign of their own
            short[fits] = np.isnan(amounts["days"]) & np.isnan(amounts["seconds"]) & (half == "")
        table = np.array(list(amounts.values()))
        seconds[fits] = np.where(np.isnan(table).all(axis=0), np.nan, sign * np.nansum(table, axis=0))
    return Durations(seconds.round(9), short & ~np.isnan(seconds))


def written(duration: timedelta) -> str:
    """Spell a duration as a spreadsheet shows it."""
    minutes, rest = divmod(abs(duration), timedelta(minutes=1))
    fraction = f".{rest.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' * (duration.days < 0)}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}{fraction}"
