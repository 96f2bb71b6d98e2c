"""The options that give columns and rows their roles."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from wherediff import InputError
from wherediff.table import table_of

N = np.arange(240)
ONE = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 2)), columns=["a", "b"]).assign(
    arm=["low", "none", "high", None] * 60,
    dose=[10, 5, 100] * 80,
    when=pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(N * 6, "h"),
)
X, Y = ONE[["a", "b"]][:120], ONE[["a", "b"]][120:]


def counts(table):
    return table.left_out.query("kind == 'rows'")[["column", "sample", "count"]].to_numpy().tolist()


def test_groups_keep_the_inputs_order_and_rows_without_one_are_counted():
    table = table_of(ONE, group="ARM", levels=["none", "high"], keep="a > -9 and dose < 50")
    assert list(table.outcome.cat.categories) == table.names == ["none", "high"]
    assert table.positions.tolist() == ONE.query("arm in ('none', 'high') and dose < 50").index.tolist()
    assert table.outcome.tolist() == ONE["arm"][table.positions].tolist()
    assert counts(table) == [["arm", "neither", 60], ["arm", "neither", 60], ["dose", "x", 20], ["dose", "y", 20]]
    assert table.input_rows["sample"].cat.codes.tolist() == [-1, 0, 1, -1] * 60


def test_numbers_are_ordered_by_size_and_a_trend_keeps_them():
    assert table_of(ONE, group="dose").names == ["dose = 5", "dose = 10", "dose = 100"]
    assert table_of(ONE, group="dose", trend=True).outcome.tolist() == ONE["dose"].tolist()
    assert table_of(ONE, group="dose", trend=True).given_outcome.tolist() == [0, 0, 1] * 80
    assert np.diff(table_of(ONE, group="when", trend=True).outcome).tolist() == [6 * 3600] * 239
    ordered = table_of(ONE, group="arm", trend=True, levels=["none", "low", "high"]).outcome
    assert (ordered.cat.ordered, ordered.max()) == (True, "high")


@pytest.mark.parametrize(
    ("every", "first", "sizes"), [("week", "week of 2024-01-01", [28] * 8 + [16]), ("month", "2024-01", [124, 116])]
)
def test_windows_are_in_the_columns_own_time_zone(every, first, sizes):
    table = table_of(ONE, group="when", every=every)
    assert (table.names[0], table.outcome.value_counts(sort=False).tolist()) == (first, sizes)
    assert table.times["when"][0] == ONE["when"][0].timestamp()


def test_each_role_takes_its_columns_out_of_the_comparison():
    full = ONE.assign(w=N % 5, user_id=N // 2, note="text", junk=[{}, 1.5] * 120)
    table = table_of(full[:120], full[120:], adjust="dose", weights="w", describe="note", exclude=["junk", "arm"])
    assert [list(part) for part in (table.rows, table.covariates, table.described, table.identifiers, table.times)] == [
        ["a", "b"],
        ["dose"],
        ["note"],
        ["user_id", "arm", "note", "junk"],
        ["when"],
    ]
    assert table.weights.tolist() == [1, 2, 3, 4] * 48
    assert counts(table) == [["w", "x", 24], ["w", "y", 24]]
    pd.testing.assert_frame_equal(pd.concat(table.given, ignore_index=True), full)


def test_nested_blocks_are_the_coarser_and_times_are_left_to_the_design():
    full = ONE.assign(visit=N // 2, user=N // 6)
    table = table_of(full, group="dose", blocks=["visit", "user", "when"])
    assert table.blocks.tolist() == (N // 6).tolist()
    assert np.ptp(table.block_times) == 239 * 6 * 3600
    assert table_of(X, Y, blocks=False).independent


def test_a_stratum_of_one_sample_is_counted():
    table = table_of(X.assign(site=N[:120] % 2), Y.assign(site=N[:120] % 3), strata="site")
    assert (counts(table), table.strata.max()) == ([["site", "y", 40]], 1)


def test_named_dates_are_times_and_lists_are_embeddings():
    full = ONE.assign(born=ONE["when"].dt.strftime("%Y-%m-%d"), vector=list(ONE[["a", "b"]].to_numpy()))
    table = table_of(pa.table(full[:120]), pa.table(full[120:]), columns=["born", "vector"])
    assert table.rows.dtypes.tolist() == ["datetime64[us]", float, float]
    assert table.embeddings == {"vector": ["vector[0]", "vector[1]"]}
    assert table.rows["vector[1]"].tolist() == ONE["b"].tolist()


def test_an_arrow_column_that_cannot_be_compared_is_listed_and_may_be_excluded():
    x, y = (pa.table(table.assign(blob=b"\xff")) for table in (X, Y))
    assert table_of(x, y).left_out["column"].tolist() == ["blob"]
    assert table_of(x, y, exclude="blob").left_out["reason"].tolist() == ["excluded"]


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        ([X], {}, "give two tables, or one table and the group option"),
        ([X, Y], {"trend": True}, "needs the group option"),
        ([ONE], {"group": "a"}, "too many for groups. Use the trend option"),
        ([ONE], {"group": "arm", "trend": True}, "a trend needs an order"),
        ([ONE], {"group": "arm", "every": "week"}, "needs times"),
        ([ONE], {"group": "when", "every": "fortnight"}, "every must be one of"),
        ([ONE], {"group": "arm", "levels": ["low", "mid"]}, "levels must be two or more of the groups"),
        ([ONE], {"group": "dose", "adjust": "dose"}, "cannot also be"),
        ([X, Y], {"strata": "a"}, "Give a number to the adjust option"),
        ([X, Y], {"weights": "a"}, "not negative"),
        ([X.assign(w=1), Y], {"weights": "w"}, "'w', which is not in y"),
        ([ONE.assign(u=N % 15, v=N // 15)], {"group": "dose", "blocks": ["u", "v"]}, "'u', 'v' cross each other"),
    ],
)
def test_bad_roles_are_named(tables, options, cause):
    with pytest.raises(InputError, match=cause):
        table_of(*tables, **options)
