"""The significant neighbourhoods, from which outlines grow. Each keeps only the evidence that no outline explains."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from wherediff.field.labels import Excess, Labels
from wherediff.significance.scan import Observed, Scan
from wherediff.significance.tallies import log_likelihood_ratio


@dataclass(frozen=True, eq=False)
class Hotspot:
    """The free rows of a significant neighbourhood.

    Attributes
    ----------
    features
        Those of a box. A ball has none.
    is_novel
        Whether it stands for values of a new kind, and so speaks for no rows beyond its own.
    """

    rows: np.ndarray
    features: tuple[int, ...]
    excess: Excess
    contrast: int
    pvalue: float
    design_effect: float
    is_novel: bool

    @cached_property
    def surplus(self) -> np.ndarray:
        """What each row adds to the hotspot's excess."""
        return (self.excess.hits - self.excess.background * self.excess.weight) * self.rows

    def among(self, rows: np.ndarray) -> Hotspot:
        return replace(self, rows=self.rows[rows], excess=self.excess.among(rows))

    def speaks_for(self, inside: np.ndarray) -> bool:
        """Whether some rows are about this hotspot, so that its p-value is theirs.

        They hold a third of its excess; or three quarters, if they have grown to twice that excess.
        """
        whole, (size, hits) = self.surplus.sum(), self.excess.counts(inside)
        needed = 3 / 4 if hits - self.excess.background * size > 2 * whole else 1 / 3
        strays = self.is_novel and self.excess.weight @ (inside & ~self.rows)
        return bool(self.surplus @ inside >= needed * whole > 0 and not strays)


@dataclass(frozen=True, eq=False)
class _Significant:
    """Some neighbourhoods of one view.

    `ratio` is the log-likelihood ratio of each one's own rows. `lead` is the part that this has in its whole evidence,
    the rest of which lies in the shortfall outside: so an excess comes before the shortfall that it leaves.
    """

    contrast: int
    observed: Observed
    ratio: np.ndarray
    lead: np.ndarray

    def among(self, chosen: np.ndarray) -> _Significant:
        return _Significant(self.contrast, self.observed.among(chosen), self.ratio[chosen], self.lead[chosen])

    def priority(self, ratio: np.ndarray) -> np.ndarray:
        """Design effects decide what is significant, but among that, the largest difference in the rows goes first."""
        gained = 1 + (self.observed.z > 0) / 2  # of two like explanations, a reader expects what y has gained
        return self.observed.score_of(gained * ratio * self.lead * self.observed.prominence / self.observed.credit)


class Hotspots:
    """A queue of the views that have significant neighbourhoods, in any contrast and in the features that are `used`.

    A view's priority only falls as rows are taken, so it is brought up to date only when it leads.
    """

    def __init__(self, scans: tuple[Scan, ...], labels: list[Labels], alpha: float, used: np.ndarray) -> None:
        self._scans, self._alpha, self._tickets = scans, alpha, count()
        self._queue: list[tuple[float, int, _Significant]] = []
        for contrast, (scan, own) in enumerate(zip(scans, labels, strict=True)):
            for observed in scan.observed:
                features = list(observed.view.features) or slice(None)  # a ball is in all of them
                if used[features].all() and (chosen := scan.significant(observed.score, alpha)).any():
                    some = observed.among(chosen)
                    size, hits = some.view.sums([own.weight, own.hits], some.index).astype(float).T
                    inside = log_likelihood_ratio(size, hits, own.rate) + 1e-9
                    outside = log_likelihood_ratio((own.weight.sum() - size).clip(0), own.hits.sum() - hits, own.rate)
                    found = _Significant(contrast, some, inside, inside / (inside + outside))
                    self._push(found, found.priority(some.ratio()).max())

    def best(self, excess_of: Callable[[int, int], Excess], *, mild: bool) -> Hotspot | None:
        """Return the best hotspot, given the model for a contrast and a side. A `mild` one need not reach the floor."""
        leaders: dict[int, tuple[int, float]] = {}
        while self._queue and self._queue[0][1] not in leaders:
            significant = heapq.heappop(self._queue)[-1]
            observed, scan = significant.observed, self._scans[significant.contrast]
            left = np.zeros(len(observed.z))
            for side in np.unique(np.where(observed.z > 0, 1, -1)).tolist():
                model = excess_of(significant.contrast, side)
                size, hits = observed.view.sums([model.weight, model.hits], observed.index).astype(float).T
                enough = (observed.z * side > 0) & (hits > size * (model.background if mild else model.floor))
                # What clearly stands out even from the deepest shortfall owes none of its evidence to one.
                is_clear = hits > size * model.least + np.sqrt(size.clip(0))
                for some, share in (enough, model.background), (enough & is_clear, model.labels.pool(side)):
                    left[some] = log_likelihood_ratio(size[some], hits[some], share)
            # Novel values are outlined first, so whatever has been taken is taken from their part.
            kept = (1 - (1 - left / significant.ratio) / observed.prominence).clip(0, 1)
            ratio = np.minimum(observed.ratio(kept), 2 * left)
            score = observed.score_of(ratio)
            if (chosen := (left > 0) & scan.significant(score, self._alpha)).any():
                priority = significant.priority(ratio)[chosen]
                ticket = self._push(significant.among(chosen), priority.max())
                leaders[ticket] = int(priority.argmax()), float(scan.pvalues(score[chosen][priority.argmax()]))
        if not self._queue:
            return None
        _, ticket, significant = self._queue[0]
        observed, (best, pvalue) = significant.observed, leaders[ticket]
        model = excess_of(significant.contrast, 1 if observed.z[best] > 0 else -1)
        rows = observed.view.members(observed.index[best]) & (model.weight > 0)
        effect, is_novel = float(observed.design_effect[best]), bool(observed.novelty[best])
        return Hotspot(rows, observed.view.features, model, significant.contrast, pvalue, effect, is_novel)

    def _push(self, significant: _Significant, priority: float) -> int:
        heapq.heappush(self._queue, (-priority, ticket := next(self._tickets), significant))
        return ticket
