"""Sign flips of residuals (the wild bootstrap), for rows whose outcome cannot simply be permuted.

A row's contrast is its weight times its outcome less what the covariates predict. In a null copy it keeps that residual
or flips to one of the other sign, which it might have had. Every copy is then made orthogonal to the covariates'
terms, which equals taking them out of every feature. So a false alarm needs both regressions to be wrong.
"""

import numpy as np
import pandas as pd

from wherediff.design.covariates import COLLINEAR, confounded, linear_terms, orthonormal
from wherediff.design.matrix import ContrastMatrix, check_size
from wherediff.design.outcome import Outcome
from wherediff.design.sieve import block_squares, extended, ranks_of
from wherediff.design.values import Contrast, Design
from wherediff.design.within import means_within
from wherediff.plumbing.rounding import ROUNDING, TINY
from wherediff.plumbing.runtime import batches
from wherediff.seeds import stream
from wherediff.settings import Settings
from wherediff.table import Table

#: Units that are alike are found by this many trees, each grown on about this many values.
_TREES, _VALUES_A_TREE = 32, 1_000_000


def flipped_design(
    table: Table,
    outcome: Outcome,
    rows: np.ndarray,
    blocks: np.ndarray | None,
    covariates: pd.DataFrame,
    settings: Settings,
) -> Design:
    """`rows` are all the table's, in random order."""
    count, generator = settings.n_resamples + 1, stream(settings.seed, "signs")
    check_size(len(rows), count, len(outcome.questions))
    outcome, covariates = outcome.take(rows), covariates.take(rows)
    weights = np.ones(len(rows)) if table.weights is None else outcome.evened(table.weights[rows])
    block = None if blocks is None else np.unique(blocks[rows], return_inverse=True)[1]
    answers = outcome.scores
    centred = weights * (answers - np.average(answers, 1, weights, keepdims=True))
    basis, places = (
        orthonormal(np.column_stack([np.ones(len(weights)), linear_terms(covariates)])),
        ranks_of(table.rows.take(rows)),
    )
    if covariates.shape[1]:
        ranks = ranks_of(covariates)
        basis = extended(basis, ranks, centred.T, places, block)
        places = np.hstack([ranks, places])
    contrasts = []
    for question, scores, unadjusted in zip(outcome.questions, answers, centred, strict=True):
        fitted, curvature = _regression(basis, scores, weights, binary=not outcome.is_score)
        residuals = weights * (scores - fitted)
        if residuals @ residuals < 0.01 * unadjusted @ unadjusted:
            raise confounded(list(covariates))
        # Who is alike follows from the fit alone, unless weights make residuals larger in some places than in others.
        where = np.column_stack([fitted, places] if np.ptp(weights) else [fitted])
        values = _copies(residuals, where, block, count, generator)
        contrasts.append(Contrast.of(question.name, residuals, _adjusted(values, basis, curvature, block)))
    return Design(rows, outcome, block, tuple(contrasts), "sign flips", contrasts[0].resamples.smallest_pvalue)


def _regression(
    basis: np.ndarray, scores: np.ndarray, weights: np.ndarray, *, binary: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fitted values of a logistic or a linear regression, and each row's weight in its last step."""
    from sklearn.linear_model import LinearRegression, LogisticRegression

    if not binary:
        return LinearRegression().fit(basis, scores, weights).predict(basis), weights
    # A standard normal prior on each standardised slope keeps the fit finite where only one sample has rows.
    model = LogisticRegression(alpha=1 / len(basis), solver="newton-cholesky", tol=1e-8).fit(basis, scores, weights)
    fitted = model.predict_proba(basis)[:, 1]
    return fitted, weights * fitted * (1 - fitted)


def _copies(
    residuals: np.ndarray, places: np.ndarray, block: np.ndarray | None, count: int, generator: np.random.Generator
) -> np.ndarray:
    """Return (n, count): the residuals, and then their null copies. Without blocks, each row is a unit.

    A unit's total a stays, or becomes a total -b of the other side, with odds of b to a. Any law with mean 0 is a
    mixture of such pairs (Pinelis, 2009), whereas plain signs would suit only a symmetric one.
    """
    unit = np.arange(len(residuals)) if block is None else block
    sizes, totals, masses = (np.bincount(unit, each) for each in (None, residuals, np.abs(residuals)))
    places = np.column_stack([sizes, means_within(places, unit)])
    # What cancels within a block, as in a pair, just changes its sign.
    ratios = 1 + (_opposites(totals, places, generator) - np.abs(totals)) / masses.clip(TINY)
    factors, draws = np.empty((len(sizes), count), np.float32), np.arange(count) % len(ratios)
    for units in batches(len(sizes), count):
        ratio = ratios[draws, units].T
        factors[units] = np.where(generator.random(ratio.shape) * (1 + ratio) < ratio, 1, -ratio)
    values = factors if block is None else factors[unit]
    values[:, 0] = 1
    values *= residuals[:, None]
    return values


def _opposites(totals: np.ndarray, places: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return (draws, n) sizes of totals of the other sign, from units that are alike, drawn in proportion to size.

    Units are alike if they share leaves of random trees, which predict a total's sign and size from its `places`.
    """
    from sklearn.tree import ExtraTreeRegressor

    n, side, size = len(totals), totals > 0, np.abs(totals) + TINY
    places, targets = places.astype(np.float32), np.column_stack([side, np.log(size + size.mean())])
    targets /= targets.std(axis=0).clip(ROUNDING)
    few = min(n, _VALUES_A_TREE // places.shape[1])
    tree = ExtraTreeRegressor(min_samples_leaf=int(few**0.5 / 2) + 1)
    # The first leaf holds all the units, so that each has someone to draw from.
    drawn, seen, leaf = np.zeros((_TREES // 2, n)), np.zeros(n), np.zeros(n, int)
    for seed in generator.integers(1 << 31, size=_TREES):
        cell = 2 * leaf + side
        order, mass = np.argsort(cell, kind="stable"), np.bincount(cell, size, 2 * leaf.max() + 2)
        at = mass.cumsum()[cell ^ 1] - generator.random(n) * mass[cell ^ 1]
        donor = order[np.searchsorted(size[order].cumsum()[:-1], at)]
        seen += (share := mass[cell ^ 1] / np.bincount(leaf)[leaf])
        np.copyto(drawn, size[donor], where=generator.random(drawn.shape) * seen < share)
        tree.random_state = seed
        leaf = tree.fit(places[:few], targets[:few], check_input=False).apply(places, check_input=False)
    return drawn


def _adjusted(values: np.ndarray, basis: np.ndarray, curvature: np.ndarray, block: np.ndarray | None) -> ContrastMatrix:
    """Take from each column what refitting the regression would."""
    n, count = values.shape
    along = sum(basis[rows].T @ values[rows] for rows in batches(n, count))
    slopes = np.linalg.pinv(basis.T * curvature @ basis, rcond=COLLINEAR, hermitian=True) @ along
    for rows in batches(n, count):
        values[rows] -= curvature[rows, None] * basis[rows] @ slopes
    # The copies have now been fitted twice, and so vary too little. None may vary less than the observed contrast.
    squares = np.array([block_squares(values, each) for each in (None, block)]).clip(TINY)
    values *= np.sqrt(squares[:, :1] / squares).max(axis=0, initial=1)
    unit = np.arange(n) if block is None else block
    return ContrastMatrix(
        values,
        None,
        degrees_of_freedom=max(1, n - basis.shape[1] if block is None else int(unit.max())),
        smallest_pvalue=max(1 / count, 0.5 ** unit.max()),
        # Else a neighbourhood whose residuals are all small would make much of one row.
        least_spread=float(np.bincount(unit, values[:, 0] ** 2).max() ** 0.5),
    )
