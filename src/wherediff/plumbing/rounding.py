"""Numbers that differ only by rounding."""

from typing import Any

import numpy as np


def past_rounding(values: Any) -> Any:
    """Return a bound on the numbers that differ from these only by rounding, as 0.1 + 0.2 does from 0.3."""
    with np.errstate(over="ignore"):
        return values + 4 * np.finfo(float).eps * np.abs(values)
