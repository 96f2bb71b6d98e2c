"""The one form of all neighbourhoods: a run of tiles in a list.

A run that extends the one before it costs only its new tiles.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wherediff.plumbing.runtime import compiled

#: Neighbourhoods in all features, in one, in two, and in the shape of populations.
BALL, INTERVAL, BOX, CLUSTER = KINDS = range(4)
type Rows = slice | np.ndarray
ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Runs:
    """Neighbourhood j is `tiles[starts[j]:stops[j]]`."""

    tiles: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def along(cls, chains: Iterable[tuple[Sequence[int], Sequence[int]]]) -> Runs:
        """Each chain is a list of tiles, and the lengths of its beginnings that are neighbourhoods."""
        tiles: list[int] = []
        bounds = []
        for chain, lengths in chains:
            bounds += [(len(tiles), len(tiles) + length) for length in lengths]
            tiles += chain
        return cls(np.array(tiles, np.int32), *np.array(bounds, np.int64).reshape(-1, 2).T.copy())

    def sums(self, totals: np.ndarray, which: Rows = ALL) -> np.ndarray:
        """Add up the (tiles, c) totals over each chosen neighbourhood."""
        starts, stops = self.starts[which], self.stops[which]
        sums = np.empty((len(starts), totals.shape[1]), np.float32)
        _add_up(totals, self.tiles, starts, stops, sums)
        return sums


@dataclass(frozen=True, eq=False)
class View:
    """One partition of the rows into tiles, with its neighbourhoods."""

    kind: int
    features: tuple[int, ...]  # none for balls
    n_tiles: int
    tile_of: Callable[[Rows], np.ndarray]  # made on demand: hundreds of views would each hold n numbers
    runs: Runs
    has_levels: bool = False  # one of its features is a category
    width: int | None = None  # where two features are crossed, the second's bins: the tiles go row by row

    def sums(self, weights: Sequence[np.ndarray | None], which: Rows = ALL, rows: Rows = ALL) -> np.ndarray:
        """Return (neighbourhoods, len(weights)) sums of the weights of some rows. None counts the rows."""
        tile = self.tile_of(rows)
        totals = np.stack([np.bincount(tile, weight, self.n_tiles) for weight in weights], axis=1, dtype=np.float32)
        return self.runs.sums(totals, which)

    def members(self, index: int) -> np.ndarray:
        """Return which rows lie in one neighbourhood."""
        inside = np.zeros(self.n_tiles, bool)
        inside[self.runs.tiles[self.runs.starts[index] : self.runs.stops[index]]] = True
        return inside[self.tile_of(ALL)]


@compiled
def _add_up(totals: np.ndarray, tiles: np.ndarray, starts: np.ndarray, stops: np.ndarray, sums: np.ndarray) -> None:
    width = totals.shape[1]
    for j in range(len(starts)):
        running, position = sums[j], starts[j]
        if j and starts[j - 1] == position:
            earlier, position = sums[j - 1], stops[j - 1]
            for b in range(width):
                running[b] = earlier[b]
        else:
            for b in range(width):
                running[b] = 0
        while position + 4 <= stops[j]:  # four at a time spares three stores in four
            p, q = totals[tiles[position]], totals[tiles[position + 1]]
            r, s = totals[tiles[position + 2]], totals[tiles[position + 3]]
            for b in range(width):
                running[b] += (np.float32(p[b]) + np.float32(q[b])) + (np.float32(r[b]) + np.float32(s[b]))
            position += 4
        for rest in range(position, stops[j]):
            p = totals[tiles[rest]]
            for b in range(width):
                running[b] += np.float32(p[b])
