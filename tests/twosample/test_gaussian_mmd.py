import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import binom, hypergeom

from wherediff import InputError
from wherediff.design.permutations import Pool
from wherediff.plumbing.runtime import use_threads
from wherediff.twosample import gaussian


def recomputed(pool, bandwidth):
    kernel = np.expm1(-cdist(pool.points, pool.points, "sqeuclidean") / (2 * bandwidth**2))
    in_y = pool.permutations.labels().astype(float)
    weights = (1 - in_y) / (1 - in_y).sum(axis=0) - in_y / in_y.sum(axis=0)
    return np.sum(weights * (kernel @ weights), axis=0)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


CASES = {
    "few rows": (normal(40, 3), 15, {}, None),
    "many rows": (normal(1131, 5), 400, {}, None),
    "large offset": (1e9 + normal(300, 5), 150, {}, None),
    "far clusters": (normal(300, 2) + 1e7 * (normal(300, 1) > 1), 150, {}, 1.0),
    "narrow kernel": (normal(300, 5), 150, {}, 0.1),
    "wide kernel": (normal(600, 5), 150, {}, 1e7),
    "some copies": (normal(300, 2).round(1), 150, {}, None),
    "mostly copies": (normal(900, 2).round(), 100, {}, None),
    "strata": (normal(300, 2), 150, {"strata": np.arange(300) % 7}, None),
    "uneven blocks": (normal(600, 2), 225, {"blocks": np.sqrt(np.arange(600)).astype(int)}, None),
    "close pairs": (np.tile(normal(150, 2), (2, 1)) + 1e-3 * normal(300, 2), 150, {"blocks": np.arange(300) % 150}, 1),
}


@pytest.mark.parametrize("name", CASES)
def test_the_null_equals_a_recomputation_under_the_same_permutations(name):
    points, n_x, design, bandwidth = CASES[name]
    pool = Pool.of(points[:n_x], points[n_x:], n_resamples=199, **design)
    result = gaussian.test(pool, bandwidth=bandwidth)
    expected = recomputed(pool, result.details["bandwidth"])
    np.testing.assert_allclose(np.r_[result.statistic, result.null_distribution], expected, rtol=2e-5)
    assert result.pvalue == np.mean(expected >= expected[0])


def test_ties_count_on_a_rare_binary_column():
    x, y = np.zeros((2, 500, 1))
    x[:5], y[:1] = 1, 1
    pool = Pool.of(x, y, n_resamples=4999)
    ones_in_y = pool.points[:, 0] @ pool.permutations.labels()
    result = gaussian.test(pool)
    assert result.pvalue == np.mean(np.abs(ones_in_y - 3) >= 2)
    assert result.pvalue == pytest.approx(2 * hypergeom.cdf(1, 1000, 6, 500), abs=0.02)


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.normal(size=(150, 3)), lambda rng: 1.0 * (rng.random((150, 2)) < 0.04)]
)
def test_level(draw):
    samples = (draw(np.random.default_rng(seed)) for seed in range(400))
    pvalues = [gaussian.test(Pool.of(z[:50], z[50:], n_resamples=99, rng=s)).pvalue for s, z in enumerate(samples)]
    assert np.sum(np.less_equal(pvalues, 0.05)) <= binom.isf(0.005, 400, 0.05)


def test_equal_points_and_distant_samples_give_the_extreme_pvalues():
    assert gaussian.test(Pool.of(np.ones((200, 2)), np.ones((50, 2)))).pvalue == 1
    assert gaussian.test(Pool.of(normal(200, 2), 9 + normal(50, 2), n_resamples=99)).pvalue == 0.01


def test_the_witness_tells_the_samples_apart_by_the_statistic():
    x, y = normal(200, 2), 1 + normal(70, 2)
    result = gaussian.test(Pool.of(x, y))
    assert result.witness(x).mean() - result.witness(y).mean() == pytest.approx(result.statistic, rel=1e-5)
    assert result.witness([[-1, -1]]) > 0 > result.witness([[2, 2]])


def test_threads_do_not_change_the_null_and_memory_is_bounded():
    pool = Pool.of(*normal(2, 3000, 2), n_resamples=99)
    with use_threads(1):
        alone = gaussian.test(pool)
    tracemalloc.start()
    with use_threads(3):
        together = gaussian.test(pool)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(alone.null_distribution, together.null_distribution)
    assert peak < 6000**2 / 4


@pytest.mark.parametrize("bandwidth", [0, -1, np.nan, np.inf, "median", 1e-320])
def test_a_bad_bandwidth_is_refused(bandwidth):
    with pytest.raises(InputError, match="bandwidth"):
        gaussian.test(Pool.of(*normal(2, 5, 2)), bandwidth=bandwidth)
