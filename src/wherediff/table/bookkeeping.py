"""Columns that label rows rather than measure them.

Values decide. Where they fit a label and a measurement alike, the name breaks the tie. A doubtful column is compared.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.table.times import UNITS_A_SECOND, as_times, look_like_dates, unit_since_1970

TIMESTAMP, CLOCK, IDENTIFIER, CALENDAR = "a timestamp", "a clock", "an identifier", "a part of the date"
#: So few values, if they repeat and the samples share them, are categories whatever they look like.
FEW_LEVELS = 20
#: More values than this may be individuals, of whom each sample has others.
MANY_LEVELS = 150
_MOST_ASIDE = 24

_ID = "ids?|uuid|guid|uid"
_NUMBER = f"{_ID}|no|nr|num|number|key|code|name"
_INDIVIDUAL = (
    "user|customer|client|visitor|member|account|session|device|patient|subject|donor|participant|person|"
    "respondent|student|employee|household|animal|mouse"
)
_RECORD = "row|event|order|sample|record|cell|transaction|request|tail|serial|vehicle"
_PLACE = "school|classroom|clinic|hospital|centre|center|site|store|village|team|batch|plate|cage"
_NAMES_INDIVIDUALS = re.compile(
    rf"({_ID})|(?!.*\bper )(.* )?(({_INDIVIDUAL})( ?({_NUMBER}))?|({_RECORD}) ?({_ID}|no|nr|num|number))"
)
_NAMES_A_CLUSTER = re.compile(rf"{_NAMES_INDIVIDUALS.pattern}|(?!.*\bper )(.* )?({_ID}|({_PLACE})( ?({_NUMBER}))?)")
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
    values = column.cat.codes.to_numpy() if column.dtype == "category" else column.to_numpy()
    filled = column.notna().to_numpy()
    if not (parts := [part for rows in files.rows if len(part := values[rows[filled[rows]]])]):
        return None
    if column.dtype == np.float64:
        reason = _of_numbers(column, parts, files.are_subjects)
    else:
        reason = TIMESTAMP if column.dtype.kind == "M" else _of_text(column, parts)
    if reason is None or len(pd.unique(np.concatenate(parts))) > FEW_LEVELS:
        return reason
    distinct = [len(pd.unique(part)) for part in parts]
    unrepeated = sum(distinct) == sum(map(len, parts)) > 6
    return reason if unrepeated or (max(distinct) > 1 and _unshared(parts)) else None


def worth_keeping(names: Iterable[str]) -> list[str]:
    """Of columns that the user set aside, return those to look at for ties among rows: the first, and any so named."""
    return [
        name
        for place, name in enumerate(names)
        if place < _MOST_ASIDE or names_a_cluster(name) or _TIME_WORDS.intersection(_words(name))
    ]


def names_a_cluster(name: object) -> bool:
    return bool(_NAMES_A_CLUSTER.fullmatch(" ".join(_words(name))))


def calendar_parts(table: pd.DataFrame, times: pd.Series | None, groups: Sequence[np.ndarray]) -> list[str]:
    """Return the columns that only restate the date, of groups that are of different times.

    Such a column changes once a day at most, and is named so. `times` are those that the groups are by, if any.
    """
    if not (named := [name for name in table if _words(name) and _CALENDAR_WORDS.issuperset(_words(name))]):
        return []
    if times is None:
        dated = (as_times(each) for _, each in table.items() if each.dtype != np.float64 or holds_times(each))
        times = next((each for each in dated if each is not None), None)
        if times is None or max(times[rows].min() for rows in groups) <= min(times[rows].max() for rows in groups):
            return []
    in_order, days = table[named].take(np.argsort(times.to_numpy(), kind="stable")), times.dt.floor("D").nunique()
    return [name for name, column in in_order.items() if np.count_nonzero(np.diff(pd.factorize(column)[0])) <= days]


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
    """Whether a column of numbers could be moments in time, and is named as one."""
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
    if _NAMES_INDIVIDUALS.fullmatch(" ".join(_words(column.name))) and not longer.endswith(shorter):
        return None  # such as users A1, A2, ... and B1, B2, ...
    for cuts in ((0, 0), [len(prefix) for prefix in prefixes]):
        one, other = (
            dict(zip(keys.str[cut:].str.lstrip("0"), levels, strict=True))
            for keys, levels, cut in zip(folded, spellings, cuts, strict=True)
        )
        if 2 * len(alike := one.keys() & other.keys()) > min(map(len, spellings)):
            return one[min(alike)], other[min(alike)]
    return None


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


def _turns_over(parts: Sequence[np.ndarray]) -> bool:
    """Whether the files differ value by value, as they do in who is active, and not by a shift or a stretch.

    Neighbouring values of a measurement lean to the same file, so they are set against one another.
    """
    codes = np.unique(np.concatenate(parts), return_inverse=True)[1]
    size = np.bincount(codes)
    lean = np.bincount(codes[: len(parts[0])], minlength=len(size)) / size
    chance = len(parts[0]) * (len(codes) - len(parts[0])) / len(codes) ** 2 * (1 / size[1:] + 1 / size[:-1])
    return bool(len(parts) == 1 or np.mean(np.square(np.diff(lean)) / chance) > 1 + 5 / np.sqrt(len(size)))


def _repeated_label(name: object, parts: Sequence[np.ndarray]) -> str | None:
    """Values that the samples do not share are other individuals, or else a column that changed."""
    many = len(pd.unique(np.concatenate(parts))) > MANY_LEVELS
    if _unshared(parts):
        return IDENTIFIER if names_a_cluster(name) or (many and parts[0].dtype.kind != "f") else None
    individuals = many and _NAMES_INDIVIDUALS.fullmatch(" ".join(_words(name)))
    return IDENTIFIER if individuals and _turns_over(parts) else None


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
    return "a file name" if is_file and unshared else _repeated_label(column.name, parts)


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
    named = _CLOCK_WORDS.intersection(words) or (words and _TIME_WORDS.issuperset(words))
    # A sorted duration, such as a survival time, is uneven. A cytometer's clock may be too, but rises in every subject.
    if (named and (even or (rising and are_subjects))) or (are_subjects and all(map(_counts_up, parts))):
        return CLOCK
    if rising and even and max(part[0] for part in parts) > min(part[-1] for part in parts) > column.min():
        return TIMESTAMP if unit_since_1970(column.min(), column.max()) else CLOCK  # one file goes on from another
    return None


def _of_whole_numbers(name: object, parts: Sequence[np.ndarray]) -> str | None:
    counter = _NAMES_A_COUNTER.fullmatch(" ".join(_words(name)))
    if not (counter or names_a_cluster(name) or any(len(pd.unique(part[:1000])) == len(part[:1000]) for part in parts)):
        return None
    distinct, n = sum(len(pd.unique(part)) for part in parts), sum(map(len, parts))
    if distinct < 0.9 * n:
        return _repeated_label(name, parts)
    steps = [np.diff(np.unique(part)) for part in parts if len(part) > 1]
    span = max(part.max() for part in parts) - min(part.min() for part in parts)
    dense = span < 1.1 * len(pd.unique(np.concatenate(parts)))
    # Two rows alone are always evenly spaced, so a few more steps are needed.
    regular = sum(len(step) - 1 for step in steps) > 3 and all(
        np.mean(step == step.min()) > 0.9 for step in steps if len(step)
    )
    if counter or dense or regular:
        return "a row number" if distinct == n and not names_a_cluster(name) else IDENTIFIER
    return _repeated_label(name, parts)


def _in_order(values: np.ndarray) -> bool:
    return bool(np.all(values[1:] >= values[:-1]) or np.all(values[1:] <= values[:-1]))


def _at_an_even_pace(values: np.ndarray) -> bool:
    """Whether sorted values lie near a line. Random arrivals stray from it by about 1 / sqrt(n) of their range."""
    slack = max(0.1, 2 / np.sqrt(len(values))) if len(values) >= 100 else 0.1
    return bool(np.abs(values - np.linspace(values[0], values[-1], len(values))).max() <= slack * np.ptp(values))


def _counts_up(values: np.ndarray) -> bool:
    from_zero = len(values) > FEW_LEVELS and 0 <= values[0] < 0.1 * values[-1]
    return from_zero and _in_order(values) and _at_an_even_pace(values) and len(pd.unique(values)) > FEW_LEVELS
