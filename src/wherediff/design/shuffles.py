"""Permutations of an outcome with more than two values, and permutations that follow covariates."""

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln

from wherediff.design.within import places_within
from wherediff.plumbing.rounding import ROUNDING
from wherediff.settings import MAX_RESAMPLES

_SWEEPS = 50
#: The precision of a normal prior on each standardised slope. It keeps them finite where groups do not overlap.
_RIDGE = 0.25
_PARTNERS = 64


def shuffled(values: np.ndarray, stratum: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Return (units, count): the values as they are, and then permuted within their strata."""
    copies = np.empty((len(values), count), values.dtype)
    order = np.argsort(stratum, kind="stable")
    size = np.bincount(stratum)[stratum[order]]
    for width in np.unique(size):  # strata of one size are shuffled in one call
        members = order[size == width].reshape(-1, width)
        stacked = np.tile(values[members], (count, 1, 1))
        generator.permuted(stacked[1:], axis=-1, out=stacked[1:])
        copies[members.ravel()] = stacked.reshape(count, -1).T
    return copies


def fitted_affinities(terms: np.ndarray, scores: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """Return (units, units): the log odds, from its covariates' `terms`, that a unit has each other unit's `scores`.

    This is a logistic model, or its analogue for doses. It is fitted to say, of two units of one stratum, which has
    which outcome. The strata's own rates cancel in that, and nothing is assumed of how the covariates are distributed.
    """
    from scipy.optimize import minimize

    terms, scores = terms / terms.std(axis=0), scores / (2 * scores.std(axis=0)).clip(ROUNDING)
    order, sizes = np.argsort(stratum, kind="stable"), np.bincount(stratum)[:, None]
    # Each unit meets partners from all over its stratum, who count as one case between them.
    places = sizes.cumsum()[:, None] - sizes + (np.arange(_PARTNERS) + 0.5) * sizes // _PARTNERS
    partners = order[places.astype(int)][stratum]
    gaps = scores[:, None] - scores[partners]

    def loss_and_gradient(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        predicted = terms @ slopes.reshape(terms.shape[1], -1)
        odds = np.einsum("upq,upq->up", predicted[:, None] - predicted[partners], gaps)
        errors = expit(-odds)[..., None] * gaps / _PARTNERS
        by_unit = -errors.sum(axis=1)
        np.add.at(by_unit, partners, errors)
        loss = np.logaddexp(0, -odds).sum() / _PARTNERS + _RIDGE * slopes @ slopes / 2
        return loss, (terms.T @ by_unit).ravel() + _RIDGE * slopes

    slopes = minimize(loss_and_gradient, np.zeros(terms.shape[1] * scores.shape[1]), jac=True, method="L-BFGS-B").x
    return terms @ slopes.reshape(terms.shape[1], -1) @ scores.T


def shuffled_given(
    affinities: np.ndarray, stratum: np.ndarray, count: int, generator: np.random.Generator
) -> np.ndarray:
    """Return (units, count) permutations within strata, each as likely as the exponential of its units' affinities.

    This is the conditional permutation test of Berrett et al. (2020): chains of swaps, all from one hub, which is as
    many swaps away from the observed order in column 0.
    """
    units = len(stratum)

    def swapped(copies: np.ndarray) -> np.ndarray:
        for _ in range(_SWEEPS):
            order = np.lexsort((generator.random(units), stratum))
            first = np.flatnonzero((places_within(stratum[order]) % 2 == 0)[:-1] & (np.diff(stratum[order]) == 0))
            one, other = order[first], order[first + 1]
            mine, theirs, i, j = copies[one], copies[other], one[:, None], other[:, None]
            odds = affinities[i, theirs] + affinities[j, mine] - affinities[i, mine] - affinities[j, theirs]
            swap = generator.logistic(size=odds.shape) < odds
            copies[one], copies[other] = np.where(swap, theirs, mine), np.where(swap, mine, theirs)
        return copies

    observed = np.arange(units)[:, None]
    return np.hstack([observed, swapped(np.tile(swapped(observed.copy()), count - 1))])


def least_pvalue(codes: np.ndarray, stratum: np.ndarray, *, ordered: bool) -> float:
    """Return the share of all permutations that a statistic cannot tell from the observed one.

    Groups of the same sizes can trade names, and a trend can be reversed. A share that no number of resamples could
    show may be given as 0.
    """
    counts = pd.DataFrame({"code": codes, "stratum": stratum}).value_counts()
    log_arrangements = gammaln(np.bincount(stratum) + 1).sum() - gammaln(counts + 1).sum()
    if log_arrangements - np.log(MAX_RESAMPLES) > (np.log(2) if ordered else gammaln(codes.max() + 2)):
        return 0.0
    sizes = counts.unstack(fill_value=0).sort_index().to_numpy()
    if ordered:
        log_symmetries = np.log(2) * np.array_equal(sizes, sizes[::-1])
    else:
        log_symmetries = gammaln(np.unique(sizes, axis=0, return_counts=True)[1] + 1).sum()
    return float(min(1, np.exp(log_symmetries - log_arrangements)))
