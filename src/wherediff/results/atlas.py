"""The regions as sets in feature space, so that new rows can be placed in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wherediff.neighbours import search
from wherediff.results.rules import Rule
from wherediff.space.transform import Transform
from wherediff.table.frames import as_table, conformed
from wherediff.table.precision import at_precision


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Centres in the space that `basis` spans. A point lies in the tile of its nearest centre."""

    basis: np.ndarray | None
    centres: np.ndarray


@dataclass(frozen=True, eq=False)
class Area:
    """The rows that meet a rule, lie in some tiles of one of the atlas's mosaics, and are inside some planes.

    Each of the three may be absent. `planes` is as `inside_planes` takes it.
    """

    rule: Rule = field(default_factory=Rule)
    mosaic: int | None = None
    tiles: np.ndarray | None = None
    planes: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Atlas:
    """An area for each region. A row belongs to the first that holds it."""

    transform: Transform
    input_columns: list[str]
    areas: list[Area]
    mosaics: list[Mosaic]

    def values(self, rows: Any, settings: Mapping[str, Any]) -> np.ndarray:
        """Return the features of new rows in the user's units, rounded as the comparison with these settings was."""
        kinds = {
            each.column: "truth" if set(each.levels) == {"False", "True"} else each.kind
            for each in self.transform.features
        }
        table = conformed(as_table(rows, "the new rows", self.input_columns), kinds)
        return self.transform.values(at_precision(table, settings.get("precision", {})))

    def locate(self, values: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
        """Return the region of each row of `values`, or -1. `points` are their coordinates, if already known."""
        if points is None:
            needed = any(area.tiles is not None or area.planes is not None for area in self.areas)
            points = self.transform.points(values) if needed else values
        tiles = [self._tiles(mosaic, values, points) for mosaic in self.mosaics]
        region = np.full(len(values), -1)
        for number, area in enumerate(self.areas):
            inside = (region < 0) & area.rule.holds(values)
            if area.mosaic is not None and area.tiles is not None:
                inside &= np.isin(tiles[area.mosaic], area.tiles)
            if area.planes is not None:
                inside &= inside_planes(points, area.planes)
            region[inside] = number
        return region

    def _tiles(self, mosaic: Mosaic, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return each row's tile. A new level in a column of two levels has no coordinate, so its row gets -1."""
        nearest = search(mosaic.centres, points if mosaic.basis is None else points @ mosaic.basis, 1)[0][:, 0]
        used = np.unique(self.transform.axes[slice(None) if mosaic.basis is None else mosaic.basis.any(axis=1)])
        two_way = [index for index in used if len(self.transform.features[index].levels) == 2]
        return np.where((values[:, two_way] == 2).any(axis=1), -1, nearest)


def inside_planes(points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Return where the product of some soft planes is above a half. A row of `planes` is an intercept and slopes."""
    logits = np.einsum("ij,kj->ik", points, planes[:, 1:]) + planes[:, 0]
    return np.logaddexp(0, -logits).sum(axis=1) < np.log(2)
