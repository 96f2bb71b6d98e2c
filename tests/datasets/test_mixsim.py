import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import load_iris

from wherediff import InputError
from wherediff.datasets.mixsim import generate, mixsim
from wherediff.datasets.mixtures import PRINTED_X, PRINTED_Y, Mixture
from wherediff.datasets.overlap import misclassification, overlaps

MAP_X = [
    [1, 0.0598476, 0.0570188, 0.0168291],
    [0.0361932, 1, 0.0212033, 0.0610667],
    [0.0456154, 0.0278558, 1, 0.0425468],
    [0.0220353, 0.1389330, 0.0708595, 1],
]
MAP_Y = [
    [1, 0.0768813, 0.0551468, 0.0512865],
    [0.0350048, 1, 0.0015330, 0.0897356],
    [0.0372369, 0.0043715, 1, 0.0452748],
    [0.0507313, 0.1102650, 0.0425330, 1],
]


def eccentricities(mixture):
    values = np.linalg.eigvalsh(mixture.covariances)
    return np.sqrt(1 - values[:, 0] / values[:, -1])


@pytest.mark.parametrize(("mixture", "expected"), [(PRINTED_X, MAP_X), (PRINTED_Y, MAP_Y)])
def test_printed_mixtures_have_the_round_overlaps_that_mixsim_was_asked_for(mixture, expected):
    np.testing.assert_allclose(misclassification(mixture), expected, atol=2e-7)
    np.testing.assert_allclose([overlaps(mixture).mean(), overlaps(mixture).max()], [0.1, 0.2], atol=1e-6)


def test_overlap_of_the_iris_species():
    iris = load_iris()
    species = [iris.data[iris.target == index] for index in range(3)]
    mixture = Mixture(np.full(3, 1 / 3), np.mean(species, axis=1), np.stack([np.cov(rows.T) for rows in species]))
    chances, pairs = misclassification(mixture), overlaps(mixture)
    measured = [chances[1, 2], chances[2, 1], pairs.mean(), pairs.max()]
    np.testing.assert_allclose(measured, [0.02302312, 0.02629445, 0.01643925, 0.04931757], atol=2e-6)


@given(st.floats(0.01, 30), st.floats(0.05, 0.95), st.integers(1, 12), st.sampled_from([0, 1e-10]))
def test_equal_covariances_have_a_normal_tail(distance, weight, dimension, unequal):
    means = np.outer([0, distance], np.eye(dimension)[0])
    mixture = Mixture(np.array([weight, 1 - weight]), means, np.multiply.outer([1, 1 + unequal], np.eye(dimension)))
    expected = stats.norm.cdf(-distance / 2 + np.log((1 - weight) / weight) / distance)
    assert misclassification(mixture)[0, 1] == pytest.approx(expected, abs=1e-7)


@given(st.floats(0, 12), st.floats(1.01, 1e4), st.integers(1, 40), st.booleans())
def test_spheres_have_a_noncentral_chi_square_tail(distance, ratio, dimension, wider):
    ratio = ratio if wider else 1 / ratio
    means = np.outer([0, distance], np.eye(dimension)[0])
    mixture = Mixture(np.full(2, 0.5), means, np.multiply.outer([ratio, 1], np.eye(dimension)))
    bound = (dimension * np.log(ratio) + distance**2 / (ratio - 1)) / (ratio - 1)
    inside = stats.ncx2.cdf(bound, dimension, ratio * distance**2 / (ratio - 1) ** 2)
    assert misclassification(mixture)[0, 1] == pytest.approx(inside if wider else 1 - inside, abs=1e-7)


def test_identical_components_overlap_fully():
    assert overlaps(Mixture(np.full(2, 0.5), np.zeros((2, 2)), PRINTED_Y.covariances[[0, 0]])) == [1]


def test_misclassification_equals_a_count_of_simulated_draws():
    mixture = mixsim(3, 5, mean_overlap=0.15, min_weight=0.1, eccentricity=0.99)
    alone = [Mixture(np.ones(1), mixture.means[[i]], mixture.covariances[[i]]) for i in range(3)]
    for i, row in enumerate(misclassification(mixture)):
        draws = alone[i].sample(50_000)
        scores = np.log(mixture.weights)[:, None] + [component.log_density(draws) for component in alone]
        np.testing.assert_allclose((scores >= scores[i]).mean(axis=1), row, atol=0.006)
    assert mixture.weights.sum() == pytest.approx(1)
    assert 0.1 <= mixture.weights.min() < mixture.weights.max()


@pytest.mark.parametrize("spherical", [True, False])
@pytest.mark.parametrize(
    ("components", "dimension", "mean", "most"),
    [(4, 2, 0.1, 0.2), (3, 6, 0.01, None), (5, 1, None, 0.3), (2, 3, 0.05, 0.05)],
)
def test_targets_are_met(components, dimension, mean, most, spherical):
    mixture = mixsim(components, dimension, mean_overlap=mean, max_overlap=most, spherical=spherical, eccentricity=0.7)
    pairs = overlaps(mixture)
    assert mean is None or pairs.mean() == pytest.approx(mean, abs=1e-6)
    assert most is None or pairs.max() == pytest.approx(most, abs=1e-6)
    assert eccentricities(mixture).max() == pytest.approx(0 if spherical or dimension == 1 else 0.7, abs=1e-6)


def test_samples_come_with_their_truth():
    samples = generate(n_x=4000, n_y=4000, components=2, dimension=3)
    assert samples.x.shape == (4000, 3)
    assert samples.truth["discrepancy"].mean() == pytest.approx(samples.truth["jsd"], abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give mean_overlap"),
        ({"mean_overlap": 0.2, "max_overlap": 0.1}, "max_overlap must be from 0.2 to 0.6"),
        ({"mean_overlap": 1.5}, "between 0 and 1"),
        ({"mean_overlap": 0.1, "min_weight": 0.5}, "add up to 1"),
        ({"mean_overlap": 0.9999}, "none of 100 draws"),
    ],
)
def test_impossible_requests_are_named(options, message):
    with pytest.raises(InputError, match=message):
        mixsim(3, 2, **options)
