"""Numbers that differ only by rounding."""

from typing import Any

import numpy as np

#: A length below this, among vectors of length about 1, is rounding.
ROUNDING = 1e-6
#: A floor for a divisor that may be 0. It leaves room in float32 for the quotient.
TINY = 1e-30


def past_rounding(values: Any) -> Any:
    """Return a bound on the numbers that differ from these only by rounding, as 0.1 + 0.2 does from 0.3."""
    with np.errstate(over="ignore"):
        return values + 4 * np.finfo(float).eps * np.abs(values)
