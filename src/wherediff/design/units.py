"""Blocks, pairs and strata: which rows move together, and among which others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherediff.design.within import mixed, places_within
from wherediff.plumbing.checks import InputError

_CROWD = 10


@dataclass(frozen=True, eq=False)
class Units:
    """What a permutation moves whole: one block's rows of one group. A block with several is a stratum by itself."""

    of_row: np.ndarray
    group: np.ndarray
    stratum: np.ndarray

    @classmethod
    def of(cls, group: np.ndarray, block: np.ndarray, stratum: np.ndarray) -> Units:
        _, first, unit = np.unique((int(group.max()) + 1) * block + group, return_index=True, return_inverse=True)
        if mixed(stratum, block).any():
            raise InputError("a block has rows in two strata; each block must lie within one stratum")
        unit_stratum = np.where(mixed(group, block), -1 - block, stratum)[first]
        return cls(unit, group[first], np.unique(unit_stratum, return_inverse=True)[1])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_row)

    def evened(self, sizes: np.ndarray, *, by_halves: bool) -> np.ndarray:
        """Return the `evened_sizes` among the groups or, of a trend, between its halves."""
        return evened_sizes(sizes, self.group > np.median(self.group) if by_halves else self.group, self.stratum)

    def evened_rows(self, *, by_halves: bool) -> np.ndarray:
        """Return which rows to test: each unit's first ones, up to its evened size."""
        return places_within(self.of_row) < self.evened(self.sizes, by_halves=by_halves)[self.of_row]


def crowding(block: np.ndarray, group: np.ndarray, names: Sequence[str]) -> str:
    """Return a sentence if a few blocks make up much of one group only, as bots or a flood of copies would.

    Each counts once in a test, so no p-value shows it.
    """
    sizes = [np.sort(np.unique(block[group == code], return_counts=True)[1]) for code in np.unique(group)]
    shares = np.array([each[-_CROWD:].sum() / each.sum() for each in sizes])
    top = int(shares.argmax())
    usual = max(np.median(np.delete(shares, top)), _CROWD / len(sizes[top]))
    if shares[top] < max(0.25, 4 * usual):
        return ""
    return f"{_CROWD} blocks hold {shares[top]:.0%} of the rows of {names[top]}, far more than elsewhere"


def strata_or_one(strata: np.ndarray | None, n: int) -> np.ndarray:
    return np.zeros(n, np.int64) if strata is None else strata


def evened_sizes(sizes: np.ndarray, group: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """Cut each unit down to the size of the other groups' units of the same rank in its stratum.

    Units that are larger in one group are not exchangeable, even if their rows are alike: a week of each user
    against a month would differ by its noise alone. Of several other groups, the median one sets the size.
    """
    groups = int(group.max()) + 1
    side = groups * stratum + group
    order = np.lexsort((sizes, side))
    count = np.bincount(side, minlength=groups * (stratum.max() + 1))
    start, own = count.cumsum() - count, side[order]
    rank = (places_within(own) + 0.5) / count[own]
    other = (own - own % groups)[:, None] + np.arange(groups)
    place = (start[other] + rank[:, None] * count[other]).astype(np.int64).clip(max=len(order) - 1)
    alike = np.sort(np.where(count[other] > 0, sizes[order][place], sizes.max() + 1), axis=1)
    limit = np.empty_like(sizes)
    limit[order] = alike[np.arange(len(order)), (np.sum(count[other] > 0, axis=1) - 1) // 2]
    return np.minimum(sizes, limit)


def counterweighted(
    group: np.ndarray, block: np.ndarray, stratum: np.ndarray, *, generator: np.random.Generator
) -> np.ndarray:
    """Return which rows to keep so that blocks which only one sample has can be permuted with some of the other's.

    Where one sample has few such blocks, some pairs give up their other side and so become blocks of that kind.
    """
    matched, keep = mixed(group, block), np.ones(len(block), bool)
    for code in np.intersect1d(stratum[matched], stratum[~matched]):
        here = stratum == code
        alone = np.array([len(np.unique(block[here & ~matched & (group == side)])) for side in (0, 1)])
        if 2 * alone.min() < alone.max():
            pairs = generator.permutation(np.unique(block[here & matched]))
            broken = np.isin(block, pairs[: min(np.ptp(alone), len(pairs) // 2)])
            keep &= ~(broken & (group == alone.argmax()))
    return keep
