import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from wherediff.kernels.gaussian import GaussianKernel, median_bandwidth

POINTS = np.random.default_rng(0).normal(size=(200, 4))


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 2e-5), (np.float64, 1e-10)])
@pytest.mark.parametrize("unit", [1, 2.0**-700, 2.0**700])
@pytest.mark.parametrize(("offset", "gap"), [(0, 0), (1e10, 0), (0, 12), (0, 300), (0, 1e12)])
def test_blocks_equal_the_definition(dtype, error, unit, offset, gap):
    points = POINTS + offset
    points[::2, 0] += gap
    block = GaussianKernel(points[:50] * unit, points * unit, 1.5 * unit, dtype).block(slice(5, 50), slice(0, 90))
    assert block.dtype == dtype
    np.testing.assert_allclose(block, np.exp(-cdist(points[5:50], points[:90], "sqeuclidean") / 4.5), atol=error)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_the_bandwidth_is_the_median_distance(unit):
    assert median_bandwidth(POINTS * unit) / unit == pytest.approx(np.median(pdist(POINTS)))


def test_an_outlier_barely_moves_the_bandwidth():
    assert median_bandwidth(np.r_[[[1e250, 0, 0, 0]], POINTS]) == pytest.approx(median_bandwidth(POINTS), rel=0.01)


@pytest.mark.parametrize("others", [1, 1000])
def test_copies_do_not_shrink_the_bandwidth(others):
    assert median_bandwidth(np.repeat([[0.0], [7.0]], [5000, others], axis=0)) == 7
    assert median_bandwidth(np.repeat([[7.0], [0.0]], [20, others], axis=0)) == 7
