"""The result of a two-sample test."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wherediff.plumbing.checks import InputError, as_points
from wherediff.plumbing.runtime import use_threads


@dataclass(frozen=True, eq=False)
class TwoSampleResult:
    """A permutation test of the hypothesis that x and y come from one distribution.

    Attributes
    ----------
    statistic
        Large where the samples differ.
    pvalue
        The share of labellings, the observed one included, whose statistic is at least as large.
    null_distribution
        The statistic under each of the other labellings.
    details
        What the method chose or found, such as its bandwidth.
    """

    method: str
    statistic: float
    pvalue: float
    null_distribution: np.ndarray = field(repr=False)
    n_features: int = field(repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    witness_function: Callable[[np.ndarray], np.ndarray] | None = field(default=None, repr=False)
    columns: tuple[Any, ...] = field(default=(), repr=False)

    def witness(self, points: ArrayLike, *, threads: int | None = None) -> np.ndarray:
        """Return, at each point, a value that is positive where x is denser and negative where y is."""
        if self.witness_function is None:
            raise InputError(f"method {self.method!r} has no witness function; `compare` finds where samples differ")
        if self.columns and hasattr(points, "columns"):
            if absent := [name for name in self.columns if name not in points.columns]:
                raise InputError(f"points lacks the columns {absent}, which the samples had")
            points = points[list(self.columns)]  # type: ignore[index]
        points = as_points(points, "points")
        if points.shape[1] != self.n_features:
            raise InputError(f"points has {points.shape[1]} columns, but the samples had {self.n_features}")
        with use_threads(threads):
            return self.witness_function(points)
