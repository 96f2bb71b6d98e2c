"""What conditions and trees are made of: each feature, and a few combinations of two, cut into bins."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wherediff.space import Space
from wherediff.space.combinations import Term


@dataclass(frozen=True, eq=False)
class Terms:
    """
    Attributes
    ----------
    terms
        The features in their order, and then the combinations.
    cuts
        Between the bins of each `ordered` term. A category has a bin for each level.
    bins
        (terms, n) A gap has the last bin of its term.
    starts
        Where each term's bins begin in a list of all bins, and where the last end.
    """

    terms: list[Term]
    ordered: np.ndarray
    cuts: list[np.ndarray]
    bins: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, space: Space) -> Terms:
        grids = space.grid, space.combinations.grid
        sizes = np.concatenate([grid.sizes for grid in grids]) + 1
        return cls(
            [*map(Term, range(len(space.transform.features))), *space.combinations.terms],
            np.concatenate([grid.ordered for grid in grids]),
            [cuts for grid in grids for cuts in grid.cuts],
            np.concatenate([grid.bins.T for grid in grids], dtype=np.promote_types(space.grid.bins.dtype, np.uint16)),
            np.append(0, sizes.cumsum()),
        )

    @cached_property
    def prices(self) -> np.ndarray:
        """How many plain conditions one on each term counts as."""
        return np.array([1.0 if term.other is None else 3.0 for term in self.terms])

    @property
    def cost(self) -> float:
        """What the best of many cuts gains on noise, in nats, and about as much again for fitting it."""
        return float(np.log(2 * len(self.terms)) + 3)

    def among(self, rows: np.ndarray) -> Terms:
        return replace(self, bins=self.bins.take(rows, axis=1))

    def size(self, term: int) -> int:
        return int(self.starts[term + 1] - self.starts[term])

    def made_of(self, features: np.ndarray) -> np.ndarray:
        """Return the terms that use only the features marked."""
        return np.flatnonzero([features[list(term.features)].all() for term in self.terms])
