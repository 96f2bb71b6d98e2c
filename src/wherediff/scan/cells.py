"""Rows gathered into cells around centres, at ever coarser levels, all without the labels."""

from dataclasses import dataclass

import numpy as np

from wherediff.kernels.numerics import principal_axes
from wherediff.neighbours import distinct_rows, search

#: With more distinct rows than this, a cell holds several.
MAX_CELLS = 1 << 17
#: The most multiplications spent on finding each row's cell.
_SEARCH_BUDGET = 2e12
#: Wide data is searched in this many principal components, once a search in full would pass a tenth of the budget.
_COMPONENTS = 64
_COARSENING = 4


@dataclass(frozen=True, eq=False)
class Level:
    """One partition of the rows, and each cell's nearest cells, itself first."""

    parent: np.ndarray  # for each of the finest cells, its cell at this level
    neighbours: np.ndarray


@dataclass(frozen=True, eq=False)
class Cells:
    """Every row lies in the cell of its nearest centre, so equal rows are never told apart."""

    basis: np.ndarray | None  # the space's axes, if it is not that of all the features
    centres: np.ndarray
    of_row: np.ndarray
    levels: list[Level]

    @classmethod
    def of(cls, points: np.ndarray, basis: np.ndarray | None = None, most: int = MAX_CELLS) -> "Cells":
        """Partition the rows of a shuffled pool, whose first rows are therefore a random sample."""
        n, d = points.shape
        if basis is None and d > _COMPONENTS and float(n) * n * d > _SEARCH_BUDGET / 10:
            basis = principal_axes(points, _COMPONENTS)
        if basis is not None:
            points = points @ basis
        first, of_row = distinct_rows(points)
        count = min(len(first), most, int(_SEARCH_BUDGET / len(first) / points.shape[1]))
        centres = points[first[:count]]
        if count < len(first):
            of_row = np.append(np.arange(count), search(centres, points[first[count:]], 1)[0])[of_row]

        levels, parent = [], np.arange(count)
        while True:
            # Few cells can afford long lists, and then need no coarser level.
            reach = min(count, max(64, (1 << 18) // count))
            levels.append(Level(parent, search(centres[:count], centres[:count], reach)[0]))
            if 2 * reach >= count:
                return cls(basis, centres, of_row, levels)
            parent = search(centres[: count // _COARSENING], centres[:count], 1)[0][parent, 0]
            count //= _COARSENING

    def project(self, points: np.ndarray) -> np.ndarray:
        return points if self.basis is None else points @ self.basis
