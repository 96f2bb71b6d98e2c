"""What outlines are drawn on, which all the contrasts share."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wherediff.field.boxes import Box
from wherediff.field.graph import Graph, touching
from wherediff.field.labels import Labels
from wherediff.field.likeness import Likeness
from wherediff.field.planes import GATE_AXES, Whitening
from wherediff.field.smoothing import Terrain
from wherediff.field.terms import Terms
from wherediff.space import Space
from wherediff.space.tiling import Tiling

#: A number with fewer distinct values is discrete, and has gaps everywhere.
_CONTINUOUS = 50
#: A rule describes some rows only if its F1 score for them is at least this.
_FAITHFUL = 0.55
#: Among this many columns some rule fits any rows fairly well, so it must fit better.
WIDE, _FAITHFUL_IF_WIDE = 100, 0.85
_SUBSPACE_FEATURES = 3
_SUBSPACE_TILES = 4096


class Geometry:
    """The Space as seen through the features that are `used`. Each part is made when it is first needed.

    Attributes
    ----------
    allowed
        The terms that a box may bound.
    named
        Those of them that a rule may name, which the parts of an embedding are not.
    """

    def __init__(self, space: Space, terms: Terms, used: np.ndarray) -> None:
        self.space, self.terms, self.used, self.allowed = space, terms, used, terms.made_of(used)
        self.named = terms.made_of(used & [feature.embedding is None for feature in space.transform.features])
        feature = space.transform.axes
        of_value = np.diff(feature, prepend=-1) > 0  # a number's second axis marks its gaps
        self._continuous = of_value & (used & (space.grid.sizes > _CONTINUOUS) & space.grid.ordered)[feature]
        self._terrains: dict[Labels, Terrain] = {}
        self._subspaces: dict[tuple[int, ...], Graph] = {}

    @cached_property
    def graph(self) -> Graph:
        if self.used.all():
            return Graph.of(self.space.tiling)
        return self._graph_of(self.used[self.space.transform.axes], len(self.space.tiling.centres))

    @cached_property
    def communities(self) -> list[np.ndarray]:
        """Each tile's community, at ever coarser resolutions."""
        return list(self.graph.communities())

    def populations(self, surplus: np.ndarray | None = None) -> np.ndarray:
        """Return each tile's population: a group of communities with no valley of density between them.

        A community joins no other if its rows' `surplus` adds up to less than nothing.
        """
        community, touch = self.communities[-2], self._touching
        if surplus is not None:
            of_row = community[self.graph.tiling.of_row]
            joins = np.bincount(of_row, surplus, len(touch)) >= 0
            touch = touch & joins & joins[:, None]
        return connected_components(sparse.csr_array(touch), directed=False)[1][community]

    @cached_property
    def _touching(self) -> np.ndarray:
        first = np.zeros(len(self.graph.neighbours), np.intp)
        first[self.graph.tiling.of_row[::-1]] = np.arange(len(self.space.points))[::-1]
        return self.touching(first, self.communities[-2])

    def touching(self, rows: np.ndarray, group: np.ndarray) -> np.ndarray:
        """Return which groups of some rows have no valley between them. Only continuous features can make one."""
        return touching(self.space.points[rows][:, self._continuous], group)

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening.of(self.space.points, (self.used & self.space.grid.ordered)[self.space.transform.axes])

    @cached_property
    def whitened(self) -> np.ndarray:
        """The coordinates that gates are fitted in."""
        return self.whitening.coordinates(self.space.points, GATE_AXES)

    def terrain(self, labels: Labels) -> Terrain:
        """Return the labels smoothed on the graph. The last few contrasts' are kept."""
        if labels not in self._terrains:
            self._terrains = dict(list(self._terrains.items())[-2:]) | {labels: Terrain(self.graph, labels)}
        return self._terrains[labels]

    def description(self, likeness: Likeness, hint: Box) -> Box | None:
        """Return the shortest box that is faithful to some rows, if any is. The search also starts from a `hint`."""
        box = likeness.best_box(self.terms, self.named, hint)
        least = _FAITHFUL_IF_WIDE if len(self.named) > WIDE else _FAITHFUL
        return box if box.masks and likeness.is_faithful(box.members(self.terms), least) else None

    def subspace(self, box: Box) -> Graph | None:
        """Return the graph in the features of a box, if they are a few continuous ones among more."""
        features = tuple(box.features(self.terms))
        axes = np.isin(self.space.transform.axes, features) & self._continuous
        if not 2 <= axes.sum() == len(features) <= min(_SUBSPACE_FEATURES, self.used.sum() - 1):
            return None
        if features not in self._subspaces:
            self._subspaces = {features: self._graph_of(axes, _SUBSPACE_TILES)}  # one at a time bounds the memory
        return self._subspaces[features]

    def _graph_of(self, axes: np.ndarray, most_tiles: int) -> Graph:
        basis = np.equal.outer(np.arange(len(axes)), np.flatnonzero(axes)).astype(np.float32)
        return Graph.of(Tiling.of(self.space.points, basis, most_tiles))
