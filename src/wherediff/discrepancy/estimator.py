"""The k-nearest-neighbour estimate of P(y | z) on multiplexed resamples."""

import numpy as np
from numpy.typing import ArrayLike

from wherediff.discrepancy.divergence import discrepancy_of
from wherediff.discrepancy.multiplexer import multiplex
from wherediff.discrepancy.votes import vote
from wherediff.plumbing.checks import InputError, as_count, as_level, as_samples
from wherediff.plumbing.runtime import use_threads
from wherediff.seeds import Rng, as_seed

MAX_RESAMPLES = 1000


def estimate_posterior(
    x: ArrayLike,
    y: ArrayLike,
    *,
    k: int | None = None,
    resamples: int = 10,
    exponent: float = 2 / 3,
    rng: Rng = 0,
    threads: int | None = None,
) -> np.ndarray:
    """Estimate, at every row, the probability that a point there came from y, had both samples one size.

    Each estimate is the share of y among the k nearest rows of a resample. A row in the resample is its own
    neighbour, and every row tied with the k-th votes.

    Parameters
    ----------
    x, y
        (n_x, d) and (n_y, d) samples.
    k
        The number of neighbours. A resample holds about twice the smaller sample, so k is at most that.
    resamples
        How many times to run the random multiplexer.
    exponent
        Without `k`, a resample of n rows uses n ** exponent neighbours, rounded down.
    rng
        A seed or a generator.
    threads
        Defaults to the cores allowed to the process. It never changes the result.

    Returns
    -------
    numpy.ndarray
        (resamples, n_x + n_y) probabilities, for the rows of x and then of y.

    References
    ----------
    F. Cazals and A. Lhéritier, Beyond two-sample-tests: localizing data discrepancies in high-dimensional spaces,
    Inria RR-8734, 2015.

    Examples
    --------
    >>> import numpy as np, wherediff as wd
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))  # simulated
    >>> posterior = wd.estimate_posterior(x, y + 100)
    >>> posterior.shape, float(posterior[:, 300:].min())
    ((10, 600), 1.0)
    """
    x, y = as_samples(x, y)
    resamples = as_count(resamples, "resamples", most=MAX_RESAMPLES)
    exponent = as_level(exponent, "exponent")
    typical_size = 2 * min(len(x), len(y))
    if k is not None and as_count(k, "k") > typical_size:
        raise InputError(f"k is {k}, but a resample holds only about {typical_size} rows, twice the smaller sample")
    members = multiplex(len(x), len(y), resamples, as_seed(rng))
    sizes = np.count_nonzero(members, axis=1)
    # 1000 ** (2 / 3) falls a rounding error short of 100.
    voters = (sizes**exponent + 1e-9).astype(np.int64) if k is None else np.minimum(k, sizes)
    with use_threads(threads):
        return vote(np.concatenate([x, y]), len(x), members, voters)


def estimate_discrepancy(
    x: ArrayLike,
    y: ArrayLike,
    *,
    k: int | None = None,
    resamples: int = 10,
    exponent: float = 2 / 3,
    rng: Rng = 0,
    threads: int | None = None,
) -> np.ndarray:
    """Estimate how much the two distributions differ at every row.

    The parameters are those of `estimate_posterior`.

    Returns
    -------
    numpy.ndarray
        (n_x + n_y,) bits, for the rows of x and then of y: 0 where the densities agree, 1 where only one is present.

    References
    ----------
    F. Cazals and A. Lhéritier, Beyond two-sample-tests: localizing data discrepancies in high-dimensional spaces,
    Inria RR-8734, 2015.

    Examples
    --------
    >>> import numpy as np, wherediff as wd
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))  # simulated
    >>> float(wd.estimate_discrepancy(x, y + 100).mean())
    1.0
    """
    return discrepancy_of(
        estimate_posterior(x, y, k=k, resamples=resamples, exponent=exponent, rng=rng, threads=threads)
    )
