"""The maximum mean discrepancy (MMD) test with one Gaussian kernel."""

from numbers import Real

import numpy as np

from wherediff.checks import InputError
from wherediff.kernels.gaussian import GaussianKernel, median_bandwidth
from wherediff.permutations import FLOAT32_SLACK, Pool, pvalue
from wherediff.results.twosample import TwoSampleResult
from wherediff.runtime import in_parallel, pieces

_BLOCK = 512


def test(pool: Pool, *, bandwidth: float | None = None) -> TwoSampleResult:
    """Test with the biased squared MMD. The bandwidth defaults to the median distance between unequal points."""
    if bandwidth is None:
        bandwidth = median_bandwidth(pool.points)
    elif isinstance(bandwidth, bool) or not isinstance(bandwidth, Real) or not 0 < bandwidth < np.inf:
        raise InputError(f"bandwidth must be a positive number, not {bandwidth!r}")
    width, points, permutations = float(bandwidth), pool.points, pool.permutations
    kernel = GaussianKernel(points, points, width)

    def strip(rows: slice) -> np.ndarray:
        sums = kernel.block(rows, rows) @ permutations.contrasts(rows, np.float64)
        for columns in pieces(len(points), _BLOCK, rows.stop):
            sums += 2 * kernel.block(rows, columns) @ permutations.contrasts(columns, np.float64)
        return np.einsum("ij,ij->j", sums, permutations.contrasts(rows, np.float64))

    statistics = np.sum(in_parallel(strip, pieces(len(points), _BLOCK)), axis=0)
    contrast = np.where(pool.in_y, -1 / permutations.n_y[0], 1 / permutations.n_x[0])

    def witness(at: np.ndarray) -> np.ndarray:
        between = GaussianKernel(at, points, width)
        return np.concatenate(in_parallel(lambda rows: between.block(rows) @ contrast, pieces(len(at), 64)))

    return TwoSampleResult(
        "gaussian",
        float(statistics[0]),
        pvalue(statistics, FLOAT32_SLACK),
        statistics[1:],
        points.shape[1],
        {"bandwidth": width},
        witness,
    )
