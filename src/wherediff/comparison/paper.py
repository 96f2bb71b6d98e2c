"""The discrepancy of each row as Cazals and Lhéritier define it, and their clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherediff.discrepancy import estimate_discrepancy, jsd
from wherediff.field.boxes import Box
from wherediff.field.relief import Relief
from wherediff.landscape import Landscape
from wherediff.neighbours import distinct_rows
from wherediff.pipeline import Analysis
from wherediff.regions import Found, Regions, regions_of
from wherediff.results.atlas import Area, Atlas, Mosaic
from wherediff.space import Space

#: Without the paper's options, a larger sample is thinned to this many rows for the paper's estimate.
THINNED_ROWS = 2000


@dataclass(frozen=True)
class Procedure:
    """The paper's settings. A `k` of None stands for n^(2/3)."""

    k: int | None = None
    graph_k: int = 30
    delta_max: float = 0.1
    rho: float = 0.1

    @classmethod
    def asked_for(cls, **options: Any) -> Procedure | None:
        given = {name: value for name, value in options.items() if value is not None}
        return cls(**given) if given else None


def thinned_jsd(analysis: Analysis, seed: int) -> float:
    """Return the paper's estimate of the divergence, from a few thousand rows."""
    space, in_y = analysis.space, analysis.field.labels[analysis.field.leading[0]].in_y
    sides = _sides(analysis, in_y, THINNED_ROWS)
    delta = estimate_discrepancy(*(space.tiling.project(space.points[rows]) for rows in sides), rng=seed)
    return jsd(delta, in_y[np.concatenate(sides)])


def follow(paper: Procedure, analysis: Analysis, alpha: float, seed: int) -> tuple[float, Relief, Regions]:
    """Return the paper's divergence, discrepancies and clusters. If the test rejects, every cluster is a region."""
    space, test, labels = analysis.space, analysis.test, analysis.field.labels[0]
    points, sides = _exact_points(space), _sides(analysis, labels.in_y, len(labels.in_y))
    rows, delta, of_row = np.concatenate(sides), np.empty(len(points)), np.empty(len(points), int)
    delta[rows] = estimate_discrepancy(points[sides[0]], points[sides[1]], k=paper.k, rng=seed)
    landscape = Landscape.of_points(delta[rows], points[rows], paper.graph_k)
    of_row[rows] = landscape.clusters(delta_max=paper.delta_max if test.pvalue <= alpha else np.inf, rho=paper.rho)

    clusters = [of_row == number for number in range(of_row.max() + 1)]
    signs = np.where(np.bincount(of_row + 1, labels.hits - labels.rate * labels.weight)[1:] > 0, 1, -1)
    found = [
        Found(np.flatnonzero(inside), 0, side, pvalue, analysis.field.geometry, Box({}))
        for inside, side, pvalue in zip(clusters, signs, test.scans[0].pvalues_within(clusters, signs), strict=True)
    ]
    first = distinct_rows(space.points)[0]
    areas = [Area(mosaic=0, tiles=np.flatnonzero(inside[first])) for inside in clusters]
    atlas = Atlas(space.transform, analysis.table.input_columns, areas, [Mosaic(None, space.points[first])])
    regions = regions_of(analysis.table, analysis.design, test, analysis.field, found, atlas)
    return jsd(delta, labels.in_y), Relief(delta, landscape, rows), regions


def _sides(analysis: Analysis, in_y: np.ndarray, most: int) -> list[np.ndarray]:
    """Return rows of x and of y in the input's order, so that the numbers are those of `estimate_discrepancy`."""
    positions = analysis.table.positions[analysis.design.rows]
    return [rows[np.argsort(positions[rows])] for rows in (np.flatnonzero(side)[:most] for side in (~in_y, in_y))]


def _exact_points(space: Space) -> np.ndarray:
    """Plain numbers go to the paper's estimator as they came, since rounding would move its ties."""
    plain = space.transform.ordered.all() and space.points.shape == space.values.shape
    return space.values if plain and not space.transform.bounded else space.points
