"""The cross-fitted log density ratio, and the bound on the Jensen-Shannon divergence that it gives.

One bit less the held-out log-loss is a lower bound for any ratio, and is tight for the true one. Here the outlines
and linear scores are blended, and boosted trees are fitted to what they leave.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import entr, expit, logit, stdtrit

from wherediff.field.labels import FOLDS, Labels
from wherediff.field.terms import Terms
from wherediff.field.trees import Booster
from wherediff.plumbing.runtime import in_parallel

_BLEND_ROWS = 20_000  # of each sample
_TREES_AT_ONCE = 5
_MAX_TREES = 150
#: No finite sample can show a larger log ratio than about this.
_LARGEST = 12.0


@dataclass(frozen=True, eq=False)
class Ratio:
    """Each row's natural log of y's density over x's, from the rows outside its fold."""

    labels: Labels
    log: np.ndarray

    @property
    def gains(self) -> np.ndarray:
        """Each row's bits: their mean in x and their mean in y average to the bound."""
        return _bits(self.log, self.labels.in_y)

    def divergence(self) -> tuple[float, tuple[float, float]]:
        """Return the bound in bits and its 95% interval."""
        labels, gains, weight = self.labels, self.gains, self.labels.shares / 2
        means = np.bincount(labels.in_y, 2 * weight * gains)
        deviations = np.bincount(labels.unit, weight * (gains - means[labels.in_y.astype(int)]))
        if (units := labels.fewest_units) < 2:
            return float(np.clip(means.mean(), 0, 1)), (0.0, 1.0)
        # Each row also trains the other folds' ratios, which adds about one row's worth of doubt.
        margin = stdtrit(units - 1, 0.975) * np.sqrt(np.sum(deviations**2) * units / (units - 1)) + np.sum(weight**2)
        bound, low, high = np.clip(means.mean() + np.array([0, -margin, margin]), 0, 1).tolist()
        return bound, (low, high)


def discrepancy_of(log_ratio: np.ndarray) -> np.ndarray:
    """Return one bit less the entropy of the sample that a row at each place is from."""
    return (1 - (entr(expit(log_ratio)) + entr(expit(-log_ratio))) / np.log(2)).clip(0, 1)


def lift_of(labels: Labels, outlines: Sequence[np.ndarray]) -> np.ndarray:
    """Return each row's log ratio in the first of some held-out outlines that holds it, or else in the rest."""
    if not outlines:
        return np.zeros(len(labels.in_y))
    place = np.argmax([*outlines, np.ones(len(labels.in_y), bool)], axis=0)
    counts = np.bincount(2 * FOLDS * place + labels.slot, labels.weight, 2 * FOLDS * (len(outlines) + 1))
    others = (counts.reshape(-1, 1, 2 * FOLDS) * labels.factors).reshape(-1, FOLDS, FOLDS, 2).sum(axis=2)
    shares = (others[..., 1] + labels.rate) / (others.sum(axis=-1) + 1)
    return (logit(shares) - logit(labels.rate))[place, labels.fold]


def blended(labels: Labels, lift: np.ndarray, scores: np.ndarray) -> Ratio:
    """Add held-out scores to the outlines' `lift`, each fold with the non-negative weights that suit the others."""
    level = np.ones(len(lift))
    columns = np.column_stack([lift, -lift, level, -level, scores]).astype(np.float32)
    rows = np.concatenate([np.flatnonzero(labels.in_y == side)[:_BLEND_ROWS] for side in (False, True)])
    shares = labels.shares

    def blend(fold: int) -> np.ndarray:
        known = rows[labels.fold[rows] != fold]
        in_y = labels.in_y[known]
        totals = np.bincount(in_y, shares[known], 2)
        if totals.min() == 0:
            return np.zeros(columns.shape[1])
        sign = np.where(in_y, 1, -1).astype(np.float32)
        return _weights(columns[known] * sign[:, None], shares[known] / (2 * totals)[in_y.astype(int)])

    weights = np.array(in_parallel(blend, range(FOLDS)))
    return Ratio(labels, (lift + np.einsum("ij,ij->i", columns, weights[labels.fold])).clip(-_LARGEST, _LARGEST))


def boosted(ratio: Ratio, terms: Terms) -> Ratio:
    """Add trees for as long as they raise the bound by more than chance would."""
    labels, held, prior = ratio.labels, ratio.labels.held, logit(ratio.labels.rate)
    boosters = in_parallel(
        lambda fold: Booster(terms, labels.in_y, labels.training(fold), ratio.log + prior, held[fold]), range(FOLDS)
    )
    weight = labels.shares / 2
    bits = weight @ ratio.gains
    for _ in range(_MAX_TREES // _TREES_AT_ONCE):
        in_parallel(lambda booster: booster.grow(_TREES_AT_ONCE), boosters)
        log = np.empty(len(weight))
        log[np.concatenate(held)] = np.concatenate([booster.logits for booster in boosters]) - prior
        more = Ratio(labels, log.clip(-_LARGEST, _LARGEST))
        rise = weight @ more.gains - bits
        if rise < 2 * weight @ weight + 0.01 * bits:
            break
        ratio, bits = more, bits + rise
    return ratio


def _bits(log: np.ndarray, in_y: np.ndarray) -> np.ndarray:
    return 1 - np.logaddexp(0, np.where(in_y, -log, log)) / np.log(2)


def _weights(margins: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the non-negative weights of the margins that, added to the first, give the least log-loss."""
    # A lasso penalty of one standard error, so that noise alone leaves the bound at 0.
    penalty = np.sqrt(np.square(weight) @ np.square(margins)) / 2
    unit = np.sqrt(weight @ np.square(margins)).clip(1e-6)
    weight = weight.astype(np.float32)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        margin = margins[:, 0] + margins @ (scaled / unit).astype(np.float32)
        odds = np.exp(-margin.clip(-30, 30))
        value = np.sum(weight * np.log1p(odds), dtype=float) + penalty @ (scaled / unit)
        return value, (penalty - (weight * odds / (1 + odds)) @ margins) / unit

    bounds = np.column_stack([0 * unit, 4 * unit])
    return minimize(loss, 0 * unit, jac=True, bounds=bounds, options={"ftol": 1e-6}).x / unit
