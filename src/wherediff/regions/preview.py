"""A few thousand rows that stand for all of them in the plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherediff.kernels.numerics import principal_axes
from wherediff.results.preview import Preview

_ROWS_A_SAMPLE = 2500
_ROWS_A_REGION = 200


def preview_of(
    table: pd.DataFrame, points: np.ndarray, in_y: np.ndarray, region: np.ndarray, columns: Sequence[str]
) -> tuple[np.ndarray, Preview]:
    """Return some rows of a shuffled pool, and their preview. No region is too small to be among them."""
    weight = np.zeros(len(points))
    for side in (~in_y, in_y):
        share = _ROWS_A_SAMPLE / side.sum()
        for number in np.unique(region[side]):
            rows = np.flatnonzero(side & (region == number))
            shown = rows[: max(_ROWS_A_REGION, int(share * len(rows)))]
            weight[shown] = len(rows) / len(shown)
    rows = np.flatnonzero(weight)
    coordinates = points[rows] if points.shape[1] <= 2 else points[rows] @ principal_axes(points, 2)
    values = table.iloc[rows][list(dict.fromkeys(columns))].reset_index(drop=True)
    return rows, Preview(values, coordinates, in_y[rows], region[rows], weight[rows])
