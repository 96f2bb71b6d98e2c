"""Several groups, trends, windows, covariates and weights. All data are simulated."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import wherediff as wd
from wherediff.design import design_of
from wherediff.design.matrix import ContrastMatrix
from wherediff.design.permutations import Permutations
from wherediff.design.shuffles import least_pvalue, shuffled
from wherediff.pipeline import examine
from wherediff.settings import Settings
from wherediff.table import table_of


def noise(rng, n=300):
    return pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])


def arms(rng, effect):
    table = noise(rng).assign(arm=rng.choice(list("PQRS"), 300, p=[0.4, 0.3, 0.2, 0.1]))
    return table.assign(a=table["a"] + 1.2 * effect * (table["arm"] == "R")), {"group": "arm"}


def arms_of_users(rng, effect):
    user = rng.integers(45, size=300)
    table = (noise(rng) + rng.normal(size=(45, 2))[user]).assign(user=user, arm=user % 3)
    return table.assign(a=table["a"] + 2.5 * effect * (user % 3 == 1)), {"group": "arm", "blocks": "user"}


def dose(rng, effect):
    table = noise(rng).assign(dose=rng.lognormal(0, 2, 300))
    return table.assign(b=table["b"] + 0.25 * effect * np.log(table["dose"])), {"group": "dose", "trend": True}


def weeks(rng, effect):
    day = rng.integers(70, size=300)
    table = noise(rng).assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"))
    return table.assign(a=table["a"] + effect * (day >= 35)), {"group": "when", "every": "week"}


def by_site(rng, effect):
    site = rng.integers(4, size=300)
    in_y = rng.random(300) < 0.15 + 0.2 * site
    table = (noise(rng) + site[:, None]).assign(site=[f"s{i}" for i in site], arm=in_y)
    return table.assign(a=table["a"] + effect * in_y), {"group": "arm", "adjust": ["site"]}


def by_age(rng, effect):
    """The groups' ages differ in a way that no smooth curve follows."""
    age = rng.uniform(20, 80, 500)
    in_y = rng.random(500) < np.where(age > 55, 0.85, 0.25)
    table = noise(rng, 500).assign(age=age, arm=in_y)
    return table.assign(a=table["a"] + np.sin(age / 8), b=table["b"] + effect * in_y), {
        "group": "arm",
        "adjust": ["age"],
    }


def by_season(rng, effect):
    """Twelve years, in each of which both the groups' shares and a feature rise and fall."""
    year = rng.uniform(0, 12, 1000)
    season = np.cos(2 * np.pi * year)
    in_y = rng.random(1000) < 0.5 + 0.3 * season
    table = noise(rng, 1000).assign(year=year, arm=in_y)
    options = {"group": "arm", "adjust": ["year"]}
    return table.assign(a=table["a"] + 1.5 * season, b=table["b"] + 0.5 * effect * in_y), options


def dose_by_age(rng, effect):
    age = rng.normal(size=300)
    dose = age + rng.normal(size=300)
    table = noise(rng).assign(age=age, dose=dose)
    options = {"group": "dose", "trend": True, "adjust": ["age"]}
    return table.assign(a=table["a"] + age**2, b=table["b"] + age + 0.6 * effect * dose), options


def oversampled(rng, effect):
    in_y = np.arange(600) >= 300
    rich = rng.random(600) < np.where(in_y, 0.6, 0.2)
    weight = 1000 * np.where(in_y, np.where(rich, 0.2 / 0.6, 0.8 / 0.4), 0.001)
    table = (noise(rng, 600) + 2 * rich[:, None]).assign(arm=in_y, w=weight)
    return table.assign(a=table["a"] + effect * in_y), {"group": "arm", "weights": "w"}


def weighted_households(rng, effect):
    home = rng.integers(80, size=400)
    table = (noise(rng, 400) + rng.normal(size=(80, 2))[home]).assign(home=home, arm=home % 2)
    table = table.assign(w=rng.lognormal(0, 0.5, 80)[home], a=table["a"] + 2 * effect * (home % 2))
    return table, {"group": "arm", "weights": "w", "blocks": "home"}


METHODS = {
    **dict.fromkeys([arms, arms_of_users, dose, weeks, by_site], "permutations"),
    **dict.fromkeys([by_age, by_season, dose_by_age, oversampled, weighted_households], "sign flips"),
}


def run(case, seed, effect, n_resamples=39):
    frame, options = case(np.random.default_rng(seed), effect)
    table, settings = table_of(frame, **options), Settings.of(n_resamples=n_resamples, rng=seed)
    design = design_of(table, settings)
    return design, examine(table, design, settings)[1].test.pvalue


@pytest.mark.parametrize("case", METHODS)
def test_level_and_power(case):
    pvalues = np.array([run(case, seed, 0)[1] for seed in range(25)])
    for alpha in (0.05, 0.3):
        assert np.sum(pvalues <= alpha) <= stats.binom.isf(0.001, len(pvalues), alpha)
    design, pvalue = run(case, 0, 1, 99)
    assert (design.method, pvalue) == (METHODS[case], 0.01)


@pytest.mark.parametrize("units", [None, 7, 900])
def test_the_matrix_equals_packed_bits(units):
    rng = np.random.default_rng(0)
    block = np.arange(2000) % (units or 2000)
    permutations = Permutations(block % 3 == 0, 30, blocks=units and block)
    labels = permutations.labels()[: units or 2000]
    matrix = ContrastMatrix.of(labels, units and block, 1, 0)
    tile, features = rng.integers(50, size=2000), rng.normal(5, 1, (2000, 3))
    expected = permutations.totals(tile, 50)[:, : matrix.count] - np.outer(np.bincount(tile), permutations.means)
    np.testing.assert_allclose(matrix.totals(tile, 50), expected, atol=1e-3)
    balance = permutations.n_x * permutations.n_y
    for among in (None, np.arange(300, 1500)):
        ours, theirs = (each.mean_differences(features.__getitem__, among) for each in (matrix, permutations))
        np.testing.assert_allclose(ours, theirs * balance / balance.mean(), atol=1e-4)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=3, max_size=6))
def test_shuffles_reach_every_arrangement_within_strata(units):
    codes, stratum = (np.unique(each, return_inverse=True)[1] for each in np.transpose(units))
    copies = shuffled(codes, stratum, 3000, np.random.default_rng(0))
    orders = [
        list(order) for order in itertools.permutations(range(len(codes))) if all(stratum[list(order)] == stratum)
    ]
    arrangements = {tuple(codes[order]) for order in orders}
    assert np.array_equal(copies[:, 0], codes)
    assert set(map(tuple, copies.T)) == arrangements
    renamed = sum(np.array_equal(pd.factorize(np.array(each))[0], pd.factorize(codes)[0]) for each in arrangements)
    assert least_pvalue(codes, stratum, ordered=False) == pytest.approx(renamed / len(arrangements))


def test_flipped_contrasts_know_nothing_of_the_covariate():
    design, _ = run(by_age, 0, 0)
    age = by_age(np.random.default_rng(0), 0)[0]["age"].to_numpy()[design.rows]
    features = np.column_stack([np.ones(len(age)), stats.zscore(age)])
    np.testing.assert_allclose(features.T @ design.contrasts[0].resamples.values, 0, atol=1e-2)


@pytest.mark.parametrize("covariate", [np.repeat(["p", "q", "r", "s"], 75), np.arange(300) * 0.37])
def test_a_confounded_covariate_is_named(covariate):
    table = noise(np.random.default_rng(0)).assign(arm=np.arange(300) >= 150, batch=covariate)
    with pytest.raises(wd.InputError, match="'batch' is completely confounded"):
        wd.compare(table, group="arm", adjust=["batch"])


def test_too_many_groups_are_refused():
    with pytest.raises(wd.InputError, match="100 groups"):
        wd.compare(noise(np.random.default_rng(0)).assign(arm=np.arange(300) % 100), group="arm")
