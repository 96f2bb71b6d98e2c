"""The graph of neighbouring tiles, and the populations in it. Neither knows the labels."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from wherediff.plumbing.runtime import compiled, in_parallel
from wherediff.seeds import stream
from wherediff.space.neighbourhoods import CLUSTER, Runs, View
from wherediff.space.tiling import Tiling

_NEIGHBOURS = 16
_RESOLUTIONS = 4.0 ** np.arange(3, -2, -1)
_RUNS = 3
_SWEEPS = 10


@dataclass(frozen=True, eq=False)
class Graph:
    tiling: Tiling

    @cached_property
    def neighbours(self) -> np.ndarray:
        """Each tile and its nearest. Of a few tiles, the usual number would join everything."""
        lists = self.tiling.resolutions[0].neighbours
        return lists[:, : min(_NEIGHBOURS, max(1, len(lists) // 4)) + 1]

    @cached_property
    def walk(self) -> sparse.csr_array:
        """A step along the edges, made doubly stochastic by Sinkhorn scaling so that no hub outweighs other tiles."""
        count, k = self.neighbours.shape
        weights = np.ones((count, k), np.float32)
        weights[:, 0] = 1 - 1 / (np.bincount(self.tiling.of_row, minlength=count) + 0.01).clip(1.01)  # its other rows
        listed = sparse.csr_array(
            (weights.ravel(), self.neighbours.flatten(), np.arange(count + 1) * k), (count, count)
        )
        # An edge that only one end lists often leads from a sparse place into a dense one, so it counts for less.
        walk = (listed + listed.T + 4 * listed.multiply(listed.T)).tocsr()
        balance = np.ones(count, np.float32)
        for _ in range(_SWEEPS):
            balance = np.sqrt(balance / (walk @ balance))
        walk.data *= np.repeat(balance, np.diff(walk.indptr)) * balance[walk.indices]
        return walk

    def tally(self, values: np.ndarray) -> np.ndarray:
        """Return each tile's sum of its rows' values."""
        return np.bincount(self.tiling.of_row, values, len(self.neighbours))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Return each population's sum of its rows' values."""
        return self.populations.members @ self.tally(values)

    def diffuse(self, values: np.ndarray, steps: int) -> np.ndarray:
        """Return the tiles' values after some steps of the walk."""
        values = values.astype(np.float32)
        for _ in range(steps):
            values = self.walk @ values
        return values

    @cached_property
    def populations(self) -> Populations:
        """The consensus of a few runs of the Louvain method (Blondel et al., 2008), at every resolution."""
        walk = self.walk
        every = sparse.vstack(runs := in_parallel(lambda run: _communities(walk, run), range(_RUNS)), "csr")
        sizes, run_of = every.sum(axis=1), np.repeat(range(_RUNS), [run.shape[0] for run in runs])
        shared = (every @ every.T).tocoo()
        overlap = shared.data / (sizes[shared.row] + sizes[shared.col] - shared.data)  # Jaccard's index
        # Each community's best match in each run, which is the last to be written.
        order, matches, overlaps = overlap.argsort(kind="stable"), *np.zeros((2, len(sizes), _RUNS))
        place = shared.row[order], run_of[shared.col[order]]
        matches[place], overlaps[place] = shared.col[order], overlap[order]
        matches, first = np.unique(matches.astype(int), axis=0, return_index=True)
        recurrence = (overlaps[first].sum(axis=1) - 1) / (_RUNS - 1)
        members = reduce(operator.add, (every[run] for run in matches.T)) > _RUNS / 2
        kept = recurrence > 0.5
        return Populations(members[kept].astype(np.float32), recurrence[kept])


@dataclass(frozen=True, eq=False)
class Populations:
    """Communities of every size that recur from run to run. An arbitrary split of one does not, so its parent stands.

    Attributes
    ----------
    members
        (populations, tiles) 1 for the tiles that most runs put in each.
    recurrence
        Each one's mean overlap with its best match in the other runs, from a half to 1.
    """

    members: sparse.csr_array
    recurrence: np.ndarray

    def view(self, tiling: Tiling) -> View:
        """Return the populations as neighbourhoods."""
        bounds = self.members.indptr.astype(np.int64)
        runs = Runs(self.members.indices.astype(np.int32), bounds[:-1], bounds[1:])
        return View(CLUSTER, (), len(tiling.centres), tiling.of_row.astype(np.intp).__getitem__, runs)


def _communities(walk: sparse.csr_array, run: int) -> sparse.csr_array:
    """Return (communities, tiles) of one run, which visits the tiles in an order of its own."""
    generator = stream(run, "communities")

    def moved(graph: sparse.csr_array, community: np.ndarray, resolution: float) -> np.ndarray:
        degrees, community = graph.sum(axis=1).astype(float), community.copy()
        # Unsigned indices spare the compiled loop a test of each one's sign.
        lists = graph.indptr.astype(np.uint32), graph.indices.astype(np.uint32), graph.data
        volumes, links, order = (
            np.bincount(community, degrees, len(degrees)),
            0 * degrees,
            generator.permutation(len(degrees)),
        )
        _move(*lists, order, degrees, community, volumes, links, resolution / degrees.sum())
        return np.unique(community, return_inverse=True)[1]

    def levels() -> Iterator[sparse.csr_array]:
        community = moved(walk, np.arange(walk.shape[0]), _RESOLUTIONS[0])
        for resolution in _RESOLUTIONS:
            graph, merged = walk, community
            while True:
                graph = (members := _members(merged)) @ graph @ members.T
                merged = moved(graph, np.arange(graph.shape[0]), resolution)
                community = merged[community]
                if merged.max() + 1 == len(merged):
                    break
            community = moved(walk, community, resolution)  # single tiles may be better off across a border
            yield _members(community)

    return sparse.vstack(list(levels()), "csr")


def _members(community: np.ndarray) -> sparse.csr_array:
    bounds = np.append(0, np.bincount(community).cumsum())
    return sparse.csr_array((np.ones(len(community), np.float32), community.argsort(kind="stable"), bounds))


@compiled
def _move(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    degrees: np.ndarray,
    community: np.ndarray,
    volumes: np.ndarray,
    links: np.ndarray,
    pull: float,
) -> None:
    """Move each node to the neighbouring community that raises the modularity most, until few move."""
    for _ in range(_SWEEPS):
        moves = 0
        for node in order:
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
