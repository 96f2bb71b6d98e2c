"""Columns that changed as a whole. They are findings by themselves, and would hide what else differs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.plumbing.rounding import past_rounding
from wherediff.readers.table import listed
from wherediff.table.bookkeeping import respelt
from wherediff.table.structure import connected

#: The chance that any column of samples that are alike is called changed. Short of this, it is compared as usual.
NEGLIGIBLE = 1e-5
#: A number that rows are compared by is cut into this many groups, to see which columns change with it.
_TREND_GROUPS = 10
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
    """Each row's group, block and stratum, and the log chances of some patterns if the groups were permuted."""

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
        names = [name for name, wanted in zip(self.names, chosen, strict=True) if wanted]
        return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} others"

    def units(self, rows: np.ndarray) -> int:
        return int(rows.sum()) if self.blocks is None else len(pd.unique(self.unit[rows]))

    def log_choices(self, chosen: np.ndarray) -> float:
        """Return the Bonferroni term for having picked this set of groups."""
        count = len(self.names)
        return float(_log_ways(count, chosen.sum()) + np.log(count - 1))

    def log_chance_within(self, marked: np.ndarray, chosen: np.ndarray) -> float:
        """Return the log chance that the units with a marked row all fall in the chosen groups."""
        inside, count = chosen[self.of_row], self.units(marked)
        chance = _log_ways(self.units(inside), count) - _log_ways(self.unit.max() + 1, count)
        return max(self.log_choices(chosen) + chance, self.log_chance_of_split(np.ones(len(marked), bool), chosen))

    def log_chance_of_split(self, rows: np.ndarray, chosen: np.ndarray) -> float:
        """Return the log chance of one given split of these rows' units between the chosen groups and the rest."""
        first = np.flatnonzero(rows)[np.unique(self.unit[rows], return_index=True)[1]]
        sets = np.zeros(len(first), np.int64) if self.strata is None else self.strata[first]
        if self.blocks is not None:  # a block that is in several groups stays among them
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
        # Units that share a level must fall on one side. Assign each by a coin, and condition on the sides' sizes.
        chance = np.logaddexp(sizes * log_p, sizes * log_q).sum() - (_log_ways(n, m) + m * log_p + (n - m) * log_q)
        return max(self.log_choices(chosen) + chance, self.log_chance_of_split(filled, chosen))


def emptied(column: pd.Series, groups: Groups, chance: float) -> Change | None:
    """Find a column that some groups have no value of."""
    filled = column.notna().to_numpy()
    if filled.all():
        return None
    holding = np.bincount(groups.of_row, filled) > 0
    if holding.all() or groups.log_chance_within(filled, holding) > np.log(chance):
        return None
    kind = "emptied" if holding[0] else "filled"
    return Change(str(column.name), kind, f"empty in {groups.named(~holding)}, but not in {groups.named(holding)}")


def separated(column: pd.Series, groups: Groups, chance: float) -> Change | None:
    """Find a column whose values alone tell some groups from the others."""
    text, filled = column.dtype == "category", column.notna().to_numpy()
    values = column.cat.codes.to_numpy() if text else column.to_numpy()
    parts = [values[rows[filled[rows]]] for rows in groups.rows]
    if not all(map(len, parts)):
        return None
    overlap = _sharing_a_level(parts) if text else _overlapping(parts)
    split = _split(overlap)
    if split is None:
        return None
    chosen, others = split
    rows = filled & (chosen | others)[groups.of_row]
    if text:
        log_chance = groups.log_chance_unshared(np.where(rows, values, -1), chosen)
    else:
        log_chance = groups.log_chance_of_split(rows, chosen)
    if log_chance > np.log(chance):
        return None
    first, second = (column[filled & side[groups.of_row]] for side in split)
    here, there = map(groups.named, split)
    if first.nunique() == second.nunique() == 1:
        detail = f"always {_shown(first.iloc[0])} in {here} and {_shown(second.iloc[0])} in {there}"
        return Change(str(column.name), "constant", detail)
    if not text:
        return Change(str(column.name), "apart", f"{_range(first)} in {here}, but {_range(second)} in {there}")
    if example := respelt(column, first.cat.codes.to_numpy(), second.cat.codes.to_numpy()):
        return Change(str(column.name), "recoded", f"respelt: {example[0]!r} in {here} is {example[1]!r} in {there}")
    old, new = (listed(side.unique().sort_values(), 3) for side in (first, second))
    return Change(str(column.name), "recoded", f"without a shared value: {old} in {here}, but {new} in {there}")


def collapsed(column: pd.Series, groups: Groups) -> tuple[np.ndarray, str]:
    """Return the groups whose rows mostly hold one value or gap that is rare in the other groups, and that value."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    commonest = np.bincount(codes).argmax()
    holds, sizes = codes == commonest, np.bincount(groups.of_row)
    counts = np.bincount(groups.of_row, holds)
    chosen = (2 * counts >= sizes) & (counts > 10)
    if chosen.all() or counts[~chosen].sum() > 0.1 * sizes[~chosen].sum():
        chosen[:] = False
    return chosen, "empty" if pd.isna(values[commonest]) else _shown(values[commonest])


def _split(overlap: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return two sets of groups that do not overlap. They hold all the groups, unless few pairs overlap anyway."""
    linked = overlap[0]
    while not np.array_equal(linked, wider := overlap[linked].any(axis=0)):
        linked = wider
    if not linked.all():
        return linked, ~linked
    count = len(overlap)
    # Such as the month when weeks are compared: only neighbouring groups share a value.
    few = overlap.sum() - count <= count * (count - 1) / 4 or (count > 3 and not np.triu(overlap, 2).any())
    if few and not overlap[0].all():
        return np.arange(count) == 0, ~overlap[0]
    return None


def _overlapping(parts: Sequence[np.ndarray]) -> np.ndarray:
    low, high = np.array([part.min() for part in parts]), np.array([part.max() for part in parts])
    reaches = low[:, None] <= (high if high.dtype.kind == "M" else past_rounding(high))
    return reaches & reaches.T


def _sharing_a_level(parts: Sequence[np.ndarray]) -> np.ndarray:
    from scipy.sparse import csr_array

    levels = [pd.unique(part) for part in parts]
    starts = np.cumsum([0, *map(len, levels)])
    holds = csr_array((np.ones(starts[-1]), np.concatenate(levels), starts))
    return (holds @ holds.T).toarray() > 0


def _log_ways(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
    from scipy.special import gammaln

    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _shown(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.12g}" if isinstance(value, float) else repr(str(value)[:80])


def _range(values: pd.Series) -> str:
    low, high = (_shown(float(f"{end:.8g}") if isinstance(end, float) else end) for end in (values.min(), values.max()))
    return f"always {low}" if low == high else f"from {low} to {high}"
