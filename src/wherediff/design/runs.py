"""Clusters that lie in runs of neighbouring rows, as when the files of several subjects were put end to end."""

from collections.abc import Iterable

import numpy as np
from scipy.special import chdtri

from wherediff.runtime import compiled

#: With fewer runs in a group, clusters cannot be told from the classes of a sorted file.
_FEWEST_RUNS = 10
#: The chance that independent rows are searched for runs.
_FALSE_SEARCH = 0.01
#: A score's variance within runs counts as at least this, so that a rare level's single row is no run.
_LEAST_NOISE = 0.25
#: The shortest run, as a share of the run that a typical row is in.
_SHORTEST = 0.1
#: Successive runs of a smooth curve correlate more than this, and fresh clusters less.
_SMOOTH = 0.5
#: Clusters are taken for classes if they line up better than in this many shuffles: once in 200 times.
_SHUFFLES = 199
_MOST_MATCHED = 200


def find_runs(groups: Iterable[np.ndarray], generator: np.random.Generator) -> list[np.ndarray] | None:
    """Return each row's run in each group, or None unless all groups are many runs that the others lack.

    `groups` holds each one's centred (rows, scores), in the order of the file.
    """
    runs, means = list[np.ndarray](), list[np.ndarray]()
    for scores in groups:
        starts = _starts(scores)
        if len(starts) < _FEWEST_RUNS:
            return None
        sizes = np.diff(starts, append=len(scores))
        own = np.add.reduceat(scores, starts) / sizes[:, None]
        runs.append(np.repeat(np.arange(len(starts)), sizes))
        means.append(own - own.mean(axis=0))
    if sum(np.vdot(own[1:], own[:-1]) for own in means) > _SMOOTH * sum(np.vdot(own, own) for own in means):
        return None
    return None if _in_one_order(means[0][:_MOST_MATCHED], means[1][:_MOST_MATCHED], generator) else runs


def _starts(scores: np.ndarray) -> np.ndarray:
    """Return where the runs start. From single rows on, neighbours are merged until all that are left differ."""
    n, width = scores.shape
    # Neighbouring rows are alike in a file of runs. That is far quicker to rule out than the runs are to seek.
    products, squares = np.einsum("ij,ij->j", scores[1:], scores[:-1]), np.einsum("ij,ij->j", scores, scores)
    if np.all(products <= squares * np.sqrt(chdtri(1, _FALSE_SEARCH / width) / n)):
        return np.zeros(1, int)
    # The steps from row to row show the noise within runs, by which the scores are whitened.
    steps = np.diff(scores, axis=0)
    variances, axes = np.linalg.eigh(steps.T @ steps / (2 * n))
    starts, sums = np.arange(n), scores @ ((axes / np.sqrt(variances.clip(_LEAST_NOISE))) @ axes.T)
    # A step may be in one score or in all. Chance passes these limits at about one row in the group.
    in_one, in_all = chdtri(1, 0.5 / n / width), chdtri(width, 0.5 / n)
    while len(starts) > 1:
        sizes = np.diff(starts, append=n)
        both = sizes[1:] + sizes[:-1]
        chi_squares = np.square(np.diff(sums / sizes[:, None].astype(np.float32), axis=0))
        chi_squares *= (sizes[1:] * sizes[:-1] / both)[:, None]
        evidence = np.maximum(chi_squares.max(axis=1) / in_one, chi_squares.sum(axis=1) / in_all)
        # A few odd rows in a long run must not make three of it, so they join whichever side is more like them.
        short = np.minimum(sizes[1:], sizes[:-1]) < _SHORTEST * (sizes @ sizes) / n
        evidence = np.where(short, evidence / (1 + evidence), evidence)
        # A pair merges if it is more alike than the pairs beside it. Ties alternate, so that equal rows merge fast.
        rank = np.pad(evidence + 1e-6 * (np.arange(len(both)) % 2), 1, constant_values=np.inf)
        merged = (evidence < 1) & (rank[1:-1] < rank[:-2]) & (rank[1:-1] <= rank[2:])
        if not merged.any():
            break
        kept = np.flatnonzero(np.r_[True, ~merged])
        starts, sums = starts[kept], np.add.reduceat(sums, kept)
    return starts


def _in_one_order(first: np.ndarray, second: np.ndarray, generator: np.random.Generator) -> bool:
    """Say whether two groups' runs are the same classes: their means then line up better than in any shuffle."""
    distances = np.linalg.norm(first[:, None] - second, axis=-1)
    totals = np.full((len(first) + 1, len(second) + 1), np.inf)
    totals[0, 0] = 0
    shuffled = (_warping_distance(distances[generator.permutation(len(first))], totals) for _ in range(_SHUFFLES))
    return _warping_distance(distances, totals) < min(shuffled)


@compiled
def _warping_distance(distances: np.ndarray, totals: np.ndarray) -> float:
    """Dynamic time warping: the least total distance of a matching that keeps both sides in order."""
    for i in range(len(distances)):
        for j in range(distances.shape[1]):
            totals[i + 1, j + 1] = distances[i, j] + min(totals[i, j], totals[i, j + 1], totals[i + 1, j])
    return totals[-1, -1]
