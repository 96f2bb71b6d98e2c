"""Columns as bounded scores, in which the design looks for structure without regard to units or outliers."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

_MOST_COLUMNS = 24
_QUANTILES = 64


def as_numbers(frame: pd.DataFrame) -> np.ndarray:
    """Return (n, columns) floats, with categories as their codes and dates as their ranks."""
    if all(dtype.kind == "f" for dtype in frame.dtypes):
        return frame.to_numpy()
    return np.transpose([_numbers(column) for _, column in frame.items()])


def column_scores(frame: pd.DataFrame, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, m) float32 scores, two for each of some columns, and the position of each score's column."""
    chosen = np.sort(generator.permutation(frame.shape[1])[:_MOST_COLUMNS])
    scores = np.empty((len(chosen), 2, len(frame)), np.float32)
    for pair, (_, column) in zip(scores, frame.iloc[:, chosen].items(), strict=True):
        if column.dtype == "category":
            codes = column.cat.codes.to_numpy(int)
            pair[:] = generator.normal(size=(2, codes.max() + 2))[:, codes]
        else:
            pair[0] = _normal_scores(_numbers(column))
            np.abs(pair[0], out=pair[1])  # the spread
    return scores.reshape(-1, len(frame)).T, np.repeat(chosen, 2)


def sums_by(code: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.transpose([np.bincount(code, column) for column in scores.T])


def centred_by(code: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return scores - (sums_by(code, scores) / np.bincount(code)[:, None]).astype(np.float32)[code]


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype == "category":
        return column.cat.codes.to_numpy(float)
    return (column.rank(method="dense") if column.dtype.kind == "M" else column).to_numpy(float)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Return the normal quantile of each value's rank, in coarse bins. A missing value lies above all others."""
    values = np.ascontiguousarray(values)
    sample = np.sort(values[:: 1 + len(values) // 5000])
    bins = np.zeros(len(values), np.uint8)
    edges = np.unique(sample[:: 1 + len(sample) // _QUANTILES])
    for edge in edges[~np.isnan(edges)]:  # quicker than a binary search, which branches
        bins += ~(values <= edge)
    shares = np.bincount(bins) / len(bins)
    return ndtri((shares.cumsum() - shares / 2).clip(1e-3, 1 - 1e-3)).astype(np.float32).take(bins)
