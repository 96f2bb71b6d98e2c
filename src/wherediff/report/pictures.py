"""The pictures that a page holds as data addresses."""

import base64
import io
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from PIL import Image

from wherediff.results.images import ImageComparison, outlined

_MOST_PIXELS = 900


def image_views(result: ImageComparison) -> list[dict[str, str]]:
    """Return each image in grey, its overlay and its map, small enough for a page."""
    most = _MOST_PIXELS if result.change is None else _MOST_PIXELS // 2  # the pictures of change take their room
    grey_a, grey_b = (_thinned(grey, most) for grey in (result.grey_a, result.grey_b))
    map_a, map_b = (_peaks(discrepancy, most) for discrepancy in (result.map_a, result.map_b))
    shrunk = replace(result, grey_a=grey_a, grey_b=grey_b, map_a=map_a, map_b=map_b)
    sides = (shrunk.grey_a, shrunk.overlay_a, shrunk.map_a), (shrunk.grey_b, shrunk.overlay_b, shrunk.map_b)
    return [{"grey": webp(grey), "overlay": webp(overlay), "map": webp(heat(each))} for grey, overlay, each in sides]


def change_views(result: ImageComparison) -> dict[str, Any]:
    """Return a registered pair's images with the changed areas outlined, and the map of change."""
    if result.change is None:
        return {}
    change = _peaks(result.change)
    zoom = max(1, _MOST_PIXELS // max(change.shape))  # so that the line is thin in a small image too

    def enlarged(pixels: np.ndarray) -> np.ndarray:
        return pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)

    greys = (enlarged(_stretched(_thinned(grey))) for grey in (result.grey_a, result.grey_b))
    return {"outlines": [webp(outlined(grey, enlarged(change)), 90) for grey in greys], "map": webp(heat(change))}


def _thinned(grey: np.ndarray, most: int = _MOST_PIXELS) -> np.ndarray:
    step = -(-max(grey.shape) // most)
    return grey[::step, ::step]


def _peaks(values: np.ndarray, most: int = _MOST_PIXELS) -> np.ndarray:
    """Shrink by the maximum, so that a small marked thing survives."""
    step, values = -(-max(values.shape) // most), np.nan_to_num(values)
    for axis in (0, 1):
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], step), axis)
    return values


def _stretched(grey: np.ndarray) -> np.ndarray:
    """Use the whole range of greys, of which a satellite scene fills little. Missing pixels are 0, and stay black."""
    low, high = np.quantile(grey[grey > 0], [0.002, 0.998]) if grey.any() else (0, 0)
    return np.clip((grey - low) / (high - low), 0, 1) if high > low else grey


def heat(discrepancy: np.ndarray) -> np.ndarray:
    """Return colours that grow steadily lighter from 0 to 1, and so need no colour vision."""
    return matplotlib.colormaps["inferno"](discrepancy)[..., :3]


def webp(pixels: np.ndarray, quality: int = 80) -> str:
    buffer = io.BytesIO()
    Image.fromarray(np.rint(255 * pixels).astype(np.uint8)).save(buffer, "webp", quality=quality, method=2)
    return address("webp", buffer.getvalue())


def address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
