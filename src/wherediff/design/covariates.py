"""Covariates as the columns of a regression, and the check that they leave something to compare."""

import numpy as np
import pandas as pd

from wherediff.design.outcome import Outcome
from wherediff.design.within import mixed
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.rounding import ROUNDING

#: The most levels of a covariate that a regression takes.
MAX_LEVELS = 1000
#: Terms are taken to be collinear in a direction that has less than this share of the largest variance.
COLLINEAR = 1e-10


def linear_terms(covariates: pd.DataFrame) -> np.ndarray:
    """Return (n, terms): for each covariate a scaled number and a mark for its gaps, or a mark for each level."""
    terms = [np.empty((len(covariates), 0))]
    for name, column in covariates.items():
        if column.dtype.kind in "fM" and column.notna().any():
            centred = column - column.mean()
            terms += [(centred / centred.abs().max()).fillna(0), column.isna()]
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            if len(levels) > MAX_LEVELS:
                raise InputError(
                    f"{name!r} has {len(levels):,} levels; in this design at most {MAX_LEVELS:,} can be adjusted for"
                )
            terms.append(np.equal.outer(codes, np.arange(1, len(levels))))
    return np.column_stack(terms)


def orthonormal(terms: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of the columns' span, without those directions that only rounding gives."""
    lengths = np.linalg.norm(terms, axis=0)
    terms = terms[:, lengths > ROUNDING] / lengths[lengths > ROUNDING]
    variances, axes = np.linalg.eigh(terms.T @ terms)
    kept = variances > COLLINEAR * variances.max(initial=0)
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
            determined = not mixed(outcome.codes, pd.factorize(column, use_na_sentinel=False)[0]).any()
        if determined:
            raise confounded([str(name)])


def confounded(names: list[str]) -> InputError:
    what = f"{names[0]!r} is" if len(names) == 1 else f"{', '.join(map(repr, names))} together are"
    return InputError(
        f"{what} completely confounded with the outcome: no difference can be told apart from its effect. "
        "Leave it out of the design, or add data in which the two overlap"
    )
