"""Planted differences, all simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wherediff as wd


def labelled(rng, points, chance, base=0.5):
    in_y = rng.random(len(points)) < chance
    truth = np.sign(chance - base)
    return points[~in_y], points[in_y], np.append(truth[~in_y], truth[in_y])


def f1(result, truth):
    sides = np.append(np.where(result.regions["enriched"] == "y", 1, -1), 0)[result.points["region"]]
    return 2 * np.sum(sides * truth > 0) / (np.count_nonzero(sides) + np.count_nonzero(truth))


def small_population(rng):
    points = rng.normal(size=(3000, 6))
    points[:40] = 1.3 + 0.2 * points[:40]
    return labelled(rng, points, np.where(np.arange(3000) < 40, 1, 0.5))


def disc_among_noise(rng):
    points = rng.normal(size=(4000, 12))
    return labelled(rng, points, np.where(np.hypot(points[:, 2] - 0.5, points[:, 9]) < 0.6, 0.1, 0.5))


def core_in_a_ring(rng):
    points = rng.normal(size=(4000, 2))
    radius = np.hypot(*points.T)
    return labelled(rng, points, np.select([radius < 0.5, radius < 0.8], [0.9, 0.1], 0.5))


def duplicates(rng):
    points = rng.integers(3, size=(3000, 3)).astype(float)
    return labelled(rng, points, np.where((points[:, 0] == 1) & (points[:, 2] == 0), 0.85, 0.5))


def one_to_a_hundred(rng):
    points = rng.normal(size=(15_000, 3)) + 8 * (np.arange(15_000) < 200)[:, None]
    return labelled(rng, points, np.where(np.arange(15_000) < 200, 0.15, 0.008), 0.008)


@pytest.mark.parametrize("case", [small_population, disc_among_noise, core_in_a_ring, duplicates, one_to_a_hundred])
def test_planted_regions_are_found_and_accounted_for(case):
    x, y, truth = case(np.random.default_rng(0))
    result = wd.compare(x, y, n_resamples=199)
    assert f1(result, truth) > 0.8

    region, regions = result.points["region"].to_numpy(), result.regions
    assert np.array_equal(result.assign(np.vstack([x, y])), region)
    assert np.array_equal(regions["n_x"], [np.sum(region[: len(x)] == n) for n in regions["region"]])
    assert np.array_equal(regions["n_y"], [np.sum(region[len(x) :] == n) for n in regions["region"]])
    np.testing.assert_allclose(regions["fold_change"], regions["n_y"] / len(y) / (regions["n_x"] / len(x)))
    assert np.array_equal(region[regions["peak"]], regions["region"])
    assert regions["pvalue"].between(result.pvalue, 0.05).all()
    assert 0 < regions["jsd_share"].sum() <= 1 + 1e-12
    table = pd.DataFrame(np.vstack([x, y])).add_prefix("x")
    for row in regions.query("query != ''").itertuples():
        met = table.eval(row.query).to_numpy()
        assert row.precision == pytest.approx(np.mean(region[met] == row.region))
        assert row.recall == pytest.approx(np.mean(met[region == row.region]))


def test_units_order_and_sides_change_only_noise():
    rng = np.random.default_rng(1)
    x, y, truth = disc_among_noise(rng)
    first = wd.compare(x, y, n_resamples=199)
    rows, columns, units = rng.permutation(len(y)), rng.permutation(12), 10.0 ** rng.integers(-6, 6, 12)
    second = wd.compare((y[rows] * units)[:, columns], (x * units)[:, columns], n_resamples=199)
    assert f1(second, -np.append(truth[len(x) :][rows], truth[: len(x)])) == pytest.approx(f1(first, truth), abs=0.07)
    assert second.jsd == pytest.approx(first.jsd, abs=0.015)
    assert (first.regions["enriched"][0], second.regions["enriched"][0]) == ("x", "y")


def test_null_pairs_and_strays_keep_the_level():
    runs, alarms, strays = 40, 0, 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(2, 250, 2))
        null = wd.compare(x, y, alpha=0.1, n_resamples=49)
        assert null.pvalue <= 0.1 or null.regions.empty
        alarms += null.pvalue <= 0.1
        y[:30] = 5 + 0.2 * y[:30]
        result = wd.compare(x, y, alpha=0.1, n_resamples=49)
        strays += len(set(result.regions["region"]) - set(result.points["region"][250:280])) > 0
    assert max(alarms, strays) <= stats.binom.isf(0.005, runs, 0.1)


def test_a_shortfall_is_seldom_carved_round_single_rows():
    carved = 0
    for rng in np.random.default_rng(0).spawn(10):
        points = rng.normal(size=(6000, 3)) + 8 * (np.arange(6000) < 200)[:, None]
        x, y, _ = labelled(rng, points, np.where(np.arange(6000) < 200, 0.3, 0.006))
        first, *others = wd.compare(x, y, n_resamples=99).regions["enriched"]
        assert first == "y"
        carved += bool(others)
    assert carved <= 2


def test_each_of_many_populations_is_found():
    rng = np.random.default_rng(0)
    samples, centres = rng.normal(size=(2, 5000, 5)), rng.normal(size=(12, 5))
    planted = np.full((2, 5000), -1)
    for number, centre in enumerate(4.5 * centres / np.linalg.norm(centres, axis=1, keepdims=True)):
        rows = number % 2, slice(60 * number, 60 * number + 60)
        samples[rows], planted[rows] = centre + 0.2 * samples[rows], number
    listed = wd.compare(*samples, n_resamples=99)  # in runs, which both samples have, they may count as usual
    assert len(listed.regions) + len(listed.usual) >= 8
    order = rng.permutation(5000)
    result, planted = wd.compare(*samples[:, order], n_resamples=99), planted[:, order]
    recall = (result.points["region"] >= 0).groupby(planted.ravel()).mean()[1:]
    assert recall.min() > 0.5
    assert recall.mean() > 0.9
    assert len(result.regions) >= 8


def test_the_shortfall_that_a_large_excess_leaves_is_no_region():
    x, y = np.random.default_rng(0).normal(size=(2, 1500, 2))
    y[:900] += 20
    regions = wd.compare(x, y, n_resamples=99).regions
    assert regions[["enriched", "n_x", "n_y"]].to_numpy().tolist() == [["y", 0, 900]]


def test_a_slight_shift_is_diffuse_and_its_feature_leads():
    x, y = np.random.default_rng(0).random((2, 20_000, 3))
    y[:, 1] = stats.beta.ppf(y[:, 1], 1.04, 0.96)
    result = wd.compare(x, y, n_resamples=199)
    assert (result.verdict, result.features["feature"][0], result.features["higher_in"][0]) == ("diffuse", "x1", "y")
    assert "diffuse" in result.summary
    assert result.features["distance"][0] == pytest.approx(stats.ks_2samp(x[:, 1], y[:, 1]).statistic, abs=0.003)


def test_a_new_category_and_one_sided_gaps_are_named():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame({"size": rng.normal(size=800), "kind": rng.choice(["a", "b"], 800)}) for _ in range(2))
    y.loc[:59, "kind"], x.loc[:79, "size"] = "c", np.nan
    result = wd.compare(x, y, n_resamples=199)
    assert set(result.regions["description"]) == {"kind == 'c'", "size is missing"}
    new = pd.DataFrame({"kind": ["c", "a", "unheard of"], "size": [0.0, np.nan, 0.0]})
    assert list(result.regions["description"][result.assign(new)[:2]]) == ["kind == 'c'", "size is missing"]


def test_strata_hide_the_batch_but_not_the_effect():
    rng = np.random.default_rng(0)
    batch = np.repeat([0, 1, 0, 1], [1200, 300, 300, 1200])
    rows = rng.normal(size=(3000, 3)) + 3 * batch[:, None]
    null = wd.compare(rows[:1500], rows[1500:], strata=batch, n_resamples=199)
    assert null.jsd < 0.01
    assert null.regions.empty
    rows[1500:1540] = -1.5 + 0.15 * rows[1500:1540]
    result = wd.compare(rows[:1500], rows[1500:], strata=(batch[:1500], batch[1500:]), n_resamples=199)
    assert f1(result, np.repeat([0, 1, 0], [1500, 40, 1460])) > 0.8


def test_blocks_discount_what_one_user_repeats():
    rng = np.random.default_rng(0)
    user = np.arange(1200) // 30
    table = pd.DataFrame(rng.normal(size=(40, 2))[user] + 0.1 * rng.normal(size=(1200, 2)), columns=["a", "b"])
    assert wd.compare(table[:600], table[600:], blocks=False, n_resamples=99).verdict == "localised"
    table["user"] = user
    blocked = wd.compare(table[:600], table[600:], blocks="user", n_resamples=99)
    assert blocked.verdict == "none"
    assert blocked.jsd_interval[0] == 0


def test_rows_thinned_from_large_blocks_are_still_placed_and_counted():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 2)), rng.normal(size=(2400, 2))
    y[::10] = 4 + 0.2 * y[::10]
    result = wd.compare(x, y, blocks=(np.arange(600) // 20, 30 + np.arange(2400) // 80), n_resamples=199)
    assert (result.settings["rows_tested"], result.n_y, len(result.regions)) == (1200, 2400, 1)
    assert result.regions["n_y"][0] == pytest.approx(240, abs=10)
    assert np.array_equal(result.assign(y), result.points["region"][600:])
    assert result.points["discrepancy"][600::10].min() > 10 * result.points["discrepancy"].median()


def test_the_papers_options_give_the_papers_clusters():
    x, y, _ = core_in_a_ring(np.random.default_rng(0))
    x, y = x * [1, 30], y * [1, 30]
    result = wd.compare(x, y, k=80, graph_k=12, delta_max=0.1, rho=0.15, n_resamples=99)
    delta = wd.estimate_discrepancy(x, y, k=80)
    clusters = wd.Landscape(delta, wd.nearest_neighbours(np.vstack([x, y]), 12)).clusters(delta_max=0.1, rho=0.15)
    assert np.array_equal(result.points["discrepancy"], delta)
    assert np.array_equal(result.points["region"], clusters)
    assert np.array_equal(result.assign(x), clusters[: len(x)])
    assert result.regions["pvalue"].min() == 0.01
