"""Blocks, pairs and strata: which rows move together, and among which others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherediff.plumbing.checks import InputError

_CROWD = 10


@dataclass(frozen=True, eq=False)
class Units:
    """What a permutation moves whole: one block's rows of one group. A block with several is a stratum by itself."""

    of_row: np.ndarray
    group: np.ndarray
    stratum: np.ndarray
    matched: np.ndarray  # whether the unit's block has another

    @classmethod
    def of(cls, group: np.ndarray, block: np.ndarray, stratum: np.ndarray | None) -> Units:
        stratum = np.zeros(len(block), np.int64) if stratum is None else stratum
        _, first, unit = np.unique((int(group.max()) + 1) * block + group, return_index=True, return_inverse=True)
        if not nested(block, stratum):
            raise InputError("a block has rows in two strata; each block must lie within one stratum")
        unit_block = block[first]
        matched = np.bincount(unit_block)[unit_block] > 1
        unit_stratum = np.where(matched, -1 - unit_block, stratum[first])
        return cls(unit, group[first], np.unique(unit_stratum, return_inverse=True)[1], matched)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_row)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Return (units, count) values less their mean over the rows of their stratum."""
        shares = self.sizes / np.bincount(self.stratum, self.sizes)[self.stratum]
        means = np.zeros((self.stratum.max() + 1, values.shape[1]), values.dtype)
        np.add.at(means, self.stratum, shares.astype(values.dtype)[:, None] * values)
        return values - means[self.stratum]

    def evened_rows(self, side: np.ndarray | None = None) -> np.ndarray:
        """Return which rows to test: each unit's first ones, up to its `evened_sizes` among the groups or `side`s."""
        order = np.argsort(self.of_row, kind="stable")
        place = np.empty(len(order), np.int64)
        place[order] = np.arange(len(order)) - np.repeat(self.sizes.cumsum() - self.sizes, self.sizes)
        return place < evened_sizes(self.sizes, self.group if side is None else side, self.stratum)[self.of_row]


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


def nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Say whether all rows with one `inner` code have one `outer` code."""
    of_inner = np.empty(inner.max() + 1, outer.dtype)
    of_inner[inner] = outer
    return bool(np.array_equal(of_inner[inner], outer))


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
    rank = (np.arange(len(order)) - start[own] + 0.5) / count[own]
    other = (own - own % groups)[:, None] + np.arange(groups)
    place = (start[other] + rank[:, None] * count[other]).astype(np.int64).clip(max=len(order) - 1)
    alike = np.sort(np.where(count[other] > 0, sizes[order][place], sizes.max() + 1), axis=1)
    limit = np.empty_like(sizes)
    limit[order] = alike[np.arange(len(order)), (np.sum(count[other] > 0, axis=1) - 1) // 2]
    return np.minimum(sizes, limit)


def counterweighted(
    in_y: np.ndarray, block: np.ndarray, stratum: np.ndarray | None, generator: np.random.Generator
) -> np.ndarray:
    """Return which rows to keep so that blocks which only one sample has can be permuted with some of the other's.

    Where one sample has few such blocks, some pairs give up their other side and so become blocks of that kind.
    """
    units, keep = Units.of(in_y, block, stratum), np.ones(len(block), bool)
    if units.matched.all() or not units.matched.any():
        return keep
    stratum = np.zeros(len(block), np.int64) if stratum is None else stratum
    matched = units.matched[units.of_row]
    for code in np.intersect1d(stratum[matched], stratum[~matched]):
        here = stratum == code
        alone = np.array([len(np.unique(block[here & ~matched & side])) for side in (~in_y, in_y)])
        if 2 * alone.min() < alone.max():
            pairs = generator.permutation(np.unique(block[here & matched]))
            broken = np.isin(block, pairs[: min(np.ptp(alone), len(pairs) // 2)])
            keep &= ~(broken & (in_y == alone.argmax()))
    return keep
