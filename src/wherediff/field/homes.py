"""Where a hotspot lies among the populations."""

from functools import cache

import numpy as np

from wherediff.field.hotspots import Hotspot
from wherediff.space.graph import Graph

#: A population that recurs so closely is distinct from its neighbours.
_DISTINCT = 0.85
#: No valley parts two populations if a step of the walk takes this share of the smaller into the other.
_TOUCHING = 0.05


class Home:
    """A hotspot's smallest distinct population, with those in excess that it reaches without crossing a valley."""

    def __init__(self, graph: Graph, hotspot: Hotspot) -> None:
        self._graph, self._excess, members = graph, hotspot.excess, graph.populations.members
        self._size, self._hits, held = map(graph.totals, (self._excess.weight, self._excess.hits, hotspot.surplus))
        in_excess, count = self._hits > self._excess.floor * self._size, members.sum(axis=1)
        self._distinct = graph.populations.recurrence > _DISTINCT
        self.tiles = np.zeros(members.shape[1], bool)
        grown = members[np.lexsort((count, ~self._distinct, 3 * held < held.max(initial=0)))[:1]].sum(axis=0) > 0
        self._away, self.foregone = in_excess, cache(self._foregone)
        while np.any(grown != self.tiles):
            self.tiles, smaller = grown, count.clip(max=grown.sum())
            self._away = in_excess & (2 * (members @ grown) < smaller)
            touching = members @ (graph.diffuse(grown, 1) * ~grown) > _TOUCHING * smaller
            grown = grown | (members[self._away & touching].sum(axis=0) > 0)

    def _foregone(self, price: float) -> np.ndarray:
        """Return what each row would gain in a distinct population away from home, at a `price` for each.

        A shape cannot claim that, so populations that changed alike stay apart unless it explains more than they do.
        """
        populations, away = self._graph.populations, self._away & self._distinct
        rates = (self._excess.ratio(self._size, self._hits)[away] - price).clip(0) / self._size[away]
        of_tile = (populations.members[away].toarray() * rates[:, None]).max(axis=0, initial=0)
        return of_tile[self._graph.tiling.of_row] * self._excess.weight
