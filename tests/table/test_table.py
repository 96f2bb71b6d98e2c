from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherediff import InputError
from wherediff.space.transform import Transform
from wherediff.table import table_of


def prepare(x, y, **options):
    table = table_of(x, y, **options)
    transform = Transform.fit(table.rows, "robust")
    points = transform.points(transform.values(table.rows))
    return SimpleNamespace(transform=transform, points=points, positions=table.positions, left_out=table.left_out)


def tables(n=300, **extra):
    rng = np.random.default_rng(0)
    pair = [pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n)}) for _ in range(2)]
    return [table.assign(**{name: values[side] for name, values in extra.items()}) for side, table in enumerate(pair)]


def reasons(prepared):
    return dict(zip(prepared.left_out["column"], prepared.left_out["reason"], strict=True))


@given(st.integers(-100, 100), st.floats(-1e3, 1e3))
def test_units_change_no_point(exponent, offset):
    x, y = tables()
    moved = [table.assign(a=(table["a"] + offset) * 10.0**exponent) for table in (x, y)]
    np.testing.assert_allclose(prepare(*moved).points, prepare(x, y).points, atol=1e-5)


def test_no_column_takes_over_the_distance():
    rng = np.random.default_rng(1)
    x, y = tables(
        2000,
        cauchy=rng.standard_cauchy((2, 2000)),
        skewed=rng.lognormal(0, 4, (2, 2000)),
        nearly_constant=1e6 * (rng.random((2, 2000)) < 0.002),
        jittered=(rng.random((2, 2000)) < 0.05) + 1e-9 * rng.normal(size=(2, 2000)),
    )
    x.loc[0, "a"] = 1e300
    points = prepare(x, y).points
    assert abs(points).max() <= 6
    assert points.std(axis=0).max() < 1.7
    assert points[:, 0].std() > 0.9


def test_columns_are_matched_by_name():
    x, y = tables()
    prepared = prepare(x.assign(extra=1.0), y[["b", "a"]])
    assert np.array_equal(prepared.points, prepare(x, y).points)


N = np.arange(300)
SHUFFLED = np.random.default_rng(0).permutation(300)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("c", [0.3, 0.1 + 0.2], "constant"),
        ("c", [np.nan, np.nan], "empty"),
        ("c", [N, N + 300], "a row number"),
        ("c", [SHUFFLED, SHUFFLED + 1000], "a row number"),
        ("userId", [N // 3 * 7, N // 3 * 7 + 5000], "an identifier"),
        ("c", [[f"k{i}" for i in N], [f"m{i}" for i in N]], "an identifier or free text: its values rarely repeat"),
        ("c", [[f"{i // 9}.png" for i in N + first] for first in (0, 306)], "a file name"),
        ("c", [[f"2024-0{m}-{1 + i % 28:02}" for i in N] for m in (1, 2)], "a timestamp"),
        ("c", [pd.date_range("2024", periods=300), pd.date_range("2025", periods=300)], "a timestamp"),
        ("created_at", [1.7e9 + SHUFFLED * 60.5, 1.8e9 + SHUFFLED * 60.5], "a timestamp"),
        ("Time (s)", [N * 0.1, N * 0.2], "a clock"),
        ("total", [N * 1.5 + 0.25, N * 1.5 + 450.25], "a clock"),
        ("HDR-V", [N // 7 * 0.1, N // 5 * 0.1], "a clock"),
        ("date", [20240101 + N % 28, 20240201 + N % 28], "a timestamp"),
        ("c", [[f"{m}/{1 + i % 28}/24" for i in N] for m in (1, 2)], "a timestamp"),
        ("c", [[f"{1 + i % 28} Jan 2024" for i in N], [f"Feb {1 + i % 28}, 2024" for i in N]], "a timestamp"),
        ("c", [pd.period_range("2024", periods=300), pd.period_range("2025", periods=300)], "a timestamp"),
        ("order_no", [3 * N, 3 * N + 900], "an identifier"),
        ("userid", [N // 3, N // 3 + 100], "an identifier"),
        ("who", [[f"N{i // 3}" for i in N + first] for first in (0, 300)], "an identifier"),
        ("user", [[f"a{i // 10}" for i in N], [f"b{i // 10}" for i in N]], "an identifier"),
        ("tailnum", [[f"N{i // 3 * step}" for i in N] for step in (2, 3)], "an identifier"),
        ("file", [[f"{i // 9}.nd2" for i in N + first] for first in (0, 306)], "a file name"),
    ],
)
def test_columns_that_say_nothing_are_left_out(name, values, reason):
    prepared = prepare(*tables(**{name: values}))
    assert reasons(prepared) == {name: reason}
    assert prepared.transform.columns == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", [N * 17 + N % 3, N * 19 + N % 4]),
        ("Time", [N**2.0, N**2.5]),
        ("device", [[f"m{i // 9}" for i in N], [f"m{i // 12}" for i in N]]),
        ("visits_per_user", [SHUFFLED**2 // 200, SHUFFLED**2 // 150]),
        ("customer", [SHUFFLED // 2, SHUFFLED * 2 // 3]),
        ("reaction_time", [N * 0.1, N * 0.2]),
        ("time", [SHUFFLED * 0.1, SHUFFLED * 0.2]),
        ("store_id", [N % 4, N % 5]),
        ("store_id", [N % 60, 30 + N % 60]),
        ("file_type", [[".pdf", ".png", ".exe"] * 100, [".pdf", ".exe"] * 150]),
        ("day", [["2024-01-01", "2024-01-02"] * 150, ["2024-01-02", "2024-01-03"] * 150]),
        ("response_time_ns", [1.4e9 + SHUFFLED**3, 1.41e9 + SHUFFLED**3]),
        ("score", [N * 0.31, N * 0.43]),
        ("acid", [SHUFFLED**2, SHUFFLED**2 + 1]),
        ("time", [-np.log(1 - N / 300), -2 * np.log(1 - N / 300)]),
        ("revenue", [1e9 + N * 1e5, 1.01e9 + N * 1e5 + N % 7]),
        ("serial_interval", [N % 30, N % 40]),
        ("price_idx", [N % 30, N % 40]),
        ("city", [["US"] * 210 + [f"t{i}" for i in range(90)], ["US"] * 120 + [f"t{i % 90}" for i in range(180)]]),
    ],
)
def test_measurements_that_resemble_bookkeeping_stay(name, values):
    assert name in prepare(*tables(**{name: values})).transform.columns


def test_counts_in_groups_of_two_are_no_row_numbers():
    table = pd.DataFrame({"count": [41, 52, 47, 60, 55, 38, 49, 66], "a": [0.5, 1.5] * 4})
    assert "count" in table_of(table, group=N[:8] // 2).rows


def test_a_constant_with_one_sided_gaps_stays():
    x, y = tables(5000, flag=[1.0, 1.0])
    y = y[:200].assign(flag=[1.0, np.nan] * 100)
    assert "flag" in prepare(x, y).transform.columns


def test_whole_number_names_are_names():
    x, y = (table.set_axis([2019, 2020], axis=1) for table in tables())
    assert np.array_equal(prepare(x, y[[2020, 2019]]).points, prepare(x, y).points)
    assert prepare(x, y, columns=[2020]).transform.columns == ["2020"]


def test_named_columns_are_used_as_they_are():
    assert prepare(*tables(id=[N, N + 300]), columns=["id", "b"]).transform.columns == ["b", "id"]


def test_rows_with_gaps_stay():
    x, y = tables()
    x.loc[[3, 7], "a"], y.loc[0, "b"] = np.nan, np.inf
    prepared = prepare(x, y)
    assert prepared.positions.tolist() == list(range(600))
    assert prepared.left_out.empty


@pytest.mark.parametrize(("in_x", "in_y"), [(300, 300), (0, 30)])
def test_many_or_one_sided_gaps_become_a_feature(in_x, in_y):
    x, y = tables(3000)
    x.loc[: in_x - 1, "a"], y.loc[: in_y - 1, "a"] = np.nan, np.nan
    prepared = prepare(x, y)
    assert len(prepared.positions) == 6000
    assert prepared.transform.axes.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x, y: (x[:0], y), "x is empty"),
        (lambda x, y: (x[:1], y), "x has 1 row to compare"),
        (lambda x, y: (x.to_numpy(), y.to_numpy()[:, :1]), "y has 1 columns where 2"),
        (lambda x, y: (x, y.add_prefix("other ")), "share no column"),
        (lambda x, y: (x[["a", "a"]], y), "two columns named 'a'"),
        (lambda x, y: (x.assign(a=[*x["a"][1:], "oops"]), y), "'a' holds numbers and also the text 'oops'"),
        (lambda x, y: (x.assign(a=[1, 2, 3] * 99 + [1, 2, "n.d."]), y.assign(a=2)), "the text 'n.d.'"),
        (lambda x, y: (x.assign(a=[[1], [1, 2]] * 150), y.assign(a=[[1]] * 300)), "of one length"),
        (lambda x, y: (pd.DataFrame({"id": N}), pd.DataFrame({"id": N})), "no column is left"),
        (lambda x, y: (np.zeros((3, 3, 3)), y), r"shape is \(3, 3, 3\)"),
        (lambda x, y: (np.broadcast_to(0.0, (2, 30_000)), y), "past the limit"),
    ],
)
def test_bad_tables_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        prepare(*change(*tables()))
