from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bernoulli

import wherediff as wd
from wherediff.comparison.events import _Event, _stretches, events_of
from wherediff.report import events
from wherediff.table import table_of

START = pd.Timestamp("2024-01-01")


def log(n=2400):
    """Eight weeks of simulated rows, in no order."""
    rng = np.random.default_rng(0)
    when = START + pd.to_timedelta(rng.integers(56 * 1440, size=n), "min")
    columns = {"amount": rng.lognormal(size=n), "load": rng.normal(size=n), "shop": rng.choice(list("ABCD"), n)}
    return pd.DataFrame({"order_id": 5000.0 + np.argsort(np.argsort(when)), "when": when, **columns})


def during(rows, first, last):
    return rows["when"].between(START + pd.Timedelta(days=first), START + pd.Timedelta(days=last))


def days(table):
    return ((table[["start", "end"]] - START) / pd.Timedelta(days=1)).to_numpy()


@pytest.fixture(scope="module")
def result():
    """Two outages of one kind, and a lasting change in one shop. The times have a zone, and none aligns with a week."""
    rows = log()
    rows.loc[during(rows, 9, 12) | during(rows, 29.5, 32), "load"] = 7
    rows.loc[during(rows, 43, 56) & (rows["shop"] == "B"), "amount"] *= 1000
    rows["when"] = rows["when"].dt.tz_localize("Asia/Tokyo")
    return wd.compare(rows, group="when", every="week", n_resamples=99)


def test_each_incident_is_one_row_dated_by_the_columns_own_clock(result):
    np.testing.assert_allclose(days(result.events), [[9, 12], [29.5, 32], [43, 56]], atol=0.25)
    assert ["load" in text for text in result.events["description"]] == [True, True, False]
    assert set(" ".join(result.events["regions"]).split()) == set(result.regions["region"].astype(str))


def test_events_are_stored_and_drawn(result, tmp_path):
    result.save(tmp_path / "result.h5")
    pd.testing.assert_frame_equal(wd.load(tmp_path / "result.h5").events, result.events)
    np.testing.assert_allclose([lane.span for lane in events.lanes(result)], days(result.events) / 56)
    assert events.ticks(result)[1] == (pytest.approx(0.25), "2024-01-15")


@pytest.mark.parametrize(("side", "is_told"), [("then", True), ("another time", False)])
def test_an_event_is_told_by_a_shift_only_of_its_own_contrast(result, side, is_told):
    shifts = pd.DataFrame({"feature": ["load"], "side_y": [side], "description": ["load is 7"]})
    regions, first = result.regions.assign(side_y="then"), result.events[:1].assign(feature="load")
    (lane,) = events.lanes(replace(result, shifts=shifts, regions=regions, events=first))
    assert (lane.what == "load is 7") == is_told


@pytest.mark.parametrize(
    ("every", "step"), [("hour", "h"), ("day", "D"), ("month", "MS"), ("quarter", "QS"), ("year", "YS")]
)
def test_the_time_line_knows_every_kind_of_window(result, every, step):
    rows = pd.DataFrame({"when": pd.date_range(START, periods=4, freq=step).repeat(2), "a": [0.5, 0.2] * 4})
    sizes = dict.fromkeys(table_of(rows, group="when", every=every).outcome.cat.categories, 2)
    places, _ = zip(*events.ticks(replace(result, sizes=sizes, settings={"every": every})), strict=True)
    np.testing.assert_allclose(places, [0, 0.25, 0.5, 0.75], atol=0.01)


def test_two_windows_have_events_and_two_samples_have_none(result):
    rows = log(600)
    rows.loc[during(rows, 40, 50), "load"] = 7
    monthly = wd.compare(rows, group=rows.pop("when").dt.normalize(), every="month", n_resamples=99)
    assert [line.partition(":")[0] for line in events.lines(monthly)] == ["2024-02-10 to 2024-02-19"]
    plain = wd.compare(rows[:300], rows[300:], n_resamples=99).events
    assert plain.empty and list(plain) == list(result.events)


def setting(column, value):
    return lambda rows, bad: rows.assign(**{column: rows[column].mask(bad, value)})


@pytest.mark.parametrize(
    ("kind", "span", "spoil"),
    [
        ("hole", (17, 23), lambda rows, bad: rows[~bad]),
        ("copies", (22, 24), lambda rows, bad: pd.concat([rows, rows[bad]])),
        ("gaps", (22, 24), setting("order_id", np.nan)),
        ("emptied", (17, 30), setting("amount", np.nan)),
        ("filled", (0, 10), setting("amount", np.nan)),
        ("collapsed", (21, 37), setting("order_id", 0)),
        ("apart", (21, 35), setting("load", lambda load: load + 100)),
        ("recoded", (21, 56), setting("shop", lambda shop: shop + " shop")),
        ("constant", (14, 28), lambda rows, bad: rows.assign(release=bad.map({True: "new", False: "old"}))),
    ],
)
def test_a_changed_column_is_dated(result, kind, span, spoil):
    rows = log().sort_values("when")
    rows = spoil(rows, during(rows, *span)).assign(load_id=lambda rows: range(len(rows)))
    table = table_of(rows, group="when", every="week", exclude="load_id")
    found = events_of(replace(result, column_changes=table.column_changes, regions=result.regions[:0]), table, "when")
    assert found[["kind", "region"]].to_numpy().tolist() == [[kind, -1]]
    np.testing.assert_allclose(days(found), [span], atol=0.3)


@pytest.mark.parametrize("rates", [(0.1, 0.7), (0.8, 0.1)])
def test_the_stretch_is_that_of_a_naive_scan(rates):
    rows = np.arange(90)
    marks = np.random.default_rng(0).random(90) < np.take(rates, (rows >= 30) & (rows < 55))

    def likelihood(run):
        inside = (rows >= run[0]) & (rows <= run[1])
        return sum(bernoulli.logpmf(part, part.mean()).sum() for part in (marks[inside], marks[~inside]))

    best = max(((first, last) for first in range(1, 50) for last in range(first, 70)), key=likelihood)
    assert list(_stretches(pd.Series(marks))) == [(*best, "more" if rates[1] > rates[0] else "fewer")]


@pytest.mark.parametrize(
    ("span", "kind", "column", "merged"),
    [
        ((110, 190), "more", "a", (100, 200)),
        ((205, 300), "more", "a", (100, 300)),
        ((90, 195), "fewer", "b", (100, 200)),
        ((100, 200), "more", "b", None),
        ((300, 400), "more", "a", None),
        ((150, 155), "more", "a", None),
        ((180, 400), "fewer", "b", None),
    ],
)
def test_which_findings_are_one_incident(span, kind, column, merged):
    event = _Event(100, 200, "more", 0, "", "", "0", {"a"})
    assert event.absorbs(_Event(*span, kind, 1, "", "", "1", {column})) == bool(merged)
    assert (event.start, event.end, event.regions) == (*(merged or (100, 200)), "0 1" if merged else "0")
