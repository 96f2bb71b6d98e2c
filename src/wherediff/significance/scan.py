"""Labels counted in neighbourhoods that were chosen without them, under shared permutations.

Neighbourhoods of one kind, about one size and one side form a family. A neighbourhood's score is its log-likelihood
ratio less what the best of its family reaches by chance, so that the many small ones do not drown the few large ones.
The best score under each labelling is the null distribution of every adjusted p-value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from wherediff.design.permutations import FLOAT32_SLACK, pvalues
from wherediff.plumbing.runtime import compiled, in_parallel, pieces
from wherediff.significance.tallies import Tally
from wherediff.space.neighbourhoods import ALL, CLUSTER, KINDS, View

NO_SCORE = -1e30
#: The standard deviation of the best of many independent ratios, which follows Gumbel's law.
_GUMBEL_SPREAD = np.pi / np.sqrt(6)
#: The log of the odds by which a cluster is likelier to be a finding than another neighbourhood of its size.
_CLUSTER_PRIOR = 2.0
_SUMS_AT_ONCE = 1 << 17
_VIEWS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Chance:
    """What the best log-likelihood ratio of each family reaches on the resamples: (kinds, sides, size classes)."""

    tally: Tally
    largest: np.ndarray  # (kinds, size classes) The rows of the largest neighbourhood.
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, tally: Tally, largest: np.ndarray, ratio: np.ndarray) -> Chance:
        """`ratio` has the labellings as a further axis."""
        count = tally.resamples.count
        # A strong finding would inflate the null mean and spread. So the top values, its own among them, are capped.
        capped = min(count - 1, max(1, int(1.5 * count * tally.resamples.smallest_pvalue)))
        usual = np.minimum(ratio, np.sort(ratio, axis=-1)[..., -1 - capped, None])
        mean, spread = usual.mean(axis=-1), np.maximum(usual.std(axis=-1) / _GUMBEL_SPREAD, 1)
        mean[CLUSTER] -= _CLUSTER_PRIOR * spread[CLUSTER] * usual[CLUSTER].any(axis=-1)
        return cls(tally, largest, mean, spread)


@dataclass(frozen=True, eq=False)
class Observed:
    """The neighbourhoods of one view under the observed labels.

    Attributes
    ----------
    design_effect
        How many times more each count varies between the rows' natural units than between independent rows.
    credit
        The share of each log-likelihood ratio that counts, in the light of that.
    novelty
        The share that is due to values of a new kind, if that is what counts, or else 0.
    """

    chance: Chance
    view: View
    index: np.ndarray  # among the view's runs
    size_class: np.ndarray
    z: np.ndarray
    design_effect: np.ndarray
    credit: np.ndarray
    novelty: np.ndarray

    @cached_property
    def score(self) -> np.ndarray:
        return self.score_of(self.ratio())

    @property
    def prominence(self) -> np.ndarray:
        """The share of each log-likelihood ratio that is due to the rows that it is significant for."""
        return np.where(self.novelty, self.novelty, 1)

    def ratio(self, kept: np.ndarray | float = 1.0) -> np.ndarray:
        """Return each neighbourhood's log-likelihood ratio, with its squared effect multiplied by `kept`."""
        tally = self.chance.tally
        ratio = tally.log_likelihood_ratio(self.z.astype(float), self.chance.largest[self.view.kind, self.size_class])
        # The ratio is half * log(1 + t^2 / degrees). So recover t^2, multiply it by `kept`, and convert it back.
        half = tally.resamples.degrees_of_freedom / 2
        return self.credit * half * np.log1p(kept * np.expm1(np.minimum(ratio / half, 100)))

    def score_of(self, ratio: np.ndarray) -> np.ndarray:
        """Return what the neighbourhoods would score with these log-likelihood ratios."""
        family = self.view.kind, (self.z > 0).astype(int), self.size_class
        return (ratio - self.chance.mean[family]) / self.chance.spread[family]

    def among(self, chosen: np.ndarray) -> Observed:
        arrays = self.index, self.size_class, self.z, self.design_effect, self.credit, self.novelty
        return Observed(self.chance, self.view, *(each[chosen] for each in arrays))


@dataclass(frozen=True, eq=False)
class Scan:
    """Every neighbourhood of every view, under every labelling.

    Attributes
    ----------
    best
        (kinds, labellings) The best score among the neighbourhoods of each kind.
    statistics
        The best score of all under each labelling. Scans of several contrasts share theirs: see `joined`.
    chi_squares
        For the features of each view that has levels, the sum of squared z over its neighbourhoods, by labelling.
    """

    observed: list[Observed]
    best: np.ndarray
    statistics: np.ndarray
    chi_squares: dict[tuple[int, ...], np.ndarray]

    @classmethod
    def of(cls, views: list[View], tally: Tally, n_rows: int) -> Scan:
        classes = int(size_class(n_rows)) + 1
        extremes = np.zeros((len(KINDS), 2, classes, tally.resamples.count), np.float32)
        largest, chi_squares, seen = np.ones((len(KINDS), classes)), {}, []
        for batch in pieces(len(views), _VIEWS_AT_ONCE):
            counted = in_parallel(partial(_Counted.of, tally, n_rows), views[batch])
            for view, each in zip(views[batch], counted, strict=True):
                ones = np.broadcast_to(1.0, len(each.z))
                seen.append((view, each.index, each.size_class, each.z, ones, ones, np.broadcast_to(0.0, len(ones))))
                np.maximum(extremes[view.kind], each.extremes, out=extremes[view.kind])
                np.maximum(largest[view.kind], each.largest, out=largest[view.kind])
                if view.has_levels:
                    chi_squares[view.features] = each.squares
        ratio = tally.log_likelihood_ratio(extremes * np.array([-1.0, 1.0])[:, None, None], largest[:, None, :, None])
        chance = Chance.of(tally, largest, ratio)
        best = ((ratio - chance.mean[..., None]) / chance.spread[..., None]).max(axis=(1, 2))
        return cls([Observed(chance, *each) for each in seen], best, best.max(axis=0), chi_squares)

    def pvalues(self, score: np.ndarray | float) -> np.ndarray:
        """Adjust for having looked at every neighbourhood."""
        return pvalues(score, self.statistics, FLOAT32_SLACK)

    def significant(self, score: np.ndarray, alpha: float) -> np.ndarray:
        """Return which scores have a p-value of at most `alpha`. Most lie under the median, and need no p-value."""
        if (chosen := score > self._ascending[int(len(self._ascending) * (1 - alpha) / 2)]).any():
            chosen[chosen] = self.pvalues(score[chosen]) <= alpha
        return chosen

    def pvalues_within(self, sets: Sequence[np.ndarray], sides: np.ndarray) -> np.ndarray:
        """For each set of rows, return the p-value of the best neighbourhood that is mostly in it and on its side."""
        best = np.full(len(sets), NO_SCORE)
        for observed in self.observed:
            if (chosen := observed.score > max(best.min(initial=np.inf), self.statistics.min())).any():
                sums = observed.view.sums([None, *sets], observed.index[chosen])
                inside = (2 * sums[:, 1:] > sums[:, :1]) & (observed.z[chosen, None] * sides > 0)
                best = np.maximum(best, np.where(inside, observed.score[chosen, None], NO_SCORE).max(axis=0))
                if np.all(self.pvalues(best) <= self.pvalues(self.statistics[0])):  # no p-value can fall further
                    break
        return self.pvalues(best)

    @cached_property
    def _ascending(self) -> np.ndarray:
        return np.sort(self.statistics)


def joined(scans: Sequence[Scan]) -> tuple[Scan, ...]:
    """Return the scans with p-values that allow for one another."""
    best = np.max([scan.statistics for scan in scans], axis=0)
    return tuple(replace(scan, statistics=best) for scan in scans)


@dataclass(frozen=True, eq=False)
class _Counted:
    """What is kept of one view's counts: the observed z, and by labelling the extremes and any sum of squares."""

    index: np.ndarray
    size_class: np.ndarray
    z: np.ndarray
    extremes: np.ndarray
    squares: np.ndarray
    largest: np.ndarray

    @classmethod
    def of(cls, tally: Tally, n_rows: int, view: View) -> _Counted:
        classes, means, least = int(size_class(n_rows)) + 1, tally.resamples.means, tally.resamples.least_spread
        sizes = view.sums([None])[:, 0]
        index = np.flatnonzero((sizes >= tally.fewest_rows - view.has_levels) & (sizes < n_rows))
        sizes = sizes[index].astype(float)
        of_size, spreads = size_class(sizes), tally.spreads(sizes)
        totals = tally.totals(view.tile_of(ALL), view.n_tiles)
        z = np.zeros(len(index), np.float32)

        def track(shard: slice) -> tuple[np.ndarray, np.ndarray]:
            extremes = np.zeros((2, classes, len(means)), np.float32)
            squares = np.zeros(len(means) * view.has_levels, np.float32)
            for part in pieces(shard.stop, max(1, _SUMS_AT_ONCE // len(means)), shard.start):
                counts = tally.centred(view.runs.sums(totals, index[part]))
                _track(counts, sizes[part], means, spreads[part], least, of_size[part], extremes, squares, z[part])
            return extremes, squares

        parts = in_parallel(track, pieces(len(index), max(4096, len(index) // 32)) or [slice(0, 0)])
        extremes, squares = reduce(np.maximum, (part[0] for part in parts)), np.sum([part[1] for part in parts], axis=0)
        largest = np.ones(classes)
        np.maximum.at(largest, of_size, sizes)
        return cls(index, of_size, z, extremes, squares, largest)


def size_class(sizes: np.ndarray | int) -> np.ndarray:
    return (2 * np.log2(sizes) + 0.5).astype(np.intp)


@compiled(fastmath={"reassoc", "nnan", "nsz"})
def _track(
    centred: np.ndarray,
    sizes: np.ndarray,
    means: np.ndarray,
    spreads: np.ndarray,
    least: float,
    size_class: np.ndarray,
    extremes: np.ndarray,
    squares: np.ndarray,
    z: np.ndarray,
) -> None:
    """Standardise each count, and keep the largest -z and z of its size class. Any `squares` add up z^2."""
    count = len(means)
    for j in range(len(centred)):
        counts, mean, spread = centred[j], 0.0, spreads[j]
        for b in range(count):
            counts[b] -= np.float32(sizes[j]) * means[b]
        if spread == 0:
            for b in range(count):
                mean += counts[b]
            mean /= count
            for b in range(count):
                spread += (counts[b] - mean) ** 2
            spread = np.sqrt(spread / count)
            if spread <= 1e-5 * (1 + abs(mean)):  # no labelling moves it; what is left is rounding
                continue
            spread = np.hypot(spread, least)
        centre, scale = np.float32(mean), np.float32(1 / spread)
        low, high = extremes[0, size_class[j]], extremes[1, size_class[j]]
        for b in range(count):
            value = (counts[b] - centre) * scale
            low[b] = max(low[b], -value)
            high[b] = max(high[b], value)
        for b in range(len(squares)):
            squares[b] += ((counts[b] - centre) * scale) ** 2
        z[j] = (counts[0] - centre) * scale
