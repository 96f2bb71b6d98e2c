"""The k nearest points to each query."""

import numpy as np
from numpy.typing import ArrayLike

from wherediff.checks import as_count, as_points
from wherediff.runtime import in_parallel, pieces, use_threads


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
    """
    points = as_points(points, "points")
    k = as_count(k, "k", most=len(points) - 1)
    with use_threads(threads):
        found = search(points, points, k + 1)[0]
    others = found != np.arange(len(points), dtype=np.int32)[:, None]
    others[others.all(axis=1), -1] = False  # earlier copies of a point can crowd it out of its own list
    return found[others].reshape(len(points), k)


def search(points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (m, k) int32 rows of `points` nearest each query, and their float64 squared distances.

    Nearest come first, and ties go to the lower row. Nothing is checked: k is at most the number of points.
    """
    from scipy.spatial import KDTree
    from scipy.spatial.distance import cdist

    tree = KDTree(points) if points.shape[1] <= 12 and k < len(points) else None

    def exhaustive(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squared = cdist(block, points, "sqeuclidean")
        rows, columns = np.nonzero(squared <= np.partition(squared, k - 1, axis=1)[:, k - 1 : k])
        order = np.lexsort((squared[rows, columns], rows))
        found = columns[order[np.searchsorted(rows, np.arange(len(block)))[:, None] + np.arange(k)]]
        return found, np.take_along_axis(squared, found, axis=1)

    def answer(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        if tree is None:
            return exhaustive(queries[rows])
        distance, found = tree.query(queries[rows], k + 1)
        tied = (np.diff(distance, axis=1) == 0).any(axis=1)
        found, squared = found[:, :k], distance[:, :k] ** 2
        if tied.any():
            found[tied], squared[tied] = exhaustive(queries[rows][tied])
        return found, squared

    found, squared = zip(*in_parallel(answer, pieces(len(queries), 256)), strict=True)
    return np.concatenate(found).astype(np.int32), np.concatenate(squared)
