"""Axes for the charts that a page draws itself: where a value lies from 0 to 1, and the ticks."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

_TAIL = 0.005
_BINS = 36
#: A range this many times that of the middle half would squeeze most rows into one bin.
_LONG_TAIL = 15


@dataclass(frozen=True)
class Scale:
    """A linear axis, or with a `knee` one that turns logarithmic beyond it. Outliers lie at its ends."""

    low: float
    high: float
    bins: int
    knee: float | None = None
    whole: bool = False
    dated: bool = False  # the values are days since 1970

    @classmethod
    def of(cls, values: np.ndarray, groups: list[np.ndarray]) -> Scale:
        """Cover all but the far tails of each group, which is given as a weight for each value."""
        known = np.isfinite(values)
        ends = [
            np.quantile(values[known], [_TAIL, 0.25, 0.75, 1 - _TAIL], weights=weight[known], method="inverted_cdf")
            for weight in groups
            if weight[known].any()
        ]
        low, first, third, high = np.transpose(ends or [np.zeros(4)])
        low, high, middle = low.min(), high.max(), third.max() - first.min()
        levels, counts = np.unique(values[(values >= low) & (values <= high)], return_counts=True)
        whole = bool(np.all(levels == np.round(levels)))
        if len(levels) < 2:
            return cls(low - max(1, abs(low)), high + max(1, abs(high)), 9, whole=whole)
        if len(levels) > _BINS and 0 < _LONG_TAIL * middle < high - low:
            knee = 10 ** np.floor(np.log10(np.quantile(np.abs(levels[levels != 0]), 0.1)))
            if high - low > 10 * max(knee, min(abs(low), abs(high)) * (low * high > 0)):
                return cls(low, high, _BINS, knee)
        margin = (high - low) / 20
        shown = values[(values >= low - margin) & (values <= high + margin)]
        low, high = shown.min(), shown.max()
        # Rounded values would fall unevenly into bins that are not a whole number of their steps wide.
        usual = levels[counts >= np.median(counts)] if len(levels) > _BINS else levels
        step = max(np.diff(usual).min(), (high - low) * 1e-6)
        wanted = np.clip(1.2 * np.sqrt(known.sum()), 8, _BINS)
        width = step * max(1, round((high - low) / wanted / step))
        bins = int((high - low + step / 2) / width) + 1
        return cls(low - step / 2, low - step / 2 + bins * width, bins, whole=whole)

    @classmethod
    def around(cls, values: np.ndarray) -> Scale:
        """Cover all the values, with a margin."""
        low, high = values.min(), values.max()
        margin = 0.05 * max(high - low, 0.01 * abs(high)) or 1
        return cls(low - margin, high + margin, bins=1)

    def place(self, values: ArrayLike) -> np.ndarray:
        low, high, placed = (self._bent(each) for each in (self.low, self.high, values))
        return np.clip((placed - low) / (high - low), 0, 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A place and a label for each."""
        if self.knee:
            decades = self.knee * 10.0 ** np.arange(np.log10(max(-self.low, self.high) / self.knee) + 1)
            values = np.concatenate([-decades[::-1], [0], decades])
        else:
            locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=self.whole)
            values = np.asarray(locator.tick_values(self.low, self.high))
        ticks: list[tuple[float, str]] = []
        for value in values[(values >= self.low) & (values <= self.high)]:
            label = f"{value + 0:.10g}".replace("-", "\N{MINUS SIGN}")
            if self.dated:
                label = str(np.datetime64(round(value * 1440), "m")).replace("T", " ")[
                    : 10 if self.high - self.low > 5 else 16
                ]
            place = float(self.place(value))
            if not ticks or place - ticks[-1][0] > 0.05 + 0.014 * (len(label) + len(ticks[-1][1])):
                ticks.append((place, label))
        return ticks

    def _bent(self, values: ArrayLike) -> np.ndarray:
        return np.arcsinh(np.divide(values, self.knee)) if self.knee else np.asarray(values, float)
