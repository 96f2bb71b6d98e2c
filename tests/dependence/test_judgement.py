"""Dependence demotes what it explains, and hides nothing else. All data are simulated."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

import wherediff as wd
from wherediff.design import design_of
from wherediff.pipeline import examine
from wherediff.settings import Settings
from wherediff.table import table_of


def noise(rng, n=1500):
    return pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))


def wandering(rng, n=1500, memory=0.7):
    return pd.DataFrame(lfilter([1], [1, -memory], rng.normal(size=(n + 300, 3)), axis=0)[300:], columns=list("abc"))


def hours(start, n=1500):
    return pd.date_range("2024-01-01", periods=n, freq="h") + pd.Timedelta(hours=start)


def series(rng, side):
    return wandering(rng)


def one_slow_column(rng, side):
    return noise(rng).assign(b=wandering(rng, memory=0.9)["b"] + rng.normal(size=1500))


def shuffled_log(rng, side):
    return wandering(rng).assign(when=hours(2000 * side)).sample(frac=1, random_state=rng)


def two_sensors(rng, side):
    return wandering(rng, memory=0.85).assign(when=hours(0))


def days(rng, side):
    day = rng.integers(30, size=1500)
    return (noise(rng) + 0.5 * rng.normal(size=(30, 3))[day]).assign(date=hours(24 * 40 * side, 720)[24 * day])


def customers(rng, side):
    who = rng.zipf(1.3, 1500) % 200
    return (noise(rng) + rng.normal(size=(200, 3))[who]).assign(customer_id=1000 * side + who)


def bootstrapped(rng, side):
    return noise(rng, 700).round(3).sample(1500, replace=True, random_state=rng)


def schools(rng, side):
    which = rng.integers(12, size=400)
    return (noise(rng, 400) + rng.normal(size=(12, 3))[which]).assign(school_id=2 * which + side)


def ninety_days(rng, side):
    return wandering(rng, 90, 0.8).assign(date=hours(24 * 90 * side, 24 * 90)[::24])


def faint_drift(rng, side):
    return (noise(rng) + 0.06 * wandering(rng, memory=0.98)).assign(when=hours(2000 * side))


def users_and_days(rng, side):
    who, day, rows = rng.integers(30, size=600), rng.integers(28, size=600), noise(rng, 600)
    rows[["a", "b"]] += np.column_stack([rng.normal(size=30)[who], rng.normal(size=28)[day]])
    return rows.assign(user=who + 100 * side, date=hours(24 * 28 * side, 720)[24 * day])


def households(rng, side):
    who, rows = rng.integers(120, size=600), noise(rng, 600)
    rows += np.column_stack([rng.normal(size=30)[who // 4], rng.normal(size=(120, 2))[who]])
    return rows.assign(user_id=who + 200 * side, household_id=who // 4 + 200 * side)


def weak_short_series(rng, side):
    return wandering(rng, 120, 0.5).assign(date=hours(24 * 120 * side, 24 * 120)[::24])


def unnamed_subjects(rng, side):
    who = np.sort(rng.integers(16, size=700))
    return noise(rng, 700) + rng.normal(size=(16, 3))[who]


def joined_orders(rng, side):
    customer = noise(rng, 120).round(2).take(rng.integers(120, size=500))
    return customer.assign(amount=rng.lognormal(size=500), item=rng.choice(list("pqr"), 500))


def many_classes(rng, side):
    kind = np.sort(rng.integers(14, size=900))
    return noise(rng, 900) + np.random.default_rng(0).normal(0, 1.5, (14, 3))[kind] + 0.3 * side


def one_number_twice(rng, side):
    rows = noise(rng, 600).assign(a=np.exp(rng.integers(150, size=600) / 50 + side / 7))
    return rows.assign(b=np.log(rows["a"]))


def sorted_by_a_column(rng, side):
    rows = noise(rng)
    return rows.assign(b=rows["a"] ** 2 + 0.3 * rows["b"]).sort_values("a")


def sorted_by_two_keys(rng, side):
    store = rng.integers(60, size=1500)
    rows = noise(rng).assign(b=lambda rows: rows["c"] + 0.3 * rows["b"])
    return (rows + np.sin(store)[:, None]).assign(store=[f"s{i}" for i in store]).sort_values(["store", "c"])


def listed_by_class(rng, side):
    return noise(rng) + 4 * np.cos(np.outer(np.sort(rng.integers(8, size=1500)), [1, 2, 3]))


def one_odd_run(rng, side):
    rows = noise(rng).assign(when=hours(2000 * side))
    rows.loc[500 : 500 + 80 * side, "a"] += 3
    return rows


def discrete(rng, side):
    return pd.DataFrame(rng.integers(12, size=(1500, 3)) + side * rng.integers(2, size=(1500, 1)), columns=list("abc"))


def spike_among_categories(rng, side):
    rows = pd.DataFrame(rng.integers(5, size=(1500, 3)), columns=list("abc"))
    return rows.assign(fare=np.where(rng.random(1500) < 0.3 * side, 0, rng.lognormal(size=1500)))


def idle_identifier(rng, side):
    return noise(rng).assign(session_id=np.arange(1500) + 2000 * side)


def random_walks(rng, side):
    return noise(rng, 600).cumsum()


def seasons(rng, side):
    return wandering(rng) + 3 * np.sin(np.arange(1500) / 240)[:, None]


def panel(rng, side):
    return pd.concat(wandering(rng, 60, 0.97).assign(sensor=name, when=hours(60 * side, 60)) for name in "pqrstuvw")


def judged(x, y=None, n_resamples=39, **options):
    table, settings = table_of(x, y, **options), Settings.of(n_resamples=n_resamples)
    return examine(table, design_of(table, settings), settings)[1]


def pair(case, seed=0):
    rng = np.random.default_rng(seed)
    return case(rng, 0), case(rng, 1)


#: Samples that are alike, and the units that their rows come in.
DEPENDENT = {
    series: "stretches of the rows",
    one_slow_column: "stretches of the rows",
    shuffled_log: "stretches of time in 'when'",
    two_sensors: "stretches of time in 'when'",
    days: "stretches of time in 'date'",
    customers: "values of 'customer_id'",
    bootstrapped: "sets of equal rows|values of '[abc]'",
    schools: "values of 'school_id'",
    ninety_days: "stretches of time in 'date'",
    faint_drift: "stretches of time in 'when'",
    users_and_days: "values of 'user'.*in 'date'|in 'date'.*values of 'user'",
    households: "values of 'household_id'",
    weak_short_series: "stretches of time in 'date'",
    unnamed_subjects: "stretches of the rows",
    joined_orders: "values of '[abc]'",
    random_walks: "stretches of the rows",
    seasons: "stretches of the rows",
    panel: "stretches of",
}


@pytest.mark.parametrize("case", DEPENDENT)
def test_units_are_found_and_named(case):
    assert re.search(DEPENDENT[case], judged(*pair(case)).sentence)
    assert judged(*pair(case), blocks=False).units == ""


def test_level_on_dependent_rows():
    found = [judged(*pair(case, seed)) for case in DEPENDENT for seed in range(4)]
    assert sum(each.test.pvalue <= 0.05 for each in found) <= stats.binom.isf(0.002, len(found), 0.05)
    assert sum(each.of_rows.pvalue <= 0.05 for each in found) > len(found) / 2


@pytest.mark.parametrize("case", [sorted_by_a_column, listed_by_class, many_classes, discrete, idle_identifier])
def test_independent_rows_keep_their_exact_test(case):
    assert all(each.test is each.of_rows for each in (judged(*pair(case, seed)) for seed in range(5)))


@pytest.mark.parametrize("case", [many_classes, one_number_twice, one_odd_run, discrete, spike_among_categories])
def test_a_difference_is_not_taken_for_dependence(case):
    assert [judged(*pair(case, seed)).test.pvalue for seed in range(3)] == [1 / 40] * 3


def test_a_file_sorted_by_two_keys_keeps_its_power():
    for seed in range(3):
        x, y = pair(sorted_by_two_keys, seed)
        assert judged(x, y.assign(a=y["a"] + 0.3)).test.pvalue == 1 / 40


@pytest.mark.parametrize("case", [each for each in DEPENDENT if each not in (ninety_days, weak_short_series)])
def test_an_outage_is_found_whatever_the_units(case):
    x, y = pair(case)
    y = y.assign(a=np.where(np.arange(len(y)) // 60 == 2, -999, y["a"]))
    assert judged(x, y, n_resamples=99).test.pvalue <= 0.05


@pytest.mark.parametrize(
    ("case", "exact"),
    [
        (lambda rng, side: wandering(rng, 20_000, 0.5), (1 + 0.5) / (1 - 0.5)),
        (lambda rng, side: users(rng, side, 2000, 10), 1 + (10 - 1) / 2),
    ],
)
def test_design_effects_are_those_of_theory(case, exact):
    assert judged(*pair(case), n_resamples=3).design_effects.mean() == pytest.approx(exact, rel=0.3)


def users(rng, side, count=120, rows=10):
    who = rng.permutation(count * rows) % count
    return (noise(rng, count * rows) + rng.normal(size=(count, 3))[who]).assign(user_id=who + count * side)


def test_the_same_users_in_both_samples_cancel():
    rng = np.random.default_rng(0)
    table = users(rng, 0, 400, 10)
    x, y = table[::2], table[1::2]
    assert judged(x, y.assign(a=y["a"] + 0.25)).test.pvalue == 1 / 40


def test_rare_flags_in_a_short_log_make_no_series():
    def flags(rng, side):
        return (noise(rng, 60) > 1.6).assign(z=rng.normal(size=60), when=hours(60 * side, 60))

    assert sum(bool(judged(*pair(flags, seed), n_resamples=3).units) for seed in range(100)) <= 2


def test_rows_dealt_at_random_from_one_series_are_independent():
    rng = np.random.default_rng(0)
    table = wandering(rng, 3000, 0.95).assign(when=hours(0, 3000), arm=np.where(rng.random(3000) < 0.1, "new", "old"))
    assert judged(table, group="arm").design_effects.max() < 1.5


@pytest.mark.parametrize("options", [{}, {"blocks": "user_id"}, {"adjust": "c"}])
def test_what_is_demoted_is_still_shown(options, tmp_path):
    x, y = pair(lambda rng, side: users(rng, side, 20, 40))
    wd.compare(x, y, n_resamples=99, **options).save(tmp_path / "result.h5")
    result = wd.load(tmp_path / "result.h5")
    assert (result.verdict, result.rows_pvalue, len(result.regions)) == ("none", 0.01, 0)
    assert "No difference" not in result.summary
    assert result.gate(fail_above=0.001, fail_share=0.001).passed
    assert list(result.usual) == list(result.regions)
    assert (result.usual["pvalue"] > 0.05).all()
    assert result.usual["design_effect"].max() > 2
    for row in result.usual.query("query != ''").itertuples():
        assert (len(x.query(row.query)), len(y.query(row.query))) == (row.rule_n_x, row.rule_n_y)


def test_a_finding_stands_beside_usual_differences():
    x, y = pair(random_walks)
    y.loc[200:259, "b"] = -999
    result = wd.compare(x, y, n_resamples=99)
    assert result.regions[["n_x", "n_y", "design_effect"]].to_numpy().tolist() == [[0, 60, 1]]
    assert (len(result.shifts), len(result.usual) > 0) == (0, True)


def test_given_times_are_the_units():
    assert "the given times" in judged(*pair(days), blocks="date").units


def test_blocks_that_only_one_sample_has_are_tested():
    rng = np.random.default_rng(0)
    x, y = noise(rng, 600).assign(who=np.arange(600) % 40), noise(rng, 600).assign(who=np.arange(600) % 55)
    y.loc[y["who"] >= 40, "a"] += 3
    assert wd.two_sample_test(x, y, blocks="who", n_resamples=99).pvalue == 0.01


@pytest.mark.parametrize("options", [{}, {"exclude": "kunde"}, {"describe": "kunde"}, {"columns": list("ab")}])
def test_a_column_ties_rows_whatever_its_name_and_role(options):
    x, y = (each.rename(columns={"customer_id": "kunde"}) for each in pair(customers))
    assert judged(x, y, **options).units == "values of 'kunde'"


def test_new_prices_for_the_same_products_are_no_new_units():
    rng = np.random.default_rng(0)
    products = pd.DataFrame(rng.lognormal(size=(60, 2)).round(3), columns=["price", "weight"])
    x, y = (products.sample(900, replace=True, random_state=rng) for _ in "xy")
    assert judged(x.assign(tax=x["price"] / 5), y.assign(price=1.2 * y["price"], tax=0.24 * y["price"])).units == ""


def test_untested_rows_are_placed_in_an_adjusted_design():
    x, y = (each.assign(sex=each["customer_id"] % 2) for each in pair(customers))
    result = wd.compare(x, y, adjust="sex", blocks="customer_id", n_resamples=99)
    assert result.settings["rows_tested"] < 3000 == result.points["log2_ratio"].count()


def test_new_prices_are_found_beside_their_products_categories():
    rng = np.random.default_rng(0)
    products = pd.DataFrame({"price": rng.lognormal(3, 0.5, 40).round(2), "aisle": list("pqrst") * 8})
    x, y = (products.sample(900, replace=True, random_state=rng) for _ in "xy")
    assert judged(x, y.assign(price=1.25 * y["price"])).test.pvalue == 1 / 40


def test_an_empty_column_of_times_ties_nothing():
    x, y = (each.assign(when=pd.NaT) for each in pair(idle_identifier))
    assert judged(x, y).units == ""
