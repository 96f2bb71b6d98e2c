import numpy as np
import pytest
from scipy import special, stats

from wherediff import InputError
from wherediff.datasets.mixtures import PRINTED_X, PRINTED_Y, Mixture, printed_mixtures, true_jsd


def scipy_density(mixture, points):
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    return sum(weight * stats.multivariate_normal(mean, covariance).pdf(points) for weight, mean, covariance in parts)


def test_density_equals_scipys():
    points = printed_mixtures(50, 50)[1]
    np.testing.assert_allclose(np.exp(PRINTED_Y.log_density(points)), scipy_density(PRINTED_Y, points), rtol=1e-10)


def test_samples_have_the_mixtures_moments():
    points = PRINTED_Y.sample(200_000)
    np.testing.assert_allclose(points.mean(axis=0), PRINTED_Y.means.mean(axis=0), atol=0.005)
    spread = PRINTED_Y.covariances.mean(axis=0) + np.cov(PRINTED_Y.means.T, bias=True)
    np.testing.assert_allclose(np.cov(points.T), spread, atol=0.005)


def test_jsd_equals_a_sum_over_a_grid():
    axis, step = np.linspace(-3, 4, 500, retstep=True)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1)
    f, g = scipy_density(PRINTED_X, grid), scipy_density(PRINTED_Y, grid)
    on_grid = (special.rel_entr(f, (f + g) / 2) + special.rel_entr(g, (f + g) / 2)).sum() * step**2 / np.log(4)
    assert true_jsd(PRINTED_X, PRINTED_Y) == pytest.approx(on_grid, abs=1e-4)


def test_jsd_spans_zero_to_one_bit():
    far = Mixture(PRINTED_X.weights, PRINTED_X.means + 100, PRINTED_X.covariances)
    assert true_jsd(PRINTED_X, PRINTED_X) == pytest.approx(0, abs=1e-12)
    assert true_jsd(PRINTED_X, far) == pytest.approx(1)


def test_one_samples_size_does_not_move_the_other():
    np.testing.assert_array_equal(printed_mixtures(10, 20)[1], printed_mixtures(30, 20)[1])


def test_points_of_the_wrong_width_are_refused():
    with pytest.raises(InputError, match="3 columns"):
        PRINTED_X.log_density(np.zeros((2, 3)))
