"""Ways to choose reference points from unlabelled data in random order."""

import math

import numpy as np

from wherediff.neighbours import search

_BATCH = 1000
_NEIGHBOURS = 40
_MAX_ROUNDS = 100


def first_distinct(points: np.ndarray, count: int) -> np.ndarray:
    """Return the first `count` different rows, or all that there are: a repeated reference adds nothing."""
    rows: dict[bytes, np.ndarray] = {}
    for row in points:
        rows.setdefault(row.tobytes(), row)
        if len(rows) == count:
            break
    return np.array(list(rows.values()))


def equalising(points: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Return up to `count` points spread evenly over where the data lie, and clear of outliers.

    Candidates are drawn in inverse proportion to the density, jittered, and kept a spacing apart. The spacing starts
    at the median distance to the 40th neighbour, and shrinks whenever there is no room left.
    """
    points = first_distinct(points, len(points))
    n, d = points.shape
    if n <= count:
        return points
    k = min(_NEIGHBOURS, n)
    squared = search(points, points[:_BATCH], k)[1]
    spacing, outlying = np.quantile(np.sqrt(squared[:, -1]), [0.5, 0.99])
    sparseness = 1 / np.exp(-squared / (2 * spacing**2)).sum(axis=1)

    held = np.empty((0, d))
    for _ in range(_MAX_ROUNDS):
        drawn = generator.choice(len(squared), max(count, _BATCH // 10), p=sparseness / sparseness.sum())
        candidates = points[generator.permutation(np.unique(drawn))]
        candidates += generator.uniform(-0.5, 0.5, candidates.shape) * spacing / math.sqrt(d)
        before = len(held)
        for candidate in candidates[search(points, candidates, k)[1][:, -1] < outlying**2]:
            if np.all(np.square(held - candidate).sum(axis=1) >= spacing**2):
                held = np.vstack([held, candidate])
        if len(held) >= count:
            break
        if len(held) - before < 0.02 * count:
            spacing *= 0.9
    return generator.permutation(held)[:count] if len(held) else points[:count]


def pivots(values: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` columns that QR with pivoting takes first: each adds most to the span of those before."""
    from scipy.linalg import qr

    return qr(values.astype(np.float64), mode="r", pivoting=True)[1][:count]
