import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, jensenshannon
from scipy.stats import entropy

from wherediff import InputError, estimate_discrepancy, estimate_posterior
from wherediff.datasets.mixtures import PRINTED_X, PRINTED_Y, printed_mixtures, true_jsd
from wherediff.discrepancy import discrepancy_of, jsd, jsd_shares
from wherediff.discrepancy.multiplexer import multiplex


def naive_posterior(x, y, k=None, resamples=10, exponent=2 / 3):
    points, in_y = np.r_[x, y], np.repeat([False, True], [len(x), len(y)])
    squared, shares = cdist(points, points, "sqeuclidean"), []
    for held in multiplex(len(x), len(y), resamples, 0):
        voters = min(k, held.sum()) if k else int(held.sum() ** exponent + 1e-9)
        among = squared[:, held]
        votes = among <= np.partition(among, voters - 1)[:, [voters - 1]] * (1 + 1e-9)
        shares.append(votes[:, in_y[held]].sum(axis=1) / votes.sum(axis=1))
    return np.array(shares)


CLOUDS = {
    "plane": lambda rng, n: rng.normal(size=(n, 2)),
    "wide": lambda rng, n: rng.normal(size=(n, 200)),
    "lattice": lambda rng, n: rng.integers(5, size=(n, 5)),
    "piles": lambda rng, n: rng.integers(3, size=(n, 2)),
    "mostly one row": lambda rng, n: rng.normal(size=(n, 3)) * (rng.random((n, 1)) < 0.2),
    "one-hot": lambda rng, n: np.eye(500)[rng.integers(500, size=n)],
    "offset": lambda rng, n: 1e9 + rng.normal(size=(n, 4)),
    "beyond float32": lambda rng, n: 1e7 * rng.integers(2, size=(n, 1)) + rng.normal(size=(n, 3)),
}


@pytest.mark.parametrize("sizes", [(300, 300), (10, 700), (500, 120)])
@pytest.mark.parametrize("name", CLOUDS)
def test_equals_a_naive_vote_on_the_same_resamples(name, sizes):
    rng = np.random.default_rng(0)
    x, y = (CLOUDS[name](rng, n) for n in sizes)
    np.testing.assert_array_equal(estimate_posterior(x, y), naive_posterior(x, y))


def test_ties_survive_the_turn_to_principal_axes():
    rng = np.random.default_rng(0)
    x, y = rng.integers(200, size=(2, 1200, 1)) + rng.integers(3, size=(2, 1200, 6))
    np.testing.assert_array_equal(estimate_posterior(x, y, resamples=3), naive_posterior(x, y, resamples=3))


@pytest.mark.parametrize("options", [{"k": 1}, {"k": 200}, {"resamples": 70}, {"exponent": 1 / 3}])
def test_options_equal_the_naive_vote(options):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(100, 3)), rng.normal(2, size=(400, 3))
    np.testing.assert_array_equal(estimate_posterior(x, y, **options), naive_posterior(x, y, **options))


@given(st.integers(1, 150), st.integers(1, 150), st.integers(1, 4), st.integers(1, 30))
def test_equals_the_naive_vote_at_any_size(n_x, n_y, d, levels):
    rng = np.random.default_rng(n_x)
    x, y = rng.integers(levels, size=(n_x, d)) / 10, rng.integers(levels + 2, size=(n_y, d)) / 10
    np.testing.assert_array_equal(estimate_posterior(x, y), naive_posterior(x, y))


@pytest.mark.parametrize("unit", [1 / 255, 1e-200, 1e200])
def test_ties_survive_a_change_of_unit(unit):
    x, y = np.random.default_rng(0).integers(8, size=(2, 1200, 4))
    np.testing.assert_array_equal(estimate_posterior(x * unit, y * unit), estimate_posterior(x, y))


def test_duplicates_and_sorted_rows_invent_nothing():
    x = np.repeat(np.arange(5.0), 400)
    assert estimate_discrepancy(x, x).max() < 0.001
    assert estimate_discrepancy(x[::4], x).max() < 0.02


def test_the_seed_decides_and_threads_do_not():
    x, y = np.random.default_rng(0).normal(size=(2, 3000, 3))
    one = estimate_posterior(x, y, threads=1)
    np.testing.assert_array_equal(one, estimate_posterior(x, y, threads=3))
    assert not np.array_equal(one, estimate_posterior(x, y, rng=1))


def test_the_multiplexer_stops_when_a_fair_coin_picks_an_empty_sample():
    members = multiplex(3, 40, 4000, 0)
    assert members[:, :3].all()
    from_y = members[:, 3:].sum(axis=1)  # tails before the fourth head
    assert from_y.mean() == pytest.approx(4, abs=0.2)
    assert from_y.var() == pytest.approx(8, abs=1)
    np.testing.assert_allclose(members[:, 3:].mean(axis=0), 0.1, atol=0.025)


@pytest.mark.parametrize("resamples", [1, 4, 5])
def test_discrepancy_is_the_median_divergence_in_bits(resamples):
    posterior = np.random.default_rng(0).integers(7, size=(resamples, 200)) / 6
    expected = np.median(1 - entropy([posterior, 1 - posterior], base=2), axis=0)
    np.testing.assert_allclose(discrepancy_of(posterior), expected, atol=1e-14)


@pytest.mark.parametrize("sizes", [(20_000, 20_000), (2000, 200_000), (200_000, 2000)])
def test_the_divergence_does_not_depend_on_the_sizes(sizes):
    p, q = [0.7, 0.2, 0.1], [0.3, 0.2, 0.5]
    x, y = (np.repeat([0, 1, 2], np.rint(np.multiply(n, f)).astype(int)) for n, f in zip(sizes, (p, q), strict=True))
    estimate = jsd(estimate_discrepancy(x, y), np.repeat([False, True], sizes))
    assert estimate == pytest.approx(jensenshannon(p, q, base=2) ** 2, abs=0.01)


def test_the_estimate_converges_on_the_printed_mixtures():
    def error(n, exponent):
        delta = estimate_discrepancy(*printed_mixtures(n, n), exponent=exponent)
        return abs(jsd(delta, np.repeat([False, True], n)) - truth)

    truth = true_jsd(PRINTED_X, PRINTED_Y)
    assert error(200, 2 / 3) > error(2000, 2 / 3) > error(20_000, 2 / 3)
    assert error(20_000, 1 / 2) < 0.015


def test_shares_weigh_the_two_samples_alike():
    delta, in_y = [0.8, 0.4, 0.2, 0.1, 1.0], [False] * 4 + [True]
    np.testing.assert_allclose(jsd_shares(delta, in_y, [0, 1, 1, -1, 0]), [0.8 / 8 + 1 / 2, 0.6 / 8])
    assert jsd_shares(delta, in_y, [-1] * 5).shape == (0,)


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        ([1, np.nan], [1, 2], {}, "x holds NaN"),
        ([1, 2], [], {}, "y is empty"),
        (np.eye(3), np.eye(2), {}, "3 columns and y has 2"),
        (range(5), range(50), {"k": 11}, "k is 11, but a resample holds only about 10"),
        ([1, 2], [1, 2], {"resamples": 0}, "resamples must be at least 1"),
        ([1, 2], [1, 2], {"exponent": 1.5}, "exponent must be"),
    ],
)
def test_bad_input_names_the_cause(x, y, options, cause):
    with pytest.raises(InputError, match=cause):
        estimate_discrepancy(x, y, **options)
