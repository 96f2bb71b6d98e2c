"""Resamples of any contrast, held as a matrix. Two plain groups have the faster `Permutations`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherediff.design.permutations import ROWS_AT_ONCE, Permutations, summed_over_rows
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.rounding import TINY
from wherediff.plumbing.runtime import compiled

#: Four gigabytes.
MAX_ENTRIES = 1_000_000_000
#: Up to this many units, summing each one's rows first is the quickest way to a total.
FEW_UNITS = ROWS_AT_ONCE // 2


@dataclass(frozen=True, eq=False)
class ContrastMatrix:
    """The observed contrast in column 0, and a null copy in each other column. Every column sums to 0 over the rows.

    Attributes
    ----------
    values
        (units, count) float32.
    unit
        Each row's unit, or None if the rows are the units.
    least_spread
        What is added, in quadrature, to the standard deviation of a neighbourhood's sum.
    """

    values: np.ndarray
    unit: np.ndarray | None
    degrees_of_freedom: int
    smallest_pvalue: float
    least_spread: float = 0.0
    unrestricted = False

    @classmethod
    def of(cls, scores: np.ndarray, unit: np.ndarray | None, degrees: int, least_pvalue: float) -> ContrastMatrix:
        """Centre (units, count) scores over the rows."""
        values = scores.astype(np.float32, copy=False)
        sizes = np.ones(len(values)) if unit is None else np.bincount(unit, minlength=len(values))
        values -= np.einsum("u,ub->b", sizes / sizes.sum(), values).astype(np.float32)
        return cls(values, unit, max(1, degrees), max(least_pvalue, 1 / values.shape[1]))

    @property
    def count(self) -> int:
        return self.values.shape[1]

    @property
    def means(self) -> np.ndarray:
        return np.zeros(self.count, np.float32)

    def totals(self, tile: np.ndarray, n_tiles: int) -> np.ndarray:
        """Return (n_tiles, count) float32: the sum of each column over each tile's rows."""
        units = len(self.values)
        if self.unit is not None and n_tiles * units <= 8 * len(tile):
            counts = np.bincount(tile * units + self.unit, minlength=n_tiles * units)
            return counts.reshape(n_tiles, units).astype(np.float32) @ self.values
        return _add_rows(self.values, self._units, tile.astype(np.intp, copy=False), n_tiles)

    def mean_differences(self, features: Callable[[slice], np.ndarray], among: np.ndarray | None = None) -> np.ndarray:
        """Like `Permutations.mean_differences`: minus each feature's slope on the contrast."""
        units, count = self.values.shape
        by_unit = units < FEW_UNITS < len(self._units if among is None else among)

        def sums(rows: slice | np.ndarray, values: np.ndarray) -> np.ndarray:
            if by_unit:
                return _add_rows(np.ascontiguousarray(values), np.arange(len(values)), self._units[rows], units)
            return self.values[self._units[rows]].T @ values

        total = summed_over_rows(sums, features, len(self._units), among, units if by_unit else count).T
        return -(total @ self.values if by_unit else total) / self._sum_of_squares

    @cached_property
    def _units(self) -> np.ndarray:
        return np.arange(len(self.values)) if self.unit is None else self.unit.astype(np.intp)

    @cached_property
    def _sum_of_squares(self) -> float:
        """One scale for all columns, since a null copy may be meant to be larger than the observed contrast."""
        sizes = np.bincount(self._units, minlength=len(self.values)).astype(np.float32)
        return max(float(sizes @ np.einsum("ub,ub->u", self.values, self.values)) / self.count, TINY)


type Resamples = Permutations | ContrastMatrix


def check_size(units: int, count: int, contrasts: int) -> None:
    if units * count * contrasts > MAX_ENTRIES:
        raise InputError(
            f"this design takes {count - 1:,} resamples of {contrasts} contrast(s) over {units:,} rows, past the limit "
            f"of {MAX_ENTRIES:,} values; use fewer permutations, or a random subset of the rows"
        )


def _add_rows(values: np.ndarray, source: np.ndarray, target: np.ndarray, n_targets: int) -> np.ndarray:
    totals = np.zeros((n_targets, values.shape[1]), np.float32)
    _add_to(totals, values, source, target)
    return totals


@compiled
def _add_to(totals: np.ndarray, values: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        added, total = values[source[row]], totals[target[row]]
        for column in range(len(added)):
            total[column] += added[column]
