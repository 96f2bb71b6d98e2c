"""Where a trend's numbers are cut in two, to measure an effect between its lower and its upper half."""

import numpy as np


def upper_half_from(values: np.ndarray) -> float:
    """Return the least value above the median, or the greatest of all if none is."""
    return float(values[values > np.median(values)].min(initial=values.max()))
