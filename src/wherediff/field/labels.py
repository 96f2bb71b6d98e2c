"""One contrast as the Field sees it: weighted labels, dealt into folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, logit

from wherediff.design import Design
from wherediff.neighbours import distinct_rows
from wherediff.space.graph import Graph

#: A region holds at least this many times more of one sample than of the other, as shares of each.
MIN_FOLD = 1.5
FOLDS = 5
_SURE = 1 - 1e-9
#: An excess leaves other places short, which is background up to this fold change. Beyond it they are all but empty.
_MOST_SHORTFALL = 5
#: Nor is a shortfall even. It may be so many times its mean in a population, and in a shape that seeks it out.
_UNEVEN = 2, 3
#: So few equal rows may be one row written again, which must not predict itself. More are a discrete value.
_FEW_COPIES = 5


def raised(share: float, fold: float) -> float:
    """Return a share whose odds are so many times higher."""
    return share * fold / (1 + share * (fold - 1))


@dataclass(frozen=True, eq=False)
class Labels:
    """Each sample's weights add up to its effective number of rows, so that likelihoods are on the scale of counts."""

    in_y: np.ndarray
    weight: np.ndarray
    rate: float  # the pool's share of y
    unit: np.ndarray  # rows that are not independent share one, and so a fold
    fold: np.ndarray
    blocked: bool

    @classmethod
    def of(cls, in_y: np.ndarray, weight: np.ndarray, unit: np.ndarray, *, blocked: bool = False) -> Labels:
        sums, squares = (np.bincount(in_y, part, 2) for part in (weight, weight**2))
        weight = weight * (sums / squares.clip(1e-300))[in_y.astype(int)]
        _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
        fold = np.empty(len(first), np.intp)
        fold[np.lexsort((first, in_y[first]))] = np.arange(len(first)) % FOLDS
        return cls(in_y, weight, float(np.average(in_y, weights=weight)), unit, fold[unit], blocked)

    @classmethod
    def of_contrasts(cls, points: np.ndarray, design: Design) -> list[Labels]:
        unit = design.unit
        if unit is None:
            leader, pile = distinct_rows(points)
            unit = np.where(np.bincount(pile)[pile] <= _FEW_COPIES, leader[pile], np.arange(len(pile)))
        return [cls.of(each.in_y, each.weight, unit, blocked=design.unit is not None) for each in design.contrasts]

    @cached_property
    def hits(self) -> np.ndarray:
        """The weight that counts for y."""
        return self.weight * self.in_y

    @property
    def shares(self) -> np.ndarray:
        """Each row's share of its own sample."""
        return self.weight / np.bincount(self.in_y, self.weight, 2)[self.in_y.astype(int)]

    @property
    def fewest_units(self) -> int:
        """The units of the sample that has fewer."""
        return int(np.count_nonzero(self.counts(self.unit, self.unit.max() + 1), axis=1).min())

    def counts(self, codes: np.ndarray, size: int) -> np.ndarray:
        """Return (2, size): the weight of x and of y among the rows that have each code."""
        return np.bincount(codes + size * self.in_y.astype(np.intp), self.weight, 2 * size).reshape(2, size)

    def winsorised(self, graph: Graph) -> Labels:
        """Return the labels with no unit having far more of any population than nearly all other units have."""
        count, members = self.unit.max() + 1, graph.populations.members
        slot = graph.tiling.of_row * count + self.unit
        shares = (
            members @ np.bincount(slot, minlength=members.shape[1] * count).reshape(-1, count) / np.bincount(self.unit)
        )
        cap = (
            MIN_FOLD * np.quantile(shares, 0.9, axis=1, method="lower", keepdims=True)
            + shares.mean(axis=1, keepdims=True) / 2
        )
        surplus = np.ones((members.shape[1], count))
        np.maximum.at(surplus, members.indices, np.repeat(shares / cap, np.diff(members.indptr), axis=0))
        return Labels.of(self.in_y, self.weight / surplus.ravel()[slot], self.unit, blocked=self.blocked)

    def pool(self, side: int) -> float:
        """Return the pool's share of y (side 1) or of x (side -1)."""
        return self.rate if side > 0 else 1 - self.rate

    def floor(self, side: int) -> float:
        """Return the share of that sample at the least fold change."""
        return raised(self.pool(side), MIN_FOLD)

    @cached_property
    def held(self) -> list[np.ndarray]:
        """The rows of each fold."""
        return [np.flatnonzero(self.fold == fold) for fold in range(FOLDS)]

    @cached_property
    def slot(self) -> np.ndarray:
        """Each row's fold and sample as one number."""
        return 2 * self.fold + self.in_y

    @cached_property
    def factors(self) -> np.ndarray:
        """(folds, slots) What leaves a fold out and keeps the pool's share of y. All are 0 if a sample is then gone."""
        totals = np.bincount(self.slot, self.weight, 2 * FOLDS).reshape(FOLDS, 2)
        others = 1 - np.eye(FOLDS)
        kept = others @ totals / totals.sum(axis=0)
        scales = kept.min(axis=1, keepdims=True) / kept.clip(1e-300)
        return (others[:, :, None] * scales[:, None]).reshape(FOLDS, -1)

    def training(self, fold: int) -> np.ndarray:
        """Return the weights without a fold."""
        return self.weight * self.factors[fold][self.slot]


@dataclass(frozen=True, eq=False)
class Excess:
    """The model behind every outline: one sample has a background share of the rows, and a higher share inside.

    Attributes
    ----------
    side
        1 for an excess of y, and -1 for one of x.
    own
        Whether each row is of the sample in excess.
    weight
        Zero for the rows that earlier outlines hold.
    floor, least
        The lowest share of a whole population, and of a shape that was drawn to fit the labels.
    fold
        The one that is left out, or -1.
    """

    labels: Labels
    side: int
    own: np.ndarray
    slot: np.ndarray
    weight: np.ndarray
    background: float
    floor: float
    least: float
    fold: int = -1

    @classmethod
    def of(cls, labels: Labels, side: int, free: np.ndarray, unclaimed: np.ndarray) -> Excess:
        """An outline may hold the `free` rows. The background is the share among those that are in no outline yet."""
        own, pool, rest = labels.in_y == (side > 0), labels.pool(side), labels.weight * unclaimed
        shortfall = rest @ own / (rest.sum() or 1) - pool
        background, *deep = np.clip(pool + shortfall * np.array([1, *_UNEVEN]), pool, raised(pool, _MOST_SHORTFALL))
        floor, least = (raised(share, MIN_FOLD) for share in deep)
        return cls(labels, side, own, labels.slot, labels.weight * free, background, floor, least)

    @cached_property
    def hits(self) -> np.ndarray:
        return self.weight * self.own

    def without(self, fold: int) -> Excess:
        return replace(self, weight=self.weight * self.labels.factors[fold][self.slot], fold=fold)

    def among(self, rows: np.ndarray | slice) -> Excess:
        return replace(self, own=self.own[rows], slot=self.slot[rows], weight=self.weight[rows])

    def counts(self, inside: np.ndarray) -> tuple[float, float]:
        """Return the weight of a set of rows, and the part of it that is of the sample in excess."""
        inside = inside.astype(float)
        return float(self.weight @ inside), float(self.hits @ inside)

    def rate(self, inside: np.ndarray) -> float:
        """Return the share inside, never quite 1 and never under the least."""
        size, hits = self.counts(inside)
        return max((hits + self.background) / (size + 1), self.least)

    def gains(self, rate: float, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the log-likelihood that each row gains by being inside, were this the share there."""
        miss = np.log((1 - rate) / (1 - self.background))
        return miss * self.weight[rows] + (np.log(rate / self.background) - miss) * self.hits[rows]

    def ratio(self, size: np.ndarray | float, hits: np.ndarray | float) -> np.ndarray:
        """Return the log-likelihood ratio of sets with these counts, at the likeliest share that is allowed."""
        rate = np.clip(hits / np.maximum(size, 1e-300), self.least, _SURE)
        return hits * np.log(rate / self.background) + (size - hits) * np.log((1 - rate) / (1 - self.background))

    def score(self, inside: np.ndarray) -> float:
        return float(self.ratio(*self.counts(inside)))

    def share(self, inside: np.ndarray) -> float:
        size, hits = self.counts(inside)
        return hits / (size or 1)

    def proposals(self, inside: np.ndarray) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
        """Yield gains at the present share, then at twice the effect, which can leave a local optimum."""
        rate = self.rate(inside)
        yield partial(self.gains, rate)
        yield partial(self.gains, min(expit(2 * logit(rate) - logit(self.background)), _SURE))
