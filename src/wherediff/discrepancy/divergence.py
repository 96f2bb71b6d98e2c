"""From posteriors to discrepancies, and from discrepancies to the Jensen-Shannon divergence. All in bits."""

import numpy as np
from numpy.typing import ArrayLike

from wherediff.plumbing.checks import InputError


def discrepancy_of(posterior: ArrayLike) -> np.ndarray:
    """Return the (n,) median over resamples of the divergence of (B, n) posteriors from one half (eq. 12)."""
    posterior = np.atleast_2d(np.asarray(posterior, dtype=np.float64))
    # The divergence falls as the smaller of the two shares grows, so only the middle ones need logarithms.
    smaller = np.sort(np.minimum(posterior, 1 - posterior), axis=0)
    if not (smaller >= 0).all():
        raise InputError("posterior must hold probabilities, between 0 and 1")
    p = smaller[(len(smaller) - 1) // 2 : len(smaller) // 2 + 1]
    bits = 1 + p * np.log2(np.where(p > 0, p, 1)) + (1 - p) * np.log2(1 - p)
    return np.clip(bits.mean(axis=0), 0, 1)


def row_weights(in_y: ArrayLike) -> np.ndarray:
    """Return 1 / (2 n_x) for each row of x and 1 / (2 n_y) for each of y, so that the samples count alike."""
    in_y = np.asarray(in_y, dtype=bool)
    n_y = np.count_nonzero(in_y)
    if n_y in (0, len(in_y)):
        raise InputError("both samples need at least one row")
    return np.where(in_y, 0.5 / n_y, 0.5 / (len(in_y) - n_y))


def jsd(delta: ArrayLike, in_y: ArrayLike) -> float:
    """Return the Jensen-Shannon divergence: the mean discrepancy under the even mixture of the samples (eq. 5)."""
    return float(np.sum(row_weights(in_y) * np.asarray(delta)))


def jsd_shares(delta: ArrayLike, in_y: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Return each cluster's part of the divergence, in bits (eq. 13). Rows labelled -1 hold the rest."""
    return np.bincount(np.asarray(labels) + 1, weights=row_weights(in_y) * np.asarray(delta))[1:]
