"""The short box that best tells some rows from the others."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from wherediff.field.boxes import Box, climb, price_of
from wherediff.field.terms import Terms

#: Beyond these odds of one sample, a set is as good as pure.
_PURE = 100
#: The share of a region's log fold change that its rule must keep.
_FOLD_KEPT = 0.5


class Likeness:
    """The log of a set's F1 score for the `wanted` rows, in which one sample, that of the `own` rows, is in excess.

    A stray row of the other sample counts for more, the purer the wanted rows are, since it dilutes their fold change.
    One of their own sample does not count if it is `taken`: it belongs elsewhere only because that came first.
    """

    def __init__(self, wanted: np.ndarray, own: np.ndarray, taken: np.ndarray) -> None:
        self._wanted, self._own, self._size = wanted, own, max(int(np.count_nonzero(wanted)), 1)
        self._free, self._counted = ~taken, wanted | ~(own & taken)
        self._weight = np.where(wanted | own, self._counted, math.sqrt(np.clip(self._odds(wanted), 1, _PURE)))
        # Of a condition, and of a nat that names levels. Neither is less than one row is worth.
        self._cost, self._choice_cost = price_of(1, 1 / self._size), max(1e-4, 1 / self._size)

    def best_box(self, terms: Terms, allowed: np.ndarray, hint: Box | None = None) -> Box:
        """Search from the box of all rows, and from a `hint` too."""
        starts = [hint, Box({})] if hint and hint.masks and set(hint.masks) <= set(allowed) else [Box({})]
        cost, choice_cost = self._cost, self._choice_cost
        boxes = [climb(terms, box, self, cost=cost, choice_cost=choice_cost, allowed=allowed) for box in starts]
        return max(boxes, key=lambda box: self.score(box.members(terms)) - box.price(terms, cost, choice_cost))

    def is_faithful(self, inside: np.ndarray, least: float) -> bool:
        """Whether a set has the `least` F1 score, with rows counted alike, and its free rows keep the fold change."""
        f1 = 2 * np.count_nonzero(inside & self._wanted) / (np.count_nonzero(inside & self._counted) + self._size)
        pool = self._odds(np.ones(len(inside), bool))
        kept, whole = (math.log(min(self._odds(rows) / pool, _PURE)) for rows in (inside & self._free, self._wanted))
        return bool(f1 >= least and kept >= min(_FOLD_KEPT * whole, whole))

    def score(self, inside: np.ndarray) -> float:
        both, sizes = self._counts(inside)
        return math.log(2 * both / sizes)

    def proposals(self, inside: np.ndarray) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
        """Yield the score's gradient in each row, and then one that minds the unwanted rows more."""
        both, sizes = self._counts(inside)
        yield lambda rows: self._wanted[rows] / both - self._weight[rows] / sizes
        yield lambda rows: self._wanted[rows] / both - self._weight[rows] * (1.5 / sizes)

    def _counts(self, inside: np.ndarray) -> tuple[float, float]:
        both = max(float(np.count_nonzero(inside & self._wanted)), 0.1)
        return both, float(self._weight @ inside.astype(float)) + self._size

    def _odds(self, rows: np.ndarray) -> float:
        own = int(np.count_nonzero(rows & self._own))
        return (own + 0.5) / (int(np.count_nonzero(rows)) - own + 0.5)
