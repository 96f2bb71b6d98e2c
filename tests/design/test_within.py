import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from wherediff.design.covariates import linear_terms, orthonormal
from wherediff.design.within import centred_within, mixed, places_within, sums_within


@given(st.integers(0, 999), st.sampled_from([(30,), (30, 1), (30, 4)]))
def test_sums_centring_and_places_are_the_naive_ones(seed, shape):
    rng = np.random.default_rng(seed)
    values, group, weights = rng.normal(size=shape), rng.choice([0, 1, 4], 30), rng.random(30)
    for row, code in enumerate(group):
        own = group == code
        np.testing.assert_allclose(sums_within(values, group)[code], values[own].sum(axis=0))
        mean = np.average(values[own], axis=0, weights=weights[own])
        np.testing.assert_allclose(centred_within(values, group, weights)[row], values[row] - mean, atol=1e-12)
        assert places_within(group)[row] == own[:row].sum()
        assert mixed(weights > 0.9, group)[row] == (len(set(weights[own] > 0.9)) > 1)


def test_equal_values_centre_to_exactly_0_in_their_own_type():
    centred = centred_within(np.full((7, 2), 0.1, np.float32), np.arange(7) % 2)
    assert centred.dtype == np.float32 and not centred.any()


def test_covariates_that_say_nothing_add_no_term():
    day = pd.Series(pd.to_datetime(["2024-01-01"] * 7))
    idle = pd.DataFrame({"dose": 0.1, "day": day, "no day": day.mask([True] * 7), "no dose": np.nan})
    terms = linear_terms(idle.assign(later=day + pd.to_timedelta(range(7), "D")))
    basis = orthonormal(centred_within(terms, np.zeros(7, int)))
    np.testing.assert_allclose(np.abs(basis.T), [np.abs(np.arange(7) - 3) / np.sqrt(28)], atol=1e-12)
