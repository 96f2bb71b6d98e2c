"""The peaks of a landscape of discrepancies, and those of each region."""

from dataclasses import dataclass

import numpy as np

from wherediff.landscape import Landscape
from wherediff.space.graph import Graph


@dataclass(frozen=True, eq=False)
class Relief:
    """Each row's discrepancy, and a landscape whose points stand for some of the `rows`."""

    discrepancy: np.ndarray
    landscape: Landscape
    rows: np.ndarray

    @classmethod
    def on(cls, graph: Graph, discrepancy: np.ndarray) -> Relief:
        """A tile stands for its highest row."""
        order = np.argsort(-discrepancy, kind="stable")
        highest = np.zeros(len(graph.neighbours), np.intp)
        tiles, first = np.unique(graph.tiling.of_row[order], return_index=True)
        highest[tiles] = order[first]
        return cls(discrepancy, Landscape(discrepancy[highest], graph.neighbours), highest)

    def peaks(self, region: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each region's highest peak and its (birth, death); or, if it holds none, its highest row and NaN."""
        peak, life = np.zeros(count, int), np.full((count, 2), np.nan)
        peaks, diagram = self.rows[self.landscape.peaks], self.landscape.diagram
        for number in range(count):
            peak[number] = np.where(region == number, self.discrepancy, -1).argmax()
            if len(own := np.flatnonzero(region[peaks] == number)):
                peak[number], life[number] = peaks[own[0]], diagram[own[0]]
        return peak, life
