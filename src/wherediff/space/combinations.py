"""Differences and ratios of columns that usually agree. Where they do not, no single column shows it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from wherediff.space.grid import Grid
from wherediff.space.transform import Transform

_MOST = 12
_LEAST_CORRELATION = 0.7
_FIT_ROWS = 2000
_MAX_FEATURES = 100


@dataclass(frozen=True)
class Term:
    """A feature; or `feature - factor * other`; or `feature / other`."""

    feature: int
    other: int | None = None
    operator: Literal["-", "/"] = "-"
    factor: float = 1.0

    @property
    def features(self) -> tuple[int, ...]:
        return (self.feature,) if self.other is None else (self.feature, self.other)

    def values(self, values: np.ndarray) -> np.ndarray:
        """Return the term for each row of `Transform.values`."""
        first = values[:, self.feature]
        if self.other is None:
            return first
        with np.errstate(all="ignore"):
            second = values[:, self.other]
            combined = first / second if self.operator == "/" else first - self.factor * second
        return np.where(np.isinf(combined), np.nan, combined)


@dataclass(frozen=True, eq=False)
class Combinations:
    terms: list[Term]
    grid: Grid

    @classmethod
    def of(cls, values: np.ndarray, transform: Transform) -> Combinations:
        terms = _chosen(values, transform)
        columns = np.array([term.values(values) for term in terms]).reshape(len(terms), len(values)).T
        return cls(terms, Grid.of(columns, np.ones(len(terms), bool)))


def _chosen(values: np.ndarray, transform: Transform) -> list[Term]:
    """Return a term for each of the most correlated pairs of numbers. Wider tables are embeddings, and get none."""
    numbers = np.flatnonzero([feature.kind == "number" and not feature.embedding for feature in transform.features])
    if not 2 <= len(numbers) <= _MAX_FEATURES:
        return []
    ranks = pd.DataFrame(values[:_FIT_ROWS, numbers]).rank(pct=True)
    correlation = np.triu(np.nan_to_num(ranks.corr(min_periods=20).abs().to_numpy()), 1)
    best = np.argsort(-correlation, axis=None, kind="stable")[:_MOST]
    best = best[correlation.flat[best] >= _LEAST_CORRELATION]
    pairs = numbers[np.transpose(np.unravel_index(best, correlation.shape))].tolist()
    with np.errstate(all="ignore"):
        return [term for first, second in pairs if (term := _steadiest(values, first, second))]


def _steadiest(values: np.ndarray, first: int, second: int) -> Term | None:
    """Return the ratio or the difference, whichever depends less on the two columns' common level."""
    a, b = values[:_FIT_ROWS, first], values[:_FIT_ROWS, second]
    known = ~np.isnan(a + b)
    a, b = a[known], b[known]
    spreads = [np.ptp(np.quantile(column, [0.1, 0.9])) for column in (a, b)]
    if min(spreads) == 0:
        return None
    factor = np.copysign(spreads[0] / spreads[1], np.corrcoef(_ranks(a), _ranks(b))[0, 1])
    factor = float(np.sign(factor) if abs(np.log(abs(factor))) < 0.1 else f"{factor:.2g}")
    options = [Term(first, second, "-", factor)]
    if factor > 0 and not np.any(values[:, [first, second]] <= 0):
        options.append(Term(first, second, "/"))
    level = _ranks(a + factor * b) - (len(a) + 1) / 2

    def dependence(term: Term) -> float:
        ranks = _ranks(term.values(values[:_FIT_ROWS])[known]) - (len(a) + 1) / 2
        return abs(ranks @ level) + 2 * abs(np.abs(ranks) @ level)

    best = min(options, key=dependence)
    column = best.values(values[:_FIT_ROWS])[known]
    # Columns that are copies of one another leave only rounding.
    return best if np.ptp(column) > 1e-9 * (spreads[0] if best.operator == "-" else abs(factor)) else None


def _ranks(column: np.ndarray) -> np.ndarray:
    return pd.Series(column).rank().to_numpy()
