"""Pairs of satellite scenes: a simulated one, and the real Landsat pair of Taizhou."""

from dataclasses import dataclass

import numpy as np

from wherediff.plumbing.checks import as_count
from wherediff.seeds import Rng, as_seed, stream
from wherediff.store import StrPath

_FIELDS = 60
_NOISE = 7
# Red, green and blue of 255: four kinds of ground, and the two that appear.
_GROUND = np.array([[72, 104, 58], [104, 126, 70], [136, 122, 88], [54, 78, 56]])
_OVAL, _RECTANGLE = (70, 132, 118), (172, 150, 84)


@dataclass(frozen=True, eq=False)
class Scenes:
    """Two (rows, columns, bands) images of one place.

    Attributes
    ----------
    changed
        Masks of the later image, by name: pixels that are known to have changed.
    unchanged
        The mask of those known not to have.
    rgb
        The bands to show as red, green and blue.
    """

    before: np.ndarray
    after: np.ndarray
    changed: dict[str, np.ndarray]
    unchanged: np.ndarray
    rgb: tuple[int, int, int] = (0, 1, 2)


def simulate(*, size: int = 150, rng: Rng = 0) -> Scenes:
    """Return simulated farmland on two dates, with fresh noise, and a new oval and rectangular field on the second."""
    seed, size = as_seed(rng), as_count(size, "size", least=32, most=4096)
    layout = stream(seed, "fields")
    down, across = np.indices((size, size)) / size
    ground, nearest = np.zeros((size, size, 3)), np.full((size, size), np.inf)
    for row, column in layout.random((_FIELDS, 2)):
        distance = np.abs(down - row) + np.abs(across - column)
        ground[distance < nearest] = layout.choice(_GROUND) + layout.normal(0, 4, 3)
        nearest = np.minimum(nearest, distance)
    oval = ((down - 0.3) / 0.08) ** 2 + ((across - 0.68) / 0.13) ** 2 <= 1
    rectangle = (np.abs(down - 0.72) <= 0.07) & (np.abs(across - 0.3) <= 0.12)
    later = ground.copy()
    later[oval], later[rectangle] = _OVAL, _RECTANGLE

    def photograph(scene: np.ndarray, date: str) -> np.ndarray:
        return np.clip(stream(seed, date).normal(scene, _NOISE).round(), 0, 255).astype(np.uint8)

    changed = {"oval": oval, "rectangle": rectangle}
    return Scenes(photograph(ground, "before"), photograph(later, "after"), changed, ~(oval | rectangle))


def read_taizhou(before: StrPath, after: StrPath, changed: StrPath, unchanged: StrPath) -> Scenes:
    """Read the six bands of Taizhou in 2000 and 2003, and the two masks that label some of its pixels.

    The images are Landsat 7's, courtesy of the U.S. Geological Survey. The masks are by Wu, Du and Zhang (2014),
    as distributed by Chen et al. (2020) under the MIT licence.
    """
    from PIL import Image

    def bands(path: StrPath) -> np.ndarray:
        return np.fromfile(path, np.uint8).reshape(6, 400, 400).transpose(1, 2, 0)

    def mask(path: StrPath) -> np.ndarray:
        with Image.open(path) as image:
            return np.asarray(image.convert("L")) > 127

    return Scenes(bands(before), bands(after), {"change": mask(changed)}, mask(unchanged), (2, 1, 0))
