import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wherediff as wd
from wherediff.design.permutations import Permutations, pvalue
from wherediff.significance.kernels import gaussian_statistics
from wherediff.significance.pooling import pooled


def continuous(rng):
    return rng.standard_t(3, (60, 3)), rng.standard_t(3, (90, 3)), {}


def discrete(rng):
    return *(rng.random((2, 80, 2)) < [0.5, 0.04]).astype(float), {}


def lopsided(rng):
    return rng.normal(size=(4, 2)), rng.normal(size=(200, 2)), {}


def users(rng):
    user = np.sort(rng.integers(30, size=150))
    rows = 2 * rng.normal(size=(30, 2))[user] + rng.normal(size=(150, 2))
    return rows[user < 15], rows[user >= 15], {"blocks": user}


def week_against_month(rng):
    user = np.repeat(np.arange(24), [3] * 16 + [30] * 8)
    rows = 0.3 * rng.normal(size=(24, 2))[user] + rng.normal(size=(len(user), 2))
    return rows[:48], rows[48:], {"blocks": user}


def uneven_pairs(rng):
    sides = [np.repeat(np.arange(12), sizes) for sizes in ([2, 9] * 6, [9, 2] * 6)]
    return *(rng.normal(size=(66, 2)) + 2 * (donor % 2)[:, None] for donor in sides), {"blocks": tuple(sides)}


def batches(rng):
    batch = np.repeat([0, 1, 0, 1], [60, 15, 15, 60])
    rows = 3 * batch[:, None] + rng.normal(size=(150, 2))
    return rows[:75], rows[75:], {"strata": batch}


@pytest.mark.parametrize("null", [continuous, discrete, lopsided, users, week_against_month, uneven_pairs, batches])
def test_level(null):
    runs = 80
    draws = (null(np.random.default_rng(seed)) for seed in range(runs))
    pvalues = np.array([wd.two_sample_test(x, y, n_resamples=39, rng=1, **design).pvalue for x, y, design in draws])
    for alpha in (0.05, 0.25, 0.5):
        assert np.sum(pvalues <= alpha) <= stats.binom.isf(0.001, runs, alpha)
    assert np.sum(pvalues <= 0.5) > runs / 4


def test_every_split_of_a_small_pool_gets_its_own_rank():
    points = np.random.default_rng(0).normal(size=(6, 2))
    splits = Permutations(np.arange(6) < 2).labels().T.astype(bool)
    pvalues = [wd.two_sample_test(points[~in_y], points[in_y]).pvalue for in_y in splits]
    assert np.all(np.sort(pvalues) >= np.arange(1, 16) / 15 - 1e-12)
    assert min(pvalues) <= 2 / 15


def test_many_statistics_do_not_saturate_the_pvalue():
    statistics = np.random.default_rng(0).chisquare(3, (60, 1000))
    statistics[7, 0] = 200
    assert pvalue(pooled({"all": dict(enumerate(statistics))}, {})) == 0.001


def test_reference_kernels_track_the_exact_mmd():
    points = np.random.default_rng(0).normal(size=(400, 2)).astype(np.float32)
    permutations = Permutations(np.arange(400) % 2 == 0, 200)
    squares = np.square(points[:, None] - points).sum(axis=-1)
    weights = permutations.contrasts()
    exact = np.einsum("ib,ib->b", weights, np.exp(-2 * squares / np.median(squares)) @ weights)
    assert (
        np.corrcoef(exact, gaussian_statistics(points, permutations)["gaussian"]["0.5 x the median distance"])[0, 1]
        > 0.99
    )


def test_it_names_the_evidence():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 400, 8))
    y[:, 5] = 0.5 * y[:, 2] + np.sqrt(0.75) * y[:, 5]
    test = wd.two_sample_test(x, y)
    assert test.pvalue == 0.001
    assert test.details["evidence"].query("family == 'correlation'")["pvalue"].min() == 0.001
    assert test.pvalue == wd.compare(x, y).pvalue


def test_far_apart_samples_get_the_smallest_pvalue():
    x = np.random.default_rng(0).normal(size=(50, 2))
    assert wd.two_sample_test(x, x + 50, n_resamples=99).pvalue == 0.01


def test_arrays_must_be_finite():
    with pytest.raises(wd.InputError, match="NaN"):
        wd.two_sample_test([1.0, np.nan, 2.0], [1.0, 2.0, 3.0])


def test_a_witness_matches_columns_by_name():
    x, y = (pd.DataFrame(rows, columns=["a", "b"]) for rows in np.random.default_rng(0).normal(size=(2, 40, 2)))
    test = wd.two_sample_test(x, y, method="gaussian")
    assert np.array_equal(test.witness(x[["b", "a"]]), test.witness(x))
