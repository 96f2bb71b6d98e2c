"""Differences in location, size and shape within patches of the data, each in its own principal axes.

A count cannot tell where in a neighbourhood its rows lie. These moments can: they see one mode that has
narrowed, or a thin sheet that has moved by a fraction of its thickness.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from wherediff.design.matrix import Resamples
from wherediff.kernels.numerics import principal_axes
from wherediff.neighbours import search
from wherediff.plumbing.rounding import TINY
from wherediff.plumbing.runtime import in_parallel
from wherediff.significance.moments import standardised
from wherediff.space.fitting import FIT_ROWS

_MOST_PATCHES = 32
_MAX_AXES = 32
_SHAPE_AXES = 4
#: A whitened coordinate is cut off here, so that one far row does not decide a moment.
_FARTHEST = 3
_MAX_ROWS = 200_000


def patch_statistics(points: np.ndarray, contrasts: Sequence[Resamples]) -> list[dict[str, dict[str, np.ndarray]]]:
    """Return each contrast's statistics by family and name, for the points of a shuffled pool."""
    points = points[:_MAX_ROWS]
    if points.shape[1] > _MAX_AXES:
        points = points @ principal_axes(points, _MAX_AXES)
    least = 20 + 3 * points.shape[1]
    found: list[dict[str, dict[str, np.ndarray]]] = [{"patch location": {}, "patch spread": {}} for _ in contrasts]
    for count, patch in _partitions(points, min(len(points) // (2 * least), _MOST_PATCHES)):
        members = [rows for index in range(count) if len(rows := np.flatnonzero(patch == index)) >= least]
        if not members:
            continue
        patches = in_parallel(partial(_moments, points, contrasts), members)
        for families, moments in zip(found, zip(*patches, strict=True), strict=True):
            shifts, sizes, shapes = np.swapaxes(moments, 0, 1)
            families["patch location"][f"{count} patches, across their thinnest axes"] = shifts.sum(axis=0)
            families["patch spread"][f"{count} patches, the largest change in size"] = sizes.max(axis=0)
            families["patch spread"][f"{count} patches, all shapes"] = shapes.sum(axis=0)
    return found


def _partitions(points: np.ndarray, most: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the powers of 2 up to `most`, and each row's patch under bisecting k-means with so many."""
    sample = points[:FIT_ROWS]
    centres = sample.mean(axis=0, keepdims=True)
    nearest, squares = (column[:, 0] for column in search(centres, sample, 1))
    for count in range(2, most + 1):
        # Split the patch that holds the most variance along its longest axis.
        widest = np.bincount(nearest, squares).argmax()
        offsets = sample[nearest == widest] - centres[widest]
        variances, axes = np.linalg.eigh(offsets.T.astype(float) @ offsets / len(offsets))
        step = (np.sqrt(max(variances[-1], 0)) * axes[:, -1]).astype(np.float32)
        centres = np.vstack([centres, centres[widest] + step])
        centres[widest] -= step
        is_used = count.bit_count() == 1
        for _ in range(6 if is_used else 1):  # steps of Lloyd's algorithm
            nearest, squares = (column[:, 0] for column in search(centres, sample, 1))
            members = np.eye(count, dtype=np.float32)[nearest]
            held = members.sum(axis=0)[:, None]
            centres = np.where(held > 0, members.T @ sample / np.maximum(held, 1), centres)
        if is_used:
            yield count, search(centres, points, 1)[0][:, 0]


def _moments(points: np.ndarray, contrasts: Sequence[Resamples], rows: np.ndarray) -> list[np.ndarray]:
    """Return, for each contrast, a patch's squared z: of a shift across its thinnest axis, its size and its shape."""
    offsets = points[rows] - points[rows].mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(rows))
    wide = variances >= 1e-8 * variances[-1]
    white = (offsets @ (axes[:, wide] / np.sqrt(variances[wide].clip(TINY)))).clip(-_FARTHEST, _FARTHEST)
    leading = white[:, -_SHAPE_AXES:]
    first, second = np.triu_indices(leading.shape[1])
    features = np.column_stack([white[:, 0], np.square(white).sum(axis=1), leading[:, first] * leading[:, second]])
    features -= features.mean(axis=0)
    squares = (standardised(each.mean_differences(features.__getitem__, rows)) ** 2 for each in contrasts)
    return [np.array([each[0], each[1], each[2:].sum(axis=0)]) for each in squares]
