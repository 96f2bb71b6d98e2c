"""The Morse-Smale-Witten complex of heights on a graph, with its persistence pairs.

The graph is never symmetrised in memory: each listed edge acts on both of its ends.
"""

from dataclasses import dataclass, replace

import numpy as np

from wherediff.plumbing.runtime import compiled, in_parallel, pieces

_ROWS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class MorseComplex:
    """Local maxima, the saddles between them, and who flows where. Of equal heights, the lower row is higher.

    Attributes
    ----------
    gradient
        (n,) The pseudo-gradient: each row's highest neighbour, or the row itself if none is higher.
    maxima
        (m,) The rows that have no higher neighbour, highest first. A plateau can hold several.
    basins
        (n,) The stable manifolds: the position in `maxima` of the maximum that each row flows to.
    saddles
        (s, 2) For every two basins that touch, the highest edge between them, highest first. An edge is as high
        as its lower end, which is in column 0 and is the saddle. `basins[saddles]` is the complex's incidence.
    deaths
        (m,) The position in `saddles` at which each maximum meets a higher one, or -1 if it never does.
    """

    gradient: np.ndarray
    maxima: np.ndarray
    basins: np.ndarray
    saddles: np.ndarray
    deaths: np.ndarray

    @classmethod
    def of(cls, heights: np.ndarray, starts: np.ndarray, targets: np.ndarray) -> MorseComplex:
        """Build the complex of finite heights on neighbour lists."""
        n = len(heights)
        order = np.argsort(-heights, kind="stable").astype(np.int32)
        # Each row's rank lies beside the other value that a pass needs, so an edge costs one cache miss.
        state = np.empty((n, 2), np.int32)
        state[order] = np.arange(n, dtype=np.int32)[:, None]
        _climb(starts, targets, state)
        gradient = order[state[:, 1]]
        maxima = order[gradient[order] == order]
        _flow(order, gradient, state)
        basins = state[:, 1].copy()

        by_basin = np.sort(basins.astype(np.int64) << 32 | np.arange(n)).astype(np.int32)

        def crossings(piece: slice) -> np.ndarray:
            rows = by_basin[piece]
            edges = np.empty(np.sum(starts[rows + 1] - starts[rows]), np.int64)
            return edges[: _cross(starts, targets, state, rows, np.full(len(maxima), -1), edges)].copy()

        edges = np.sort(np.concatenate(in_parallel(crossings, pieces(n, _ROWS_AT_ONCE))))
        ends = order[np.column_stack([edges >> 32, edges & 0xFFFFFFFF])]
        one, other = basins[ends].astype(np.int64).T
        highest = np.unique(np.minimum(one, other) << 32 | np.maximum(one, other), return_index=True)[1]
        saddles = ends[np.sort(highest)]
        return cls(gradient, maxima, basins, saddles, merge(basins[saddles], len(maxima))[1])

    def with_copies(self, rows: np.ndarray, inverse: np.ndarray) -> MorseComplex:
        """Return the complex in which node i is row `rows[i]`, and any other row j flows to node `inverse[j]`."""
        rows = rows.astype(np.int32)
        gradient = rows[inverse]
        gradient[rows] = rows[self.gradient]
        return replace(
            self, gradient=gradient, maxima=rows[self.maxima], basins=self.basins[inverse], saddles=rows[self.saddles]
        )


def merge(pairs: np.ndarray, n_basins: int) -> tuple[np.ndarray, np.ndarray]:
    """Join pairs of basins in turn. Return each basin's highest relative, and the pair at which its peak died."""
    parent, deaths = np.arange(n_basins, dtype=np.int32), np.full(n_basins, -1, np.int32)
    _unite(np.ascontiguousarray(pairs), parent, deaths)
    return parent, deaths


@compiled
def _climb(starts: np.ndarray, targets: np.ndarray, state: np.ndarray) -> None:
    """Lower column 1 of `state` to the best rank among each row's neighbours."""
    for row in range(len(state)):
        rank, best = state[row, 0], state[row, 1]
        for edge in range(starts[row], starts[row + 1]):
            other = np.uint32(targets[np.uint64(edge)])
            best = min(best, state[other, 0])
            state[other, 1] = min(state[other, 1], rank)
        state[row, 1] = best


@compiled
def _flow(order: np.ndarray, gradient: np.ndarray, state: np.ndarray) -> None:
    """Write each row's basin to column 1 of `state`."""
    count = 0
    for row in order:
        state[row, 1] = count if gradient[row] == row else state[gradient[row], 1]
        count += gradient[row] == row


@compiled
def _cross(
    starts: np.ndarray, targets: np.ndarray, state: np.ndarray, rows: np.ndarray, slots: np.ndarray, edges: np.ndarray
) -> int:
    """List the highest edge from each basin to each other one, as the ranks of its two ends in one integer.

    `rows` come basin by basin, so `slots`, which says where the edge to a basin is listed, needs no hashing.
    """
    count, basin, basin_start = 0, -1, 0
    for row in rows:
        if state[row, 1] != basin:
            basin, basin_start = state[row, 1], count
        rank = np.int64(state[row, 0])
        for edge in range(starts[row], starts[row + 1]):
            other = np.uint32(targets[np.uint64(edge)])
            beyond, other_rank = np.uint32(state[other, 1]), np.int64(state[other, 0])
            if beyond != basin:
                key = max(rank, other_rank) << 32 | min(rank, other_rank)
                if slots[beyond] < basin_start:
                    slots[beyond], edges[count] = count, key
                    count += 1
                slot = np.uint64(slots[beyond])
                edges[slot] = min(edges[slot], key)
    return count


@compiled
def _unite(pairs: np.ndarray, parent: np.ndarray, deaths: np.ndarray) -> None:
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        while parent[one] != one:
            parent[one] = parent[parent[one]]
            one = parent[one]
        while parent[other] != other:
            parent[other] = parent[parent[other]]
            other = parent[other]
        if one != other:
            parent[max(one, other)], deaths[max(one, other)] = min(one, other), pair
    for basin in range(len(parent)):  # a parent comes before its children
        parent[basin] = parent[parent[basin]]
