"""What outlines are drawn on, which all the contrasts share."""

from functools import cache, cached_property, lru_cache

import numpy as np

from wherediff.field.planes import Whitening
from wherediff.field.smoothing import smoothed_excess
from wherediff.field.terms import Terms
from wherediff.space import Space
from wherediff.space.graph import Graph
from wherediff.space.tiling import Tiling


class Geometry:
    """The Space as seen through the features that are `used`. Each part is made when it is first needed.

    Attributes
    ----------
    allowed
        The terms that a box may bound.
    named
        Those of them that a rule may name, which the parts of an embedding are not.
    """

    def __init__(self, space: Space, terms: Terms | None = None, used: np.ndarray | None = None) -> None:
        self.space, self.terms = space, terms or Terms.of(space)
        self.used = np.ones(len(space.transform.features), bool) if used is None else used
        self.allowed = self.terms.made_of(self.used)
        self.named = self.terms.made_of(self.used & [each.embedding is None for each in space.transform.features])
        self.smoothed = lru_cache(maxsize=2)(lambda labels, side: smoothed_excess(self.graph, labels, side))
        self.within = cache(lambda features: self.without(~np.isin(np.arange(len(self.used)), features)))

    def without(self, features: np.ndarray) -> Geometry:
        """Return the geometry of the features that are not marked."""
        return Geometry(self.space, self.terms, self.used & ~features) if np.any(self.used & features) else self

    @cached_property
    def graph(self) -> Graph:
        if self.used.all():
            return self.space.graph
        axes = self.used[self.space.transform.axes]
        basis = np.equal.outer(np.arange(len(axes)), np.flatnonzero(axes)).astype(np.float32)
        return Graph(Tiling.of(self.space.points, basis, len(self.space.tiling.centres)))

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening(self.space.points, (self.used & self.space.grid.ordered)[self.space.transform.axes])
