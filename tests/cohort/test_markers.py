"""Markers, abundance and state, against least squares and a naive step-down, and on null cohorts. All simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from wherediff.cohort.markers import MarkerTests
from wherediff.design.subjects import SubjectDesign
from wherediff.settings import Settings
from wherediff.significance.markers import Measures, stepped_down
from wherediff.table.markers import Markers

TYPES = ["B", "T", "rare"]
AGE = pd.DataFrame({"age": [31, 45, 38, 52, 41, 36, 47, 58, 55, 61, 44, 66.0]})
DESIGNS = {
    "two groups": (np.arange(12) // 6, {}),
    "pairs": (np.arange(12) // 6, {"pairs": np.arange(12) % 6}),
    "adjusted": (np.arange(12) // 6, {"adjust": AGE}),
    "three groups": (np.arange(12) // 4, {}),
    "trend": (np.arange(12.0) ** 2, {"trend": True}),
    "replicates": (np.arange(16) // 8, {"subject": np.arange(16) // 2}),
    "three and three": (np.arange(6) // 3, {}),
}


def design_of(groups, seed=0, **options):
    return SubjectDesign.of([*map(str, range(len(groups)))], groups, Settings.of(n_resamples=199, rng=seed), **options)


def cells(rng, shift=0.0, odds=(10, 10, 1), n=120):
    """One subject's four markers, of which the last is mostly 0, and its cells' types."""
    odds = odds * np.exp(0.3 * rng.normal(size=3))
    kind = rng.choice(3, n, p=odds / odds.sum())
    values = rng.normal(size=(n, 4)) + 0.1 * rng.normal(size=4) + kind[:, None] + shift
    values[:, 3] *= rng.random(n) < 0.05
    return values, kind


def run(design, subjects):
    members = [np.vstack([kind >= 0, kind == np.arange(3)[:, None]]) for _, kind in subjects]
    moments = [Markers.of(values, "abcd").moments(own) for (values, _), own in zip(subjects, members, strict=True)]
    counts = np.array([[np.bincount(kind + 1, minlength=4)] * 2 for _, kind in subjects])
    return MarkerTests.of(design, pd.DataFrame({"feature": [*"abcd"], "level": ""}), TYPES, moments, counts, "type")


@pytest.mark.parametrize("name", ["two groups", "pairs", "adjusted"])
def test_shifts_and_intervals_are_those_of_least_squares_on_the_subjects_that_have_the_type(name):
    rng, (groups, options) = np.random.default_rng(0), DESIGNS[name]
    subjects = [cells(rng, 0.3 * group, (1, 1, 0 if index in (1, 9) else 1)) for index, group in enumerate(groups)]
    row = run(design_of(groups, **options), subjects).state.set_index(["type", "feature"]).loc["rare", "b"]
    has = np.array([np.any(kind == 2) for _, kind in subjects])
    means = [values[kind == 2, 1].mean() for values, kind in subjects if np.any(kind == 2)]
    others = np.eye(6)[options["pairs"]] if name == "pairs" else np.c_[np.ones(12), options.get("adjust", np.ones(12))]
    model = np.c_[groups, others][has]
    slopes, _, rank, _ = np.linalg.lstsq(model, means)
    variance = np.sum((means - model @ slopes) ** 2) / (10 - rank) * np.linalg.pinv(model.T @ model, 1e-10)[0, 0]
    expected = stats.t.interval(0.95, 10 - rank, slopes[0], np.sqrt(variance))
    assert row[["shift", "shift_low", "shift_high"]].tolist() == pytest.approx([slopes[0], *expected])


@pytest.mark.parametrize("at_once", [1 << 22, 200 * 5])
def test_the_step_down_is_the_naive_one_and_no_bolder_when_its_memory_is_bounded(at_once):
    design, means = design_of(np.arange(14) // 7), np.random.default_rng(0).normal(size=(14, 12))
    means[7:] += np.linspace(0, 3, 12)
    found = stepped_down(design, [[Measures.of_means(design, means, np.full(14, 9.0), np.zeros(12))]], at_once)[0]
    t = np.abs([stats.ttest_ind(means[copy > 0], means[copy < 0]).statistic for copy in design.contrasts[0].T])
    order = np.argsort(-t[0])
    naive = np.maximum.accumulate([np.mean(t[:, order[k:]].max(axis=1) >= t[0, order[k]] - 1e-9) for k in range(12)])
    stepped = at_once // 200
    np.testing.assert_allclose(found[order][:stepped], naive[:stepped])
    assert np.all(found[order] >= naive)
    assert naive[0] < 0.05 < naive[-1]


def test_several_groups_are_judged_by_an_analysis_of_variance():
    groups, means = np.repeat(range(4), [3, 4, 6, 5]), np.random.default_rng(0).normal(size=(18, 5))
    f = stats.f_oneway(*(means[groups == group] for group in range(4))).statistic
    observed = Measures.of_means(design_of(groups), means, np.full(18, 9.0), np.zeros(5)).observed
    np.testing.assert_allclose(observed, (17 + 2) / 2 * np.log1p(f * 3 / 14))


def alarms(name, seed):
    """Return whether a null cohort has a finding among the features, and among abundance and state."""
    (groups, options), rng = DESIGNS[name], np.random.default_rng(seed)
    person = np.asarray(options.get("pairs", options.get("subject", range(len(groups)))))
    own = 0.3 * rng.normal(size=(len(groups), 4))[person] + 0.05 * np.asarray(options.get("adjust", 0))
    found = run(design_of(groups, seed, **options), [cells(rng, shift) for shift in own])
    return [table["pvalue"].min() <= 0.05 for table in (found.features, pd.concat([found.abundance, found.state]))]


@pytest.mark.parametrize("name", DESIGNS)
def test_level(name):
    assert np.sum([alarms(name, seed) for seed in range(40)], axis=0).max() <= stats.binom.isf(0.002, 40, 0.05)


def test_a_type_that_is_scarce_in_the_smaller_group_has_not_changed_its_state():
    groups, alarms = np.arange(16) < 4, 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        found = run(design_of(groups, seed), [cells(rng, odds=(10, 10, 0.5 if few else 20), n=400) for few in groups])
        assert found.abundance.set_index("type")["pvalue"]["rare"] <= 0.05
        alarms += found.state["pvalue"].min() <= 0.05
    assert alarms <= stats.binom.isf(0.002, 60, 0.05)


def test_abundance_is_told_from_state():
    rng, groups = np.random.default_rng(0), np.arange(16) // 8
    subjects = [cells(rng, odds=(10, 10, 1 + 4 * group), n=600) for group in groups]
    for values, kind in subjects[8:]:
        values[kind == 0, 1] += 1
    found = run(design_of(groups), subjects)
    assert found.abundance.query("pvalue <= 0.05 and enriched == 'y'")["type"].tolist() == ["rare"]
    shares = np.array([np.mean(kind == 2) for _, kind in subjects])
    assert found.abundance["fold_change"][0] == pytest.approx(shares[8:].mean() / shares[:8].mean())
    assert found.state.query("pvalue <= 0.05")[["type", "feature"]].to_numpy().tolist() == [["B", "b"]]


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_moments_are_numpys(seed, is_sparse, has_gaps):
    rng = np.random.default_rng(seed)
    values, members = rng.poisson(1.0, (40, 5)) * rng.normal(size=(40, 5)), rng.random((3, 40)) < 0.6
    values[rng.random(values.shape) < 0.1 * has_gaps] = np.nan
    moments = Markers.of(sparse.csc_array(values) if is_sparse else values, "abcde").moments(members)
    np.testing.assert_allclose(moments.means, [np.nanmean(values[own], axis=0) for own in members], atol=1e-6)
    np.testing.assert_allclose(moments.variances, [np.nanvar(values[own], axis=0) for own in members], atol=1e-5)
