"""The discrepancy of each row as Cazals and Lhéritier define it, and their clusters."""

from dataclasses import dataclass

import numpy as np

from wherediff.discrepancy import estimate_discrepancy, jsd
from wherediff.landscape import Landscape
from wherediff.neighbours import distinct_rows, search
from wherediff.permutations import Pool
from wherediff.regions.labels import Labels
from wherediff.results.atlas import Mosaic

#: Without the paper's options, a larger sample is thinned to this many rows for the paper's estimate.
THINNED_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Discrepancy:
    delta: np.ndarray  # for every row of the pool
    jsd: float
    rows: np.ndarray  # those that it was estimated on, which the landscape numbers
    landscape: Landscape

    @classmethod
    def of(cls, points: np.ndarray, pool: Pool, *, k: int | None, graph_k: int, thinned: bool) -> "Discrepancy":
        """A row outside the thinned copy takes the value of the nearest row inside."""
        most = THINNED_ROWS if thinned else len(points)
        sides = [np.flatnonzero(side)[:most] for side in (~pool.in_y, pool.in_y)]
        sides = [rows[np.argsort(pool.order[rows])] for rows in sides]  # the numbers that `estimate_discrepancy` gives
        rows = np.concatenate(sides)
        delta = np.full(len(points), np.nan)
        delta[rows] = estimate_discrepancy(points[sides[0]], points[sides[1]], k=k, rng=pool.seed)
        if (others := np.isnan(delta)).any():
            delta[others] = delta[rows][search(points[rows], points[others], 1)[0][:, 0]]
        landscape = Landscape.of_points(delta[rows], points[rows], graph_k)
        return cls(delta, jsd(delta[rows], pool.in_y[rows]), rows, landscape)

    def clusters(self, delta_max: float, rho: float) -> np.ndarray:
        region = np.full(len(self.delta), -1)
        region[self.rows] = self.landscape.clusters(delta_max=delta_max, rho=rho)
        return region

    def peaks(self, region: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each region's highest row, and its (birth, death) in the diagram, or NaN if it holds no peak."""
        peak, life = np.zeros(count, int), np.full((count, 2), np.nan)
        peaks, diagram = self.rows[self.landscape.peaks], self.landscape.diagram
        for number in range(count):
            peak[number] = np.where(region == number, self.delta, -1).argmax()
            if len(own := np.flatnonzero(region[peaks] == number)):
                peak[number], life[number] = peaks[own[0]], diagram[own[0]]
        return peak, life


def cluster_sides(region: np.ndarray, labels: Labels) -> np.ndarray:
    return np.where(np.bincount(region + 1, labels.hits - labels.rate * labels.weight)[1:] > 0, 1, -1)


def cluster_mosaic(points: np.ndarray, region: np.ndarray) -> Mosaic:
    first = distinct_rows(points)[0]
    return Mosaic(None, points[first], region[first])
