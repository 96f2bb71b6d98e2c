"""The k nearest points to each query."""

import numpy as np
from numpy.typing import ArrayLike

from wherediff.neighbours.candidates import Candidates, Finder, exact
from wherediff.neighbours.distinct import distinct_rows
from wherediff.plumbing.checks import as_count, as_points
from wherediff.plumbing.runtime import compiled, use_threads


def nearest_neighbours(points: ArrayLike, k: int, *, threads: int | None = None) -> np.ndarray:
    """Return each point's k nearest other points, by exact Euclidean distance.

    Parameters
    ----------
    points
        (n, d) A row a point.
    k
        At most n - 1.
    threads
        Defaults to the cores allowed to the process. It never changes the result.

    Returns
    -------
    numpy.ndarray
        (n, k) int32 row numbers, nearest first. Among points at one distance, lower rows come first.

    Examples
    --------
    >>> import wherediff as wd
    >>> wd.nearest_neighbours([[0], [1], [5]], 1).tolist()
    [[1], [0], [1]]
    """
    points = as_points(points, "points")
    k = as_count(k, "k", most=len(points) - 1)
    with use_threads(threads):
        found = search(points, points, k + 1)[0]
    others = found != np.arange(len(points), dtype=np.int32)[:, None]
    others[others.all(axis=1), -1] = False  # earlier copies of a point can crowd it out of its own list
    return found[others].reshape(len(points), k)


def search(points: np.ndarray, queries: np.ndarray, k: int, slack: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return the (m, k) int32 rows of `points` nearest each query, and their float64 squared distances.

    Nearest come first, and ties go to the lower row. Nothing is checked: k is at most the number of points.
    With `slack` above 1 the search is approximate: a point found may be that many times too far (Arya et al. 1998).
    """
    found, squared = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))
    if len(queries) == 0 or k == 0:
        return found, squared
    kept = _first_copies(points, k)
    finder = Finder(points if kept is None else points[kept], queries, slack)
    finder.visit(k, lambda batch: _rank(batch, finder.points, finder.queries, finder.scale, found, squared))
    return found if kept is None else kept[found], squared


def _first_copies(points: np.ndarray, k: int) -> np.ndarray | None:
    """Return the rows with fewer than k earlier copies, or None for all. A pile of ties would cost its square."""
    first, inverse = distinct_rows(points)
    if len(points) - len(first) < k:
        return None
    order = np.argsort(inverse, kind="stable")
    piles = inverse[order]
    return np.sort(order[np.r_[np.ones(k, bool), piles[k:] != piles[:-k]]]).astype(np.int32)


@compiled
def _rank(
    batch: Candidates, points: np.ndarray, queries: np.ndarray, scale: float, found: np.ndarray, squared: np.ndarray
) -> None:
    """Insert each candidate by its exact distance. They come nearly in order, so few move."""
    k, unit = found.shape[1], 1 / scale
    for slot in range(len(batch.queries)):
        query = np.uint32(batch.queries[slot])
        for seen in range(batch.counts[slot]):
            row = batch.lists[slot, seen].row
            distance, at = exact(points, row, queries, query, scale), min(seen, k)
            while at > 0 and (
                distance < squared[query, at - 1] or (distance == squared[query, at - 1] and row < found[query, at - 1])
            ):
                if at < k:
                    found[query, at], squared[query, at] = found[query, at - 1], squared[query, at - 1]
                at -= 1
            if at < k:
                found[query, at], squared[query, at] = row, distance
        for at in range(k):
            squared[query, at] = squared[query, at] * unit * unit
