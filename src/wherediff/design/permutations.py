"""The one source of permuted labels and of p-values.

A statistic is computed once for each labelling. Labelling 0 is the observed one, and nothing else marks it
out, so any statistic that treats all labellings alike gives an exact test.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.special import comb

from wherediff.design.units import Units, counterweighted, strata_or_one
from wherediff.plumbing.checks import InputError, as_count, group_codes
from wherediff.plumbing.lanes import LANES, add_bits
from wherediff.plumbing.lookup import as_words, weighted_sums
from wherediff.plumbing.runtime import batches, compiled, in_parallel, pieces
from wherediff.seeds import Rng, as_seed, stream
from wherediff.settings import MAX_RESAMPLES

#: Statistics that came through float32 products count as tied within this share of their typical size.
FLOAT32_SLACK = 1e-4
FLOAT64_SLACK = 1e-11
#: Features are summed over this many rows at a time, by up to `_SHARDS` threads, which together hold this many sums.
ROWS_AT_ONCE, _SHARDS, _SUMS_AT_ONCE = 1024, 16, 1 << 24
_OFFSET_ROWS = 64
_FULL_BYTE = 255


class Permutations:
    """The observed labelling of some rows, followed by relabellings that the design allows.

    Parameters
    ----------
    in_y
        (n,) True for the rows of the second sample.
    n_resamples
        Random relabellings to draw. A design with no more than that is enumerated in full instead.
    blocks
        (n,) Rows with one value move together. A block with rows in both samples is a pair: its two
        sides swap with each other only.
    strata
        (n,) Labels move only among rows with one value.
    labellings
        (n, count) To use in place of drawn ones, where a group is set against the rest under shared permutations.

    Attributes
    ----------
    count
        The number of labellings, the observed one included.
    exhaustive
        Whether they are all that the design has.
    degrees_of_freedom
        The units that move (rows or blocks), less the strata and pairs that hold them.
    n_x, n_y
        (count,) Sample sizes. They vary between labellings when blocks differ in size.
    means
        (count,) The share of the rows that is in y.
    """

    least_spread = 0.0

    def __init__(
        self,
        in_y: ArrayLike,
        n_resamples: int = 999,
        *,
        blocks: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        rng: Rng = 0,
        labellings: np.ndarray | None = None,
    ) -> None:
        self.in_y = np.asarray(in_y, dtype=bool)
        n = len(self.in_y)
        n_resamples = as_count(n_resamples, "n_resamples", most=MAX_RESAMPLES)
        if self.in_y.all() or not self.in_y.any():
            raise InputError("both samples need at least one row")
        self.unrestricted = blocks is None and strata is None
        stratum = np.zeros(n, np.int64) if strata is None else group_codes(strata, n, "strata")
        self._unit, observed = None, self.in_y
        if blocks is not None:
            units = Units.of(self.in_y, group_codes(blocks, n, "blocks"), stratum)
            self._unit, observed, stratum = units.of_row, units.group, units.stratum

        sizes = np.bincount(stratum)
        chosen = np.bincount(stratum[observed], minlength=len(sizes))
        splits = math.prod(comb(sizes, chosen).round().tolist())
        self.exhaustive = labellings is None and splits <= n_resamples + 1
        self.degrees_of_freedom = max(1, len(observed) - len(sizes))
        self._mirrored = bool(np.all(2 * chosen == sizes))
        if self.exhaustive or labellings is not None:
            labels = _all_splits(observed, stratum) if labellings is None else labellings
            self.count, self._bits = labels.shape[1], _packed(labels)
        else:
            self.count = n_resamples + 1
            self._bits = _random_splits(observed, stratum, sizes, chosen, self.count, stream(rng, "permutations"))

        self.n_y = np.full(self.count, self.in_y.sum(), dtype=np.float64)
        if self._unit is not None:
            self.n_y[:] = sum(units.sizes[some] @ self._unpack(some) for some in batches(len(observed), self.count))
        self.n_x = n - self.n_y
        self.means = (self.n_y / n).astype(np.float32)

    @property
    def smallest_pvalue(self) -> float:
        """The least p-value that a statistic symmetric in the two samples can reach."""
        return (2 if self.exhaustive and self._mirrored else 1) / self.count

    def labels(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return (rows, count) uint8: 1 where a labelling puts the row in y."""
        return self._unpack(rows if self._unit is None else self._unit[rows])

    def contrasts(self, rows: slice | np.ndarray = slice(None), dtype: DTypeLike = np.float32) -> np.ndarray:
        """Return (rows, count) weights: 1 / n_x for a row in x and -1 / n_y for a row in y."""
        weights = self.labels(rows).astype(dtype)
        weights *= (-1 / self.n_x - 1 / self.n_y).astype(dtype)
        weights += (1 / self.n_x).astype(dtype)
        return weights

    def totals(self, tile: np.ndarray, n_tiles: int) -> np.ndarray:
        """Return the rows of each tile that each labelling puts in y, with spare columns after the last labelling.

        They are bytes if every tile is small, since the scan of small tiles waits on memory, and otherwise float32.
        """
        units = np.arange(len(tile)) if self._unit is None else self._unit
        counts = np.zeros((n_tiles, LANES * self._bits.shape[1]), np.uint8)
        # Fresh zeros take no memory until they are written.
        carried, pending = np.zeros(counts.shape, np.float32), np.zeros(n_tiles, np.int64)
        overflowed = _count_bits(self._bits, units, tile.astype(np.intp, copy=False), counts, pending, carried)
        return np.add(carried, counts, out=carried) if overflowed else counts

    def mean_differences(self, features: Callable[[slice], np.ndarray], among: np.ndarray | None = None) -> np.ndarray:
        """Return (m, count): the mean over x less the mean over y of m features, under each labelling.

        `features(rows)` gives their (rows, m) values, a piece at a time, so that memory does not grow with n.
        Features that are 0 but in the rows `among` are given for those rows only, and `rows` counts within them.
        The sums are float32: rank what comes of them with `FLOAT32_SLACK`.
        """
        rate = np.float32(self.in_y.mean())
        levels = np.array([-rate, 1 - rate], np.float32)

        def sums(rows: slice | np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.vstack(
                [values.sum(axis=0, dtype=float), weighted_sums(values, levels, as_words(self.labels(rows)))]
            )

        total, centred = np.split(summed_over_rows(sums, features, len(self.in_y), among, self.count).T, [1], axis=1)
        in_y = centred + float(rate) * total
        return (total - in_y) / self.n_x - in_y / self.n_y

    def _unpack(self, units: slice | np.ndarray) -> np.ndarray:
        return np.unpackbits(self._bits[units].view(np.uint8), axis=1, count=self.count, bitorder="little")


def summed_over_rows(
    sums: Callable[[slice | np.ndarray, np.ndarray], np.ndarray],
    features: Callable[[slice], np.ndarray],
    n: int,
    among: np.ndarray | None,
    count: int,
) -> np.ndarray:
    """Add up the (about `count`, m) `sums` of some rows and their float32 features, over n rows or those `among`."""
    n = n if among is None else len(among)
    # A contrast ignores an offset, but float32 would spend its digits on one.
    offset = features(slice(0, min(n, _OFFSET_ROWS))).mean(axis=0) * (among is None)
    step = int(np.clip(_SUMS_AT_ONCE // count, _OFFSET_ROWS, ROWS_AT_ONCE))

    def shard_sums(shard: slice) -> np.ndarray:
        parts = (
            sums(rows if among is None else among[rows], np.asarray(features(rows) - offset, np.float32))
            for rows in pieces(shard.stop, step, shard.start)
        )
        return sum(parts, np.zeros(()))

    shards = int(np.clip(_SUMS_AT_ONCE // (count * len(offset)), 1, _SHARDS))
    return sum(in_parallel(shard_sums, pieces(n, step * math.ceil(n / step / shards))), np.zeros(()))


def pvalues(values: ArrayLike, statistics: np.ndarray, slack: float = FLOAT64_SLACK, floor: float = 0) -> np.ndarray:
    """Return the share of `statistics`, one a labelling, that reach each value.

    Rounding must not break a tie, so values count as equal within `slack` times the statistics' typical size,
    or within `floor` where the caller knows a larger bound on rounding.
    """
    ordered, values = np.sort(statistics), np.asarray(values, dtype=np.float64)
    if not np.isfinite(ordered).all():
        raise FloatingPointError("a test statistic is not finite")
    tolerance = np.maximum(floor, slack * np.maximum(np.abs(values), np.abs(ordered[1:-1]).sum() / len(ordered)))
    return (len(ordered) - np.searchsorted(ordered, values - tolerance)) / len(ordered)


def pvalue(statistics: np.ndarray, slack: float = FLOAT64_SLACK, floor: float = 0) -> float:
    """Return the upper-tail p-value of the observed statistic, which comes first and counts itself."""
    return float(pvalues(statistics[0], statistics, slack, floor))


@dataclass(frozen=True)
class Pool:
    """Both samples in one seeded shuffle, in which position says nothing of the label.

    Every label-free choice (the first rows as references, the order among ties) is made on this order.
    Blocks that are larger in one sample than in the other are thinned.
    """

    points: np.ndarray
    in_y: np.ndarray
    order: np.ndarray  # each row's position among the rows of x, then of y
    seed: int
    n_resamples: int
    blocks: np.ndarray | None
    strata: np.ndarray | None

    @classmethod
    def of(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        *,
        n_resamples: int = 999,
        blocks: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        rng: Rng = 0,
    ) -> Pool:
        """Shuffle two checked samples. `blocks` and `strata` have a value for each row of x, then of y."""
        seed, n = as_seed(rng), len(x) + len(y)
        blocks, strata = (
            None if values is None else group_codes(values, n, name)
            for name, values in (("blocks", blocks), ("strata", strata))
        )
        order, _ = shuffle_rows(np.arange(n) >= len(x), blocks, strata, seed)
        return cls(
            np.concatenate([x, y])[order],
            order >= len(x),
            order,
            seed,
            as_count(n_resamples, "n_resamples", most=MAX_RESAMPLES),
            None if blocks is None else blocks[order],
            None if strata is None else strata[order],
        )

    @cached_property
    def permutations(self) -> Permutations:
        return Permutations(self.in_y, self.n_resamples, blocks=self.blocks, strata=self.strata, rng=self.seed)


def shuffle_rows(
    group: np.ndarray, blocks: np.ndarray | None, strata: np.ndarray | None, seed: int, *, by_halves: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to test, in the pool's order, and those that are set aside to make the blocks alike."""
    rows = stream(seed, "pool").permutation(len(group))
    if blocks is None:
        return rows, rows[:0]
    coded = np.array([group, blocks, strata_or_one(strata, len(rows))])[:, rows]
    tested = counterweighted(*coded, generator=stream(seed, "pairs"))
    tested[tested] = Units.of(*coded[:, tested]).evened_rows(by_halves=by_halves)
    return rows[tested], rows[~tested]


def _all_splits(observed: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    labels = observed[:, None].copy()
    for value in np.intersect1d(stratum[observed], stratum[~observed]):
        members = np.flatnonzero(stratum == value)
        rarer = 2 * observed[members].sum() <= len(members)
        # With the rarer label's holders in front, the first combination is the observed one.
        members = members[np.argsort(observed[members] != rarer, kind="stable")]
        picks = np.array(list(itertools.combinations(range(len(members)), np.sum(observed[members] == rarer))))
        splits = np.full((len(members), len(picks)), not rarer)
        np.put_along_axis(splits, picks.T, rarer, axis=0)
        earlier = labels.shape[1]
        labels = np.tile(labels, len(picks))
        labels[members] = np.repeat(splits, earlier, axis=1)
    return labels


def _packed(labels: np.ndarray) -> np.ndarray:
    """Return 64 labellings to an integer, so that a million rows under 999 permutations take 128 MB."""
    words = np.zeros((len(labels), -(-labels.shape[1] // LANES)), np.int64)
    packed = np.packbits(labels, axis=1, bitorder="little")
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def _random_splits(
    observed: np.ndarray,
    stratum: np.ndarray,
    sizes: np.ndarray,
    chosen: np.ndarray,
    count: int,
    generator: np.random.Generator,
) -> np.ndarray:
    bits = np.empty((len(observed), -(-count // LANES)), np.int64)
    order = np.argsort(stratum, kind="stable")
    stratum = stratum[order]
    left = np.cumsum(sizes)[stratum] - np.arange(len(order))
    quota = np.where(left == sizes[stratum], chosen[stratum], -1)
    wanted = np.zeros(count, np.uint32)
    for piece in batches(len(order), count):
        units = order[piece]
        draws = generator.bit_generator.random_raw((len(units), -(-count // 2))).view(np.uint32)
        labels = np.empty((len(units), len(wanted)), np.uint8)
        _select(draws, left[piece], quota[piece], wanted, labels)
        labels[:, 0] = observed[units]
        bits[units] = _packed(labels)
    return bits


@compiled
def _select(draws: np.ndarray, left: np.ndarray, quota: np.ndarray, wanted: np.ndarray, labels: np.ndarray) -> None:
    """Selection sampling, all labellings abreast: take a unit with chance (still wanted) / (still left)."""
    for unit in range(len(draws)):
        if quota[unit] >= 0:  # a new stratum starts
            for b in range(len(wanted)):
                wanted[b] = quota[unit]
        remaining = np.uint64(np.uint32(left[unit]))
        for b in range(len(wanted)):
            taken = np.uint32((np.uint64(draws[unit, b]) * remaining) >> np.uint64(32)) < wanted[b]
            labels[unit, b] = taken
            wanted[b] -= taken


@compiled
def _count_bits(
    bits: np.ndarray, units: np.ndarray, tile: np.ndarray, counts: np.ndarray, pending: np.ndarray, carried: np.ndarray
) -> bool:
    """Count in bytes, 64 labellings to an addition, and carry before a byte can overflow. Return whether any did."""
    overflowed = False
    for row in range(len(tile)):
        at = tile[row]
        if pending[at] == _FULL_BYTE:
            count, total = counts[at], carried[at]
            for b in range(len(count)):
                total[b] += count[b]
                count[b] = 0
            pending[at], overflowed = 0, True
        for word in range(bits.shape[1]):
            add_bits(counts, (at, LANES * word), bits[units[row], word])
        pending[at] += 1
    return overflowed
