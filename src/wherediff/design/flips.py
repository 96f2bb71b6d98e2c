"""Sign flips of residuals (the wild bootstrap), for rows whose outcome cannot simply be permuted.

A row's contrast is its weight times its outcome less what the covariates predict. A null copy flips its sign, a block
at a time. Every copy is then made orthogonal to the covariates' terms, which equals taking the covariates out of every
feature. So a false alarm needs both the outcome's and the feature's regression to be wrong.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from wherediff.design.covariates import confounded, flexible_terms, orthonormal
from wherediff.design.matrix import ContrastMatrix
from wherediff.design.series import prewhitened
from wherediff.runtime import pieces

#: By chance a neighbourhood may hold none of the heavily weighted rows, and flips would then understate its variance.
#: So the variance of this many such rows is added.
_UNSEEN_ROWS = 3
_LONG_TAIL = 10
#: A step in the outcome's regression is kept if it explains this many times the variance of one residual.
_CLEAR_STEP = 12
_NEWTON_STEPS = 30
_ROWS_AT_ONCE = 4096


class Flips(NamedTuple):
    """(rows, count) signs. With two kinds of blocks a row has the sum of two, so it varies with both of its own."""

    signs: np.ndarray
    block: np.ndarray | None  # of the kind that has the fewest
    units: int

    @classmethod
    def of(cls, kinds: list[tuple[np.ndarray, float]], n: int, count: int, generator: np.random.Generator) -> Flips:
        """`kinds` holds each row's block, and the correlation between neighbouring blocks."""

        def signs(units: int, correlation: float = 0.0) -> np.ndarray:
            drawn = 2 * generator.integers(2, size=(units, count), dtype=np.int8) - 1
            if not correlation:
                return drawn
            filtered = prewhitened(drawn.astype(np.float32), np.arange(units), np.zeros(units), correlation)
            # The filter would shrink the observed signs, which are all 1, by this factor. They are to stay 1.
            return (filtered / (1 - correlation * (units - 1) / units)).astype(np.float16)

        if not kinds:
            return cls(signs(n), None, n)
        fewest = min((block for block, _ in kinds), key=np.max)
        summed = reduce(np.add, (signs(block.max() + 1, correlation)[block] for block, correlation in kinds))
        return cls(summed, fewest, fewest.max() + 1)


def flipped_contrast(
    scores: np.ndarray, weights: np.ndarray, covariates: pd.DataFrame, features: np.ndarray, flips: Flips
) -> tuple[np.ndarray, ContrastMatrix]:
    """Return each row's weighted residual, and its resamples. `features` say only how fine the splines must be."""
    n, binary, block = len(scores), bool(np.isin(scores, (0, 1)).all()), flips.block
    # A covariate that is constant within blocks, such as a user's age, has one case a block, so it bears fewer terms.
    varying = covariates if block is None else covariates.loc[:, covariates.groupby(block).nunique().max() > 1]
    cases = n if varying.shape[1] == covariates.shape[1] else flips.units
    responses = np.column_stack([scores - scores.mean(), features]) if cases == n else None
    terms = [flexible_terms(covariates, cases, responses)] if covariates.shape[1] else []
    basis = orthonormal(np.column_stack([np.ones(n), *terms]))
    fitted, curvature = _regression(basis, scores, weights, binary=binary)
    if varying.shape[1]:
        basis = orthonormal(np.hstack([basis, _steps(varying, scores - fitted)]))
        fitted, curvature = _regression(basis, scores, weights, binary=binary)
    residuals = weights * (scores - fitted)
    if np.abs(residuals).sum() < 0.01 * weights @ np.abs(scores - np.average(scores, weights=weights)):
        raise confounded(list(covariates))

    # `solved @ basis.T @ u` is the part of any contrast u that refitting the regression would take away.
    weighted = basis * curvature[:, None]
    solved = weighted @ np.linalg.pinv(basis.T @ weighted, rcond=1e-9, hermitian=True)
    # Residuals are smaller than the errors that they stand for, by their leverage.
    errors = (residuals / np.sqrt(1 - _leverage(solved, basis, residuals, block).clip(0, 0.75))).astype(np.float32)
    # Skewed weights make most samples understate their variance, since the heaviest rows are seldom drawn. So the null
    # copies give heavy rows up to twice their variance, and more if a few rows hold much of it: a sign of a long tail.
    heavy = np.quantile(weights, 0.995)
    extra = 1 + _LONG_TAIL * np.sort(weights**2)[-_UNSEEN_ROWS:].sum() / (weights @ weights)
    errors *= np.sqrt(1 + extra * ((weights - 1) / max(heavy - 1, 1)).clip(0, 1) ** 2, dtype=np.float32)
    values = flips.signs * errors[:, None]
    values[:, 0] = residuals
    along = sum(basis[rows].T @ values[rows] for rows in pieces(n, _ROWS_AT_ONCE))
    for rows in pieces(n, _ROWS_AT_ONCE):
        values[rows] -= solved[rows] @ along

    return residuals, ContrastMatrix(
        values,
        None,
        degrees_of_freedom=max(1, n - basis.shape[1] if block is None else flips.units - 1),
        smallest_pvalue=max(1 / values.shape[1], 0.5 ** (flips.units - 1)),
        least_spread=float(np.sqrt(_UNSEEN_ROWS) * heavy * np.ptp(scores) / 2),
        # The variance is pooled: a small neighbourhood whose residuals are all small would understate its own.
        row_variance=float(residuals.var()) if block is None else 0.0,
    )


def _leverage(solved: np.ndarray, basis: np.ndarray, residuals: np.ndarray, block: np.ndarray | None) -> np.ndarray:
    """Return the share of each row's residual, or of its whole block's, that a refit would take away."""
    if block is None:
        return np.einsum("ij,ij->i", solved, basis)
    left, right = (pd.DataFrame(each * residuals[:, None]).groupby(block).sum().to_numpy() for each in (solved, basis))
    return (np.einsum("ij,ij->i", left, right) / np.bincount(block, residuals**2).clip(1e-300))[block]


def _regression(
    basis: np.ndarray, scores: np.ndarray, weights: np.ndarray, *, binary: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fitted values of a logistic or a linear regression, and each row's weight in its last step."""
    if not binary:
        weighted = basis.T * weights
        return basis @ np.linalg.lstsq(weighted @ basis, weighted @ scores)[0], weights
    # The slight ridge keeps the fit finite where only one sample has rows.
    ridge, prior = 0.01 / len(basis), logit(np.average(scores, weights=weights))

    def loss(beta: np.ndarray) -> float:
        return weights @ np.logaddexp(0, (1 - 2 * scores) * (prior + basis @ beta)) + ridge * beta @ beta / 2

    beta = np.zeros(basis.shape[1])
    for _ in range(_NEWTON_STEPS):
        fitted = expit(prior + basis @ beta)
        curvature = weights * fitted * (1 - fitted)
        gradient = basis.T @ (weights * (scores - fitted)) - ridge * beta
        step = np.linalg.solve((basis.T * curvature) @ basis + ridge * np.eye(len(beta)), gradient)
        if gradient @ step < 1e-4:
            break
        present = loss(beta)
        while loss(beta + step) > present:
            step /= 2
        beta += step
    return fitted, curvature


def _steps(covariates: pd.DataFrame, residuals: np.ndarray) -> np.ndarray:
    """Return marks for the leaves of a regression tree: the jumps and corners that smooth terms have missed."""
    from sklearn.tree import DecisionTreeRegressor

    ranks = np.transpose([pd.factorize(column, sort=True)[0] for _, column in covariates.items()])
    tree = DecisionTreeRegressor(
        max_leaf_nodes=32,
        min_samples_leaf=10,
        min_impurity_decrease=_CLEAR_STEP * residuals.var() / len(residuals),
        random_state=0,
    )
    leaf = tree.fit(ranks, residuals).apply(ranks)
    return np.equal.outer(leaf, np.unique(leaf)[1:])
