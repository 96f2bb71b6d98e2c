"""The graph of neighbouring tiles: a random walk on it, and its communities. Neither knows the labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wherediff.plumbing.lanes import aligned, load_eight, plus_product, store
from wherediff.plumbing.runtime import compiled
from wherediff.space.tiling import Tiling

_NEIGHBOURS = 16
_RESOLUTIONS = (64, 16, 4, 1)
#: The density between two populations is at most this share of that in the sparser one.
_VALLEY = 0.55
#: Two modes that one feature accounts for so much of are two states of one population.
_ONE_FEATURE = 0.8


@dataclass(frozen=True, eq=False)
class Graph:
    """
    Attributes
    ----------
    neighbours
        Each tile and its nearest.
    walk
        A step along the edges, made doubly stochastic by Sinkhorn scaling so that no hub outweighs other tiles.
    """

    tiling: Tiling
    neighbours: np.ndarray
    walk: sparse.csr_array

    @classmethod
    def of(cls, tiling: Tiling) -> Graph:
        lists = tiling.resolutions[0].neighbours
        near = lists[:, : min(_NEIGHBOURS, max(1, len(lists) // 4)) + 1]  # of a few tiles, more would join everything
        count, k = near.shape
        weights = np.ones(near.shape, np.float32)
        weights[:, 0] = 1 - 0.99 / np.bincount(tiling.of_row, minlength=count).clip(1)  # the other rows of a tile
        listed = sparse.csr_array((weights.ravel(), near.flatten(), np.arange(count + 1) * k), (count, count))
        # An edge that only one end lists often leads from a sparse place into a dense one.
        walk = (listed + listed.T + 4 * listed.multiply(listed.T)).tocsr()
        balance = np.ones(count, np.float32)
        for _ in range(10):
            balance = np.sqrt(balance / (walk @ balance))
        walk.data *= np.repeat(balance, np.diff(walk.indptr)) * balance[walk.indices]
        return cls(tiling, near, walk)

    def diffuse(self, values: np.ndarray, steps: int) -> np.ndarray:
        """Return (tiles, c) values after some steps of the walk. There are at most 8 columns."""
        padded, after = aligned((2, len(values), 8))
        padded[:] = 0
        place, lists = self._local
        padded[place, : values.shape[1]] = values
        for _ in range(steps):
            after[:] = 0
            _step(*lists, padded, after)
            padded, after = after, padded
        return padded[place, : values.shape[1]]

    @cached_property
    def _local(self) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each tile's place in an order that keeps neighbours together in the cache, and the walk in that order."""
        order = np.lexsort([resolution.parent for resolution in self.tiling.resolutions])
        place, rows = np.argsort(order), self.walk[order]
        return place, (rows.indptr.astype(np.uint32), place.astype(np.uint32)[rows.indices], rows.data)

    def communities(self) -> Iterator[np.ndarray]:
        """Yield each tile's community at ever coarser resolutions, by the Louvain method (Blondel et al. 2008)."""
        community = np.arange(len(self.neighbours))
        for resolution in _RESOLUTIONS:
            graph, merged = self.walk, community
            while True:
                graph = _contracted(graph, merged)
                merged = _moved(graph, np.arange(graph.shape[0]), resolution)
                community = merged[community]
                if merged.max() + 1 == len(merged):
                    break
            community = _moved(self.walk, community, resolution)  # single tiles may be better off across a border
            yield community


def touching(points: np.ndarray, community: np.ndarray) -> np.ndarray:
    """Return, for every two communities, whether the density has no valley on the way between their centres."""
    sizes = np.bincount(community)
    member = sparse.csr_array((1 / sizes[community], (community, np.arange(len(community)))))
    centres = member @ points
    counts = np.zeros((len(sizes), len(sizes), 10))  # of one's points, in eighths of the way to the other and beyond
    alike = np.eye(len(sizes), dtype=bool)
    for own in range(len(sizes)):
        rows = np.flatnonzero(community == own)[:500]
        ways = centres - centres[own]
        lengths = np.square(ways).sum(axis=1)
        alike[own] |= np.square(ways).max(axis=1, initial=0) >= _ONE_FEATURE * lengths
        along = (points[rows] - centres[own]) @ ways.T / lengths.clip(1e-30)
        slots = np.floor(8 * along + 2).clip(0, 11).astype(np.intp) + 12 * np.arange(len(sizes))
        counts[own] = np.bincount(slots.ravel(), minlength=12 * len(sizes)).reshape(-1, 12)[:, 1:-1]
        counts[own] *= sizes[own] / max(len(rows), 1)
    both = counts + counts.transpose(1, 0, 2)[..., ::-1]
    windows = both[..., 1:] + both[..., :-1]
    lowest, shoulder = windows[..., 2:-2].min(axis=-1), np.minimum(windows[..., 0], windows[..., -1])
    # Both counts are taken at their least favourable, so that noise along an even curve is no valley.
    return np.asarray(alike | (lowest + np.sqrt(lowest) + 1 >= _VALLEY * (shoulder - 2 * np.sqrt(shoulder))))


def _contracted(graph: sparse.csr_array, community: np.ndarray) -> sparse.csr_array:
    """Return the graph whose nodes are the communities."""
    if np.array_equal(community, nodes := np.arange(len(community))):
        return graph
    member = sparse.csr_array((np.ones(len(nodes), np.float32), (community, nodes)))
    return member @ sparse.csr_array((graph.data, community[graph.indices], graph.indptr), member.shape[::-1])


def _moved(graph: sparse.csr_array, community: np.ndarray, resolution: float) -> np.ndarray:
    degrees = graph.sum(axis=1).astype(float)
    # Unsigned indices spare the compiled loop a test of each one's sign.
    lists = graph.indptr.astype(np.uint32), graph.indices.astype(np.uint32), graph.data
    moved, volumes = community.copy(), np.bincount(community, degrees, len(degrees))
    _move(*lists, degrees, moved, volumes, np.zeros(len(degrees)), resolution / degrees.sum())
    return np.unique(moved, return_inverse=True)[1]


@compiled
def _move(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    community: np.ndarray,
    volumes: np.ndarray,
    links: np.ndarray,
    pull: float,
) -> None:
    """Move each node to the neighbouring community that raises the modularity most, until few move."""
    for _ in range(10):
        moves = 0
        for node in range(len(degrees)):
            own = best = community[node]
            volumes[own] -= degrees[node]
            for edge in range(starts[node], starts[node + 1]):
                links[community[targets[edge]]] += weights[edge] * (targets[edge] != node)
            most = links[own] - pull * degrees[node] * volumes[own] + 1e-9
            for edge in range(starts[node], starts[node + 1]):
                other = community[targets[edge]]
                gain = links[other] - pull * degrees[node] * volumes[other]
                if gain > most:
                    best, most = other, gain
                links[other] = 0
            community[node] = best
            volumes[best] += degrees[node]
            moves += best != own
        if 200 * moves <= len(degrees):
            break


@compiled
def _step(starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, values: np.ndarray, after: np.ndarray) -> None:
    for node in range(len(values)):
        total = load_eight(after, (node, 0))
        for edge in range(starts[node], starts[node + 1]):
            total = plus_product(total, load_eight(values, (targets[edge], 0)), weights[edge])
        store(after, (node, 0), total)
