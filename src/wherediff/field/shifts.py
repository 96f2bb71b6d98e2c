"""A column that has moved, in all rows or within a segment: by a factor, by an offset, to a default value or to gaps.

One such shift explains both an excess of new values and the hole that they leave among the old.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from wherediff.field.boxes import Box, climb, price_of
from wherediff.field.geometry import Geometry
from wherediff.field.likeness import Likeness
from wherediff.significance.tallies import log_likelihood_ratio
from wherediff.space.grid import roundest

#: Two normal laws that are half a standard deviation apart have this largest gap between their distribution functions.
_LEAST_GAP = 0.2
_FIT_ROWS = 20_000
#: So many other columns show whether a segment holds the same kind of rows in both samples.
_OTHERS = 20

type Kind = Literal["factor", "offset", "value"]


@dataclass(frozen=True, eq=False)
class Shift:
    """
    Attributes
    ----------
    segment
        The rows in which the feature moved. A box without conditions is all of them.
    moved
        The feature's bins that y has more of there.
    kind, size
        What was done to x's values: the factor, the offset, or the value that took their place, which may be NaN.
    median, gap
        y's median less x's; and how far they lie apart, in standard deviations of a normal law.
    score
        As that of a shape.
    """

    feature: int
    contrast: int
    pvalue: float
    segment: Box
    moved: np.ndarray
    kind: Kind
    size: float
    median: float
    gap: float
    score: float

    @property
    def box(self) -> Box:
        """The rows that have the new values."""
        return self.segment.bounded(self.feature, self.moved)


class _Exchange:
    """Within a set of rows, the log-likelihood ratio of y's having `moved` rows in place of the others."""

    def __init__(self, in_y: np.ndarray, weight: np.ndarray, moved: np.ndarray) -> None:
        self._slot, self._weight = 2 * moved + in_y, weight

    def score(self, inside: np.ndarray) -> float:
        counts = self._counts(inside)
        return float(log_likelihood_ratio(counts.sum(axis=1), counts[:, 1], counts[:, 1].sum() / counts.sum()).sum())

    def proposals(self, inside: np.ndarray) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
        """Yield each row's gain at the present shares; and then if y had nearly none of the old values."""
        counts = self._counts(inside)
        for shares in counts, np.where([[False, True], [False, False]], np.sqrt(counts) / 2, counts):
            gains = np.log(shares / shares.sum(axis=1, keepdims=True) * counts.sum() / counts.sum(axis=0)).ravel()
            yield lambda rows, gains=gains: gains[self._slot[rows]] * self._weight[rows]  # type: ignore[misc]

    def _counts(self, inside: np.ndarray) -> np.ndarray:
        return np.bincount(self._slot, self._weight * inside, 4).reshape(2, 2) + 0.5


def shift_of(
    geometry: Geometry, in_y: np.ndarray, weight: np.ndarray, feature: int, start: Box, contrast: int, pvalue: float
) -> Shift | None:
    """Seek the segment in which a feature moved, from a `start`. Return None unless a simple map explains it."""
    rows = np.flatnonzero(weight)[: 5 * _FIT_ROWS]
    terms, in_y, weight = geometry.terms.among(rows), in_y[rows], weight[rows]
    others = np.setdiff1d(geometry.named, [n for n, term in enumerate(terms.terms) if feature in term.features])
    segment, bins = Box({term: mask for term, mask in start.masks.items() if term in others}), terms.bins[feature]
    for _ in range(2):
        inside = segment.members(terms)
        x, y = (np.bincount(bins, weight * (inside & (in_y == side)), terms.size(feature)) for side in (False, True))
        if not (x.any() and y.any()):
            return None
        exchange = _Exchange(
            in_y, weight, (moved := _gained(y / y.sum() - 2 * x / x.sum(), terms.ordered[feature]))[bins]
        )
        if not segment.masks:  # no single condition shows the hole, but each narrows the rows with the new values
            new_rows = Likeness(moved[bins][in_y], in_y[in_y], ~in_y[in_y])
            segment = new_rows.best_box(terms.among(np.flatnonzero(in_y)), others)
        cost = price_of(exchange.score(inside), terms.cost)
        segment = climb(terms, segment, exchange, cost=cost, choice_cost=np.sqrt(cost / terms.cost), allowed=others)
    values, ordered = geometry.space.values[rows, feature], terms.ordered[feature]

    def samples(inside: np.ndarray, values: np.ndarray = values) -> list[_Values]:
        return [_Values(values[own][:_FIT_ROWS], weight[own][:_FIT_ROWS]) for own in (inside & ~in_y, inside & in_y)]

    old, new = samples(inside := segment.members(terms))
    if not (old.size and new.size and (found := _map(old, new, ordered=ordered))):
        return None
    for term in list(segment.masks):  # a condition goes if the rows that it keeps out have moved alike
        wider = segment.bounded(term, np.ones(1, bool))
        before, after = samples(wider.members(terms) & ~inside)
        if before.size and after.size and 2 * before.mapped(*found).distance(after) <= before.distance(after):
            segment, inside = wider, wider.members(terms)
    old, new = samples(inside)
    if segment.masks:  # which were sought among many, so the move must be blatant, exact, and of this column
        rest = np.intersect1d(others, range(len(geometry.used)))[:_OTHERS]
        gaps = [_Values.distance(*samples(inside, terms.bins[other])) for other in rest]
        stray = max(old.mapped(*found).distance(new), np.median(gaps) if gaps else 0)
        if old.distance(new) < 1 - 2 * _LEAST_GAP or stray > _LEAST_GAP / 2 + old.noise(new):
            return None
    ratio = exchange.score(inside)
    score = ratio - (1 + len(segment.masks)) * price_of(ratio, terms.cost / 2)
    median = new.median - old.median if ordered else np.nan
    gap = np.sign(median) * 2 * ndtri((1 + old.distance(new) * (1 - 1 / (old.size + new.size))) / 2)
    return Shift(feature, contrast, pvalue, segment, moved, *found, median, gap, score)


def _gained(excess: np.ndarray, ordered: bool) -> np.ndarray:
    """Return the bins with the largest total of an excess: a run of a number's, its gaps, or one level."""
    place, totals = np.arange(len(excess)), np.append(0, excess[:-1].cumsum())
    rises = totals - np.minimum.accumulate(totals)
    if not ordered or max(excess[-1], 0) >= rises.max():
        return place == excess.argmax()
    return (totals[: (stop := rises.argmax())].argmin() <= place) & (place < stop)


class _Values:
    """One sample's values in a segment. Gaps come last."""

    def __init__(self, values: np.ndarray, weight: np.ndarray) -> None:
        order = np.argsort(values)
        self.values, self.weight, self.size = values[order], weight[order], len(values)
        self._below = np.append(0, self.weight.cumsum()) / (weight.sum() or 1)

    def below(self, points: np.ndarray, side: Literal["left", "right"] = "right") -> np.ndarray:
        return self._below[np.searchsorted(self.values, points, side)]

    def quantile(self, share: np.ndarray | float) -> np.ndarray:
        """Of the values that are no gaps."""
        return self.values[(np.searchsorted(self._below, share * self.below(np.array(np.inf))) - 1).clip(0)]

    @property
    def median(self) -> float:
        return float(self.quantile(0.5))

    def distance(self, other: _Values) -> float:
        """Return the largest gap between the two distribution functions (Kolmogorov's)."""
        points = np.append(self.values, other.values)
        return float(np.abs(self.below(points) - other.below(points)).max())

    def noise(self, other: _Values) -> float:
        """Return the distance that chance seldom exceeds."""
        return float(np.sqrt(2 / self.size + 2 / other.size))

    def mapped(self, kind: Kind, size: float) -> _Values:
        moved = self.values * size if kind == "factor" else self.values + size
        return _Values(np.full(self.size, size) if kind == "value" else moved, self.weight)


def _map(old: _Values, new: _Values, *, ordered: bool) -> tuple[Kind, float] | None:
    """Return what turns the old values into the new, if it leaves under half of the distance between them."""
    piles = [each.below(new.values) - each.below(new.values, "left") for each in (old, new)]
    if (grown := piles[1] - piles[0]).max() > 1 - _LEAST_GAP:
        return "value", new.values[grown.argmax()]
    if not ordered or (distance := old.distance(new)) < _LEAST_GAP:
        return None
    # Each decile gives an estimate. The roundest number that they and chance allow is what a person would say.
    before, after = (each.quantile(np.arange(1, 10) / 10) for each in (old, new))
    with np.errstate(all="ignore"):
        estimates: dict[Kind, np.ndarray] = {"offset": after - before, "factor": after / before}
    fits = []
    for kind, sizes in estimates.items():
        if len(known := sizes[(np.abs(sizes) < np.finfo(np.float32).max) & ((sizes > 0) | (kind == "offset"))]):
            margins = np.ptp(np.quantile(known, [1 / 4, 3 / 4])) * np.arange(4, -1, -1) + 1e-9
            sizes = roundest(np.median(known) - margins, np.median(known) + margins)
            left = np.array([old.mapped(kind, size).distance(new) for size in sizes])
            fits.append((left.min(), kind, float(sizes[np.argmax(left <= left.min() + old.noise(new) / 2)])))
    return min(fits)[1:] if fits and 2 * min(fits)[0] < distance else None
