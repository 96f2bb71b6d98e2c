"""Covariates that interact, and weights that are heavy. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

import wherediff as wd
from wherediff.design import design_of
from wherediff.pipeline import examine
from wherediff.settings import Settings
from wherediff.table import table_of


def driven(drive, d=2, n=800, *, uniform=False, odds=0.0, shown=lambda z: z):
    """Both the group and the feature `a` follow `drive` of d covariates, which the table shows in some form."""

    def case(rng, effect):
        z = pd.DataFrame(rng.random((n, d)) if uniform else rng.normal(size=(n, d)))
        common = stats.zscore(np.asarray(drive(z), float))
        in_y = rng.random(n) < expit(odds + 1.2 * common)
        a, b, c = rng.normal(size=(3, n))
        table = shown(z).add_prefix("z")
        options = {"adjust": list(table), "blocks": False}
        return table.assign(a=common + a / 2, b=b + effect * in_y, c=c, arm=in_y), options

    return case


def sampled(weight, sizes=(400, 400), *, both=False, rows_a_block=1):
    """Two samples of one population. In y, or in both, a unit is drawn with a chance of 1 over its weight."""

    def case(rng, effect):
        parts = []
        for arm, size in enumerate(sizes):
            units = pd.DataFrame(rng.normal(size=(30 * size, 3)), columns=["a", "b", "c"])
            units["w"] = weight(units["a"], rng) if arm or both else 1.0
            drawn = rng.choice(len(units), size, replace=False, p=1 / units["w"] / np.sum(1 / units["w"]))
            parts.append(units.iloc[drawn].assign(arm=arm, b=lambda rows, arm=arm: rows["b"] + effect * arm))
        table = pd.concat(parts, ignore_index=True)
        if rows_a_block == 1:
            return table, {"weights": "w", "blocks": False}
        table = table.loc[table.index.repeat(rows_a_block)].reset_index(names="home")
        table[["a", "b", "c"]] += rng.normal(0, 0.6, (len(table), 3))
        return table, {"weights": "w", "blocks": "home"}

    return case


def towns(z):
    centres = [(0.3, 0.2), (0.6, 0.8), (0.85, 0.4), (0.15, 0.7)]
    return sum(np.exp(-((z[0] - east) ** 2 + (z[1] - north) ** 2) / 0.02) for east, north in centres)


def gap(z):
    return abs(z[0] - z[1])


COVARIATES = {
    "a place on a map": driven(towns, uniform=True),
    "a product of three": driven(lambda z: z[0] * z[1] * z[2], 3),
    "a gap between two of ten": driven(gap, 10),
    "the size of a sum of eight": driven(lambda z: abs(z.sum(axis=1)), 8),
    "a chequerboard": driven(lambda z: (3 * z[0] // 1 + 3 * z[1] // 1) % 2, uniform=True),
    "a disc": driven(lambda z: z[0] ** 2 + z[1] ** 2 < 1.2),
    "a slope for each level, with gaps": driven(
        lambda z: np.sin(2 + (4 * z[0] // 1) ** 2) * (z[1].where(z[1] < 0.8, 0) - 0.5),
        uniform=True,
        shown=lambda z: pd.DataFrame({0: (4 * z[0] // 1).map("level {}".format), 1: z[1].where(z[1] < 0.8)}),
    ),
    "a rare group": driven(gap, odds=-2.7),
    "a hundred rows": driven(gap, n=100),
}
WEIGHTS = {
    "one in twenty": sampled(lambda a, _: np.where(a > 1, 20.0, 1.0)),
    "one in twenty in both": sampled(lambda a, _: np.where(a > 1, 20.0, 1.0), both=True),
    "lognormal": sampled(lambda a, rng: rng.lognormal(0, 1, len(a)), both=True),
    "growing with a feature": sampled(lambda a, _: np.exp(1.2 * a)),
    "a small sample": sampled(lambda a, rng: rng.lognormal(0, 0.7, len(a)), (1000, 80)),
    "few blocks in one sample": sampled(lambda a, rng: rng.lognormal(0, 0.5, len(a)), (300, 30), rows_a_block=4),
}
CASES = COVARIATES | WEIGHTS


def design(frame, options, seed=0, n_resamples=39):
    table, chosen = table_of(frame, group="arm", **options), Settings.of(n_resamples=n_resamples, rng=seed)
    return table, design_of(table, chosen), chosen


def pvalue(case, seed, effect, n_resamples=39):
    return examine(*design(*case(np.random.default_rng(seed), effect), seed, n_resamples))[1].test.pvalue


@pytest.mark.parametrize(("cases", "runs"), [(COVARIATES, 2), (WEIGHTS, 4)])
def test_level(cases, runs):
    pvalues = np.array([pvalue(case, seed, 0) for case in cases.values() for seed in range(runs)])
    for alpha in (0.05, 0.3):
        assert np.sum(pvalues <= alpha) <= stats.binom.isf(0.002, len(pvalues), alpha)


@pytest.mark.parametrize("name", ["a place on a map", "a disc", "one in twenty", "few blocks in one sample"])
def test_a_shift_is_still_found(name):
    assert pvalue(CASES[name], 0, 1.5) <= 0.05


def test_null_copies_of_a_rare_group_are_as_skewed_as_it_is():
    """Plain signs would give the copies no skewness."""
    values = design(*driven(gap, odds=-2.7)(np.random.default_rng(0), 0))[1].contrasts[0].resamples.values
    assert stats.skew(values[:, 1:], axis=None) == pytest.approx(stats.skew(values[:, 0]), rel=0.25)


def test_one_heavy_row_stands_for_those_that_were_not_drawn():
    """Where y is sampled one in twenty, a row of x adds 20 to the variance under the null. Its own square is 1."""
    rng = np.random.default_rng(0)
    a = np.r_[rng.normal(size=400), stats.truncnorm.rvs(-9, 1, size=399, random_state=rng), 1.5]
    frame = pd.DataFrame({"a": a, "b": rng.normal(size=800), "arm": np.arange(800) >= 400, "w": [1.0] * 799 + [20]})
    found = design(frame, {"weights": "w", "blocks": False}, n_resamples=999)[1]
    values, far = found.contrasts[0].resamples.values, (a[found.rows] > 1) & (found.rows < 400)
    assert values[far, 1:].var() > 5 * np.mean(values[far, 0] ** 2)


@settings(max_examples=4)
@given(st.permutations(["a", "b", "c", "z0", "z1"]), st.booleans())
def test_names_and_order_change_nothing(order, weighted):
    frame, options = COVARIATES["a slope for each level, with gaps"](np.random.default_rng(0), 0)
    frame = frame[:200].assign(w=np.linspace(1, 5, 200))
    options |= {"weights": "w"} if weighted else {"exclude": "w"}
    names = dict(zip(order, "pqrst", strict=True))
    other = frame[[*order, "arm", "w"]].assign(z0=frame["z0"].replace("level 0.0", "the last"))
    renamed = options | {"adjust": [names[name] for name in order if name in options["adjust"]]}
    first, second = (
        design(*each)[1].contrasts[0].resamples.values
        for each in [(frame, options), (other.rename(columns=names), renamed)]
    )
    np.testing.assert_allclose(first, second, atol=1e-3)


def test_covariates_that_together_give_the_group_away_are_named():
    frame, options = driven(gap)(np.random.default_rng(0), 0)
    with pytest.raises(wd.InputError, match="'z0', 'z1' together are completely confounded"):
        design(frame.assign(arm=(frame["z0"] > 0) & (frame["z1"] > 0)), options)


@pytest.mark.parametrize("shown", [{"z0": 1.0, "z1": 2.0}, {"z1": np.nan}, {"z1": lambda rows: rows["z0"]}])
def test_covariates_that_add_nothing_hide_nothing(shown):
    frame, options = driven(gap, n=200)(np.random.default_rng(0), 2)
    frame = frame.assign(**shown, w=np.linspace(1, 2, 200))
    assert examine(*design(frame, options | {"weights": "w"}))[1].test.pvalue <= 0.05
