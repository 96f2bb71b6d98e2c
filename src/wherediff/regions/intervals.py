"""Intervals for the fold changes of regions."""

import numpy as np
from scipy.special import stdtrit

#: The seed and the kind of shape are picked on all the rows, so the end that they flatter gets a smaller tail.
_WARY = 0.005


class FoldIntervals:
    """95% intervals for y's share of some rows over x's, with errors that go by units.

    Each share has Wilson's interval at its effective size, and the two are combined as by Donner and Zou (2012).
    """

    def __init__(self, in_y: np.ndarray, weight: np.ndarray, unit: np.ndarray) -> None:
        self._size = int(unit.max()) + 1
        self._slot, self._share = unit + self._size * in_y, weight / np.bincount(in_y, weight, 2)[in_y.astype(int)]
        self._whole = self._by_unit(slice(None))
        self._units = np.count_nonzero(self._whole, axis=1)
        self._rows = 1 / np.bincount(in_y, self._share**2, 2)

    def of_region(
        self, rows: np.ndarray, held_out: np.ndarray, side: int, design_effect: float = 1
    ) -> tuple[float, float]:
        """Return an interval that allows for the outline having been fitted to these rows.

        Their own ratio flatters the outline. That of the `held_out` rows, each placed by an outline that was fitted
        without it, does not, but belongs to slightly worse outlines. The interval spans both of theirs.
        """
        low, high = self.of_rows(rows, design_effect=design_effect)
        wary = self.of_rows(held_out, _WARY, design_effect) if len(held_out) else (1.0, 1.0)
        return (min(low, wary[0]), high) if side > 0 else (low, max(high, wary[1]))

    def of_rows(self, rows: np.ndarray, tail: float = 0.025, design_effect: float = 1) -> tuple[float, float]:
        if self._units.min() < 2:
            return 0.0, np.inf
        inside = self._by_unit(rows)
        share = inside.sum(axis=1).clip(0, 1)
        deviations = inside - share[:, None] * self._whole
        covariance = deviations @ deviations.T
        spreads = np.sqrt(covariance.diagonal()) + 1e-150
        size = (
            np.minimum(self._rows, (share * (1 - share) + 1e-200) / spreads**2 * (1 - 1 / self._units)) / design_effect
        )
        t = stdtrit(self._units - 1, 1 - tail)
        half = t * np.sqrt(size * share * (1 - share) + t**2 / 4)
        lows, highs = ((size * share + t**2 / 2 + sign * half) / (size + t**2) for sign in (-1, 1))

        def least(top: int, bottom: int) -> float:
            paired = covariance[0, 1] / spreads.prod() * (share[top] - lows[top]) * (highs[bottom] - share[bottom])
            middle, above = share.prod() - paired, lows[top] * (2 * share[top] - lows[top])
            root = np.sqrt(max(middle**2 - above * highs[bottom] * (2 * share[bottom] - highs[bottom]), 0))
            return float(above / (middle + root)) if share[top] > 0 else 0.0

        return least(1, 0), 1 / inverse if (inverse := least(0, 1)) > 0 else np.inf

    def _by_unit(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.bincount(self._slot[rows], self._share[rows], 2 * self._size).reshape(2, -1)
