"""Differences in each feature's location and spread, and in each pair's correlation, all on normal scores.

A category's levels are in order of frequency, so its score says how rare a row's level is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from wherediff.design.matrix import Resamples
from wherediff.plumbing.rounding import ROUNDING
from wherediff.space.fitting import FIT_ROWS, RIDGE
from wherediff.space.grid import Grid
from wherediff.space.views import some_pairs

_MAX_PAIRS = 2000
_MAX_PAIR_ROWS = 200_000_000
_MAX_WHITENED = 500


@dataclass(frozen=True, eq=False)
class Moments:
    """Squared standardised differences: a row a feature or a pair, and a column a labelling."""

    locations: np.ndarray
    spreads: np.ndarray
    correlations: np.ndarray
    pairs: np.ndarray
    whitened: np.ndarray  # Hotelling's statistic, which sees a shift across correlated features
    common_location: np.ndarray  # all the locations moving one way, as when an instrument's calibration slips
    common_spread: np.ndarray  # all the spreads moving one way

    @classmethod
    def of(cls, grid: Grid, resamples: Resamples, generator: np.random.Generator, covariates: np.ndarray) -> Moments:
        n, d = grid.bins.shape
        table = np.concatenate([normal_scores(grid.counts(feature)) for feature in range(d)])
        offsets = np.cumsum(grid.sizes + 1) - (grid.sizes + 1)
        pairs = some_pairs(d, min(_MAX_PAIRS, _MAX_PAIR_ROWS // n), generator)
        pairs = pairs[~covariates[pairs].all(axis=1)]

        def features(rows: slice) -> np.ndarray:
            scores = table[grid.bins[rows] + offsets].T
            return np.concatenate([scores, scores * scores, scores[pairs[:, 0]] * scores[pairs[:, 1]]]).T

        z = standardised(resamples.mean_differences(features))
        z[: 2 * d][np.tile(covariates, 2)] = 0  # what is left of them after adjusting is the regression's error
        shifts = z[:d]
        if d <= _MAX_WHITENED:
            scores = table[grid.bins[:FIT_ROWS] + offsets].astype(float)
            shifts = np.linalg.solve(scores.T @ scores / len(scores) + (RIDGE + d / n) * np.eye(d), shifts)
        spreads, whitened = z[d : 2 * d], np.einsum("ij,ij->j", shifts, z[:d])
        return cls(
            z[:d] ** 2, spreads**2, z[2 * d :] ** 2, pairs, whitened, z[:d].sum(axis=0) ** 2, spreads.sum(axis=0) ** 2
        )


def standardised(differences: np.ndarray) -> np.ndarray:
    """Scale each row by its own mean and spread over the labellings. One that only rounding moves becomes 0."""
    centred = differences - differences.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    return centred / np.where(spread > ROUNDING, spread, np.inf)


def normal_scores(counts: np.ndarray) -> np.ndarray:
    """Return each bin's score, with mean 0 and variance 1 over the rows. A missing number scores 0."""
    shares = counts[:-1] / max(counts[:-1].sum(), 1)
    scores = ndtri((shares.cumsum() - shares / 2).clip(ROUNDING, 1 - ROUNDING))
    scores -= shares @ scores
    return np.append(scores / max(np.sqrt(shares @ scores**2), ROUNDING), 0).astype(np.float32)
