"""Cohorts with several groups, trends, covariates, repeated measures and few subjects. All data are simulated."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import wherediff as wd
from wherediff.design.shuffles import fitted_affinities, shuffled_given
from wherediff.design.subjects import SubjectDesign
from wherediff.settings import Settings

QUICK = {"n_references": 30, "n_resamples": 199}


def three_and_three(rng):
    return np.repeat([0, 1], 3), {}, 0


def four_pairs(rng):
    return np.arange(8) // 4, {"pairs": np.arange(8) % 4}, np.tile(rng.normal(0, 0.6, 4), 2)


def three_arms(rng):
    return np.arange(12) % 3, {}, 0


def doses(rng):
    return rng.permutation(np.linspace(0, 1.2, 12)), {"trend": True}, 0


def older_cases(rng):
    group = np.arange(16) % 2
    age = rng.normal(size=16) + group
    return group, {"adjust": pd.DataFrame({"age": age, "sex": rng.choice(["f", "m"], 16)})}, -0.5 * age


def three_files_each(rng):
    subject = np.arange(30) // 3
    return subject % 2, {"subject": subject}, rng.normal(0, 0.3, 10)[subject]


def three_visits_some_missed(rng):
    subject, visit = np.divmod(np.delete(np.arange(18), [2, 4, 16, 17]), 3)
    return visit, {"subject": subject}, rng.normal(0, 0.6, 6)[subject]


def one_outlier(rng):
    return np.arange(20) % 2, {}, 4.0 * (np.arange(20) == 0)


METHODS = {
    **dict.fromkeys([three_and_three, four_pairs], "rotations"),
    **dict.fromkeys([three_arms, doses, three_files_each, three_visits_some_missed, one_outlier], "permutations"),
    older_cases: "conditional permutations",
}


def cohort(case, seed, effect, cells=300):
    """The outcome raises the odds of the second of three populations."""
    rng = np.random.default_rng(seed)
    groups, options, nuisance = case(rng)
    raised = groups if options.get("trend") else groups == groups.max()
    odds = np.exp(rng.normal(0, 0.25, (len(groups), 3))) * [6, 1, 3]
    odds[:, 1] *= np.exp(nuisance + effect * raised)
    kinds = [rng.choice(3, cells, p=each / each.sum()) for each in odds]
    return [5 * np.eye(3)[kind] + rng.normal(size=(cells, 3)) for kind in kinds], groups, options


@pytest.mark.parametrize("case", METHODS)
def test_the_population_is_found(case):
    tables, groups, options = cohort(case, 0, 1.8)
    result = wd.compare_cohort(tables, groups, **options, **QUICK)
    assert result.settings["method"] == METHODS[case]
    region = result.assign([[0, 5, 0]])[0]
    assert region >= 0
    assert result.regions["enriched"][region] in {"y", "2", "higher"}


@pytest.mark.parametrize("case", METHODS)
def test_null_copies_have_the_law_of_the_observed_contrast(case):
    """On one normal value a subject, every method should give a t-test's level."""
    groups, options, nuisance = case(rng := np.random.default_rng(0))
    design = SubjectDesign.of(range(len(groups)), groups, Settings.of(n_resamples=399), **options)
    noise = rng.normal(size=(design.unit.max() + 1, 4000))
    effects = design.unit_means(np.zeros((len(groups), 1)) + np.reshape(nuisance, (-1, 1)))
    squares = np.square(design.contrasts.swapaxes(1, 2) @ (noise + (case is not one_outlier) * effects)).sum(axis=0)
    alarms = np.mean(np.mean(squares >= squares[0] - 1e-9, axis=0) <= 0.05)
    assert 0.02 < alarms < 0.065


def test_the_adjusted_contrast_gives_the_regression_t():
    groups, options, _ = older_cases(rng := np.random.default_rng(0))
    design, values = SubjectDesign.of(range(16), groups, Settings.of(), **options), rng.normal(size=(16, 1))
    terms = np.column_stack([groups, np.ones(16), pd.get_dummies(options["adjust"], drop_first=True).astype(float)])
    slopes, squares = np.linalg.lstsq(terms, values[:, 0])[:2]
    t = slopes[0] / np.sqrt(squares[0] / 12 * np.linalg.inv(terms.T @ terms)[0, 0])
    r = design.contrasts[0, :, 0] @ values[:, 0] / np.linalg.norm(design.residuals(values))
    assert r * np.sqrt((design.degrees_of_freedom - 1) / (1 - r**2)) == pytest.approx(t)


def test_level_of_small_cohorts():
    pvalues = []
    for seed in range(30):
        tables, groups, options = cohort([three_and_three, four_pairs][seed % 2], seed, 0, 100)
        pvalues.append(wd.compare_cohort(tables, groups, **options, **QUICK).pvalue)
    assert np.sum(np.array(pvalues) <= 0.05) <= stats.binom.isf(0.002, 30, 0.05)


def test_a_subjects_files_are_not_subjects():
    tables, groups, _ = cohort(three_files_each, 0, 3)
    result = wd.compare_cohort(tables[:12], groups[:12], subject=np.arange(12) // 3, **QUICK)
    assert result.pvalue == result.smallest_pvalue == pytest.approx(1 / 3)


def test_conditional_permutations_have_their_law():
    affinities = np.random.default_rng(0).normal(size=(5, 5))
    orders = np.array([(*first, *second) for first in permutations(range(3)) for second in permutations((3, 4))])
    chances = softmax(affinities[np.arange(5), orders].sum(axis=1))
    copies = shuffled_given(affinities, np.array([0, 0, 0, 1, 1]), 20_001, np.random.default_rng(0))
    assert copies[:, 0].tolist() == list(range(5))
    assert (copies[:, 1:] == orders[:, :, None]).all(axis=1).mean(axis=1) == pytest.approx(chances, abs=0.012)


@pytest.mark.parametrize("strata", [1, 500])
def test_affinities_recover_a_logistic_model(strata):
    rng = np.random.default_rng(0)
    terms, stratum = rng.normal(size=(2000, 2)), np.arange(2000) % strata
    in_y = rng.logistic(size=2000) < terms @ [1.2, -0.5] + rng.normal(size=strata)[stratum]
    affinities = fitted_affinities(terms, in_y[:, None] - in_y.mean(), stratum)
    log_odds = affinities[:, in_y.argmax()] - affinities[:, in_y.argmin()]
    assert np.linalg.lstsq(terms, log_odds)[0] == pytest.approx([1.2, -0.5], abs=0.2)


def test_a_few_older_cases_are_no_finding():
    rng, groups, alarms = np.random.default_rng(0), np.repeat([0, 1], [24, 4]), []
    for seed in range(60):
        age = rng.normal(2 * groups)
        settings = Settings.of(n_resamples=199, rng=seed)
        design = SubjectDesign.of(range(28), groups, settings, adjust=pd.DataFrame({"age": age}))
        squares = np.square(design.contrasts[0].T @ (np.exp(age)[:, None] + rng.normal(size=(28, 20))))
        alarms.append(np.mean(np.mean(squares >= squares[0] - 1e-9, axis=0) <= 0.05))
    assert np.mean(alarms) < 0.07


def test_a_curved_effect_of_a_covariate_is_no_finding():
    rng, groups, alarms = np.random.default_rng(0), np.repeat([0, 1], 12), []
    for seed in range(60):
        age = rng.normal(0, np.where(groups, 0.3, 1))
        settings = Settings.of(n_resamples=99, rng=seed)
        design = SubjectDesign.of(range(24), groups, settings, adjust=pd.DataFrame({"age": age}))
        squares = np.square(design.contrasts[0].T @ (np.cos(age) + 0.2 * rng.normal(size=24)))
        alarms.append(np.mean(squares >= squares[0] - 1e-9) <= 0.05)
    assert sum(alarms) <= stats.binom.isf(0.002, 60, 0.05)


def test_no_group_counts_more_files_a_subject():
    subject = np.r_[np.repeat(np.arange(4), 3), 4, 5, 6, 7]
    design = SubjectDesign.of(range(16), subject >= 4, Settings.of(), subject=subject)
    assert design.unit_means(np.arange(16.0)[:, None]).ravel().tolist() == [0, 3, 6, 9, 12, 13, 14, 15]
    assert [entry.rows for entry in design.left_out] == [8]


def test_a_confounded_covariate_is_named():
    tables, groups, _ = cohort(three_arms, 0, 0)
    with pytest.raises(wd.InputError, match="'site' is completely confounded"):
        wd.compare_cohort(tables, groups, adjust=pd.DataFrame({"age": range(12), "site": np.array([*"pqr"])[groups]}))


def test_a_trend_in_large_and_close_numbers_keeps_its_levels_apart():
    tables, groups, _ = cohort(three_arms, 0, 0, 30)
    result = wd.compare_cohort(tables, 20240101 + groups, trend=True, **QUICK)
    assert result.levels == ("20240101", "20240102", "20240103")
