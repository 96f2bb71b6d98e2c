"""One event is one finding. The data are simulated."""

import numpy as np
import pandas as pd
import pytest

import wherediff as wd


def rides(seed, n=3000):
    rng = np.random.default_rng(seed)
    miles = rng.gamma(2, 2, n).round(1)
    return pd.DataFrame(
        {
            "fare": (3 + 2.5 * miles * rng.lognormal(0, 0.2, n)).round(2),
            "miles": miles,
            "payment": rng.choice(["card", "cash", "app"], n, p=[0.6, 0.1, 0.3]),
            "riders": rng.integers(1, 5, n),
        }
    )


@pytest.mark.parametrize(
    ("broken", "said"),
    [
        (lambda fare: fare * 100, "is 100 times larger"),
        (lambda fare: fare / 100, "is 100 times smaller"),
        (lambda fare: fare + 50, "is 50 higher"),
        (lambda fare: fare * 0 - 999, "is -999"),
        (lambda fare: fare * np.nan, "is missing"),
    ],
)
def test_a_column_that_broke_within_a_segment_is_one_finding_in_plain_words(broken, said):
    x, y = rides(0), rides(1)
    cash = y["payment"] == "cash"
    y["fare"] = y["fare"].mask(cash, broken(y["fare"]))
    result = wd.compare(x, y)
    assert result.shifts["description"].tolist() == [f"fare {said} where payment == 'cash'"]
    assert y.query(result.shifts["where"][0]).index.equals(y.index[cash])
    assert result.regions["shifted"].tolist() == ["fare"]
    assert result.regions["stability"][0] > 0.9
    assert f"fare {said} where payment == 'cash'" in repr(result)
    assert not result.gate(fail_share=0.05).passed
    assert result.gate(fail_share=0.2).passed


def test_a_column_that_moved_in_all_rows_has_no_segment():
    shifts = wd.compare(rides(0), rides(1).eval("fare = fare * 3")).shifts
    assert shifts[["description", "where"]].values.tolist() == [["fare is 3 times larger in nearly all rows", ""]]


def test_a_segment_that_grew_is_a_region_and_no_shift():
    x, y = rides(0), rides(1)
    result = wd.compare(x, pd.concat([y, rides(2, 9000).query("payment == 'cash' and miles > 4")], ignore_index=True))
    assert result.shifts.empty
    assert result.regions["enriched"].tolist() == ["y"]
    assert set(result.rules[0].columns) == {"payment", "miles"}


@pytest.mark.parametrize("seed", range(5))
def test_a_group_that_did_not_change_gets_no_region(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(4500, 4))
    points[3000:3250] += [5, 0, 0, 0]
    result = wd.compare(pd.DataFrame(points).add_prefix("v").assign(arm=np.repeat([*"abc"], 1500)), group="arm")
    assert result.regions["enriched"].tolist() == ["c"]


def test_rows_that_have_no_value_to_move_add_no_condition():
    x, y = (each.mask(np.outer(each.index % 15 == 0, [True, True, False, False])) for each in map(rides, (0, 1)))
    y["fare"] *= np.where(y["payment"] == "cash", 60, 1)
    assert wd.compare(x, y).shifts["where"].tolist() == ["payment == 'cash'"]
