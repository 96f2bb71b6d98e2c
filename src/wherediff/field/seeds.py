"""The significant neighbourhoods, from which outlines grow. Each keeps only the evidence that no outline explains."""

import heapq
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wherediff.field.labels import Excess, Labels
from wherediff.significance.scan import NO_SCORE, Observed, Scan
from wherediff.significance.tallies import log_likelihood_ratio
from wherediff.space.neighbourhoods import ALL

#: The share of a seed's excess that its outline must hold.
_KEPT, _KEPT_IF_GROWN = 1 / 3, 3 / 4


@dataclass(frozen=True, eq=False)
class Seed:
    rows: np.ndarray
    features: tuple[int, ...]  # of a box; none for a ball
    excess: Excess
    taken: np.ndarray
    score: float
    pvalue: float
    design_effect: float
    is_novel: bool  # if it stands for values of a new kind, it speaks for no rows beyond its own

    @cached_property
    def surplus(self) -> np.ndarray:
        """What each row adds to the seed's excess."""
        return (self.excess.hits - self.excess.background * self.excess.weight) * self.rows

    def admits(self, inside: np.ndarray) -> bool:
        """Whether some rows may be this seed's outline."""
        return self.is_held_by(inside) and self.excess.reaches_floor(inside)

    def is_held_by(self, inside: np.ndarray) -> bool:
        """Whether some rows are about this seed, so that its p-value speaks for them.

        They may be a part of it, or grow from it, but must not have left much of it for something larger.
        """
        held, whole = self.surplus @ inside, self.surplus.sum()
        size, hits = self.excess.counts(inside)
        grown = hits - self.excess.background * size > 2 * whole
        return bool(held >= (_KEPT_IF_GROWN if grown else _KEPT) * whole > 0) and not (
            self.is_novel and np.any(inside & ~self.rows & (self.excess.weight > 0))
        )


@dataclass(frozen=True, eq=False)
class _Significant:
    """Some neighbourhoods of one view, and the log-likelihood ratio of each before any rows were taken."""

    observed: Observed
    ratio: np.ndarray

    def among(self, chosen: np.ndarray) -> _Significant:
        return _Significant(self.observed.among(chosen), self.ratio[chosen])


class Seeds:
    """A queue of the views that have significant neighbourhoods, by their best score among the rows still free.

    A view's score only falls as rows are taken, so it is brought up to date only when it leads. Views in other
    features than those `used` are passed over, and so is the other side, if a `side` is given.
    """

    def __init__(self, scan: Scan, labels: Labels, alpha: float, used: np.ndarray, side: int = 0) -> None:
        self._scan, self._labels, self._alpha = scan, labels, alpha
        self._queue: list[tuple[float, int, _Significant]] = []
        for number, observed in enumerate(scan.observed):
            features = list(observed.view.features) or slice(None)  # a ball is in all of them
            chosen = scan.significant(observed.score, alpha) & (observed.z * side >= 0)
            if used[features].all() and chosen.any():
                some = observed.among(chosen)
                size, hits = some.view.sums([labels.weight, labels.hits], some.index).astype(float).T
                ratio = np.maximum(log_likelihood_ratio(size, hits, labels.rate), 1e-9)
                heapq.heappush(self._queue, (-_priority(some, some.ratio()).max(), number, _Significant(some, ratio)))

    @property
    def bound(self) -> float:
        """No seed has a higher score than this."""
        return -self._queue[0][0] if self._queue else NO_SCORE

    def best(self, taken: np.ndarray, *, mild: bool, within: np.ndarray | None = None, side: int = 0) -> Seed | None:
        """Return the best seed, or None if none is significant.

        `taken` is the side of the outline that holds each row, or 0. A `mild` seed need not reach the floor. Given a
        `side`, only the evidence for it counts, and only that `within` some rows.
        """
        labels, scan, alpha = self._labels, self._scan, self._alpha
        queue = list(self._queue) if side else self._queue
        excess = {each: Excess.of(labels, each, taken) for each in ((side,) if side else (-1, 1))}
        free = labels.weight * ((taken == 0) if within is None else (taken == 0) & within)
        rows = ALL if within is None else np.flatnonzero(free)
        amounts = [free[rows], free[rows] * labels.in_y[rows]]
        leaders: dict[int, tuple[int, float]] = {}
        while queue and queue[0][1] not in leaders:
            _, number, significant = heapq.heappop(queue)
            observed = significant.observed
            size, hits = observed.view.sums(amounts, observed.index, rows).astype(float).T
            left = np.zeros(len(size))
            for model in excess.values():
                own = hits if model.side > 0 else size - hits
                enough = (observed.z * model.side > 0) & (own > size * (model.background if mild else model.floor))
                left[enough] = log_likelihood_ratio(size[enough].clip(0), own[enough], model.background)
            if not left.any():
                continue
            # A ratio is capped at twice what is left, and that alone rules most neighbourhoods out.
            if not (possible := (left > 0) & scan.significant(observed.score_of(2 * left), alpha)).any():
                continue
            some, left = significant.among(possible), left[possible]
            # Novel values are outlined first, so whatever has been taken is taken from their part.
            kept = (1 - (1 - left / some.ratio) / some.observed.prominence).clip(0, 1)
            ratio = some.observed.ratio(kept)
            score = some.observed.score_of(np.minimum(ratio, 2 * left))
            if (chosen := scan.significant(score, alpha)).any():
                priority = _priority(some.observed, ratio, 2 * left)[chosen]
                leaders[number] = int(priority.argmax()), score[chosen][priority.argmax()]
                heapq.heappush(queue, (-priority.max(), number, some.among(chosen)))
        if not queue:
            return None
        shortfall, number, significant = queue[0]
        observed, (best, own_score) = significant.observed, leaders[number]
        inside = observed.view.members(observed.index[best]) & (free > 0)
        model = replace(excess[1 if observed.z[best] > 0 else -1], weight=free)
        pvalue, effect = float(scan.pvalues(own_score)), float(observed.design_effect[best])
        novel = bool(observed.novelty[best])
        return Seed(inside, observed.view.features, model.like(inside), taken, -shortfall, pvalue, effect, novel)


def _priority(observed: Observed, ratio: np.ndarray, most: np.ndarray | float = np.inf) -> np.ndarray:
    """Design effects decide what is significant, but among that, the largest difference in the rows goes first."""
    return observed.score_of(np.minimum(ratio * observed.prominence / observed.credit, most))
