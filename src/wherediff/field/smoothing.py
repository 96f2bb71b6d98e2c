"""The share of y, smoothed along the graph of tiles at a ladder of scales."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wherediff.field.graph import Graph
from wherediff.field.labels import FOLDS, Labels
from wherediff.landscape import Landscape
from wherediff.plumbing.runtime import in_parallel

_STEPS = (2, 6, 18, 54)
#: Noise alone makes so few tiles clear.
_NEGLIGIBLE = 0.002


@dataclass(frozen=True, eq=False)
class Smoothing:
    """How far one sample's share lies above its share of the pool, at one scale."""

    graph: Graph
    heights: np.ndarray  # (tiles, folds + 1) without each fold, and then from all the labels
    held_out: np.ndarray  # for each row, from the labels outside its fold


class Terrain:
    """The labels as the walk on a graph smooths them.

    Attributes
    ----------
    smoothings
        Of the share of y, finest first.
    """

    def __init__(self, graph: Graph, labels: Labels) -> None:
        self.graph, self._labels, tiling = graph, labels, graph.tiling
        weights = [*map(labels.training, range(FOLDS)), labels.weight]
        # Each column counts as much as all the rows, so that one column of weights divides them all.
        amounts = [(labels.in_y - labels.rate) * w * (labels.weight.sum() / max(w.sum(), 1e-9)) for w in weights]
        self._sums = np.transpose(
            [np.bincount(tiling.of_row, w, len(tiling.centres)) for w in [*amounts, labels.weight]]
        )
        self.smoothings = list(self._smoothed(self._sums))
        self._sides: dict[int, list[tuple[Smoothing, Landscape]]] = {}

    def excesses(self, side: int) -> list[tuple[Smoothing, Landscape]]:
        """Return the smoothings of one side's excess, with the places levelled where the other side's is clear.

        Where the two touch, they would cancel and leave a strip in neither.
        """
        if side not in self._sides:
            sums, labels = self._sums.copy(), self._labels
            clear = -side * self.smoothings[-2].heights > abs(labels.floor(-side) - labels.pool(-side))
            sums[:, :-1] *= side * ~clear
            signed = (Smoothing(self.graph, side * each.heights, side * each.held_out) for each in self.smoothings)
            self._sides[side] = in_parallel(
                lambda each: (each, Landscape(each.heights[:, -1], self.graph.neighbours)),
                self._smoothed(sums) if clear.mean() > _NEGLIGIBLE else signed,
            )
        return self._sides[side]

    def _smoothed(self, sums: np.ndarray) -> Iterator[Smoothing]:
        for steps in np.diff(_STEPS, prepend=0).tolist():
            sums = self.graph.diffuse(sums, steps)
            heights = sums[:, :-1] / (sums[:, -1:] + 1e-3)
            yield Smoothing(self.graph, heights, heights[self.graph.tiling.of_row, self._labels.fold])
