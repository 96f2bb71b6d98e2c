"""The functions of the covariates that a comparison is adjusted for, chosen by what they explain.

This is double selection (Belloni, Chernozhukov and Hansen, 2014) among polynomials in the covariates' ranks: terms are
kept if they explain the outcome or any feature.
"""

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from wherediff.design.covariates import COLLINEAR, orthonormal
from wherediff.plumbing.rounding import ROUNDING

#: A first look shares this many terms among about this many sets of covariates, on this many rows.
_TERMS_TRIED, _SETS_TRIED, _ROWS_TRIED = 1024, 200, 20_000
#: A set takes at most a third of the terms that are left.
_MOST_TERMS, _ROWS_A_TERM, _SHARES = 600, 3, 3
#: This many times the terms that show are kept, for detail that is too faint to show and yet could bias a test.
_SPARE = 1.5
#: A response that the covariates determine would ask for terms without end. So this share of it counts as noise.
_LEAST_NOISE = 0.01
_TREES = 4


def ranks_of(frame: pd.DataFrame) -> np.ndarray:
    """Return (n, columns) ranks between -1 and 1, with gaps last. Levels and columns go by their values, not names."""
    columns = [
        (pd.Series(pd.factorize(column)[0]) if column.dtype == "category" else column).rank(na_option="bottom")
        for _, column in frame.items()
    ]
    return (2 * np.reshape(sorted(map(np.array, columns), key=bytes), (-1, len(frame))).T - 1) / len(frame) - 1


def extended(
    basis: np.ndarray, ranks: np.ndarray, outcomes: np.ndarray, features: np.ndarray, block: np.ndarray | None
) -> np.ndarray:
    """Add to an orthonormal basis the functions of `ranks` that explain an outcome, or a feature's place or spread."""
    from sklearn.tree import DecisionTreeRegressor

    responses = np.hstack([outcomes, features, features**2])
    responses = (responses - responses.mean(axis=0)) / responses.std(axis=0).clip(ROUNDING)
    if ranks.shape[1] > 1:
        ranks = np.hstack([ranks, _directions(ranks, responses[:_ROWS_TRIED])])
    # The outcomes choose first, so that no rough feature takes the terms that they need.
    for some in (responses[:, : outcomes.shape[1]], responses):
        basis, left = _with_polynomials(basis, ranks, some, block)
    # Polynomials blur a jump. So the best explained responses get a tree each, whose fit is one more term.
    noise, n, steps = left.var(axis=0), len(ranks), []
    for index in np.argsort(noise - responses.var(axis=0))[:_TREES]:
        price = 2 * np.log(n) * max(noise[index], block_squares(left[:, index], block) / n) / n
        tree = DecisionTreeRegressor(max_leaf_nodes=int(n**0.5) + 1, ccp_alpha=price, random_state=0)
        steps.append(tree.fit(ranks, responses[:, index]).predict(ranks))
    return orthonormal(np.column_stack([basis, *steps]))


def block_squares(values: np.ndarray, block: np.ndarray | None) -> np.ndarray:
    """Return each column's sum of squared totals of blocks, or of rows."""
    if block is not None:
        values = pd.DataFrame(values).groupby(block[: len(values)]).sum().to_numpy().reshape(-1, *values.shape[1:])
    return np.einsum("i...,i...->...", values, values)


def _directions(ranks: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Return the ranks of the two weighted sums of covariates along which the responses slope or curve most.

    These are principal Hessian directions (Li, 1992). A sum of many covariates would otherwise take too many terms.
    """
    scores = ndtri(ranks / 2 + 0.5)
    white = orthonormal(scores - scores.mean(axis=0))
    few = white[: len(responses)]
    moments = [few.T * each @ np.column_stack([np.full(len(few), len(white) ** -0.5), few]) for each in responses.T]
    return ranks_of(pd.DataFrame(white @ np.linalg.svd(np.hstack(moments), full_matrices=False)[0][:, :2]))


def _with_polynomials(
    basis: np.ndarray, ranks: np.ndarray, responses: np.ndarray, block: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Try single covariates, then the best of those with one more, and so on. Return what is left unexplained too."""
    d, few = ranks.shape[1], slice(_ROWS_TRIED)
    room = min(_MOST_TERMS, (len(ranks) - basis.shape[1]) // _ROWS_A_TERM)
    left = responses - basis @ (basis.T @ responses)
    sets, degrees = [frozenset[int]()], np.ones((1, 0), int)
    while sets and room >= _SHARES:
        sets = list(dict.fromkeys(each | {new} for each in sets for new in range(d) if new not in each))
        degrees, before = _with_one_more(degrees), room
        first = min(_TERMS_TRIED // (len(sets) + 1) + 1, room)
        gains = [_gains(_terms(ranks[few, sorted(each)], degrees[:first]), left[few], block).max() for each in sets]
        chance = 2 * np.log((len(sets) + 1) * left.shape[1])
        sets = [sets[index] for index in np.argsort(gains)[::-1]]
        for each in sets[: np.sum(np.greater(gains, chance / 2))]:
            count, looked = first, 0
            while looked < (count := min(count, room // _SHARES)):
                terms, looked = _terms(ranks[:, sorted(each)], degrees[:count], basis), count
                gain = _gains(terms, left, block)
                count = int(np.ceil(_SPARE * (gain.argmax(axis=0) + 1)[gain.max(axis=0) > chance].max(initial=0)))
            if count:
                added = terms[:, np.flatnonzero(block_squares(terms[:, :count], None) > 0.5)]
                basis, room = np.hstack([basis, added]), room - added.shape[1]
                left -= added @ (added.T @ left)
        # A product of three covariates may show in no pair.
        sets = sets[: _SETS_TRIED // d + 1] if room < before or degrees.shape[1] <= 2 else []
    return basis, left


def _with_one_more(degrees: np.ndarray) -> np.ndarray:
    """Extend (terms, covariates) degrees to one more covariate, and put the smoothest terms first."""
    old, new = np.indices((len(degrees), _MOST_TERMS)).reshape(2, -1)
    chosen = np.argsort((degrees + 1).prod(axis=1)[old] * (new + 2), kind="stable")[: _MOST_TERMS // _SHARES]
    return np.column_stack([degrees[old[chosen]], new[chosen] + 1])


def _terms(ranks: np.ndarray, degrees: np.ndarray, basis: np.ndarray | None = None) -> np.ndarray:
    """Return products of Legendre polynomials, each orthogonal to the basis and to those before it.

    Their length is 1, or about 0 if they add nothing.
    """
    terms = np.ones((len(degrees), len(ranks)))
    for column, own in zip(ranks.T, degrees.T, strict=True):
        terms *= legvander(column, own.max()).T[own]
    if basis is not None:
        terms -= terms @ basis @ basis.T
    gram = terms @ terms.T + COLLINEAR * len(ranks) * np.eye(len(terms))
    return (np.linalg.inv(np.linalg.cholesky(gram)) @ terms).T


def _gains(terms: np.ndarray, left: np.ndarray, block: np.ndarray | None) -> np.ndarray:
    """Return (terms, responses): by how much the terms up to each one lower Akaike's criterion."""
    noise = block_squares(left, None) / len(left)
    if block is not None:
        # What a block's rows share counts as often as a term's values add up within blocks (Kish's design effect).
        pairs = max(1, block_squares(np.ones(len(left)), block) - len(left))
        shared = (block_squares(left, block) - len(left) * noise).clip(0) / pairs
        noise = noise + np.outer((block_squares(terms, block) - 1).clip(0), shared)
    return (np.square(terms.T @ left) / (noise + _LEAST_NOISE) - 2).cumsum(axis=0)
