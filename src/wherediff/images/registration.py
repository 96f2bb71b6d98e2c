"""Whether two images show the same places at the same pixels."""

import math
from itertools import product
from typing import Any

import numpy as np
from scipy import ndimage

#: The largest offset tried, in pixels. The correlation at this distance is the background: chance, and a like layout.
_REACH = 4
_MOST_PIXELS = 20_000
#: How much of the way from that background to 1 the correlation must rise. Unrelated photographs give up to 0.04.
_LEAST_RISE = 0.1
#: Small images need more, by this many of the correlation's standard errors.
_STANDARD_ERRORS = 4
#: Smoothed gradients are correlated over about this many pixels.
_PIXELS_PER_OBSERVATION = 6


def find_offset(
    a: np.ndarray, b: np.ndarray, valid: np.ndarray, generator: np.random.Generator
) -> tuple[int, ...] | None:
    """Return the rows and columns by which `b` lies off `a`, or None unless they coincide to within a pixel.

    The correlation of the two images' gradient magnitudes must peak there. Brightness does not matter to it, and
    neither does a likeness of layout, such as sky above ground, which is the same at every small offset.
    """
    rows, columns = np.nonzero(valid[_REACH:-_REACH, _REACH:-_REACH])
    if len(rows) < 2:
        return None
    chosen = generator.choice(len(rows), min(len(rows), _MOST_PIXELS), replace=False)
    error = min(len(chosen), len(rows) / _PIXELS_PER_OBSERVATION) ** -0.5
    rows, columns = rows[chosen] + _REACH, columns[chosen] + _REACH
    edges_a, edges_b = _edges(a, valid), _edges(b, valid)
    offsets = sorted(product(range(-_REACH, _REACH + 1), repeat=2), key=lambda offset: math.hypot(*offset))
    fixed = _unit(edges_a[rows, columns])
    correlations = np.array([fixed @ _unit(edges_b[rows + down, columns + across]) for down, across in offsets])
    # Of offsets that fit alike, as all do along a stripe, the smallest counts.
    best = int(np.argmax(correlations >= correlations.max() - error * (1 - correlations.max()) - 1e-9))
    distance = np.abs(offsets).max(axis=1)
    background = correlations[distance == _REACH].mean()
    needed = max(_LEAST_RISE, _STANDARD_ERRORS * error) * (1 - background)
    return offsets[best] if distance[best] <= 1 and correlations[best] - background > max(needed, 1e-6) else None


def _edges(image: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return the gradient magnitude over all bands, which are standardised so that each counts."""
    source: Any = ...
    if not valid.all():  # gaps take the nearest value, since the rim of a gap is no edge
        source = tuple(ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True))
    squares = np.zeros(valid.shape, np.float32)
    for band in np.moveaxis(image, 2, 0):
        filled = band[source].astype(np.float64)
        scaled = ((filled - filled.mean()) / (filled.std() or 1)).astype(np.float32)
        squares += ndimage.gaussian_gradient_magnitude(scaled, 1) ** 2
    return np.sqrt(squares)


def _unit(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(dtype=np.float64)
    return centred / (np.linalg.norm(centred) or 1)
