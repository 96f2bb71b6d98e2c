"""A nightly check on a simulated log, whose load wanders and whose amounts follow the day and the week."""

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


def log(weeks=5, seed=0):
    rng, when = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=weeks * 7 * 48, freq="30min")
    cycles = 15 * (when.day_of_week >= 5) + 10 * np.sin(when.hour / 24 * 2 * np.pi)
    return pd.DataFrame(
        {
            "when": when,
            "key": [f"k{row}" for row in range(len(when))],
            "load": lfilter([1], [1, -0.98], rng.normal(size=len(when) + 300))[300:].round(1),
            "amount": rng.normal(50, 5, len(when)) + cycles,
            "month": when.month,
        }
    )


def split(rows, days=7):
    return rows[: -48 * days], rows[-48 * days :].reset_index(drop=True)


def check(history, latest, **options):
    return wd.compare(history, latest, n_resamples=99, **options).gate(fail_share=0.01)


DAY = np.arange(7 * 48) // 48
INCIDENTS = {
    "gaps": (lambda week: week.assign(load=week["load"].mask(DAY == 2)), None),
    "a default": (lambda week: week.assign(load=week["load"].mask(DAY == 2, -999)), None),
    "stuck": (lambda week: week.assign(load=week["load"].mask(DAY // 2 == 1, 0.1)), None),
    "a shift under the cycles": (lambda week: week.assign(amount=week["amount"] + 8), None),
    "keys lost": (lambda week: week.assign(key=week["key"].mask(DAY == 2)), ["key", "gaps"]),
    "loaded twice": (lambda week: pd.concat([week, week[DAY == 2]]), ["(all columns)", "copies"]),
    "keys used twice": (
        lambda week: week.assign(key=week["key"].mask(DAY == 2, week["key"].shift(48))),
        ["key", "copies"],
    ),
    "a day missing": (lambda week: week[DAY != 2], ["when", "hole"]),
}


@pytest.mark.parametrize("days", [1, 7])
def test_cycles_and_wander_pass(days):
    assert sum(not check(*split(log(seed=seed), days)).passed for seed in range(6)) <= 1


@pytest.mark.parametrize("name", INCIDENTS)
def test_an_incident_fails_on_any_seed(name):
    (history, week), (incident, change) = split(log()), INCIDENTS[name]
    assert not any(check(history, incident(week), rng=seed).passed for seed in range(2))
    assert table_of(history, incident(week)).column_changes[["column", "kind"]].to_numpy().tolist() == [change] * bool(
        change
    )


@pytest.mark.parametrize("name", ["gaps", "a default", "keys lost", "loaded twice", "a day missing"])
def test_an_incident_that_is_now_history_passes(name):
    history, week = split(log())
    history = pd.concat([INCIDENTS[name][0](history[: 7 * 48]), history[7 * 48 :]])
    assert check(history, week).passed


@pytest.mark.parametrize("value", [-999, np.nan, 0.1])
def test_an_incident_in_a_sample_longer_than_its_history_fails(value):
    history, rest = split(log(9), days=56)
    assert not check(history, rest.assign(load=rest["load"].mask(rest.index // 700 == 1, value))).passed


def test_more_history_is_sharper():
    def pvalue(weeks, seed):
        history, week = split(log(27, seed)[-(weeks + 1) * 7 * 48 :].drop(columns="amount"))
        return wd.two_sample_test(history, week.assign(load=week["load"] + 12), n_resamples=99).pvalue

    assert np.mean([pvalue(26, seed) for seed in range(4)]) < np.mean([pvalue(2, seed) for seed in range(4)])


def test_level_of_windows():
    runs, settings = 20, Settings.of(n_resamples=39)
    tables = [table_of(log(8, seed), group="when", every="week") for seed in range(runs)]
    alarms = sum(examine(table, design_of(table, settings), settings)[1].test.pvalue <= 0.05 for table in tables)
    assert alarms <= stats.binom.isf(0.005, runs, 0.05)


def test_a_window_is_judged_by_the_other_windows():
    rows = log(8)
    rows.loc[3 * 7 * 48 : 4 * 7 * 48 - 1, "amount"] += 15
    result = wd.compare(rows, group="when", every="week", n_resamples=99)
    assert "week of 2024-01-22" in set(result.regions["side_y"])


def test_a_flood_of_a_few_rows_fails():
    x, y = (pd.DataFrame(each) for each in np.random.default_rng(0).normal(size=(2, 600, 3)))
    assert check(x, y).passed
    assert not check(x, y.take(np.r_[np.arange(600), np.arange(300) % 10])).passed


def test_a_diffuse_difference_counts_by_the_share_that_it_moves():
    x, y = np.random.default_rng(0).random((2, 20_000, 1))
    result = wd.compare(
        x, y - 0.112 * y * (1 - y), n_resamples=99
    )  # which moves the distribution function by up to 0.028
    assert result.verdict == "diffuse"
    assert (result.gate(fail_share=0.015).passed, result.gate(fail_share=0.05).passed) == (False, True)


def test_parts_of_the_date_are_not_compared_between_times():
    rows = log().assign(day=lambda rows: rows["when"].dt.day)
    assert list(table_of(rows, group="when", every="week", blocks="when").rows) == ["load", "amount"]
    assert list(table_of(*split(rows)).rows) == ["load", "amount"]
    assert list(table_of(rows[::2], rows[1::2]).rows) == ["load", "amount", "month", "day"]
