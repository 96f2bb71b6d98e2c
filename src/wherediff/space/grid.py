"""Each number cut at round values near its quantiles, and each category by its levels. Boxes are made of these bins."""

from dataclasses import dataclass

import numpy as np

from wherediff.plumbing.rounding import past_rounding
from wherediff.plumbing.runtime import in_parallel
from wherediff.space.fitting import QUANTILE_ROWS

#: A number has at most so many bins, which a byte can count. Some crowd into its tails, and the rest are evenly filled.
_MOST_BINS, _TAIL_BINS = 240, 100
#: The smallest neighbourhood in a tail holds about this many rows.
FEWEST_IN_TAIL = 4
#: Cuts are rounded to powers of ten within this range, which float64 holds with room to spare.
_MOST_EXPONENT = 290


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
        kept = fine[:-1]  # the bins whose upper cut stays
        if not self.ordered[feature]:
            kept = kept[:most_levels]
        elif len(kept) > len(shares):
            below = counts[:-2].cumsum() / counts[:-1].sum()
            kept = np.unique(np.abs(below[:, None] - shares).argmin(axis=0))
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


def tail_shares(odds: float, count: int) -> np.ndarray:
    """Return shares that crowd towards both ends: their log odds are evenly spaced, from 1 : `odds` to `odds` : 1."""
    return 1 / (1 + max(odds, 2) ** np.linspace(1, -1, count))


def _cuts(column: np.ndarray) -> np.ndarray:
    ordered = np.sort(column[:QUANTILE_ROWS])
    anchors = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(anchors) > _MOST_BINS:
        shares = np.concatenate(
            [np.linspace(0, 1, _MOST_BINS - _TAIL_BINS), tail_shares(len(ordered) / FEWEST_IN_TAIL, _TAIL_BINS)]
        )
        anchors = ordered[(shares * (len(ordered) - 1)).astype(int)]
    anchors = np.unique(np.append(anchors, [column.min(), column.max()]))
    cuts = roundest(anchors[:-1], anchors[1:])
    return cuts[past_rounding(cuts) < anchors[1:]]


def roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return a number with few digits in each interval [low, high)."""
    middle, cuts = low / 2 + high / 2, low.copy()
    finest = (
        np.floor(np.log10(np.maximum(high / 2 - low / 2, np.finfo(float).tiny))).clip(-_MOST_EXPONENT, _MOST_EXPONENT)
        - 1
    )
    for exponent in finest + np.arange(4)[:, None]:
        # Dividing by a power of ten, not multiplying by its inverse, gives the float that the digits spell.
        up, down = 10.0 ** np.maximum([-exponent, exponent], 0)
        for rounding in (np.floor, np.round):
            candidate = rounding(middle * up / down) * down / up
            cuts = np.where((low <= candidate) & (candidate < high), candidate, cuts)
    return cuts + 0.0  # no negative zero
