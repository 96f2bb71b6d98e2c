"""The vote of each row's nearest neighbours, in every resample."""

import numpy as np

from wherediff.runtime import in_parallel, pieces


def vote(points: np.ndarray, n_x: int, members: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Return (B, n): the share of y among each row's `voters[b]` nearest members of resample b, ties included."""
    from scipy.spatial.distance import cdist

    in_y = np.arange(len(points)) >= n_x

    def shares(rows: slice) -> list[np.ndarray]:
        squared, result = cdist(points[rows], points, "sqeuclidean"), []
        for held, k in zip(members, voters, strict=True):
            among = squared[:, held]
            votes = among <= np.partition(among, k - 1, axis=1)[:, k - 1 : k]
            result.append(votes[:, in_y[held]].sum(axis=1) / votes.sum(axis=1))
        return result

    return np.concatenate(in_parallel(shares, pieces(len(points), 128)), axis=1)
