"""A user's graph, checked and laid out as lists of neighbours."""

from typing import Any

import numpy as np

from wherediff.plumbing.checks import InputError


def as_neighbour_lists(graph: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `starts` and `targets`: the neighbours of row i are `targets[starts[i] : starts[i + 1]]`."""
    if hasattr(graph, "tocsr"):
        if graph.shape != (n, n):
            raise InputError(f"graph has shape {graph.shape}, but an adjacency matrix for delta must be {(n, n)}")
        matrix = graph.tocsr()  # a stored zero is an edge, as between two copies in a matrix of distances
        return matrix.indptr.astype(np.int64), np.require(matrix.indices, np.int32, ["C", "W"])
    try:
        table = np.asarray(graph)
    except ValueError:
        raise InputError("graph has rows of different lengths; give it as a sparse adjacency matrix") from None
    if table.ndim != 2 or len(table) != n:
        raise InputError(f"graph needs a row of neighbours for each of the {n} heights, not shape {table.shape}")
    if table.size and table.dtype.kind not in "iu":
        raise InputError(f"graph must hold row numbers, not {table.dtype}; an adjacency matrix must be sparse")
    if table.size and not 0 <= table.min() <= table.max() < n:
        raise InputError(f"graph names rows from {table.min()} to {table.max()}, but they run from 0 to {n - 1}")
    if table.shape[1] == n > 2 and table.max() <= 1:
        raise InputError("graph looks like a dense adjacency matrix; give it as scipy.sparse.csr_array(graph)")
    return np.arange(n + 1) * table.shape[1], np.require(table, np.int32, ["C", "W"]).ravel()
