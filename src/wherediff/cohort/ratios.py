"""The Field's log ratio for every row of a cohort, though it was fitted to a draw of them."""

from dataclasses import dataclass

import numpy as np

from wherediff.neighbours import search
from wherediff.pipeline import Analysis
from wherediff.space.tiling import Tiling


@dataclass(frozen=True, eq=False)
class Ratios:
    """For each tested row its subject and its row there, and its log2 ratio in each of the `contrasts`."""

    subject: np.ndarray
    row: np.ndarray
    contrasts: np.ndarray
    log2: np.ndarray
    tiling: Tiling
    of_tile: np.ndarray

    @classmethod
    def of(cls, analysis: Analysis) -> Ratios:
        table, tested, ratios, tiling = (
            analysis.table,
            analysis.design.rows,
            analysis.field.ratios,
            analysis.space.tiling,
        )
        assert table.subject is not None
        log2 = np.transpose([ratio.log for ratio in ratios.values()]) / np.log(2)
        sizes = np.bincount(tiling.of_row).clip(1)
        of_tile = np.transpose([np.bincount(tiling.of_row, column) / sizes for column in log2.T])
        row = table.input_rows["row"].to_numpy()[tested]
        return cls(table.subject[tested], row, np.array(list(ratios)), log2, tiling, of_tile)

    def of_subject(self, subject: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's ratio in the contrast in which it stands out most, and that contrast.

        A row that was not drawn takes the mean of its tile.
        """
        own, log2 = self.subject == subject, np.full((len(points), len(self.contrasts)), np.nan)
        log2[self.row[own]] = self.log2[own]
        if (rest := np.isnan(log2[:, 0])).any():
            log2[rest] = self.of_tile[search(self.tiling.centres, self.tiling.project(points[rest]), 1)[0][:, 0]]
        leading = np.abs(log2).argmax(axis=1)
        return log2[np.arange(len(log2)), leading], self.contrasts[leading]
