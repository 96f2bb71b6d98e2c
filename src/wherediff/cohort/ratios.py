"""The Field's log ratio for every row of a cohort's one table, though it was fitted to a draw of them."""

import numpy as np
import pandas as pd

from wherediff.design.within import means_within
from wherediff.neighbours import search
from wherediff.pipeline import Analysis


class Ratios:
    """Each row's region and its log2 ratio in each contrast, filled in a subject at a time."""

    def __init__(self, analysis: Analysis, index: pd.Index) -> None:
        self._analysis, self._index = analysis, index
        drawn = np.transpose([ratio.log for ratio in analysis.field.ratios.values()]) / np.log(2)
        self._of_tile = means_within(drawn, analysis.space.tiling.of_row)
        self._region, self._log2 = np.full(len(index), -1), np.full((len(index), drawn.shape[1]), np.nan)
        self._log2[analysis.table.input_rows["row"].to_numpy()[analysis.design.rows]] = drawn

    def fill(self, rows: np.ndarray, values: np.ndarray, region: np.ndarray) -> None:
        """A row that was not drawn takes the mean of its tile."""
        self._region[rows], space = region, self._analysis.space
        if (rest := np.isnan(self._log2[rows, 0])).any():
            points = space.tiling.project(space.transform.points(values[rest]))
            self._log2[rows[rest]] = self._of_tile[search(space.tiling.centres, points, 1)[0][:, 0]]

    def points(self) -> pd.DataFrame:
        """Return each row's region, and its ratio in the contrast in which it stands out most."""
        leading, contrasts = np.abs(self._log2).argmax(axis=1), self._analysis.design.contrasts
        log2 = self._log2[np.arange(len(leading)), leading]
        points = pd.DataFrame({"region": self._region, "log2_ratio": log2}, self._index)
        if len(contrasts) > 1:
            codes = np.where(np.isnan(log2), -1, np.array(list(self._analysis.field.ratios))[leading])
            points["side_y"] = pd.Categorical.from_codes(codes, [each.name for each in contrasts])
        return points
