"""The anisotropic-kernel tests of Cheng, Cloninger and Coifman, in time linear in the number of points."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from wherediff.design.permutations import FLOAT32_SLACK, Permutations, Pool, pvalue
from wherediff.kernels.anisotropic import FIT_ROWS, MAX_REFERENCES, AnisotropicKernel
from wherediff.kernels.spectrum import DEFAULT_MODES, spectral_features
from wherediff.plumbing.checks import as_count
from wherediff.results.twosample import TwoSampleResult


def statistics(
    kernel: AnisotropicKernel, points: np.ndarray, permutations: Permutations, modes: int = DEFAULT_MODES
) -> tuple[np.ndarray, np.ndarray]:
    """Return the L2 and the spectral statistic, each (count,), from one pass over points in random order.

    Rank them with `FLOAT32_SLACK`.
    """
    differences = _differences(kernel, points, permutations)
    features = spectral_features(kernel(points[:FIT_ROWS]), modes)
    return np.square(differences).mean(axis=0), np.square(features.T @ differences).sum(axis=0)


def l2_kernel(points: np.ndarray, **shape: Any) -> AnisotropicKernel:
    """Return the L2 test's bumps for some shuffled, unlabelled points. `shape` is as in `AnisotropicKernel.fit`.

    The statistic weights each mode by its eigenvalue, so the bumps themselves must resolve a shift across the data.
    They are therefore flattened, and spread evenly, which puts some on the data's flanks, where a shift shows most.
    """
    if isinstance(shape.get("references", 0), Real):
        shape.setdefault("sampler", "equalising")
    kernel = AnisotropicKernel.fit(points, **shape)
    return kernel if "covariances" in shape else kernel.flattened()


def l2_test(pool: Pool, **shape: Any) -> TwoSampleResult:
    """Test by the mean over references of the squared difference between the samples' mean kernel values."""
    kernel = l2_kernel(pool.points, rng=pool.seed, **shape)
    differences = _differences(kernel, pool.points, pool.permutations)
    return _result("anisotropic", kernel, np.square(differences).mean(axis=0), differences[:, 0] / len(differences))


def spectral_test(pool: Pool, *, modes: int = DEFAULT_MODES, **shape: Any) -> TwoSampleResult:
    """Test by the squared differences along the kernel's leading modes, weighted alike."""
    modes = as_count(modes, "modes", most=MAX_REFERENCES)
    kernel = AnisotropicKernel.fit(pool.points, rng=pool.seed, **shape)
    features = spectral_features(kernel(pool.points[:FIT_ROWS]), modes)
    differences = features.T @ _differences(kernel, pool.points, pool.permutations)
    return _result("spectral", kernel, np.square(differences).sum(axis=0), features @ differences[:, 0])


def _differences(kernel: AnisotropicKernel, points: np.ndarray, permutations: Permutations) -> np.ndarray:
    return permutations.mean_differences(lambda rows: kernel(points[rows]))


def _result(method: str, kernel: AnisotropicKernel, values: np.ndarray, witness: np.ndarray) -> TwoSampleResult:
    return TwoSampleResult(
        method,
        float(values[0]),
        pvalue(values, FLOAT32_SLACK),
        values[1:],
        kernel.references.shape[1],
        {"kernel": kernel},
        partial(kernel.combine, weights=witness),
    )
