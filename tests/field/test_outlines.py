"""Planted differences of awkward shapes, all simulated. Each row's chance of being in y is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr

import wherediff as wd


def oblique_corner(rng):
    z = rng.normal(size=(6000, 10))
    return z @ np.linalg.qr(rng.normal(size=(10, 10)))[0], np.where((z[:, 0] > 0.5) & (z[:, 1] > 0.5), 0.92, 0.5)


def ratio_of_prices(rng):
    level, gap = rng.normal(size=(2, 4000))
    prices = np.exp([level + 0.1 * gap, 1 + level - 0.1 * gap])
    return np.column_stack([*prices, rng.normal(size=(4000, 3))]), np.where(gap > 1.1, 0.85, 0.5)


def new_topic(rng):
    spectrum, which = np.arange(1, 151) ** -0.5, np.where(np.arange(2500) < 80, 15, rng.integers(15, size=2500))
    centres = rng.normal(size=(16, 150))
    centres[15] = centres[0] + 0.6 * centres[15]
    points = (centres[which] + rng.normal(size=(2500, 150))) * spectrum
    return points @ np.linalg.qr(rng.normal(size=(150, 150)))[0], np.where(which == 15, 1.0, 0.5)


def segment(rng):
    table = pd.DataFrame({"size": rng.gamma(2, size=5000), "kind": rng.choice(list("abcdefghij"), 5000)})
    table["shop"] = rng.choice([f"s{number}" for number in range(30)], 5000)
    return table, np.where(table["kind"].isin(["b", "e", "j"]) & (table["size"] > 1.5), 0.15, 0.5)


def ring_among_noise(rng):
    z = rng.normal(size=(5000, 6))
    return z, np.where(abs(np.hypot(z[:, 1], z[:, 4]) - 1) < 0.25, 0.9, 0.6)


def planted(case):
    rng = np.random.default_rng(0)
    rows, chance = case(rng)
    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows).add_prefix("v")
    in_y = rng.random(len(table)) < chance
    order = np.argsort(in_y, kind="stable")
    result = wd.compare(table[~in_y], table[in_y], blocks=False, n_resamples=199)
    return result, table.iloc[order].reset_index(drop=True), chance[order]


@pytest.mark.parametrize(
    ("case", "rule"),
    [
        (oblique_corner, None),
        (ratio_of_prices, "v0 / v1 > "),
        (new_topic, ""),
        (segment, "kind in ['b', 'e', 'j'] and size > 1."),
        (ring_among_noise, None),
    ],
)
def test_the_region_the_divergence_and_the_rows_ratios_agree_with_the_truth(case, rule):
    result, table, chance = planted(case)
    region, inside, truth = result.regions.iloc[0], result.points["region"] == 0, chance != np.median(chance)
    assert 2 * np.sum(inside & truth) / (inside.sum() + truth.sum()) > 0.85
    assert np.array_equal(result.assign(table), result.points["region"])
    assert rule is None or (region["description"].startswith(rule) and bool(rule) == bool(region["query"]))

    x, y = (1 - chance) / np.sum(1 - chance), chance / chance.sum()
    discrepancy = 1 - (entr(x / (x + y)) + entr(y / (x + y))) / np.log(2)
    assert result.jsd == pytest.approx((x + y) @ discrepancy / 2, rel=0.35)
    assert np.corrcoef(result.points["discrepancy"], discrepancy)[0, 1] > 0.8
    assert np.sign(result.points["log2_ratio"][truth].mean()) == (1 if region["enriched"] == "y" else -1)
    assert region["fold_low"] * x[inside].sum() <= y[inside].sum() <= region["fold_high"] * max(x[inside].sum(), 1e-300)


def test_more_than_twenty_populations_are_as_many_regions():
    def crowd(rng):
        which = rng.integers(36, size=6000)
        return rng.normal(0, 3, (36, 10))[which] + rng.normal(size=(6000, 10)), np.select(
            [which < 12, which < 24], [0.88, 0.12], 0.5
        )

    result, _, chance = planted(crowd)
    assert 23 <= len(result.regions) <= 24
    assert np.mean((result.points["region"] >= 0) == (chance != 0.5)) > 0.95


def test_one_change_is_one_region_however_many_populations_it_crosses():
    def across(rng):
        points = rng.normal(0, 4, (6, 6))[rng.integers(6, size=6000)] * (np.arange(6) > 1) + rng.normal(size=(6000, 6))
        return points, np.where((points[:, 0] > 0.5) & (points[:, 1] > 0), 0.85, 0.5)

    result = planted(across)[0]
    assert [sorted(rule.columns) for rule in result.rules] == [["v0", "v1"]]


def test_hundreds_of_replaced_levels_are_one_region_a_side():
    rng = np.random.default_rng(0)
    x, y = (
        pd.DataFrame({"v": rng.normal(size=4000), "store": [f"s{k}" for k in rng.integers(first, first + 200, 4000)]})
        for first in (0, 100)
    )
    result = wd.compare(x, y, n_resamples=199)
    assert result.jsd == pytest.approx(0.5, abs=0.04)
    assert sorted(result.regions["enriched"]) == ["x", "y"]
    new = result.regions.query("enriched == 'y'").iloc[0]
    assert set(y.query(new["query"])["store"]) == set(y["store"]) - set(x["store"])
    assert new["description"].endswith("and 92 more]")


@pytest.mark.parametrize("shift", [1, 5])
def test_a_shift_of_everything_is_named_and_buries_nothing(shift):
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.normal(size=(2000, 5)), columns=list("abcde")) for _ in "xy")
    rare = rng.random(2000) < 0.04
    y["a"] += shift
    y.loc[rare, "c"] += 7
    result = wd.compare(x, y, n_resamples=199)
    assert result.shifts["feature"].tolist() == ["a"]
    assert result.shifts["shift"][0] == pytest.approx(shift, abs=0.12)
    assert np.mean((result.points["region"][2000:] == 0) == rare) > 0.995
    assert (result.regions["shifted"][0], set(result.regions["shifted"][1:])) == ("", {"a"})


def test_a_wide_region_of_one_sample_does_not_swallow_small_ones_of_the_other():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.normal(size=(1200, 3)), columns=list("abc")) for _ in "xy")
    x["plan"], y["plan"] = (rng.choice(["free", "paid"], 1200, p=[free, 1 - free]) for free in (0.2, 0.75))
    y.loc[y.index[y["plan"] == "paid"][:40], "b"] += 9
    result = wd.compare(x, y, blocks=False, n_resamples=199)
    assert any(rule.columns == ["b"] for rule in result.rules)


def test_an_added_constant_is_a_shift_though_the_populations_differ_in_spread():
    rng = np.random.default_rng(0)
    high = rng.random((2, 2000, 1)) < 0.25
    x, y = rng.normal(size=(2, 2000, 5)) * np.where(high, 1, 0.15) + 3 * high
    y[:, 2] += 0.7
    shifts = wd.compare(x, y, n_resamples=199).shifts
    assert (shifts["feature"].tolist(), shifts["shift"][0]) == (["x2"], pytest.approx(0.7, abs=0.05))


def test_a_column_that_only_follows_a_shifted_one_makes_no_region_of_its_own():
    x, y = np.random.default_rng(0).normal(size=(2, 6000, 6))
    y[:, 0] += 1
    x[:, 1], y[:, 1] = (0.4 * rows[:, 0] + rows[:, 1] for rows in (x, y))
    assert set(wd.compare(x, y, n_resamples=199).regions["shifted"]) == {"x0"}


def test_a_population_that_moved_by_itself_is_no_shift():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 1500, 5))
    y[rng.random(1500) < 0.5, 0] += 9
    assert wd.compare(x, y, n_resamples=199).shifts.empty


def test_of_three_groups_each_gets_the_region_that_it_has_most_of():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=900)
    table = pd.DataFrame(np.array([[0, 0], [5, 0], [30, 9]])[group] + rng.normal(size=(900, 2)), columns=["a", "b"])
    result = wd.compare(table.assign(g=np.array(["p", "q", "r"])[group]), group="g", n_resamples=199)
    assert sorted(result.regions["enriched"]) == ["p", "q", "r"]


def test_one_outlying_subject_does_not_hide_a_population():
    rng = np.random.default_rng(0)
    shares = np.repeat([0.7, 0.02, 0.08], [1, 9, 10])
    tables = [rng.normal(size=(500, 4)) + 4 * (rng.random((500, 1)) < share) for share in shares]
    result = wd.compare_cohort(tables, np.repeat(["control", "case"], 10), levels=["control", "case"], n_references=50)
    assert result.assign(np.full((1, 4), 4.0))[0] == 0
    assert result.assign(np.zeros((1, 4)))[0] == -1


def test_a_few_rows_far_out_on_all_sides_are_outlined():
    """None of them is near their centre, around which a ball is sought."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 3000, 8))
    y[:20] *= 30
    y[:20, 0] = 4.5 + rng.random(20)
    region = wd.compare(x, y, n_resamples=99, scale="none").points["region"].to_numpy()
    assert (region[3000:3020] >= 0).mean() > 0.8 and (region >= 0).sum() < 40
