"""The charts' geometry, against the data that it stands for."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherediff.report import charts
from wherediff.report.drawing import Drawing, Panel
from wherediff.report.scales import Scale
from wherediff.results.preview import Preview
from wherediff.results.rules import Condition, Rule
from wherediff.space.combinations import Term
from wherediff.space.transform import Feature


def preview_of(values, in_y, region=None, weight=None):
    n = len(in_y)
    region, weight = np.full(n, -1) if region is None else region, np.ones(n) if weight is None else weight
    return Preview(pd.DataFrame(values), np.zeros((n, 2)), np.array(in_y), np.array(region), np.array(weight, float))


def heights(outline):
    return [1000 - int(top) for top in re.findall(r"V(\d+)H", outline)]


@given(st.lists(st.floats(-1e30, 1e30) | st.just(np.nan) | st.integers(-3, 3), min_size=1, max_size=120))
def test_a_scale_keeps_order_and_its_ticks_tell_the_truth(numbers):
    values = np.sort(np.array(numbers, float))
    scale = Scale.of(values, [np.ones(len(values))])
    places = scale.place(values[np.isfinite(values)])
    assert np.all((places >= 0) & (places <= 1))
    assert np.all(np.diff(places) >= 0)
    for place, label in scale.ticks:
        assert scale.place(float(label.replace("\N{MINUS SIGN}", "-"))) == pytest.approx(place, abs=0.01)


def test_rounded_values_fill_their_bins_evenly():
    values = np.tile(np.arange(100) / 10, 20)
    chart = charts.column_chart(preview_of({"v": values}, np.arange(2000) >= 1000), "v")
    assert set(heights(chart.outlines["x"])[1:-1]) == {1000}


def test_a_long_tail_does_not_squeeze_the_rest_into_one_bin():
    values = np.random.default_rng(0).lognormal(10, 2, 2000)
    low, high = Scale.of(values, [np.ones(2000)]).place(np.quantile(values, [0.25, 0.75]))
    assert high - low > 0.2


def test_histograms_weigh_rows_and_mark_the_rule():
    preview = preview_of({"v": [0, 1, 2, 0, 2, np.nan]}, [False] * 3 + [True] * 3, [-1, -1, 0] * 2, [5, 4, 1, 1, 2, 1])
    chart = charts.column_chart(preview, "v", 0, Rule((Condition(Term(0), (Feature("v", "number"),), ">", 1),)))
    assert {name: heights(outline) for name, outline in chart.outlines.items()} == {
        "x": [1000, 800, 200],
        "y": [500, 0, 1000],
        "region": [0, 0, 1000],
    }
    assert (chart.missing["y"], chart.band) == (0.25, pytest.approx((2 / 3, 1)))


def test_bars_show_the_levels_that_differ_and_add_up():
    levels = [*"abcdefghij", *"abcdefghi", None, *"zzzzz"]
    chart = charts.column_chart(preview_of({"v": pd.Categorical(levels)}, np.arange(25) >= 10), "v")
    assert chart.shares["z"] == {"x": 0, "y": pytest.approx(1 / 3)}
    assert {"(missing)", "(others)"} < set(chart.shares)
    assert [sum(shares[sample] for shares in chart.shares.values()) for sample in "xy"] == pytest.approx([1, 1])


def test_a_dot_lies_at_its_rows_values_and_a_badge_on_its_region():
    preview = preview_of({"a": [0.0, 0, 1], "b": [0.0, 1, 1]}, [False, False, True], [-1, -1, 0])
    chart = charts.map_chart(preview, ["a", "b"])
    chart.draw(Panel(drawing := Drawing("", 1000, 1000), 0, 0, 1000, 1000), lambda sample, group: f"{sample} {group}")
    assert re.findall(r'<path d="(.*?)" stroke="(.*?)"', drawing.svg()) == [
        ("M250.0 750.0h.1", "x -1"),
        ("M250.0 250.0h.1", "x -1"),
        ("M750.0 250.0h.1", "y 0"),
    ]
    assert chart.badges == [(0, 0.75, 0.75)]
