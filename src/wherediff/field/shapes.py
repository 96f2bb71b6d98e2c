"""An outline's form, which is all that is needed to say whether a row lies in it."""

from dataclasses import dataclass, field

import numpy as np

from wherediff.field.boxes import Box
from wherediff.field.geometry import Geometry
from wherediff.results.atlas import inside_planes
from wherediff.space.tiling import Tiling


@dataclass(frozen=True, eq=False)
class Shape:
    """The rows that are in a box, in some tiles, and inside some planes. Each part may be absent."""

    box: Box = field(default_factory=lambda: Box({}))
    tiling: Tiling | None = None
    tiles: np.ndarray | None = None
    planes: np.ndarray | None = None

    def contains(self, geometry: Geometry) -> np.ndarray:
        inside = self.box.members(geometry.terms)
        if self.tiling is not None and self.tiles is not None:
            inside &= self.tiles[self.tiling.of_row]
        if self.planes is not None:
            rows = slice(None) if inside.all() else inside.copy()
            inside[rows] = inside_planes(geometry.space.points[rows], self.planes)
        return inside
