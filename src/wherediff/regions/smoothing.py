"""The share of y, smoothed along the graph of cells at a ladder of scales."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wherediff.landscape import Landscape
from wherediff.regions.labels import FOLDS, Labels
from wherediff.scan.cells import Cells, Level

_GRAPH_K = 16
_STEPS = (1, 2, 4, 8, 16, 32, 64)
#: Coarser levels go on where the steps end, for as long as they have this many cells.
_FEWEST_CELLS = 2000


@dataclass(frozen=True, eq=False)
class Field:
    """How far the share of y lies above the pool's, at one scale."""

    level: Level
    cell_of_row: np.ndarray
    height: np.ndarray  # for each cell, from all the labels
    held_out: np.ndarray  # for each row, from the labels outside its fold

    def landscape(self, side: int) -> Landscape:
        """Excess and deficit have a landscape each, so that they never merge."""
        if side not in self._landscapes:
            self._landscapes[side] = Landscape(side * self.height, self.level.neighbours[:, : _GRAPH_K + 1])
        return self._landscapes[side]

    @cached_property
    def _landscapes(self) -> dict[int, Landscape]:
        return {}


def fields_of(cells: Cells, labels: Labels) -> Iterator[Field]:
    for depth, level in enumerate(cells.levels[::2]):
        count = len(level.neighbours)
        if depth and count < _FEWEST_CELLS:
            return
        cell_of_row = level.parent[cells.of_row]
        slot = cell_of_row * FOLDS + labels.fold
        sums = np.hstack([np.bincount(slot, w, count * FOLDS).reshape(count, -1) for w in (labels.hits, labels.weight)])
        pooled_height, pooled_held_out = _shares(sums.sum(axis=0, keepdims=True), labels.rate)
        sums, walk = sums.astype(np.float32), _walk(level.neighbours)
        for step in range(1, _STEPS[-1] + 1):
            sums = walk @ sums
            if step in _STEPS and (depth == 0 or 16 * step > _STEPS[-1]):
                height, held_out = _shares(sums, labels.rate)
                held_out = (held_out - pooled_held_out).astype(np.float32).ravel()[slot]
                yield Field(level, cell_of_row, height - pooled_height, held_out)


def _shares(sums: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of y in each cell, from all folds and from all but each. With no rows it is `rate`."""
    hits, weight = sums[:, :FOLDS], sums[:, FOLDS:]
    all_hits, all_weight = hits.sum(axis=1, keepdims=True) + 1e-3 * rate, weight.sum(axis=1, keepdims=True) + 1e-3
    return (all_hits / all_weight)[:, 0], (all_hits - hits) / (all_weight - weight).clip(1e-3)


def _walk(neighbours: np.ndarray) -> sparse.csr_array:
    """Return a step that keeps both mass and level, so that no hub of the graph outweighs other rows."""
    near = neighbours[:, : _GRAPH_K + 1]
    count, k = near.shape
    listed = sparse.csr_array(
        (np.ones(near.size, np.float32), near.ravel().copy(), np.arange(count + 1) * k), (count, count)
    )
    # An edge that only one end lists often leads from a sparse place into a dense one.
    edges = (listed + listed.T + 4 * listed.multiply(listed.T)).tocsr()
    balance = np.ones(count, np.float32)
    for _ in range(10):
        balance = np.sqrt(balance / (edges @ balance))
    return (sparse.diags_array(balance) @ edges @ sparse.diags_array(balance)).tocsr()
