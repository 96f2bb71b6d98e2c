"""Short lists that surely hold each query's nearest points, handed out a batch at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wherediff.neighbours.sweep import sweep
from wherediff.neighbours.tree import Tree, build, descend, working_coordinates
from wherediff.plumbing.lanes import LANES, aligned
from wherediff.plumbing.runtime import compiled, in_parallel, pieces, subroutine

_CANDIDATES_AT_ONCE = 1 << 19
#: A thread gets about this many processor cycles of work at the least.
_LEAST_WORK = 1 << 24


class Candidates(NamedTuple):
    """For each of some queries, every point whose float32 squared distance is within a bound, nearest first."""

    queries: np.ndarray  # (m,) row numbers
    counts: np.ndarray  # (m,)
    lists: np.ndarray  # (m, width) records of `row` and `squared`
    bounds: np.ndarray  # (m,)
    norms: np.ndarray  # (m,) for `doubt`


#: Read as one little-endian integer, a record sorts by distance and then by row.
_RECORD = np.dtype([("row", np.uint32), ("squared", np.float32)])


class Finder:
    """Some points and queries, made ready for searching. A `slack` above 1 lets the search miss some points.

    Attributes
    ----------
    points, queries
        In float64, for `exact`.
    scale
        The power of two by which `exact` multiplies differences, so that no unit of measure overflows a square.
    """

    def __init__(self, points: np.ndarray, queries: np.ndarray, slack: float = 1.0) -> None:
        self._slack = float(slack)
        self.points = np.require(points, np.float64, ["C", "W"])
        self.queries = self.points if queries is points else np.require(queries, np.float64, ["C", "W"])
        sets = [self.points] if queries is points else [self.points, self.queries]
        exponent = int(np.frexp(max(max(values.max(), -values.min()) for values in sets))[1])
        self.scale = 2.0 ** min(500 - exponent, 1000)
        working, self._working = working_coordinates(self.points, self.queries, exponent)
        self._tree = tree = build(working)
        self._homes = np.zeros(len(queries), np.int64)
        descend(tree.upper, tree.axes, tree.cuts, self._working, self._homes)

    def visit(self, wanted: int, consume: Callable[[Candidates], None], queries: np.ndarray | None = None) -> None:
        """Pass `consume` the candidates for the `wanted` nearest points of all queries, or of the given ones."""
        queries = np.arange(len(self.queries)) if queries is None else queries
        order = np.sort(self._homes[queries] << 32 | queries) & 0xFFFFFFFF  # neighbours walk the tree together
        wanted = min(wanted, len(self.points))
        width = 2 * wanted + 3 * LANES
        batch = LANES * max(1, _CANDIDATES_AT_ONCE // LANES // width)
        cost = self.points.size // 16 + 200 * wanted
        shard = LANES * -(-max(len(order) // 64, _LEAST_WORK // cost, 1) // LANES)
        in_parallel(lambda rows: self._serve(order[rows], wanted, consume, batch, width), pieces(len(order), shard))

    def _serve(
        self, queries: np.ndarray, wanted: int, consume: Callable[[Candidates], None], batch: int, width: int
    ) -> None:
        for part in pieces(len(queries), batch):
            found = self._candidates(queries[part], wanted, width)
            if found is None:
                self._serve(queries[part], wanted, consume, max(1, batch // 4), 4 * width)
            else:
                consume(found)

    def _candidates(self, queries: np.ndarray, wanted: int, width: int) -> Candidates | None:
        """Return None if ties need longer lists."""
        m, working = len(queries), self._working[queries]
        norms = np.sqrt(np.einsum("ij,ij->i", working, working), dtype=np.float64)
        counts, bounds = np.empty(m, np.int64), np.empty(m + LANES, np.float32)
        squared, rows = np.empty((2, min(m, LANES), width), np.float32)
        lists = np.empty((m, width), np.int64)
        scratch = aligned((LANES + self._tree.boxes.shape[2], LANES)), np.empty((4, 2 * LANES), np.int64)
        batch = working, norms, self._homes[queries], counts, bounds, lists
        if not _gather(
            self._tree, *batch, wanted, self._slack, squared, squared.view(np.uint32), rows.view(np.uint32), *scratch
        ):
            return None
        lists[:, : counts.max()].sort(axis=1)
        return Candidates(queries, counts, lists.view(_RECORD), bounds[:m], norms)


@subroutine(fastmath={"reassoc"})
def exact(points: np.ndarray, row: int, queries: np.ndarray, query: int, scale: float) -> float:
    """Return a squared distance in float64, times `scale` squared."""
    total = 0.0
    for column in range(points.shape[1]):
        total += _scaled_square(points[row, column], queries[query, column], scale)
    return total


@subroutine(fastmath=False)
def _scaled_square(a: float, b: float, scale: float) -> float:
    """Kept apart, so that reordering a sum cannot move the scale out of the square."""
    difference = (a - b) * scale
    return difference * difference


@compiled
def _gather(
    tree: Tree,
    queries: np.ndarray,
    norms: np.ndarray,
    homes: np.ndarray,
    counts: np.ndarray,
    bounds: np.ndarray,
    lists: np.ndarray,
    wanted: int,
    slack: float,
    squared: np.ndarray,
    squared_bits: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
    integers: np.ndarray,
) -> bool:
    """Sweep the queries LANES at a time, and write their candidates as records, padded to one length."""
    for start in range(0, len(queries), LANES):
        stop = min(start + LANES, len(queries))
        if not sweep(
            tree,
            queries[start:stop],
            norms[start:],
            homes[start:],
            wanted,
            slack,
            squared,
            rows,
            counts[start:],
            bounds[start:],
            work,
            integers,
        ):
            return False
        for query in range(start, stop):
            for at in range(counts[query]):
                lists[query, at] = np.int64(squared_bits[query - start, at]) << 32 | rows[query - start, at]
    longest = 0
    for count in counts:
        longest = max(longest, count)
    for query in range(len(queries)):
        for at in range(counts[query], longest):
            lists[query, at] = 0x7FFFFFFF << 32
    return True
