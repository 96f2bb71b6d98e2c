"""The maximum mean discrepancy (MMD) test with one Gaussian kernel."""

from functools import partial
from numbers import Real

import numpy as np

from wherediff.design.permutations import FLOAT32_SLACK, Permutations, Pool, pvalue
from wherediff.kernels.gaussian import GaussianKernel, median_bandwidth
from wherediff.neighbours import distinct_rows
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import in_parallel, pieces
from wherediff.results.twosample import TwoSampleResult
from wherediff.twosample.quadratic import forms_by_lookup, forms_by_products

_FEW_ROWS = 128
_MOST_TOTALS = 1 << 26
_VALUES_AT_ONCE = 1 << 18


def test(pool: Pool, *, bandwidth: float | None = None) -> TwoSampleResult:
    """Test with the biased squared MMD: the squared distance between the samples' mean kernel embeddings.

    The bandwidth defaults to the median distance between unequal points.
    """
    points, permutations = pool.points, pool.permutations
    width = median_bandwidth(points) if bandwidth is None else _as_bandwidth(bandwidth, points)
    statistics, p = _permutation_test(points, width, permutations)
    contrast = np.where(pool.in_y, -1 / permutations.n_y[0], 1 / permutations.n_x[0])
    return TwoSampleResult(
        method="gaussian",
        statistic=float(statistics[0]),
        pvalue=p,
        null_distribution=statistics[1:],
        n_features=points.shape[1],
        details={"bandwidth": width},
        witness_function=partial(_witness, points, contrast, width),
    )


def _as_bandwidth(value: object, points: np.ndarray) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"bandwidth must be a positive number, not {value!r}")
    if float(value) < 1e-300 * float(np.abs(points).max()):
        raise InputError(f"bandwidth {value} is too small to measure these points in")
    return float(value)


def _permutation_test(points: np.ndarray, bandwidth: float, permutations: Permutations) -> tuple[np.ndarray, float]:
    """Return the statistic of each labelling, and the p-value. No choice made here favours the observed one."""
    n_x, n_y, count = permutations.n_x, permutations.n_y, permutations.count
    first, inverse = distinct_rows(points)
    collapse = 3 * len(first) <= len(points) and len(first) * count <= _MOST_TOTALS
    if not collapse and len(points) > _FEW_ROWS and np.ptp(n_y) == 0:
        statistics = forms_by_lookup(GaussianKernel(points, points, bandwidth, np.float32), permutations)
        # Float32 errs by a share of the diagonal's part. It will do unless the statistics barely differ.
        if np.ptp(np.quantile(statistics, [0.25, 0.75])) > 50 * FLOAT32_SLACK * (1 / n_x[0] + 1 / n_y[0]):
            return np.maximum(statistics, 0), pvalue(statistics, FLOAT32_SLACK)

    if collapse:
        points, copies, totals = points[first], np.bincount(inverse)[:, None], permutations.totals(inverse, len(first))

    def weights(rows: slice) -> np.ndarray:
        if collapse:
            in_y = totals[rows, :count]
            return (copies[rows] - in_y) / n_x - in_y / n_y
        return permutations.contrasts(rows, np.float64)

    kernel = GaussianKernel(points, points, bandwidth)
    statistics = forms_by_products(kernel, len(points), count, weights)
    return np.maximum(statistics, 0), pvalue(statistics, floor=kernel.rounding)


def _witness(points: np.ndarray, contrast: np.ndarray, bandwidth: float, at: np.ndarray) -> np.ndarray:
    kernel = GaussianKernel(at, points, bandwidth)
    strips = pieces(len(at), max(8, _VALUES_AT_ONCE // len(points)))
    return np.concatenate(in_parallel(lambda rows: kernel.block(rows) @ contrast, strips))
