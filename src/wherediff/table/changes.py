"""Columns that changed as a whole. They are findings by themselves, and would hide what else differs.

A column counts as changed only if permuting the groups would almost never give it such a pattern. Those chances are
bounded by counting, since they are far too small to find by resampling.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.plumbing.rounding import past_rounding
from wherediff.readers.table import listed
from wherediff.table.bookkeeping import RARE, ByFile, Files, bookkeeping, respelt, values_by_file
from wherediff.table.frames import spelt
from wherediff.table.structure import connected

#: If the samples are alike, some column is called changed with at most this chance. A doubtful one is compared.
NEGLIGIBLE = 1e-5
#: In a trend, the outcome is cut into this many groups, to see which columns change with it.
_TREND_GROUPS = 10
#: A value that no more rows of a group hold is no pile, however small the group.
_FEWEST_COLLAPSED = 10
#: The `column` of a change to whole rows.
ALL_COLUMNS = "(all columns)"


class Change(NamedTuple):
    """One line of a result's `column_changes` table."""

    column: str
    kind: str  # missing, new, type, emptied, filled, constant, apart, recoded, collapsed, gaps, copies or hole
    detail: str

    @property
    def clause(self) -> str:
        if self.kind != "copies":
            return f"column {self.column!r} is {self.detail}"
        return f"an earlier {'row' if self.column == ALL_COLUMNS else f'value of {self.column!r}'} is {self.detail}"

    @property
    def sentence(self) -> str:
        return f"{self.clause[0].upper()}{self.clause[1:]}."


def changes_in(table: pd.DataFrame) -> list[Change]:
    return list(map(Change._make, table.to_numpy()))


def changes_table(changes: Iterable[Change] = ()) -> pd.DataFrame:
    return pd.DataFrame(changes, columns=list(Change._fields), dtype="str")


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group, block and stratum, and the log chances of some patterns if the groups were permuted.

    In the methods, `chosen` has a truth for each group, and parts them into two sides.
    """

    of_row: np.ndarray
    names: Sequence[str]
    blocks: np.ndarray | None = None
    strata: np.ndarray | None = None
    are_windows: bool = False

    @classmethod
    def of(
        cls, outcome: pd.Series, names: Sequence[str], blocks: np.ndarray | None, strata: np.ndarray | None
    ) -> Groups:
        if outcome.dtype == "category":
            return cls(outcome.cat.codes.to_numpy().astype(np.int64), names, blocks, strata)
        bands = np.ceil(outcome.rank(method="max", pct=True) * _TREND_GROUPS)
        of_row, found = pd.factorize(bands, sort=True)
        return cls(of_row, [f"tenth {band:.0f} of {outcome.name}" for band in found], blocks, strata)

    @cached_property
    def rows(self) -> list[np.ndarray]:
        return np.split(np.argsort(self.of_row, kind="stable"), np.bincount(self.of_row).cumsum()[:-1])

    @cached_property
    def unit(self) -> np.ndarray:
        """Each row's unit, which a permutation moves whole: the row itself, or its block's rows in its group."""
        if self.blocks is None:
            return np.arange(len(self.of_row))
        return pd.factorize(self.blocks.astype(np.int64) * len(self.names) + self.of_row)[0]

    def named(self, chosen: np.ndarray) -> str:
        first, *others = compress(self.names, chosen)
        return f"{first} and {len(others)} others" if len(others) > 1 else " and ".join([first, *others])

    def log_choices(self, chosen: np.ndarray) -> float:
        """Return the Bonferroni term for having picked this set of groups."""
        return float(_log_ways(len(chosen), chosen.sum()) + np.log(len(chosen) - 1))

    def log_chance_within(self, marked: np.ndarray, chosen: np.ndarray) -> float:
        """Return the log chance that the units with a marked row all fall in the chosen groups."""
        every = np.ones_like(marked)
        count, inside, total = (len(pd.unique(self.unit[rows])) for rows in (marked, chosen[self.of_row], every))
        chance = _log_ways(inside, count) - _log_ways(total, count)
        # With pairs or strata there are fewer permutations, and no pattern is rarer than one of them.
        return max(self.log_choices(chosen) + chance, self.log_chance_of_split(every, chosen))

    def log_chance_of_split(self, rows: np.ndarray, chosen: np.ndarray) -> float:
        """Return the log chance of one given split of these rows' units between the chosen groups and the rest."""
        first = np.flatnonzero(rows)[np.unique(self.unit[rows], return_index=True)[1]]
        sets = np.zeros(len(first), np.int64) if self.strata is None else self.strata[first]
        if self.blocks is not None:  # a block that is in several groups is a stratum of its own
            blocks = self.blocks[first]
            sets = np.where(np.bincount(blocks)[blocks] > 1, sets.max() + 1 + blocks, sets)
        ways = _log_ways(np.bincount(sets), np.bincount(sets, chosen[self.of_row[first]])).sum()
        return self.log_choices(chosen) - float(ways)

    def log_chance_unshared(self, codes: np.ndarray, chosen: np.ndarray) -> float:
        """Return the log chance that no level is both in the chosen groups and in the rest."""
        filled = codes >= 0
        first = np.unique(self.unit[filled], return_index=True)[1]
        sizes = np.bincount(connected(self.unit[filled], codes[filled])[first])
        n, m = len(first), int(chosen[self.of_row[filled]][first].sum())
        log_p, log_q = np.log([m / n, 1 - m / n])
        # Units that are linked by shared levels must fall on one side. Toss a coin for each unit, and divide by the
        # chance that the coins give the sides their true sizes.
        chance = np.logaddexp(sizes * log_p, sizes * log_q).sum() - (_log_ways(n, m) + m * log_p + (n - m) * log_q)
        return max(self.log_choices(chosen) + chance, self.log_chance_of_split(filled, chosen))


def emptied(column: pd.Series, groups: Groups, chance: float) -> Change | None:
    """Find a column that some groups have no value of."""
    filled = column.notna().to_numpy()
    holding = np.bincount(groups.of_row[filled], minlength=len(groups.names)) > 0
    if holding.all() or groups.log_chance_within(filled, holding) > np.log(chance):
        return None
    kind = "emptied" if holding[0] else "filled"
    return Change(str(column.name), kind, f"empty in {groups.named(~holding)}, but not in {groups.named(holding)}")


def separated(column: pd.Series, groups: Groups, chance: float) -> Change | None:
    """Find a column whose values alone tell some groups from the others."""
    text, by_file = column.dtype == "category", values_by_file(column, groups.rows)
    if not all(map(len, by_file)):
        return None
    if not (split := _split(_sharing_a_level(by_file) if text else _overlapping(by_file))):
        return None
    in_first, in_second = rows = [column.notna().to_numpy() & side[groups.of_row] for side in split]
    if text:
        log_chance = groups.log_chance_unshared(np.where(in_first | in_second, column.cat.codes, -1), split[0])
    else:
        log_chance = groups.log_chance_of_split(in_first | in_second, split[0])
    if log_chance > np.log(chance):
        return None
    name, first, second = str(column.name), column[in_first], column[in_second]
    here, there = map(groups.named, split)
    if first.nunique() == second.nunique() == 1:
        return Change(
            name, "constant", f"always {_shown(first.iloc[0])} in {here} and {_shown(second.iloc[0])} in {there}"
        )
    if not text:
        return Change(name, "apart", f"{_range(first)} in {here}, but {_range(second)} in {there}")
    if example := respelt(column, values_by_file(column, map(np.flatnonzero, rows))):
        return Change(name, "recoded", f"respelt: {example[0]!r} in {here} is {example[1]!r} in {there}")
    old, new = (listed(side.unique().sort_values(), 3) for side in (first, second))
    return Change(name, "recoded", f"without a shared value: {old} in {here}, but {new} in {there}")


def collapsed(column: pd.Series, groups: Groups) -> Change | None:
    """Find a column that labels the rows of some groups, and is mostly one value or empty in the others."""
    # Counting a column's values is slow, so first see whether it labels the rows of the first or the last group.
    if not any(bookkeeping(column, Files([groups.rows[end]])) for end in (0, -1)):
        return None
    codes, values = pd.factorize(column, use_na_sentinel=False)
    commonest = np.bincount(codes).argmax()
    counts, sizes = np.bincount(groups.of_row, codes == commonest), np.bincount(groups.of_row)
    lost = (2 * counts >= sizes) & (counts > _FEWEST_COLLAPSED)
    if not lost.any() or counts[~lost].sum() >= RARE * sizes[~lost].sum():
        return None
    intact = list(compress(groups.rows, ~lost))
    if len(lost) > 2 and 2 * sum(column.take(rows).nunique() > 1 for rows in intact) < len(intact):
        return None  # most groups have one value each, as the date has when days are compared
    if not (reason := bookkeeping(column, Files(intact))):
        return None
    detail = f"{reason.partition(':')[0]} in {groups.named(~lost)}, but mostly {_shown(values[commonest])}"
    return Change(str(column.name), "collapsed", f"{detail} in {groups.named(lost)}")


def _split(overlap: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return two sets of groups that share no value, given which pairs of groups do.

    They hold all the groups if that is possible. If not, and few pairs overlap, they are the first group and those that
    it does not overlap. The month is such a column when weeks are compared: only neighbouring weeks share one.
    """
    linked = overlap[0]
    while not np.array_equal(linked, wider := overlap[linked].any(axis=0)):
        linked = wider
    if not linked.all():
        return linked, ~linked
    count = len(overlap)
    only_neighbours = count > 3 and not np.triu(overlap, 2).any()
    if (only_neighbours or overlap.sum() - count <= count * (count - 1) / 4) and not overlap[0].all():
        return np.arange(count) == 0, ~overlap[0]
    return None


def _overlapping(by_file: ByFile) -> np.ndarray:
    """Return which pairs of groups have ranges that overlap."""
    low, high = np.array([(own.min(), own.max()) for own in by_file], float).T
    reaches = low[:, None] <= past_rounding(high)
    return reaches & reaches.T


def _sharing_a_level(by_file: ByFile) -> np.ndarray:
    """Return which pairs of groups have a level in common."""
    from scipy.sparse import csr_array

    levels = [pd.unique(own) for own in by_file]
    starts = np.cumsum([0, *map(len, levels)])
    holds = csr_array((np.ones(starts[-1]), np.concatenate(levels), starts))
    return (holds @ holds.T).toarray() > 0


def _log_ways(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
    from scipy.special import gammaln

    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _shown(value: object, digits: int = 12) -> str:
    if pd.isna(value):
        return "empty"
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return repr(value[:80]) if isinstance(value, str) else spelt(value)


def _range(values: pd.Series) -> str:
    low, high = (_shown(end, 8) for end in (values.min(), values.max()))
    return f"always {low}" if low == high else f"from {low} to {high}"
