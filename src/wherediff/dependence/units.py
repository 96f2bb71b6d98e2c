"""The natural units that rows may come in: values of a key, copies, steps of a cycle, and stretches of time or of rows.

All are only candidates. Which of them matter, and for which columns, is measured in `variation`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.design import Design
from wherediff.neighbours import distinct_rows
from wherediff.space import Space
from wherediff.table import Table
from wherediff.table.bookkeeping import FEW_LEVELS, MANY_LEVELS

_MOST_STRETCHES = 512
#: Keys are sought among the compared columns of a table up to this wide. A wider one is a matrix of measurements.
_MOST_COLUMNS = 100
#: Each cycle's name, its step in seconds, and how many of those it has.
_CYCLES = ("hours of the day", 3600, 24), ("days of the week", 86_400, 7)
#: Larger times are dates, in seconds since 1970. Smaller ones, which would be before 1973, are plain numbers.
_A_DATE = 1e8


@dataclass(frozen=True, eq=False)
class Units:
    """One way to divide the tested rows.

    Attributes
    ----------
    name
        What to call the units in a sentence.
    place
        For stretches, each row's place in their order, above 0 and up to 1.
    phase
        For stretches of time, each row's step of a cycle, which is not to be taken for chance.
    key
        The feature whose values the units are, if it is compared.
    is_cycle
        Whether every sample has the same few units, so that only its mix of them can differ.
    is_file_order
        Whether the stretches are of the rows as they were listed, which may be no more than a way to sort them.
    is_given
        Whether the user said that the units matter.
    labels
        The ranks of the uncompared columns, which may show how the rows were dealt to the samples.
    """

    name: str
    of_row: np.ndarray
    place: np.ndarray | None = None
    phase: np.ndarray | int = 0
    key: int | None = None
    is_cycle: bool = False
    is_file_order: bool = False
    is_given: bool = False
    labels: tuple[np.ndarray, ...] = ()


def natural_units(table: Table, design: Design, space: Space) -> Iterator[Units]:
    rows, group = design.rows, design.outcome.level
    if table.block_times is not None:
        yield from _in_time("the given times", table.block_times[rows], group, given=True)
    if table.independent or table.blocks is not None or table.block_times is not None:
        return
    keys = {name: _codes(column.take(rows)) for name, column in table.identifiers.items()}
    yield from _by_value(keys, set(table.left_out["column"]), space, group)

    times = {
        name: column.ffill().bfill().to_numpy(float)[rows]
        for name, column in table.times.dropna(axis=1, how="all").items()
    }
    position = pd.Series(table.positions[rows])
    listed, in_time_order = np.lexsort((position, group)), False
    for name, moments in times.items():
        yield from _in_time(repr(name), moments, group)
        steps = np.diff(moments[listed])[np.diff(group[listed]) == 0]
        in_time_order |= steps.min(initial=0) >= 0 or steps.max(initial=0) <= 0
    if not in_time_order:
        # Groups that take turns in one table keep their places. Others are matched by how far into its group a row is.
        mixed = np.count_nonzero(np.diff(group[position.argsort()])) > 2 * group.max()
        place = (position if mixed else position.groupby(group)).rank(pct=True).to_numpy()
        labels = *keys.values(), *map(_codes, times.values())
        yield Units("stretches of the rows", _stretches(place), place, is_file_order=True, labels=labels)


def _by_value(keys: dict[str, np.ndarray], left_out: set[str], space: Space, group: np.ndarray) -> Iterator[Units]:
    """Yield the columns whose values keep to one sample, or are so many that they stand for individuals."""
    columns = space.values.T if space.values.shape[1] <= _MOST_COLUMNS else ()
    compared = {place: _codes(each) for place, each in enumerate(columns) if not np.diff(np.sort(each)).all()}
    shared, taken = [each for each in compared.values() if not _is_one_sided(each, group)], list[np.ndarray]()

    def is_key(codes: np.ndarray, fewest: int, *, may_be_shared: bool) -> bool:
        if (repeated := np.sum(np.bincount(codes) > 1)) <= fewest:
            return False
        if may_be_shared and repeated > MANY_LEVELS:
            return True
        # New values for the same things, such as new prices for the same products, make no new units.
        return _is_one_sided(codes, group) and not any(
            _determines(codes, other, group) and _determines(other, codes, group) for other in shared
        )

    for name, codes in keys.items():
        if is_key(codes, 2 * group.max() + 2, may_be_shared=name in left_out):
            yield Units(f"values of {name!r}", codes)
    for feature, codes in sorted(compared.items(), key=lambda item: item[1].max()):
        is_number = space.grid.ordered[feature]
        if is_key(codes, FEW_LEVELS, may_be_shared=not is_number) and not any(
            _determines(codes, each, group) for each in taken
        ):
            taken.append(codes)
            # Numbers are paired by their rank in each group, which shows if they are the same things revalued.
            ranks = pd.Series(codes).groupby(group).rank(method="dense").to_numpy(np.int64) - 1
            yield Units(f"values of {space.transform.columns[feature]!r}", ranks if is_number else codes, key=feature)
    if len(compared) == space.values.shape[1] and not taken:
        copies = distinct_rows(space.points)[1]
        # Larger sets are the cells of a discrete table.
        if len(copies) < FEW_LEVELS / 2 * copies.max() and is_key(copies, FEW_LEVELS, may_be_shared=False):
            yield Units("sets of equal rows", copies)


def _in_time(name: str, times: np.ndarray, group: np.ndarray, *, given: bool = False) -> Iterator[Units]:
    """Yield stretches, of whole hours or days if there are two cycles of them; and the steps of the cycles."""
    place, phase = pd.Series(times).rank(pct=True).to_numpy(), np.zeros(len(times), np.int64)
    unit = _stretches(place)
    apart = _is_one_sided(unit, group)
    for cycle, length, period in _CYCLES if times.min() > _A_DATE else ():
        step = (times // length).astype(np.int64)
        if len(pd.unique(step % period)) > 2:
            yield from [Units(cycle, step % period, is_cycle=True)] * apart
            if np.ptp(step) >= 2 * period:
                calendar = _codes(step)
                unit, phase = calendar // (1 + calendar.max() // _MOST_STRETCHES), step % period
    yield Units(f"stretches of time in {name}", unit, place, phase, is_given=given)


def _stretches(place: np.ndarray) -> np.ndarray:
    return np.ceil(place * min(_MOST_STRETCHES, len(place) // 4)).astype(np.int64)


def _codes(values: pd.Series | np.ndarray) -> np.ndarray:
    """Number the values in their order. Each gap is a unit by itself."""
    codes = pd.factorize(values, sort=True)[0].astype(np.int64)
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _is_one_sided(codes: np.ndarray, group: np.ndarray) -> bool:
    """Whether rows with one value keep to one group: Cohen's kappa, between a row and its mates, is above a half."""
    unit = codes * (group.max() + 1) + group
    mates, own = np.bincount(codes)[codes] - 1, np.bincount(unit)[unit] - 1
    chance = np.square(np.bincount(group) / len(group)).sum()
    return bool(np.sum(own / mates.clip(1)) >= np.count_nonzero(mates) * (1 + chance) / 2)


def _determines(codes: np.ndarray, other: np.ndarray, group: np.ndarray) -> bool:
    """Whether, within a group, rows with one of the `codes` nearly always have one of the `other`."""
    own = codes * (group.max() + 1) + group
    return len(pd.unique(own * (other.max() + 1) + other)) < 1.25 * len(pd.unique(own))
