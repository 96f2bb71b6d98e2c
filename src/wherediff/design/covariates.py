"""Covariates as the columns of a regression, and the check that they leave something to compare."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from wherediff.checks import InputError
from wherediff.design.outcome import Outcome

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: The most levels of a covariate that a regression takes.
MAX_LEVELS = 1000
_MOST_KNOTS = 24
#: Beyond its linear terms, a regression starts with at most one term for this many rows.
_ROWS_A_TERM = 25
_MOST_PRODUCTS = 120
#: Where the data call for finer splines, they have at most this many knots in all, with this many rows to each.
_MOST_FINE_KNOTS, _ROWS_A_FINE_KNOT = 256, 10
#: The chance of taking noise for a call for more knots.
_FALSE_DETAIL = 0.01


def linear_terms(covariates: pd.DataFrame) -> list[np.ndarray]:
    """Return each covariate's (n, terms): a standardised number and a mark for its gaps, or a mark for each level."""
    terms = []
    for name, column in covariates.items():
        if column.dtype.kind in "fM":
            numbers = column.to_numpy(float, na_value=np.nan) if column.dtype.kind == "f" else _days(column)
            gaps = np.isnan(numbers)
            centred = np.where(gaps, 0, numbers - (0 if gaps.all() else np.nanmean(numbers)))
            terms.append(np.column_stack([centred / (centred.std() or 1), *([gaps] if gaps.any() else [])]))
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            if len(levels) > MAX_LEVELS:
                raise InputError(
                    f"{name!r} has {len(levels):,} levels; in this design at most {MAX_LEVELS:,} can be adjusted for"
                )
            terms.append(np.equal.outer(codes, np.arange(1, len(levels))).astype(float))
    return terms


def flexible_terms(covariates: pd.DataFrame, cases: int, responses: np.ndarray | None = None) -> np.ndarray:
    """Return (n, terms): the linear terms, a quadratic spline in each number, and products of pairs of covariates.

    A spline gets more knots if any of the (n, m) `responses` varies with its number in finer detail.
    """
    linear, budget = linear_terms(covariates), cases // _ROWS_A_TERM
    is_number = [dtype.kind in "fM" for dtype in covariates.dtypes]
    # Beyond the tails the curves go on as straight lines, so that no outlier has a term to itself.
    tamed = [
        terms[:, :1].clip(*np.quantile(terms[:, 0], [0.002, 0.998])) if number else terms
        for terms, number in zip(linear, is_number, strict=True)
    ]
    numbers = [terms for terms, number in zip(tamed, is_number, strict=True) if number]
    knots = int(np.clip(budget // 2 // max(1, len(numbers)) - 1, 0, min(cases**0.4, _MOST_KNOTS)))
    most = min(_MOST_FINE_KNOTS, cases // _ROWS_A_FINE_KNOT) // max(1, len(numbers))
    splines = [
        _spline(number, knots if responses is None else _knots_needed(number, responses, knots, most)).toarray()
        for number in map(np.ravel, numbers)
    ]
    products = (
        (one * other)[:, None]
        for first, second in sorted(itertools.combinations(tamed, 2), key=lambda pair: pair[0].size * pair[1].size)
        for one, other in itertools.product(first.T, second.T)
    )
    return np.hstack([*linear, *splines, *itertools.islice(products, min(budget // 2, _MOST_PRODUCTS))])


def _spline(number: np.ndarray, knots: int) -> csr_array:
    """Return the quadratic B-splines of a number, with inner knots at its quantiles."""
    from scipy.interpolate import BSpline

    edges = np.unique(np.quantile(number, np.linspace(0, 1, knots + 2)))
    edges = edges if len(edges) > 1 else edges + np.arange(2)
    return BSpline.design_matrix(number, np.pad(edges, 2, "edge"), 2)


def _knots_needed(number: np.ndarray, responses: np.ndarray, fewest: int, most: int) -> int:
    """Double the knots up to `most`, and return one doubling more than the last that clearly explained a response.

    The spare doubling takes in detail that is too faint to show, and yet could bias a test.
    """
    totals, needed, knots = np.square(responses).sum(axis=0, dtype=float).clip(1e-9), fewest, fewest
    rank, explained = _explained(_spline(number, knots), responses)
    while (knots := 2 * knots + 1) <= most:
        finer_rank, finer = _explained(_spline(number, knots), responses)
        if finer_rank <= rank:
            break
        noise = (totals - finer).clip(1e-6 * totals) / (len(number) - finer_rank)
        if chdtrc(finer_rank - rank, np.max((finer - explained) / noise)) * len(totals) < _FALSE_DETAIL:
            needed = min(2 * knots + 1, most)
        rank, explained = finer_rank, finer
    return needed


def _explained(spline: csr_array, responses: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the spline's rank, and the sum of squares that it explains of each response."""
    sums = spline.T @ responses
    slopes, _, rank, _ = np.linalg.lstsq((spline.T @ spline).toarray(), sums, 1e-10)
    return int(rank), np.einsum("km,km->m", slopes, sums)


def orthonormal(terms: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of the columns' span, without those directions that only rounding gives."""
    terms = terms / np.linalg.norm(terms, axis=0).clip(1e-300)
    variances, axes = np.linalg.eigh(terms.T @ terms)
    kept = variances > 1e-10 * variances[-1]
    return terms @ (axes[:, kept] / np.sqrt(variances[kept]))


def refuse_confounded(covariates: pd.DataFrame, outcome: Outcome) -> None:
    """Name a covariate that by itself gives the outcome away."""
    for name, column in covariates.items():
        if column.dtype.kind in "fM":
            ranks = column.rank().groupby(outcome.codes).agg(["min", "max"]).dropna()
            steps = ranks if outcome.kind == "trend" else ranks.sort_values("min")
            low, high = steps["min"].to_numpy(), steps["max"].to_numpy()
            apart = np.all(low[1:] > high[:-1]) or np.all(high[1:] < low[:-1])
            determined = len(ranks) > 1 and apart and not column.hasnans
        else:
            determined = pd.Series(outcome.codes).groupby(pd.factorize(column)[0]).nunique().max() == 1
        if determined:
            raise confounded([str(name)])


def confounded(names: list[str]) -> InputError:
    what = f"{names[0]!r} is" if len(names) == 1 else f"{', '.join(map(repr, names))} together are"
    return InputError(
        f"{what} completely confounded with the outcome: no difference can be told apart from its effect. "
        "Leave it out of the design, or add data in which the two overlap"
    )


def _days(column: pd.Series) -> np.ndarray:
    return ((column - column.min()) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
