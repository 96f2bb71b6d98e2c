"""Ways to choose reference points from unlabelled data in random order."""

import numpy as np

from wherediff.neighbours import search

SAMPLERS = ("random", "equalising", "qr")
_CANDIDATES = 1000
_NEIGHBOURS = 40
#: What a pass that finds too little room leaves of the spacing.
_SHRINKAGE = 0.9
_MAX_PASSES = 100


def equalising(points: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Return the rows of up to `count` of these distinct points, spread evenly over the data and clear of outliers.

    Candidates are drawn in inverse proportion to the density, and kept if they are a spacing away from those kept
    before. The spacing starts at the median distance to the 40th neighbour, and shrinks when there is no room left.
    """
    if len(points) <= count:
        return np.arange(len(points))
    candidates = points[: max(_CANDIDATES, 2 * count)]
    squared = search(points, candidates, min(_NEIGHBOURS, len(points)))[1]
    spacing, outlying = np.quantile(squared[:, -1], [0.5, 0.99])  # both squared
    density = np.exp(-squared / (2 * spacing)).sum(axis=1)
    queue = np.argsort(generator.exponential(density))  # a weighted draw without replacement
    queue = queue[squared[queue, -1] <= outlying]

    held: list[int] = []
    room, columns = np.full(len(candidates), np.inf), np.ascontiguousarray(candidates.T)
    for _ in range(_MAX_PASSES):
        for row in queue[room[queue] > spacing]:
            if room[row] > spacing and len(held) < count:
                held.append(row)
                np.minimum(room, np.square(columns - columns[:, row, None]).sum(axis=0), out=room)
        if len(held) == count:
            break
        spacing *= _SHRINKAGE**2
    return np.array(held)


def pivots(values: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` columns that QR with pivoting takes first: each adds most to the span of those before."""
    from scipy.linalg import qr

    return qr(values.astype(np.float64), mode="r", pivoting=True)[1][:count]
