"""A landscape that is built once and cut at any number of thresholds."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wherediff.landscape.graph import as_neighbour_lists
from wherediff.landscape.morse import MorseComplex, merge
from wherediff.neighbours import distinct_rows, nearest_neighbours
from wherediff.plumbing.checks import InputError, as_count, as_points
from wherediff.plumbing.runtime import use_threads


@dataclass(init=False, eq=False, repr=False)
class Landscape:
    """The peaks of a height function on a graph, and how far each stands out.

    `wherediff.store.write` saves a landscape, and `wherediff.store.read` returns it ready for queries.

    Parameters
    ----------
    delta
        (n,) finite heights, such as discrepancies.
    graph
        (n, k) row numbers of each row's neighbours, or a sparse (n, n) matrix whose stored entries are the edges.
        An edge listed at either end joins both.
    morse
        In place of `graph`, the complex of an earlier landscape of the same heights.
    threads
        Defaults to the cores allowed to the process. It never changes the result.

    Attributes
    ----------
    delta
        The heights.
    morse
        The `MorseComplex`: pseudo-gradient, local maxima, stable manifolds and all saddles.

    References
    ----------
    F. Cazals and A. Lhéritier, Beyond two-sample-tests: localizing data discrepancies in high-dimensional spaces,
    Inria RR-8734, 2015.

    Examples
    --------
    >>> import wherediff as wd
    >>> path = [[1], [2], [3], [4], [3]]
    >>> wd.Landscape([0.9, 0.6, 0.0, 0.5, 0.7], path).clusters(delta_max=0.1, rho=0.1).tolist()
    [0, 0, -1, 1, 1]
    """

    delta: np.ndarray
    morse: MorseComplex

    def __init__(
        self, delta: ArrayLike, graph: Any = None, *, morse: MorseComplex | None = None, threads: int | None = None
    ) -> None:
        self.delta = _as_heights(delta)
        if morse is None:
            with use_threads(threads):
                morse = MorseComplex.of(self.delta, *as_neighbour_lists(graph, len(self.delta)))
        self.morse = morse

    @classmethod
    def of_points(cls, delta: ArrayLike, points: ArrayLike, graph_k: int, *, threads: int | None = None) -> Landscape:
        """Build the landscape on the graph that joins each distinct point to its `graph_k` nearest, or to all.

        Copies of a point follow the highest of them. In a graph of all rows, each pile would be an island.
        """
        heights, points = _as_heights(delta), as_points(points, "points")
        if len(points) != len(heights):
            raise InputError(f"delta has {len(heights)} heights, but points has {len(points)} rows")
        first, inverse = distinct_rows(points)
        graph_k = min(as_count(graph_k, "graph_k"), len(first) - 1)
        graph = nearest_neighbours(points[first], graph_k, threads=threads) if graph_k else [[0]]
        order = np.argsort(-heights, kind="stable")
        highest = order[np.unique(inverse[order], return_index=True)[1]]
        return cls(heights, morse=cls(heights[highest], graph, threads=threads).morse.with_copies(highest, inverse))

    @property
    def peaks(self) -> np.ndarray:
        """(m,) The row of each peak, highest first. A maximum of zero persistence is part of a plateau, not a peak."""
        return self.morse.maxima[self._persistence > 0]

    @property
    def diagram(self) -> np.ndarray:
        """(m, 2) Each peak's birth and death in the sublevel sets of -delta. The top of a component dies at inf."""
        return 0 - np.column_stack([self.delta[self.peaks], self._death_levels[self._persistence > 0]])

    def clusters(self, *, delta_max: float = 0.1, rho: float = 0.1) -> np.ndarray:
        """Return each row's cluster, numbered from the highest peak down, or -1.

        Parameters
        ----------
        delta_max
            Rows lower than this belong to no cluster.
        rho
            A peak of less persistence is cancelled, and its basin goes to the basin across its saddle.
        """
        return self._label(~self._persists(rho), _as_number(delta_max, "delta_max"))

    def components(self, level: float) -> np.ndarray:
        """Return each row's connected component of {delta >= level}, numbered from the highest peak down, or -1."""
        level = _as_number(level, "level")
        return self._label(self._death_levels >= level, level)

    def diagram_regions(self, *, delta_max: float = 0.1, rho: float = 0.1) -> np.ndarray:
        """Return, for each row of `diagram`, its region R1 to R5 as a number.

        1 is a peak below `delta_max`. Of the others, 2 and 3 are cancelled and 4 and 5 persist; 3 and 5 die below
        `delta_max`, so the threshold cuts into their basins.
        """
        delta_max = _as_number(delta_max, "delta_max")
        selected = 2 + 2 * self._persists(rho) + (self._death_levels < delta_max)
        return np.where(self.delta[self.morse.maxima] >= delta_max, selected, 1)[self._persistence > 0]

    def __repr__(self) -> str:
        return f"Landscape({len(self.delta)} points, {len(self.peaks)} peaks)"

    @cached_property
    def _death_levels(self) -> np.ndarray:
        return np.append(self.delta[self.morse.saddles[:, 0]], -np.inf)[self.morse.deaths]

    @cached_property
    def _persistence(self) -> np.ndarray:
        return self.delta[self.morse.maxima] - self._death_levels

    def _persists(self, rho: float) -> np.ndarray:
        if _as_number(rho, "rho") < 0:
            raise InputError(f"rho must be at least 0, not {rho}")
        return (self._persistence >= rho) & (self._persistence > 0)

    def _label(self, cancelled: np.ndarray, floor: float) -> np.ndarray:
        """Open the saddles at which the `cancelled` maxima die, and number what then hangs together above `floor`.

        Cancelling pairs one at a time, least persistent first, and rerouting the complex gives the same groups.
        """
        morse = self.morse
        opened = morse.saddles[morse.deaths[cancelled & (morse.deaths >= 0)]]
        top = merge(morse.basins[opened], len(morse.maxima))[0]
        number = np.cumsum(top == np.arange(len(top))) - 1
        return np.where(self.delta >= floor, number[top][morse.basins], -1)


def _as_heights(delta: ArrayLike) -> np.ndarray:
    heights = as_points(delta, "delta")
    if heights.shape[1] != 1:
        raise InputError(f"delta must hold one height a point, but its shape is {heights.shape}")
    return heights[:, 0].copy()


def _as_number(value: object, name: str) -> float:
    if not isinstance(value, Real) or np.isnan(float(value)):
        raise InputError(f"{name} must be a number, not {value!r}")
    return float(value)
