import numpy as np
import pytest
from scipy import integrate, stats

import wherediff as wd
from wherediff.datasets.mixtures import PRINTED_X, PRINTED_Y


def jsd(x, y):
    return wd.compare(x, y, n_resamples=1)


def shift_truth():
    return integrate.quad(lambda t: stats.norm.pdf(t) * (1 - np.logaddexp(0, t - 0.5) / np.log(2)), -12, 12)[0]


@pytest.mark.parametrize(("d", "dense"), [(1, True), (8, True), (100, True), (100, False)])
def test_a_unit_shift_in_any_dimension(d, dense):
    x, y = np.random.default_rng(0).normal(size=(2, 2000, d))
    result = jsd(x, y + (np.full(d, d**-0.5) if dense else np.eye(d)[0]))
    assert result.jsd == pytest.approx(shift_truth(), rel=0.2)
    assert result.jsd_interval[0] < min(result.jsd, shift_truth())


@pytest.mark.parametrize("n_x", [2000, 20_000])
def test_the_printed_mixtures(n_x):
    assert jsd(PRINTED_X.sample(n_x, rng=1), PRINTED_Y.sample(2000, rng=2)).jsd == pytest.approx(0.25, rel=0.2)


def test_a_change_of_scale_in_many_features():
    x, y = np.random.default_rng(0).normal(size=(2, 1000, 20))
    radii = stats.gamma(10, scale=2), stats.gamma(10, scale=2 * 1.2**2)  # the squared length says all
    truth = (
        1
        - sum(
            integrate.quad(
                lambda r, own=own: own.pdf(r) * np.log2(sum(law.pdf(r) for law in radii) / own.pdf(r)), 1, 200
            )[0]
            for own in radii
        )
        / 2
    )
    assert jsd(x, 1.2 * y).jsd == pytest.approx(truth, rel=0.2)


def test_null_pairs_are_near_zero():
    results = [jsd(*np.random.default_rng(seed).normal(size=(2, 500, 5))) for seed in range(10)]
    assert max(result.jsd for result in results) < 0.01
    assert sum(result.jsd_interval[0] > 0 for result in results) <= 1


def test_copies_of_a_row_do_not_predict_each_other():
    x, y = np.random.default_rng(0).normal(size=(2, 500, 5))
    assert jsd(np.tile(x, (3, 1)), np.tile(y, (3, 1))).jsd < 0.01


def test_disjoint_samples_are_near_one():
    x, y = np.random.default_rng(0).random((2, 500, 3))
    assert jsd(x, y + 2).jsd > 0.98
