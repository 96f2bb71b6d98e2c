import numpy as np
import pytest
from scipy import stats

from wherediff import InputError
from wherediff.kernels.theory import Departure


def departure(eigenvalues, coefficients, height=1.0):
    eigenvalues = np.array(eigenvalues)
    return Departure(eigenvalues, eigenvalues * np.square(coefficients), (0.0, 0.0), height, 0.0)


def test_the_spectrum_of_known_features():
    generator = np.random.default_rng(0)
    turn = stats.ortho_group.rvs(3, random_state=generator)
    p, q = generator.normal(size=(2, 100_000, 3)) * [3, 2, 1]
    found = Departure.of(p @ turn, (q + np.array([0, 1, -1])) @ turn)
    np.testing.assert_allclose(found.eigenvalues, [9, 4, 1], rtol=0.02)
    np.testing.assert_allclose(found.coefficients, [0, 0.5, 1], atol=0.02)


def test_debiasing_removes_sampling_error_on_average():
    samples = np.random.default_rng(0).normal(size=(300, 2, 100, 20))
    found = [Departure.of(p, q + 0.2) for p, q in samples]
    assert np.mean([each.contributions.sum() for each in found]) == pytest.approx(1.2, rel=0.05)
    assert np.mean([each.debiased().contributions.sum() for each in found]) == pytest.approx(0.8, rel=0.05)


def test_equal_eigenvalues_give_the_non_central_chi_square():
    found = departure([0.2] * 4, [0.1, 0.2, 0, 0.2])
    centrality = 0.5**2 * 0.09 / (1 / 300 + 1 / 600)
    assert found.power(300, 600, 0.5) == pytest.approx(stats.ncx2.sf(stats.chi2.isf(0.05, 4), 4, centrality), abs=0.01)
    assert found.power(300, 600, 0, alpha=0.1) == pytest.approx(0.1, abs=1e-4)


def test_one_mode_needs_the_textbook_sample_size():
    # Two-sided z test: 2 (1.960 + 0.842)^2 / 0.2^2 = 392.
    assert departure([0.5], [0.2]).sample_size() == pytest.approx(392, rel=0.02)
    with pytest.raises(InputError, match="no departure"):
        departure([0.5], [0.0]).sample_size()


def test_the_normal_limit_of_a_mixture_matches_simulation():
    generator = np.random.default_rng(0)
    p, q = np.array([[-1.0], [1.0]] * 5000), np.array([[0.0], [6.0]] * 5000)
    mean_x = generator.multinomial(9000, [0.5, 0.5], 5000) @ [-1, 1] / 9000
    mean_y = generator.multinomial(4000, [0.3, 0.3, 0.2, 0.2], 5000) @ [-1, 1, 0, 6] / 4000
    simulated = (mean_x - mean_y) ** 2
    mean, deviation = Departure.of(p, q).normal_limit(9000, 4000, 0.4)
    assert mean == pytest.approx(simulated.mean(), rel=0.005)
    assert deviation == pytest.approx(simulated.std(), rel=0.04)


def test_the_bound_matches_values_worked_by_hand():
    found = departure([0.5, 0.25], [1, 2])  # T1 = 1.5, sum of lambda^2 c^2 = 0.5
    # n = 10,000 in halves: C1 = 132, C2 = 1024, C3 = 512, C4 = 3, and sqrt(512.1 / 0.05) = 101.20277.
    assert found.power_bound(5000, 5000) == pytest.approx(1 - 1_321_536.1 / 14_895.79723**2, abs=1e-9)
    # Shares 1/5 and 4/5, tau = 1/2: C1 = 90, C2 = 3400, C3 = 1250, C4 = 4.6875, and sqrt(1250.1 / 0.1) = 111.80787.
    expected = 1 - 1_127_950.1 / 18_633.50463**2
    assert found.power_bound(10_000, 40_000, 0.5, alpha=0.1) == pytest.approx(expected, abs=1e-9)
    assert departure([2, 1], [1, 2], height=4).power_bound(5000, 5000) == found.power_bound(5000, 5000)


def test_the_bound_says_nothing_until_both_conditions_hold():
    assert departure([0.5, 0.25], [1, 2]).bound_onset() == 3201  # n > 160 (8 + 32)
    weak = departure([0.5], [0.1])
    # (0.005 n - 103.20277)^2 = 128.02 n + 1536.1 at n = 5,162,010.4.
    assert weak.bound_onset() == 2_581_006
    assert weak.power_bound(2_581_005, 2_581_005) == 0
