"""Rows gathered into tiles around centres, at ever coarser resolutions, all without the labels."""

from dataclasses import dataclass

import numpy as np

from wherediff.kernels.numerics import principal_axes
from wherediff.neighbours import distinct_rows, search

#: With more distinct rows than this, a tile holds several.
MAX_TILES = 1 << 17
#: The most multiplications spent on finding each row's tile.
_SEARCH_BUDGET = 2e12
#: Wide data is searched in this many principal components, once a search in full would pass a tenth of the budget.
_COMPONENTS = 64
_COARSENING = 4


@dataclass(frozen=True, eq=False)
class Resolution:
    """One partition of the rows, and each tile's nearest tiles, itself first."""

    parent: np.ndarray  # for each of the finest tiles, its tile at this resolution
    neighbours: np.ndarray


@dataclass(frozen=True, eq=False)
class Tiling:
    """Every row lies in the tile of its nearest centre, so equal rows are never told apart."""

    basis: np.ndarray | None  # the space's axes, if it is not that of all the features
    centres: np.ndarray
    of_row: np.ndarray
    resolutions: list[Resolution]

    @classmethod
    def of(cls, points: np.ndarray, basis: np.ndarray | None = None, most: int = MAX_TILES) -> Tiling:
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

        resolutions, parent = [], np.arange(count)
        while True:
            # Few tiles can afford long lists, and then need no coarser resolution.
            reach = min(count, max(64, (1 << 18) // count))
            resolutions.append(Resolution(parent, search(centres[:count], centres[:count], reach)[0]))
            if 2 * reach >= count:
                return cls(basis, centres, of_row, resolutions)
            parent = search(centres[: count // _COARSENING], centres[:count], 1)[0][parent, 0]
            count //= _COARSENING

    def project(self, points: np.ndarray) -> np.ndarray:
        return points if self.basis is None else points @ self.basis
