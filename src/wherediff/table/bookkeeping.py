"""Columns that label rows rather than measure them. A doubtful one is compared, since that mistake shows."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.table.times import UNITS_A_SECOND, as_times, look_like_dates, unit_since_1970

TIMESTAMP, CLOCK, IDENTIFIER, CALENDAR = "a timestamp", "a clock", "an identifier", "a part of the date"
#: So few values, if they repeat, are categories whatever they look like.
FEW_LEVELS = 20
#: With more values than this and none shared, the samples hold other individuals, not recoded categories.
_MANY_LEVELS = 150

_ID = "ids?|uuid|guid|uid"
_NUMBER = f"{_ID}|no|nr|num|number|key|code|name"
_INDIVIDUAL = (
    "user|customer|client|visitor|member|account|session|device|patient|subject|donor|participant|person|"
    "respondent|student|employee|household|animal|mouse"
)
_RECORD = "row|event|order|sample|record|cell|transaction|request|tail|serial|vehicle"
_NAMES_INDIVIDUALS = re.compile(
    rf"({_ID})|(.* )?(({_INDIVIDUAL})( ?({_NUMBER}))?|({_RECORD}) ?({_ID}|no|nr|num|number))"
)
_PLACE = "school|classroom|clinic|hospital|centre|center|site|store|village|team|batch|plate|cage"
_NAMES_A_CLUSTER = re.compile(rf"(.* )?({_ID}|({_PLACE})( ?({_NUMBER}))?)")
_NAMES_A_COUNTER = re.compile(rf"(.* )?({_ID}|itemid|index|idx|row|key|serial|no|nr|num|unnamed|event|record|seq)")
_MOMENT_WORDS = {"timestamp", "ts", "date", "datetime", "epoch", "created", "updated", "at"}
_TIME_WORDS = {"time", "sec", "seconds", "utc", "unix", *UNITS_A_SECOND, *_MOMENT_WORDS}
_DURATION_WORDS = {"response", "elapsed", "duration", "latency", "wait", "run", "cpu", "total", "reaction", "delay"}
_CALENDAR_WORDS = {"year", "quarter", "month", "week", "day", "weekday", "dow", "of", "name"}
_CLOCK_WORDS = {"hdr", "clock", "tick", "ticks", "counter", "acquisition", "acq"}
_FILE = re.compile(r".+\.(csv|tsv|txt|fcs|png|jpe?g|tiff?|wav|json|h5|npy|parquet|gz|pdf|xlsx?)", re.IGNORECASE)
_FILE_WORDS = {"file", "filename", "path", "filepath"}


class Files(NamedTuple):
    """The rows of a table that came from each file, sample or subject, in the order in which they were written."""

    rows: Sequence[np.ndarray]
    are_subjects: bool = False


def bookkeeping(column: pd.Series, files: Files) -> str | None:
    """Say what a normalised column is, if it plainly labels rows."""
    parts = _parts(column, files)
    if not parts or (reason := _resembled(column, parts, files)) is None:
        return None
    distinct = len(pd.unique(np.concatenate(parts)))
    unrepeated = sum(map(len, parts)) > 6 and all(len(pd.unique(part)) == len(part) for part in parts)
    return reason if distinct > FEW_LEVELS or unrepeated else None


def label_kind(column: pd.Series, files: Files) -> str | None:
    """Say what an uncompared column is if it may tie rows together. Unlike bookkeeping, it may have few values."""
    if not (parts := _parts(column, files)):
        return None
    if (reason := _resembled(column, parts, files)) in (TIMESTAMP, CLOCK):
        return reason
    if not names_a_label(column.name) or (column.dtype == np.float64 and (column % 1).any()):
        return None
    if not _unshared(parts):
        return bookkeeping(column, files)
    return None if column.dtype == "category" and len(parts) == 2 and respelt(column, *parts) else IDENTIFIER


def names_a_label(name: object) -> bool:
    """Whether a column is named like a cluster of rows, or a moment."""
    words = _words(name)
    is_time = bool(_TIME_WORDS.intersection(words) or words == ["day"]) and not _DURATION_WORDS.intersection(words)
    return is_time or names_a_cluster(name)


def names_a_cluster(name: object) -> bool:
    return names_individuals(name) or bool(_NAMES_A_CLUSTER.fullmatch(" ".join(_words(name))))


def is_calendar_part(column: pd.Series, times: pd.Series) -> bool:
    """Whether a column only restates the date: it is named so, and nearly never changes within an hour."""
    if not _CALENDAR_WORDS.issuperset(_words(column.name)) or not _words(column.name):
        return False
    return bool(column.groupby(times.dt.floor("h").to_numpy()).nunique().gt(1).mean() < 0.05)


def joint_clocks(table: pd.DataFrame, files: Files) -> list[str]:
    """Return the columns that rise evenly from zero through every file, if there are several.

    Sorting a file makes only one measurement rise, but an instrument's clocks all do.
    """
    spaced = files.rows[0][:: len(files.rows[0]) // 100 + 1]
    numbers = table.take(spaced).select_dtypes("float")
    rising = numbers.columns[(np.diff(numbers.to_numpy(), axis=0) >= 0).all(axis=0)]
    found = [name for name in rising if all(_counts_up(table[name].to_numpy()[rows]) for rows in files.rows)]
    return found if len(found) > 1 else []


def holds_times(numbers: pd.Series) -> bool:
    """Whether a column of numbers is named as a moment in time, and its values agree."""
    words = set(_words(numbers.name))
    if not words & (_MOMENT_WORDS | {"time"}) or words & _DURATION_WORDS:
        return False
    if unit := unit_since_1970(numbers.min(), numbers.max()):
        return words.intersection(UNITS_A_SECOND) <= {unit}
    return as_times(numbers) is not None


def respelt(column: pd.Series, first: np.ndarray, second: np.ndarray) -> tuple[str, str] | None:
    """Return an example if most of two samples' levels differ only in case, spaces, leading zeros or a prefix."""
    spellings = [column.cat.categories[np.unique(codes)] for codes in (first, second)]
    folded = [levels.str.casefold().str.replace(r"[\W_]+", "", regex=True) for levels in spellings]
    prefixes = [_shared_letters(levels) for levels in folded]
    shorter, longer = sorted(prefixes, key=len)
    if names_individuals(column.name) and not longer.endswith(shorter):
        return None  # such as users A1, A2, ... and B1, B2, ...
    for cuts in ((0, 0), [len(prefix) for prefix in prefixes]):
        one, other = (
            dict(zip(keys.str[cut:].str.lstrip("0"), levels, strict=True))
            for keys, levels, cut in zip(folded, spellings, cuts, strict=True)
        )
        if 2 * len(alike := one.keys() & other.keys()) > min(map(len, spellings)):
            return one[min(alike)], other[min(alike)]
    return None


def names_individuals(name: object) -> bool:
    return bool(_NAMES_INDIVIDUALS.fullmatch(" ".join(_words(name))))


def _parts(column: pd.Series, files: Files) -> list[np.ndarray]:
    values = column.cat.codes.to_numpy() if column.dtype == "category" else column.to_numpy()
    filled = column.notna().to_numpy()
    return [part for rows in files.rows if len(part := values[rows[filled[rows]]])]


def _resembled(column: pd.Series, parts: Sequence[np.ndarray], files: Files) -> str | None:
    if column.dtype == np.float64:
        return _of_numbers(column, parts, files.are_subjects)
    return TIMESTAMP if column.dtype.kind == "M" else _of_text(column, parts)


def _shared_letters(levels: pd.Index) -> str:
    pairs = takewhile(
        lambda pair: pair[0] == pair[1] and pair[0].isalpha(), zip(min(levels), max(levels), strict=False)
    )
    return "".join(letter for letter, _ in pairs)


def _words(name: object) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))]


def _unshared(parts: Sequence[np.ndarray]) -> bool:
    """Whether nearly every row holds a value that no other file has."""
    holders = pd.Series(np.concatenate([pd.unique(part) for part in parts])).value_counts()
    return len(parts) > 1 and pd.Series(np.concatenate(parts)).isin(holders.index[holders == 1]).mean() > 0.95


def _of_text(column: pd.Series, parts: Sequence[np.ndarray]) -> str | None:
    counts = np.bincount(np.concatenate(parts))
    levels, n = column.cat.categories[np.flatnonzero(counts)], counts.sum()
    if look_like_dates(levels):
        return TIMESTAMP
    unshared = _unshared(parts)
    if unshared and len(parts) == 2 and len(levels) < 0.9 * n and respelt(column, *parts):
        return None
    in_files = _FILE_WORDS.intersection(_words(column.name))
    is_file = all(_FILE.fullmatch(level) or (in_files and "." in level) for level in levels[:100])
    once_a_file = n > FEW_LEVELS * len(parts) and all(len(pd.unique(part)) == len(part) for part in parts)
    if len(levels) == n or once_a_file or (2 * counts[counts <= 2].sum() > n and counts.max() < 0.1 * n):
        return "a file name" if is_file else "an identifier or free text: its values rarely repeat"
    if is_file and unshared:
        return "a file name"
    return IDENTIFIER if names_individuals(column.name) or (unshared and len(levels) > _MANY_LEVELS) else None


def _of_numbers(column: pd.Series, parts: Sequence[np.ndarray], are_subjects: bool) -> str | None:
    """Say what kind of label a column of numbers is, if any. Being sorted is not enough to make it one."""
    words = _words(column.name)
    if holds_times(column):
        return TIMESTAMP
    whole = all(np.array_equal(part[:1000], part[:1000].round()) for part in parts)
    if whole and (reason := _of_whole_numbers(column.name, parts)):
        return reason
    if not all(map(_in_order, parts)):
        return None
    rising, even = all(part[0] <= part[-1] for part in parts), all(map(_at_an_even_pace, parts))
    if rising and _CLOCK_WORDS.intersection(words):
        return CLOCK
    # A sorted duration, such as a survival time, is uneven. So may be the channel that cytometers call Time.
    if words and _TIME_WORDS.issuperset(words) and (even or (rising and (are_subjects or column.name == "Time"))):
        return CLOCK
    if are_subjects and all(map(_counts_up, parts)):
        return CLOCK
    apart = max(part.min() for part in parts) > min(part.max() for part in parts)
    return TIMESTAMP if even and apart and unit_since_1970(column.min(), column.max()) else None


def _of_whole_numbers(name: object, parts: Sequence[np.ndarray]) -> str | None:
    if names_individuals(name):
        return IDENTIFIER
    counter = _NAMES_A_COUNTER.fullmatch(" ".join(_words(name)))
    if not counter and any(len(pd.unique(part[:1000])) < len(part[:1000]) for part in parts):
        return None
    distinct, n = sum(len(pd.unique(part)) for part in parts), sum(map(len, parts))
    if distinct < n:
        named = re.fullmatch(_ID, _words(name)[-1]) if counter else None
        return IDENTIFIER if named and (2 * distinct > n or (distinct > _MANY_LEVELS and _unshared(parts))) else None
    steps = [np.diff(np.sort(part)) for part in parts if len(part) > 1]
    span = max(part.max() for part in parts) - min(part.min() for part in parts)
    dense = span < 1.1 * len(pd.unique(np.concatenate(parts)))
    # Two rows alone are always evenly spaced, so a few more steps are needed.
    regular = sum(len(step) - 1 for step in steps) > 3 and all(np.mean(step == step.min()) > 0.9 for step in steps)
    return "a row number" if counter or dense or regular else None


def _in_order(values: np.ndarray) -> bool:
    return bool(np.all(values[1:] >= values[:-1]) or np.all(values[1:] <= values[:-1]))


def _at_an_even_pace(values: np.ndarray) -> bool:
    """Whether sorted values lie near a line. Random arrivals stray from it by about 1 / sqrt(n) of their range."""
    slack = max(0.1, 2 / np.sqrt(len(values))) if len(values) >= 100 else 0.1
    return bool(np.abs(values - np.linspace(values[0], values[-1], len(values))).max() <= slack * np.ptp(values))


def _counts_up(values: np.ndarray) -> bool:
    from_zero = len(values) > FEW_LEVELS and 0 <= values[0] < 0.1 * values[-1]
    return from_zero and _in_order(values) and _at_an_even_pace(values) and len(pd.unique(values)) > FEW_LEVELS
