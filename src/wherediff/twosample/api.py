"""One call for every two-sample test."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from numpy.typing import ArrayLike

from wherediff.design.permutations import Pool
from wherediff.plumbing.checks import InputError, as_choice, as_samples
from wherediff.plumbing.notebook import showing_progress
from wherediff.plumbing.runtime import use_threads
from wherediff.results.twosample import TwoSampleResult
from wherediff.seeds import Rng

_KERNEL_OPTIONS = ("references", "sampler", "covariances", "n_neighbours", "width")

#: Each method's module, its function there, and the options that it takes.
METHODS = {
    "auto": ("auto", "test", ("scale",)),
    "gaussian": ("gaussian", "test", ("bandwidth",)),
    "anisotropic": ("anisotropic", "l2_test", _KERNEL_OPTIONS),
    "spectral": ("anisotropic", "spectral_test", (*_KERNEL_OPTIONS, "modes")),
    "net-logit": ("classifier", "logit_test", ("hidden", "epochs")),
    "net-acc": ("classifier", "accuracy_test", ("hidden", "epochs")),
    "ks": ("ks", "test", ("projections",)),
}


@showing_progress()
def two_sample_test(
    x: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "auto",
    n_resamples: int = 999,
    blocks: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    scale: str | None = None,
    bandwidth: float | None = None,
    references: int | ArrayLike | None = None,
    sampler: str | None = None,
    covariances: ArrayLike | None = None,
    n_neighbours: int | None = None,
    width: float | None = None,
    modes: int | None = None,
    hidden: Sequence[int] | None = None,
    epochs: int | None = None,
    projections: int | None = None,
    rng: Rng = 0,
    threads: int | None = None,
) -> TwoSampleResult:
    """Test the hypothesis that the rows of x and of y come from one distribution.

    Every method is a permutation test, exact at any sample size. "auto" also allows for dependent rows, as `compare`
    does, and is approximate if it finds any. An option left at None takes its method's default.

    Parameters
    ----------
    x, y
        A row a point and a column a feature. "auto" also takes DataFrames with text and missing values.
    method
        "auto" pools several statistics. "gaussian" is the maximum mean discrepancy (MMD) with an isotropic
        kernel. "anisotropic" is the MMD with kernels shaped by the data around reference points, and "spectral" gives
        that kernel's leading modes equal weight. "net-logit" and "net-acc" train a network on half of the rows and
        test it on the rest. "ks" sums Kolmogorov-Smirnov statistics along random directions.
    n_resamples
        Random relabellings. A design that has no more than this is enumerated in full.
    blocks
        A value for each row of x, then of y. Rows with one value are relabelled together; a block with rows in both
        samples is a pair, whose two sides swap.
    strata
        A value for each row of x, then of y. Labels move only among rows with one value.
    scale
        "auto" only: "robust" (the default) puts the columns on one scale, and "none" keeps their units.
    bandwidth
        "gaussian" only: the kernel's standard deviation. The default is the median distance between points.
    references, sampler, covariances, n_neighbours, width
        "anisotropic" and "spectral" only: see `wherediff.kernels.anisotropic.AnisotropicKernel.fit`.
        References and covariances of your own must not depend on which rows are x and which are y.
    modes
        "spectral" only: the mode at which the weights have fallen to a half. The default is 16.
    hidden, epochs
        "net-logit" and "net-acc" only: the widths of the hidden layers, (32, 32) by default, and the passes over
        the training half.
    projections
        "ks" only: the number of directions, 20 by default.
    rng
        A seed or a generator. None draws a fresh seed.
    threads
        The default is every core allowed to the process. It never changes the result.

    Returns
    -------
    TwoSampleResult
        With `statistic`, `pvalue`, `null_distribution` and, where the method has one, `witness(points)`.

    References
    ----------
    X. Cheng, Anisotropic diffusion kernels to compare distributions, ICIAM 2019.

    Examples
    --------
    >>> import numpy as np, wherediff as wd
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))  # simulated
    >>> wd.two_sample_test(x, 1.5 * y).pvalue
    0.001
    """
    module, function, accepted = METHODS[as_choice(method, "method", METHODS)]
    offered = {
        "scale": scale,
        "bandwidth": bandwidth,
        "references": references,
        "sampler": sampler,
        "covariances": covariances,
        "n_neighbours": n_neighbours,
        "width": width,
        "modes": modes,
        "hidden": hidden,
        "epochs": epochs,
        "projections": projections,
    }
    options = {name: value for name, value in offered.items() if value is not None}
    for name in options:
        if name not in accepted:
            owners = " and ".join(repr(other) for other, (*_, names) in METHODS.items() if name in names)
            raise InputError(f"method {method!r} does not take {name}, which is an option of {owners}")
    columns, reference_columns = (list(getattr(table, "columns", ())) for table in (x, references))
    if columns and reference_columns and columns != reference_columns:
        raise InputError(f"references has the columns {reference_columns}; it needs those of x, in order: {columns}")

    test = getattr(import_module(f"wherediff.twosample.{module}"), function)
    with use_threads(threads):
        if method == "auto":  # it encodes the raw tables itself
            scale = "robust" if scale is None else scale
            return test(x, y, scale=scale, n_resamples=n_resamples, blocks=blocks, strata=strata, rng=rng)
        blocks = None if blocks is False else blocks
        pool = Pool.of(*as_samples(x, y), n_resamples=n_resamples, blocks=blocks, strata=strata, rng=rng)
        return replace(test(pool, **options), columns=tuple(getattr(x, "columns", ())))
