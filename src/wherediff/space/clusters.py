"""Neighbourhoods in the shape of populations: k-means clusters, and their unions under Ward's linkage.

They are few, so a cohort, whose subjects are few too, loses little by looking at all of them.
"""

import numpy as np

from wherediff.neighbours import search
from wherediff.space.neighbourhoods import CLUSTER, Runs, View

_CLUSTERS = 48
_FIT_ROWS = 20_000
_STEPS = 10


def clusters(points: np.ndarray, generator: np.random.Generator) -> list[View]:
    """Return the view, or none if the rows are all alike. `points` are in random order."""
    from scipy.cluster.hierarchy import linkage

    centres = _k_means(points[:_FIT_ROWS], generator)
    if len(centres) < 2:
        return []
    members = [[index] for index in range(len(centres))]
    for first, second in linkage(centres, "ward")[:, :2].astype(int):
        members.append(members[first] + members[second])
    nearest = search(centres, points, 1)[0][:, 0].astype(np.intp)
    return [View(CLUSTER, (), len(centres), nearest.__getitem__, Runs.along((each, [len(each)]) for each in members))]


def _k_means(sample: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from the seeds of k-means++, which favour small and distant populations."""
    chosen, squares = [0], np.full(len(sample), np.inf)
    while len(chosen) < min(_CLUSTERS, len(sample) // 20):
        squares = np.minimum(squares, np.square(sample - sample[chosen[-1]]).sum(axis=1, dtype=float))
        if not squares.any():
            break
        chosen.append(generator.choice(len(sample), p=squares / squares.sum()))
    centres = sample[chosen]
    for _ in range(_STEPS):
        members = np.eye(len(centres), dtype=np.float32)[search(centres, sample, 1)[0][:, 0]]
        held = members.sum(axis=0)
        centres = (members.T @ sample)[held > 0] / held[held > 0, None]
    return centres
