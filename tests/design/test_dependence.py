"""Dependence is found where it is, and not in files that are merely sorted. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import toeplitz
from scipy.signal import lfilter

import wherediff as wd
from wherediff.design import design_of
from wherediff.design.runs import find_runs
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


def design(case, seed=0, **options):
    rng = np.random.default_rng(seed)
    return design_of(table_of(case(rng, 0), case(rng, 1), **options), Settings.of(n_resamples=19))


DEPENDENT = {
    series: "as in a series",
    one_slow_column: "as in a series",
    shuffled_log: "close in 'when'",
    two_sensors: "close in 'when'",
    days: "close in 'date'",
    customers: "same 'customer_id'",
    bootstrapped: "are copies",
    schools: "same 'school_id'",
    ninety_days: "close in 'date'",
    faint_drift: "close in 'when'",
    users_and_days: "Both kinds",
    households: "same 'household_id'",
    weak_short_series: "close in 'date'",
    unnamed_subjects: "runs of similar ones",
    joined_orders: "repeat in 'a', 'b', 'c', as after a join",
}


@pytest.mark.parametrize("case", DEPENDENT)
def test_dependence_is_found_and_named(case):
    assert DEPENDENT[case] in design(case).dependence
    assert design(case, blocks=False).unit is None


@pytest.mark.parametrize(
    "case",
    [
        sorted_by_a_column,
        sorted_by_two_keys,
        listed_by_class,
        many_classes,
        one_number_twice,
        one_odd_run,
        discrete,
        spike_among_categories,
        idle_identifier,
    ],
)
def test_independent_rows_stay_so(case):
    assert [design(case, seed).unit for seed in range(5)] == [None] * 5


def test_level_on_dependent_rows():
    pvalues = []
    for case in DEPENDENT:
        for rng in map(np.random.default_rng, range(4)):
            pvalues.append(wd.two_sample_test(case(rng, 0), case(rng, 1), n_resamples=39).pvalue)
    assert np.sum(np.array(pvalues) <= 0.05) <= stats.binom.isf(0.002, len(pvalues), 0.05)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}])
def test_null_copies_of_a_series_vary_as_much_as_the_observed_contrast(options):
    """The variance of each contrast's sum is known exactly, from the series' own correlations."""
    rng, ratios = np.random.default_rng(0), []
    for _ in range(20):
        rows = wandering(rng, 240, 0.8).assign(date=hours(0, 24 * 240)[::24], late=np.arange(240) >= 120)
        table = table_of(rows.assign(w=rng.uniform(0.9, 1.1, 240)) if options else rows, group="late", **options)
        found = design_of(table, Settings.of(n_resamples=199))
        contrasts = found.contrasts[0].resamples.totals(found.rows, 240)
        variances = np.einsum("ib,ib->b", contrasts, toeplitz(0.8 ** np.arange(240)) @ contrasts)
        ratios.append(variances[0] / variances[1:].mean())
    assert 0.85 < np.mean(ratios) < 1.1


def test_rare_flags_in_a_short_log_make_no_series():
    def flags(rng, side):
        return (noise(rng, 60) > 1.6).assign(z=rng.normal(size=60), when=hours(60 * side, 60))

    assert sum(design(flags, seed).unit is not None for seed in range(100)) <= 2


def test_runs_are_cut_where_the_clusters_change():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(12), rng.integers(30, 90, 12))
    groups = [(5 * rng.normal(size=(12, 6))[who] + rng.normal(size=(len(who), 6))) for _ in "xy"]
    np.testing.assert_array_equal(find_runs([rows - rows.mean(axis=0) for rows in groups], rng), [who, who])


def test_rows_dealt_at_random_from_one_series_need_no_blocks():
    rng = np.random.default_rng(0)
    table = wandering(rng, 3000, 0.95).assign(when=hours(0, 3000), arm=np.where(rng.random(3000) < 0.1, "new", "old"))
    assert design_of(table_of(table, group="arm"), Settings.of(n_resamples=19)).unit is None


def test_two_random_walks_are_too_short_to_tell():
    rng = np.random.default_rng(0)
    result = wd.compare(*(noise(rng, 600).cumsum() for _ in "xy"), n_resamples=99)
    assert result.smallest_pvalue > 0.05
    assert "too few" in result.summary.lower()
    assert "No difference" not in result.summary


def test_a_column_of_times_gets_blocks_of_whole_days():
    found = design(days, blocks="date")
    assert "day" in found.dependence
    assert 12 <= len(np.unique(found.unit)) <= 60


def test_blocks_that_only_one_sample_has_are_tested():
    rng = np.random.default_rng(0)
    x, y = noise(rng, 600).assign(who=np.arange(600) % 40), noise(rng, 600).assign(who=np.arange(600) % 55)
    y.loc[y["who"] >= 40, "a"] += 3
    assert wd.two_sample_test(x, y, blocks="who", n_resamples=99).pvalue == 0.01


@pytest.mark.parametrize("options", [{"exclude": "customer_id"}, {"describe": "customer_id"}, {"columns": list("ab")}])
def test_a_column_that_is_not_compared_still_ties_rows(options):
    assert "same 'customer_id'" in design(customers, **options).dependence


def test_each_sensor_of_a_panel_is_a_series():
    def panel(rng, side):
        return pd.concat(wandering(rng, 60, 0.97).assign(sensor=name, when=hours(60 * side, 60)) for name in "pqrstuvw")

    assert "slow wander in 'a', 'b', 'c'" in design(panel).dependence


def test_a_check_fails_if_it_could_not_have_seen_drift():
    rng = np.random.default_rng(0)
    x, y = (noise(rng, 600) for _ in "xy")
    assert wd.compare(x, y, n_resamples=99).gate(fail_above=0.1).passed
    walks = wd.compare(x.cumsum(), y.cumsum(), n_resamples=99)
    assert "too few" in walks.gate(fail_above=0.1).reasons[-1]
    flooded = wd.compare(x, y.take(np.r_[np.arange(600), np.arange(300) % 10]), n_resamples=99)
    assert flooded.gate(fail_share=0.5).reasons == ["10 blocks hold 34% of the rows of y, far more than elsewhere"]


def test_untested_rows_are_placed_in_an_adjusted_design(tmp_path):
    rng = np.random.default_rng(0)
    x, y = (customers(rng, side).assign(sex=lambda rows: rows["customer_id"] % 2) for side in (0, 1))
    result = wd.compare(x, y, adjust="sex", n_resamples=99)
    assert result.settings["rows_tested"] < 3000 == result.points["log2_ratio"].count()


def test_parts_of_the_date_are_not_compared_between_windows():
    rows = noise(np.random.default_rng(0)).assign(when=hours(0), month=hours(0).month, day=hours(0).day)
    assert list(table_of(rows, group="when", every="week", blocks="when").rows) == ["a", "b", "c"]
