"""How many points a test needs to detect a departure like one in hand."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from wherediff.checks import InputError, as_choice, as_samples
from wherediff.kernels.anisotropic import FIT_ROWS, AnisotropicKernel
from wherediff.kernels.spectrum import spectral_features
from wherediff.kernels.theory import Departure
from wherediff.permutations import Pool
from wherediff.runtime import use_threads
from wherediff.seeds import Rng

#: The default kernel narrows as the samples grow, so the answer is worked out again at the size last found.
_ROUNDS = 4
_FEWEST_ROWS = 40


def samples_needed(
    x: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "spectral",
    power: float = 0.8,
    alpha: float = 0.05,
    fraction: float = 1.0,
    rng: Rng = 0,
    threads: int | None = None,
) -> int:
    """Return the points needed in each of two samples to detect the departure of y from x.

    The answer comes from the statistic's limiting distribution, for independent rows and the method's defaults.

    Parameters
    ----------
    x, y
        A pilot study or a simulation, large enough to show the departure clearly. The larger it is, the surer the
        answer.
    method
        "spectral" or "anisotropic".
    power, alpha
        The chance of detection wanted, and the test's level.
    fraction
        Plan for a weaker departure, in which only this share of the second sample is like y and the rest like x.
    rng, threads
        As in `two_sample_test`.
    """
    as_choice(method, "method", ("spectral", "anisotropic"))
    if not isinstance(fraction, Real) or not 0 < float(fraction) <= 1:
        raise InputError(f"fraction must be above 0 and at most 1, not {fraction!r}")
    pool = Pool.of(*as_samples(x, y), rng=rng)
    sizes = int(np.sum(~pool.in_y)), int(np.sum(pool.in_y))
    if min(sizes) < _FEWEST_ROWS // 2:
        raise InputError(f"x and y have {sizes[0]} and {sizes[1]} rows; planning needs at least 20 in each")

    with use_threads(threads):
        rows, needed = FIT_ROWS, 0
        for attempt in range(_ROUNDS):
            departure = _departure(pool, rows, method)
            if attempt == 0 and departure.contributions.sum() <= np.quantile(
                departure.chi_square_limit(*sizes, 0), 0.99
            ):
                raise InputError(
                    f"x and y do not differ clearly (p > 0.01 by method {method!r}), so the size of their departure "
                    "is unknown; plan from larger samples, or simulate the departure that you want to detect"
                )
            needed = departure.debiased().sample_size(fraction, power=power, alpha=alpha)
            rows = int(np.clip(2 * needed, _FEWEST_ROWS, FIT_ROWS))
        return needed


def _departure(pool: Pool, rows: int, method: str) -> Departure:
    """Return the departure as seen by the kernel that a test on this many rows would fit."""
    kernel = AnisotropicKernel.fit(pool.points[:rows])
    values = kernel(pool.points)
    features = values @ spectral_features(values[:rows]) if method == "spectral" else values
    return Departure.of(features[~pool.in_y], features[pool.in_y], pooled=True)
