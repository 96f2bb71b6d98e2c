"""Columns that label rows rather than measure them: identifiers, row numbers, file names, timestamps and clocks.

Values decide. Where they fit a label and a measurement alike, the name breaks the tie. A doubtful column is compared.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.table import hints
from wherediff.table.hints import suggests
from wherediff.table.spacing import spaced
from wherediff.table.times import UNITS_A_SECOND, as_times, look_like_dates, unit_since_1970

#: The reasons for which a column is left out as bookkeeping.
TIMESTAMP, CLOCK, IDENTIFIER, ROW_NUMBER, FILE_NAME, FREE_TEXT = BOOKKEEPING = (
    "a timestamp",
    "a clock",
    "an identifier",
    "a row number",
    "a file name",
    "an identifier or free text: its values rarely repeat",
)
CALENDAR = "a part of the date"
#: So few values, if they repeat and the samples share them, are categories whatever they look like.
FEW_LEVELS = 20
#: More values than this may be individuals, of whom each sample has others.
MANY_LEVELS = 150
#: "Nearly all" is all but this share, and "rare" is under it.
RARE = 0.1
#: So few values may all differ, or be evenly spaced, by chance.
_TOO_FEW = 6
_MOST_ASIDE = 24
_FILE = re.compile(r".+\.(csv|tsv|txt|fcs|png|jpe?g|tiff?|wav|json|h5|npy|parquet|gz|pdf|xlsx?)", re.IGNORECASE)

#: A column's values in each file, without its gaps. A category's are its codes.
type ByFile = Sequence[np.ndarray]


class Files(NamedTuple):
    """The rows of a table that came from each file, sample or subject, in the order in which they were written."""

    rows: Sequence[np.ndarray]
    are_subjects: bool = False


class _Counts:
    """A column's distinct `values` in order, and how many `rows` and how many `files` hold each."""

    def __init__(self, by_file: ByFile) -> None:
        self.by_file = by_file
        self.codes, self.values = pd.factorize(np.concatenate(by_file), sort=True)
        self.n, self.rows = len(self.codes), np.bincount(self.codes)
        self.files = np.unique(np.concatenate([pd.unique(own) for own in by_file]), return_counts=True)[1]
        #: The share of the rows whose value has not come before in their file.
        self.unrepeated = int(self.files.sum()) / self.n
        #: Whether nearly every row holds a value that no other file has.
        self.unshared = len(by_file) > 1 and self.rows[self.files > 1].sum() < RARE * self.n


def values_by_file(column: pd.Series, rows: Iterable[np.ndarray]) -> ByFile:
    values = column.cat.codes.to_numpy() if column.dtype == "category" else column.to_numpy()
    filled = ~column.array.isna()
    return [values[own[filled[own]]] for own in rows]


def bookkeeping(column: pd.Series, files: Files) -> str | None:
    """Return what kind of `BOOKKEEPING` a normalised column is, or None if it may measure something."""
    if not (by_file := [own for own in values_by_file(column, files.rows) if len(own)]):
        return None
    if column.dtype == "category":
        reason = _of_text(column, _Counts(by_file))
    elif times_in(column) is not None:
        reason = TIMESTAMP
    else:
        reason = _of_whole_numbers(column.name, by_file) or _of_sorted_numbers(column.name, by_file, files.are_subjects)
    if reason is None or len((counts := _Counts(by_file)).values) > FEW_LEVELS:
        return reason
    # A few values label rows only if no file repeats one, or if the files have their own, and not just one each.
    never_repeat = counts.unrepeated == 1 and counts.n > _TOO_FEW
    return reason if never_repeat or (counts.unshared and counts.files.sum() > len(by_file)) else None


def worth_keeping(aside: Iterable[str]) -> list[str]:
    """Of the columns that the user set aside, return those to search for ties among rows.

    There may be thousands, so these are the first few, and any that is named as a key or a time.
    """
    return [
        name
        for place, name in enumerate(aside)
        if place < _MOST_ASIDE or suggests(name, f"{hints.KEY}|{hints.ANY_TIME}")
    ]


def times_in(column: pd.Series) -> pd.Series | None:
    """Return a normalised column as times, if it holds any. Numbers must also be named as points in time."""
    if column.dtype == np.float64:
        if not suggests(column.name, hints.MOMENT):
            return None
        # 1.4e9 in "time_ns" is 1.4 seconds, and not the year 2014.
        if (UNITS_A_SECOND.keys() & hints.words(column.name)) - {unit_since_1970(column)}:
            return None
    return as_times(column)


def calendar_parts(table: pd.DataFrame, times: pd.Series | None, groups: Sequence[np.ndarray]) -> list[str]:
    """Return the columns, such as the month, that only restate the date when the groups are of different times.

    Such a column changes once a day at most, and is named so. `times` are those that define the groups, if any.
    """
    if not (named := [name for name in table if suggests(name, hints.CALENDAR)]):
        return []
    if times is None:
        times = next((found for _, column in table.items() if (found := times_in(column)) is not None), None)
        if times is None or max(times[rows].min() for rows in groups) <= min(times[rows].max() for rows in groups):
            return []  # the table has no dates, or the groups overlap in time
    in_order, days = table[named].take(np.argsort(times.to_numpy(), kind="stable")), times.dt.floor("D").nunique()
    return [name for name, column in in_order.items() if np.count_nonzero(np.diff(pd.factorize(column)[0])) <= days]


def joint_clocks(table: pd.DataFrame, files: Files) -> list[str]:
    """Return the columns that rise evenly from zero through every file, if there are several.

    Sorting a file makes only one measurement rise, but an instrument's clocks all do.
    """
    found = [
        str(name)
        for name, column in table.select_dtypes("float").items()
        if all(_rises_from_zero(column.to_numpy()[rows]) for rows in files.rows)
    ]
    return found if len(found) > 1 else []


def respelt(column: pd.Series, by_file: ByFile) -> tuple[str, str] | None:
    """Return an example if most of two samples' levels differ only in case, spaces, leading zeros or a prefix."""
    spellings = [column.cat.categories[np.unique(codes)] for codes in by_file]
    folded = [levels.str.casefold().str.replace(r"[\W_]+", "", regex=True) for levels in spellings]
    prefixes = [_shared_letters(min(levels), max(levels)) for levels in folded]
    shorter, longer = sorted(prefixes, key=len)
    if suggests(column.name, hints.INDIVIDUAL) and not longer.endswith(shorter):
        return None  # users A1, A2, ... and B1, B2, ... are different people
    for dropped in (["", ""], prefixes):
        one, other = (
            dict(zip(keys.str.removeprefix(prefix).str.lstrip("0"), levels, strict=True))
            for keys, levels, prefix in zip(folded, spellings, dropped, strict=True)
        )
        if 2 * len(alike := one.keys() & other.keys()) > min(map(len, spellings)):
            return one[min(alike)], other[min(alike)]
    return None


def _shared_letters(first: str, last: str) -> str:
    """Return the letters with which both of two words start."""
    return re.findall(r"^(\D*)\w*+ \1", f"{first} {last}")[0]


def _of_text(column: pd.Series, counts: _Counts) -> str | None:
    levels, rows, n = column.cat.categories[counts.values], counts.rows, counts.n
    if look_like_dates(levels):
        return TIMESTAMP
    if (
        counts.unshared
        and len(counts.by_file) == 2
        and counts.unrepeated < 1 - RARE
        and respelt(column, counts.by_file)
    ):
        return None  # a recoded category, which `changes.separated` reports
    named_file = suggests(column.name, hints.FILE)
    is_file = all(_FILE.fullmatch(level) or (named_file and "." in level) for level in spaced(levels))
    # Few texts that are each once in every file, such as "left" and "right", are a category.
    once_a_file = counts.unrepeated == 1 and (len(levels) == n or n > FEW_LEVELS * len(counts.by_file))
    if once_a_file or (2 * rows[rows <= 2].sum() > n and rows.max() < RARE * n):
        return FILE_NAME if is_file else FREE_TEXT
    if counts.unshared and (is_file or len(levels) > MANY_LEVELS):
        return FILE_NAME if is_file else IDENTIFIER
    return _of_repeated(column.name, counts)


def _of_whole_numbers(name: object, by_file: ByFile) -> str | None:
    is_counter, is_key, some = suggests(name, hints.COUNTER), suggests(name, hints.KEY), list(map(spaced, by_file))
    if any((own % 1).any() for own in some):
        return None
    # Counting values is slow, and most measurements show by a repeat among their first rows that they are no counter.
    if not (is_counter or is_key or any(pd.Index(own[: len(some[0])]).is_unique for own in by_file)):
        return None
    counts = _Counts(by_file)
    if is_counter:  # whose steps may be of any size, and which may give two rows one number
        numbers_rows = counts.unrepeated >= 0.5
    else:
        fill_their_range = len(counts.values) > (1 - RARE) * np.ptp(counts.values)
        numbers_rows = counts.unrepeated > 1 - RARE and (fill_their_range or _in_even_steps(by_file))
    if numbers_rows:
        return ROW_NUMBER if counts.unrepeated == 1 and not is_key else IDENTIFIER
    return _of_repeated(name, counts)


def _of_repeated(name: object, counts: _Counts) -> str | None:
    """Values that repeat may be a category's or a measurement's, so here the name must agree."""
    if counts.unshared:
        return IDENTIFIER if suggests(name, hints.KEY) else None
    individuals = len(counts.values) > MANY_LEVELS and suggests(name, hints.INDIVIDUAL)
    return IDENTIFIER if individuals and _differ_value_by_value(counts) else None


def _of_sorted_numbers(name: object, by_file: ByFile, are_subjects: bool) -> str | None:
    """Being sorted is not enough to make a column a clock, since a file may be sorted by a measurement."""
    rising = all(map(_rises, by_file))
    if not rising and not all(_rises(own) or _rises(-own) for own in by_file):
        return None
    even = all(map(_at_an_even_pace, by_file))
    if are_subjects and all(map(_rises_from_zero, by_file)):  # nobody sorts every subject's cells
        return CLOCK
    # A sorted duration, such as a survival time, is uneven. A cytometer's clock may be too, but rises in every subject.
    if suggests(name, hints.CLOCK) and (even or (rising and are_subjects)):
        return CLOCK
    starts, ends = [own[0] for own in by_file], [own[-1] for own in by_file]
    if rising and even and max(starts) > min(ends) > min(starts):  # one file goes on from another
        return TIMESTAMP if unit_since_1970(np.array(starts + ends)) else CLOCK
    return None


def _differ_value_by_value(counts: _Counts) -> bool:
    """Whether the files differ as they do in which users are active, and not by a shift or a stretch.

    Take the share of each value's rows that are in the first file. For a measurement it changes smoothly from one value
    to the next, so its steps are no larger than chance makes them. For users it jumps.
    """
    first, rows = len(counts.by_file[0]), counts.rows
    if first == counts.n:
        return True
    share, overall = np.bincount(counts.codes[:first], minlength=len(rows)) / rows, first / counts.n
    variance = overall * (1 - overall) * (1 / rows[1:] + 1 / rows[:-1])
    return bool(np.mean(np.diff(share) ** 2 / variance) > 1 + 5 / np.sqrt(len(rows)))


def _in_even_steps(by_file: ByFile) -> bool:
    steps = [step for own in by_file if len(step := np.diff(np.unique(own))) > 1]
    return sum(map(len, steps)) >= _TOO_FEW and all(np.mean(step > step.min()) < RARE for step in steps)


def _rises(values: np.ndarray) -> bool:
    return bool(np.all(values[1:] >= values[:-1]))


def _at_an_even_pace(values: np.ndarray) -> bool:
    """Whether sorted values lie near a line. Random arrivals stray from it by about 1 / sqrt(n) of their range.

    In a short file that allowance would let any sorted column pass, so it gets none.
    """
    slack = max(RARE, 2 / np.sqrt(len(values)) * (len(values) >= 100))
    return bool(np.abs(values - np.linspace(values[0], values[-1], len(values))).max() <= slack * np.ptp(values))


def _rises_from_zero(values: np.ndarray) -> bool:
    if not (len(values) and 0 <= values[0] < RARE * values[-1] and _rises(values)):
        return False
    return _at_an_even_pace(values) and len(pd.unique(values)) > FEW_LEVELS
