"""How many points a test needs to detect a departure like one in hand."""

from numbers import Real
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from wherediff.kernels.anisotropic import FIT_ROWS, AnisotropicKernel
from wherediff.kernels.spectrum import spectral_features
from wherediff.kernels.theory import Departure, least_size
from wherediff.plumbing.checks import InputError, as_choice, as_level, as_samples
from wherediff.plumbing.runtime import use_threads
from wherediff.seeds import Rng, stream
from wherediff.twosample.anisotropic import l2_kernel

#: A test's references are random, so its power is an average over kernels.
_KERNELS = 8
_FEWEST_ROWS, _MOST_ROWS = 20, 100_000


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
        answer. At most 100,000 rows of each are used.
    method
        "spectral" or "anisotropic".
    power, alpha
        The chance of detection wanted, and the test's level.
    fraction
        Plan for a weaker departure, in which only this share of the second sample is like y and the rest like x.
    rng, threads
        As in `two_sample_test`.

    Returns
    -------
    int
        The rows of each sample.

    References
    ----------
    X. Cheng, Anisotropic diffusion kernels to compare distributions, ICIAM 2019.

    Examples
    --------
    >>> import numpy as np, wherediff as wd
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))  # simulated
    >>> wd.samples_needed(x, y + 1) < wd.samples_needed(x, y + 1, fraction=0.2)
    True
    """
    as_choice(method, "method", ("spectral", "anisotropic"))
    if not isinstance(fraction, Real) or not 0 < float(fraction) <= 1:
        raise InputError(f"fraction must be above 0 and at most 1, not {fraction!r}")
    power, alpha = as_level(power, "power"), as_level(alpha)
    x, y = as_samples(x, y)
    if min(len(x), len(y)) < _FEWEST_ROWS:
        raise InputError(f"x and y have {len(x)} and {len(y)} rows; planning needs at least {_FEWEST_ROWS} in each")
    generator = stream(rng, "planning")
    x, y = (sample[generator.permutation(len(sample))[:_MOST_ROWS]] for sample in (x, y))

    def departures(n: int) -> list[Departure]:
        return [_departure(x, y, n, method, generator) for _ in range(_KERNELS)]

    def enough_for(found: list[Departure]) -> int:
        found = [each.debiased() for each in found]
        return least_size(lambda n: fmean(each.power(n, n, fraction, alpha=alpha) for each in found) >= power)

    with use_threads(threads):
        found = departures(FIT_ROWS // 2)
        pvalues = [np.mean(each.chi_square_limit(len(x), len(y), 0) >= each.contributions.sum()) for each in found]
        if np.median(pvalues) > 0.01:
            raise InputError(
                f"x and y do not differ clearly (p > 0.01 by method {method!r}), so the size of their departure is "
                "unknown; plan from larger samples, or simulate the departure that you want to detect"
            )
        # A kernel fitted to few points is rougher, so go round again with as many as the test will have.
        return enough_for(departures(max(_FEWEST_ROWS, enough_for(found))))


def _departure(x: np.ndarray, y: np.ndarray, n: int, method: str, generator: np.random.Generator) -> Departure:
    """Return the departure as seen by a kernel that a test on n points a sample might fit."""
    n = min(n, len(x), len(y), FIT_ROWS // 2)
    points = generator.permutation(np.concatenate([generator.choice(sample, n, replace=False) for sample in (x, y)]))
    kernel = AnisotropicKernel.fit(points) if method == "spectral" else l2_kernel(points)
    weights = spectral_features(kernel(points)) if method == "spectral" else np.eye(len(kernel.references))
    return Departure.of(kernel.combine(x, weights), kernel.combine(y, weights), pooled=True)
