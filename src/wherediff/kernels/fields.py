"""Covariance fields: the shape of the data around each reference point."""

import numpy as np
from numpy.typing import ArrayLike

from wherediff.kernels.numerics import power_of_two, principal_axes
from wherediff.neighbours import search
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import pieces

#: In more dimensions than this, a covariance is full only along the leading principal axes of all the points.
MAX_AXES = 20
#: The share of a typical neighbourhood's variance added to every one, so that none is flat.
_RIDGE = 0.01
#: Points further than this many typical lengths from the middle are drawn in, so that their squares stay finite.
_FARTHEST = 1e12


def typical_extent(points: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Return a power of two near the points' spread, and bounds for each column that only wild values pass."""
    steps = np.abs(np.diff(points[:257], axis=0)).max(axis=1)
    spread = np.median(steps[steps > 0]) if steps.any() else np.ptp(points, axis=0).max()
    unit, centre = power_of_two(spread), np.median(points[:257], axis=0)
    return unit, centre - _FARTHEST * unit, centre + _FARTHEST * unit


def default_neighbourhood(n: int) -> tuple[int, int]:
    """Return how many of n points to search, and how many of those are a reference's neighbours.

    Their share does not fall with n. If it did, the leading modes would all come to run along the data, and more
    points would mean less power against a departure across it.
    """
    rows = min(n, 2048)
    return rows, min(n, max(10, round(rows / 4)))


def local_pca(points: np.ndarray, references: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a basis, each reference's covariance within it, and its variance in each other direction.

    They come from its k nearest points, and share one factor that puts a typical neighbour at a squared Mahalanobis
    distance of 3. It is near 1 in two or three dimensions; in many, the kernel would vanish without it.
    """
    d = points.shape[1]
    centre = np.median(points[:257], axis=0)
    points, references = points - centre, references - centre
    basis = np.eye(d) if d <= MAX_AXES else principal_axes(points, MAX_AXES, rows=1024, spare=MAX_AXES, passes=3)
    s = basis.shape[1]
    nearest, squared_distances = search(points, references, k)
    projected, origins = points @ basis, references @ basis

    covariances, outside = np.empty((len(references), s, s)), np.empty((len(references), k))
    batches = pieces(len(references), max(1, (1 << 18) // (k * s)))
    for batch in batches:
        offsets = projected[nearest[batch]] - origins[batch, None]
        outside[batch] = squared_distances[batch] - np.einsum("rki,rki->rk", offsets, offsets)
        covariances[batch] = sample_covariances(offsets)
    # Half, because a distance between two points holds the variance of both.
    residual = outside.mean(axis=1) / (2 * max(1, d - s))

    ridge = _RIDGE * _typical_variances(covariances.diagonal(axis1=1, axis2=2), origins, projected)
    covariances += np.diag(ridge)
    covariances[:, range(s), range(s)] *= 1 + 1e-6  # a neighbourhood with an outlier dwarfs the ridge
    # Were they narrower than the last axis kept, hundreds of directions of noise would drown the leading ones.
    residual = np.maximum(residual, covariances.diagonal(axis1=1, axis2=2).min(axis=1))

    precisions = np.linalg.inv(covariances)
    mahalanobis = (s < d) * outside / residual[:, None]
    for batch in batches:
        offsets = projected[nearest[batch]] - origins[batch, None]
        mahalanobis[batch] += np.einsum("rki,rki->rk", offsets @ precisions[batch], offsets)
    factor = max(0.5, np.median(mahalanobis) / 3)
    return basis, factor * covariances, factor * residual


def sample_covariances(groups: np.ndarray) -> np.ndarray:
    """Return the (m, d, d) covariances of (m, k, d) groups of points."""
    centred = groups - groups.mean(axis=1, keepdims=True)
    return centred.transpose(0, 2, 1) @ centred / (groups.shape[1] - 1)


def as_covariances(values: ArrayLike, count: int, d: int) -> np.ndarray:
    """Return a checked (count, d, d) field from that many matrices, or from one."""
    try:
        field = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"covariances must be an array of numbers: {error}") from None
    if field.shape not in ((d, d), (count, d, d)):
        raise InputError(f"covariances must have the shape {(count, d, d)} or {(d, d)}, not {field.shape}")
    field = field.reshape(-1, d, d)
    variances = field.diagonal(axis1=1, axis2=2)
    if not np.isfinite(field).all() or (variances <= 0).any():
        raise InputError("covariances must be finite, with positive variances on their diagonals")
    deviations = np.sqrt(variances)
    correlations = field / deviations[:, :, None] / deviations[:, None, :]
    lopsided = np.abs(correlations - correlations.transpose(0, 2, 1)).max(axis=(1, 2)) > 1e-5
    unusable = lopsided | (np.linalg.eigvalsh(correlations)[:, 0] < 1e-12)
    if unusable.any():
        raise InputError(f"covariance {unusable.argmax()} is not symmetric and positive definite")
    return np.broadcast_to(field, (count, d, d))


def _typical_variances(local: np.ndarray, origins: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return, for each axis, its median variance over the neighbourhoods in which it varies.

    An axis that varies in none, as with a few levels, takes its overall variance. A constant one takes the least.
    """
    varies = local > 1e-24 * np.square(origins)  # more than rounding
    overall = np.square(points - points[0]).mean(axis=0)
    typical = np.array(
        [np.median(local[rows, axis]) if rows.any() else overall[axis] for axis, rows in enumerate(varies.T)]
    )
    usable = typical > 1e-24 * np.median(typical)
    return np.where(usable, typical, typical[usable].min() if usable.any() else 1.0)
