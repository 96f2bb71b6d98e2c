"""Each number cut at round values near its quantiles, and each category by its levels. Boxes are made of these bins."""

from dataclasses import dataclass

import numpy as np

from wherediff.plumbing.rounding import past_rounding
from wherediff.plumbing.runtime import in_parallel

_QUANTILE_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Grid:
    """The bin of each row in each feature.

    Attributes
    ----------
    bins
        (n, features) For a number, how many of its `cuts` lie below the value. For a category, the level's position.
        They are bytes unless a category has more than 255 levels.
    sizes
        Each feature's number of bins, which is under 255 for a number. That is also the bin of a gap.
    ordered
        Which features are numbers or times.
    """

    cuts: list[np.ndarray]
    bins: np.ndarray
    sizes: np.ndarray
    ordered: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, ordered: np.ndarray) -> Grid:
        """Bin what `Transform.values` gives."""
        sizes = np.zeros(len(ordered), np.int64)
        sizes[~ordered] = np.fmax.reduce(values[:, ~ordered], axis=0, initial=0) + 1
        bins = np.empty(values.shape, np.min_scalar_type(sizes.max(initial=0)), order="F")

        def cut(feature: int) -> np.ndarray:
            column, cuts = values[:, feature], np.empty(0)
            absent = np.isnan(column)
            if ordered[feature]:
                cuts = cuts if absent.all() else _cuts(column[~absent])
                column, sizes[feature] = np.searchsorted(past_rounding(cuts), column), len(cuts) + 1
            bins[:, feature] = np.where(absent, sizes[feature], column)
            return cuts

        return cls(in_parallel(cut, range(len(ordered))), bins, sizes, ordered)

    def counts(self, feature: int) -> np.ndarray:
        """Return the rows in each of a feature's bins, and last its gaps."""
        return np.bincount(self.bins[:, feature], minlength=self.sizes[feature] + 1)

    def coarsened(self, feature: int, shares: np.ndarray, most_levels: int) -> Binning:
        """Merge a number's bins at the cuts nearest to these shares of the rows, or a category's rarest levels."""
        counts, fine = self.counts(feature), np.arange(self.sizes[feature])
        if not self.ordered[feature]:
            kept = fine[:-1][:most_levels]
        elif len(fine) - 1 > len(shares):
            below = counts[:-2].cumsum() / counts[:-1].sum()
            kept = np.unique(np.abs(below[:, None] - shares).argmin(axis=0))
        else:
            kept = fine[:-1]
        merged = np.append(np.searchsorted(kept, fine), len(kept) + 1).astype(self.bins.dtype)
        return Binning(merged[self.bins[:, feature]], (len(kept) + 1, bool(self.ordered[feature]), bool(counts[-1])))


#: A feature's number of bins, whether they are in order, and whether a further one holds gaps.
type Layout = tuple[int, bool, bool]


@dataclass(frozen=True, eq=False)
class Binning:
    of_row: np.ndarray
    layout: Layout

    @property
    def size(self) -> int:
        return self.layout[0] + 1


def tail_shares(n: int, count: int) -> np.ndarray:
    """Return shares that crowd towards both ends, down to about four rows of n."""
    reach = np.log(max(n / 4, 2))
    return 1 / (1 + np.exp(np.linspace(reach, -reach, count)))


def _cuts(column: np.ndarray) -> np.ndarray:
    ordered = np.sort(column[:_QUANTILE_ROWS])
    anchors = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(anchors) > 240:
        shares = np.concatenate([np.linspace(0, 1, 140), tail_shares(len(ordered), 100)])
        anchors = ordered[(shares * (len(ordered) - 1)).astype(int)]
    anchors = np.unique(np.append(anchors, [column.min(), column.max()]))
    cuts = _roundest(anchors[:-1], anchors[1:])
    return cuts[past_rounding(cuts) < anchors[1:]]


def _roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return a number with few digits in each interval [low, high)."""
    middle, cuts = low / 2 + high / 2, low.copy()
    finest = np.floor(np.log10(np.maximum(high / 2 - low / 2, 1e-290))).clip(max=290) - 1
    for exponent in finest + np.arange(4)[:, None]:
        # Dividing by a power of ten, not multiplying by its inverse, gives the float that the digits spell.
        up, down = 10.0 ** np.maximum(-exponent, 0), 10.0 ** np.maximum(exponent, 0)
        for rounding in (np.floor, np.round):
            candidate = rounding(middle * up / down) * down / up
            cuts = np.where((low <= candidate) & (candidate < high), candidate, cuts)
    return cuts + 0.0  # no negative zero
