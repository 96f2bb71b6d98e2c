"""Columns that have moved in nearly all rows, as a marker does when a batch is stained more brightly.

A move counts if it is even on either of two scales. An added constant is even in the column's own units. A background
that falls away from a pile at zero is even only in normal scores.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, ndtri

from wherediff.field.labels import Labels
from wherediff.field.linear import linear_scores
from wherediff.field.outlines import Outline
from wherediff.field.ratio import blended
from wherediff.significance.scan import NO_SCORE, Scan
from wherediff.space import Space
from wherediff.space.neighbourhoods import INTERVAL

_DECILES = np.arange(1, 10) / 10
#: At half the deciles of the pool the samples must lie this far apart, in standard deviations of a normal law.
_LEAST_GAP = 0.5
#: At every decile they must lie apart by this share of the most. A population that has moved by itself does not.
_EVENNESS = 0.15
#: From place to place, a shift has at most this standard deviation for its size.
_UNEVEN = 0.6
#: The share of its log fold change that an outline beyond the shifts keeps when they are evened out.
_KEPT = 0.6


@dataclass(frozen=True)
class Shift:
    feature: int
    contrast: int
    amount: float  # y's median less x's, in the user's units
    gap: float  # in normal scores: the median over the deciles, positive where y is higher
    pvalue: float


def shifts_of(space: Space, contrast: int, labels: Labels, scan: Scan, alpha: float) -> list[Shift]:
    """Return the numbers that have a significant interval, and are higher in one sample at every decile."""
    found, grid = [], space.grid
    for observed in scan.observed:
        if observed.view.kind != INTERVAL or observed.view.has_levels:
            continue
        (feature,) = observed.view.features
        pvalue = float(scan.pvalues(observed.score.max(initial=NO_SCORE, where=observed.novelty == 0)))
        if pvalue > alpha or space.transform.features[feature].embedding:
            continue
        counts = labels.counts(grid.bins[:, feature], grid.sizes[feature] + 1)[:, :-1]
        if counts.sum(axis=1).min() == 0:
            continue
        below = counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)
        deciles = np.unique(np.searchsorted(below.mean(axis=0), _DECILES))
        gaps = np.subtract(*ndtri(below[:, deciles].clip(0.001, 0.999)))
        if len(deciles) > len(_DECILES) / 2 and abs(gap := float(np.median(gaps))) >= _LEAST_GAP:
            moves = _moves(space.values[:, feature], labels)
            if any(each.min() >= _EVENNESS * each.max() > 0 for each in (np.sign(gap) * gaps, np.sign(gap) * moves)):
                found.append(Shift(feature, contrast, float(moves[len(moves) // 2]), gap, pvalue))
    return found


def is_everywhere(shift: Shift, space: Space, labels: Labels, place: np.ndarray) -> bool:
    """Whether a shift is much the same in all places, which must have been drawn without its feature.

    If it is not, populations have come and gone, and happen to lie higher or lower.
    """
    bins, counts = space.grid.bins[:, shift.feature], space.grid.counts(shift.feature)[:-1]
    scores = np.append(ndtri(((counts.cumsum() - counts / 2) / counts.sum()).clip(0.001, 0.999)), 0)[bins]
    slot, weight = 2 * place + labels.in_y, labels.weight * (bins < len(counts))
    sizes = np.bincount(slot, weight, 2 * place.max() + 2)
    precision = sizes[::2] * sizes[1::2] / (sizes[::2] + sizes[1::2]).clip(1e-9)

    def is_even(column: np.ndarray) -> bool:
        means = np.bincount(slot, weight * column, len(sizes)) / sizes.clip(1e-9)
        gaps, noise = means[1::2] - means[::2], np.average(np.square(column - means[slot]), weights=weight)
        usual = np.average(gaps, weights=precision)
        variance = (precision @ np.square(gaps - usual) - noise * np.count_nonzero(precision)) / precision.sum()
        return bool(usual * shift.gap > 0 and variance < (_UNEVEN * usual) ** 2)

    scaled = space.points[:, np.searchsorted(space.transform.axes, shift.feature)]
    return bool(precision.any()) and (is_even(scores) or is_even(scaled))


def beyond(outlines: list[Outline], labels: list[Labels]) -> list[Outline]:
    """Of outlines drawn without the shifted features, return those that the shifts do not explain.

    Features that go with a shifted one differ too. Weights that even out the shifted features remove such differences.
    """
    kept, taken = [], np.zeros(len(labels[0].in_y), bool)
    evened: dict[int, Labels] = {}
    for outline in outlines:
        own, space = labels[outline.contrast], outline.geometry.space
        if outline.contrast not in evened:
            scores = linear_scores(space.points[:, ~outline.geometry.used[space.transform.axes]], own)
            chance = expit(blended(own, np.zeros(len(taken)), list(scores.T)).log + logit(own.rate))
            evened[outline.contrast] = replace(own, weight=own.weight * np.abs(own.in_y - chance))
        (before, _), (after, error) = (_log_fold(each, outline.rows) for each in (own, evened[outline.contrast]))
        if outline.side * (after - _KEPT * before) > -2 * error:
            # It also gets the rows that it had left to an outline now dropped.
            rows = np.flatnonzero(outline.shape.members(outline.geometry) & ~taken)
            taken[rows] = True
            kept.append(replace(outline, rows=rows))
    return kept


def _log_fold(labels: Labels, rows: np.ndarray) -> tuple[float, float]:
    """Return the log of y's share of some rows over x's, and its standard error."""
    sums, squares = (np.bincount(labels.in_y[rows], labels.weight[rows] ** power, 2) for power in (1, 2))
    if not sums.all():
        return 0.0, np.inf
    shares = sums / np.bincount(labels.in_y, labels.weight, 2)
    return float(np.log(shares[1] / shares[0])), float(np.sqrt(np.sum(squares / sums**2)))


def _moves(column: np.ndarray, labels: Labels) -> np.ndarray:
    """Return y's deciles less x's."""
    order = np.argsort(column)
    weight = (labels.weight * ~np.isnan(column))[order]
    below = [np.cumsum(weight * (labels.in_y[order] == side)) for side in (False, True)]
    x, y = (column[order[np.searchsorted(each, _DECILES * each[-1])]] for each in below)
    return np.asarray(y - x)
