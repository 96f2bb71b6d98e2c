"""Linear discriminants of the points and of their squares, which see a slight change that many features share."""

import numpy as np

from wherediff.field.labels import FOLDS, Labels
from wherediff.kernels.numerics import principal_axes
from wherediff.plumbing.runtime import in_parallel

_MAX_VALUES = 5_000_000
_AXES = 32
_WHITENED_FEATURES = 256


def linear_scores(points: np.ndarray, labels: Labels) -> np.ndarray:
    """Return (n, 9) held-out logits."""
    centred = points - points.mean(axis=0)
    # Squares show a change of scale, and those along the principal axes a change of correlation.
    spaces = [centred, np.square(centred), np.square(centred @ principal_axes(points, _AXES))]
    return np.hstack(in_parallel(lambda space: _held_out(space, labels), spaces))


def _held_out(values: np.ndarray, labels: Labels) -> np.ndarray:
    scores, most = np.zeros((len(values), 3), np.float32), max(_MAX_VALUES // values.shape[1], 5000)
    shares = labels.shares
    for fold in range(FOLDS):
        held = labels.fold == fold
        sides = [np.flatnonzero(~held & (shares > 0) & (labels.in_y == side))[:most] for side in (False, True)]
        if held.any() and min(map(len, sides)):
            middle, directions = _directions([(values[rows], shares[rows] / shares[rows].sum()) for rows in sides])
            scores[held] = 8 * np.tanh((values[held] - middle) @ directions / 8)  # one wild row must not cost many bits
    return scores


def _directions(samples: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the midpoint, and the slopes for a shift in all features, in a few, and across correlated ones."""
    means = np.array([share.astype(np.float32) @ rows for rows, share in samples])
    offsets = np.vstack(
        [
            (rows - mean) * np.sqrt(share / 2, dtype=np.float32)[:, None]
            for (rows, share), mean in zip(samples, means, strict=True)
        ]
    )
    shift, noise = (means[1] - means[0]).astype(float), sum(share @ share for _, share in samples)
    variance = np.einsum("ij,ij->j", offsets, offsets) + 1e-3 * shift**2 + 1e-30
    squares = shift**2 / (variance * noise)
    chosen = np.argsort(-squares, kind="stable")[:_WHITENED_FEATURES]
    offsets, whitened = offsets[:, chosen], np.zeros(len(shift))
    ridge = np.diag(variance[chosen] * (0.001 + len(chosen) * noise / 4))
    whitened[chosen] = np.linalg.solve(offsets.T @ offsets + ridge, shift[chosen])
    clear = squares > 2 * np.log(len(shift))
    return means.mean(axis=0), np.transpose([shift / variance, clear * shift / variance, whitened]).astype(np.float32)
