"""Differences and ratios of columns that usually agree. Where they do not, no single column shows it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from wherediff.plumbing.rounding import ROUNDING
from wherediff.space.fitting import FIT_ROWS
from wherediff.space.grid import Grid
from wherediff.space.transform import Transform, deciles

_MOST = 12
_LEAST_CORRELATION = 0.7
_FEWEST_ROWS = 20
#: Spreads within this share of each other are taken as equal, so that the term is a plain difference.
_ALIKE = 0.1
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
    ranks = pd.DataFrame(values[:FIT_ROWS, numbers], columns=numbers).rank(pct=True)
    pairs = ranks.corr(min_periods=_FEWEST_ROWS).where(numbers[:, None] < numbers).stack()
    best = pairs[pairs.abs().nlargest(_MOST).index]
    with np.errstate(all="ignore"):
        terms = [
            _steadiest(values, int(a), int(b), sign) for (a, b), sign in best[best.abs() >= _LEAST_CORRELATION].items()
        ]
    return list(filter(None, terms))


def _steadiest(values: np.ndarray, first: int, second: int, sign: float) -> Term | None:
    """Return the ratio or the difference, whichever depends less on the two columns' common level."""
    sample = values[:FIT_ROWS]
    sample = sample[~np.isnan(sample[:, first] + sample[:, second])]
    a, b = sample[:, first], sample[:, second]
    spread, other = np.ptp(deciles(a)), np.ptp(deciles(b))
    if not spread or not other:
        return None
    factor = np.copysign(1 if abs(np.log(spread / other)) < _ALIKE else float(f"{spread / other:.2g}"), sign)
    options = [Term(first, second, "-", float(factor))]
    if factor > 0 and not np.any(values[:, [first, second]] <= 0):
        options.append(Term(first, second, "/"))
    level = _centred_ranks(a + factor * b)

    def dependence(term: Term) -> float:
        """How far the term's size, and its distance from its median, follow the level."""
        ranks = _centred_ranks(term.values(sample))
        return abs(ranks @ level) + 2 * abs(np.abs(ranks) @ level)

    best = min(options, key=dependence)
    # Columns that are copies of one another leave only rounding.
    return best if np.ptp(best.values(sample)) > ROUNDING * (spread if best.operator == "-" else factor) else None


def _centred_ranks(column: np.ndarray) -> np.ndarray:
    return pd.Series(column).rank().to_numpy() - (len(column) + 1) / 2
