import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wherediff as wd
from wherediff.regions.queries import applied
from wherediff.results.rules import Condition, Rule
from wherediff.space.combinations import Term
from wherediff.space.transform import Transform
from wherediff.table import table_of

N = 600
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(10), "D")
#: Each column's ten values, of which the last three are commoner in y.
COLUMNS = {
    "floats": pd.Series(np.arange(10) / 10),
    "single precision": pd.Series(np.arange(10) / 10, dtype="float32"),
    "small integers": pd.Series(np.arange(10) * 25, dtype="uint8"),
    "nullable": pd.Series([None, *range(9)], dtype="Int64"),
    "numbers as text": pd.Series(map(str, range(10)), dtype=object),
    "gaps": pd.Series([*range(7), None, None, None], dtype=float),
    "a code among numbers": pd.Series([*range(7), -999, -999, -999]),
    "durations": pd.Series(pd.to_timedelta(np.arange(10), "min")),
    "dates": pd.Series(DAYS),
    "dates in a zone": pd.Series(DAYS.tz_localize("Asia/Tokyo")),
    "calendar dates": pd.Series([day.date() for day in DAYS]),
    "dates as text": pd.Series(DAYS.strftime("%Y-%m-%d")),
    "booleans": pd.Series([False] * 7 + [True] * 3),
    "booleans and gaps": pd.Series([False] * 4 + [None] * 3 + [True] * 3, dtype="boolean"),
    "booleans spelt two ways": pd.Series(["false"] * 7 + ["TRUE", "true", "TRUE"]),
    "integer categories": pd.Series([*range(7), -1, -2, 50], dtype="category"),
    "awkward text": pd.Series([*"abcdefg", "it's `x`", '"@home" #1', "a\\b\n"]),
    "text and gaps": pd.Series([*"abcdefg", "h", None, None]),
    "times of day": pd.Series([datetime.time(hour) for hour in range(10)]),
    "intervals": pd.Series(pd.cut(np.arange(10), 10)),
    "infinities": pd.Series([*range(7), np.inf, -np.inf, np.inf]),
    "zoned text": pd.Series(DAYS.strftime("%Y-%m-%dT%H:%M:%S+09:00")),
    "day-first text": pd.Series((DAYS + pd.Timedelta(days=5)).strftime("%d/%m/%Y")),
}


def arrow(values, kind):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values).cast(kind)))


def cast(values, kinds):
    return {kind: pd.Series(values).astype(kind) for kind in kinds.split()}


WHOLE = np.arange(10) * 12
SPANS = pd.Series(pd.to_timedelta(WHOLE, "min"))
CLOCKS = (pd.Timestamp(0) + SPANS).dt.time
MOMENTS = pd.Series(pd.date_range("2020-03-08", periods=10, freq="3D"))
TRUTHS, WORDS = WHOLE > 50, [*"abcdefgh", "it's", "NA"]
#: Each quantity's ten values, under the types and spellings that it can have.
TYPES = {
    "whole numbers": {
        **cast(WHOLE, "int8 uint8 int16 uint32 int64 uint64 float16 float32 float64 Int8 UInt64 Float32 Float64"),
        **cast(WHOLE, "object str string Sparse[int] Sparse[float] int8[pyarrow] double[pyarrow]"),
        "decimals": pd.Series(map(Decimal, WHOLE.tolist())),
        "Arrow decimals": arrow(WHOLE, pa.decimal128(25, 2)),
    },
    "fractions": {
        **cast(WHOLE / 100, "float32 float64 Float32 Float64 object str float[pyarrow]"),
        "decimals": pd.Series(Decimal(int(number)) / 100 for number in WHOLE),
        "infinities": pd.Series([*WHOLE[:8] / 100, np.inf, -np.inf]),
        "words for gaps": pd.Series([*map(str, WHOLE[:8] / 100), "n/a", "<LOD"]),
    },
    "durations": {
        **cast(SPANS, "timedelta64[s] timedelta64[ns] duration[ms][pyarrow] object str"),
        "seconds": SPANS.dt.total_seconds(),
        "times of day": CLOCKS,
        "Arrow times": arrow(CLOCKS, pa.time32("s")),
        "clock text": CLOCKS.astype("str"),
        "twelve hours": (pd.Timestamp(0) + SPANS).dt.strftime("%I:%M %p"),
        "ISO": SPANS.map(pd.Timedelta.isoformat),
    },
    "dates": {
        **cast(MOMENTS, "datetime64[s] datetime64[ns] timestamp[ms][pyarrow] date32[pyarrow] object str period[D]"),
        "in a zone": MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Europe/Rome"),
        "in Arrow's zone": arrow(MOMENTS, pa.timestamp("us", "Asia/Tokyo")),
        "zoned text": MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Europe/Rome").astype("str"),
        "calendar dates": MOMENTS.dt.date,
        "far": pd.Series([*MOMENTS[:9].dt.date, datetime.date.max]),
        **{form: MOMENTS.dt.strftime(form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y")},
    },
    "truths": {
        **cast(TRUTHS, "bool boolean bool[pyarrow] object str int64 Float64 Sparse[bool]"),
        "t and f": pd.Series(np.where(TRUTHS, "t", "f")),
    },
    "words": {
        **cast(WORDS, "object str string string[python] category large_string[pyarrow]"),
        "bytes": pd.Series([word.encode() for word in WORDS]),
        "Arrow dictionary": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(WORDS).dictionary_encode())),
    },
    "categories of numbers": {"all": pd.Series(WHOLE, dtype="category")},
    "categories of dates": {"all": MOMENTS.astype("category")},
    "categories of durations": {"all": SPANS.astype("category")},
    "intervals": {"all": pd.Series(pd.interval_range(0, 10))},
}


@pytest.mark.parametrize(("quantity", "first"), [(name, kind) for name, kinds in TYPES.items() for kind in kinds])
@settings(max_examples=2)
@given(data=st.data())
def test_any_condition_has_a_query_that_selects_its_rows_in_any_two_types(quantity, first, data):
    kinds = first, data.draw(st.just(first) | st.sampled_from(list(TYPES[quantity])))
    gaps = data.draw(st.booleans())
    x, y = (TYPES[quantity][kind].reindex([*range(10 + gaps)] * 2).to_frame("v").assign(w=1) for kind in kinds)
    table = table_of(x, y, columns=["v"])
    assert table.column_changes.empty
    transform = Transform.fit(table.rows, "robust")
    (feature,), values = transform.features, transform.values(table.rows)
    expected = {"dates": ["time"], "categories of dates": ["time"], "truths": ["category", "number"]}.get(
        quantity, ["category"]
    )
    assert feature.kind in (["number"] if quantity in ("whole numbers", "fractions", "durations") else expected)
    np.testing.assert_array_equal(values[:8], values[len(x) :][:8])

    if feature.kind == "category":
        levels = tuple(data.draw(st.sets(st.integers(0, len(feature.levels) - 1), min_size=1, max_size=3)))
        conditions = [
            Condition(Term(0), (feature,), sign, levels=levels, gaps=gaps and data.draw(st.booleans()))
            for sign in ("in", "not in")
        ]
    else:
        cut = float(values[data.draw(st.integers(0, 7)), 0])
        conditions = [Condition(Term(0), (feature,), sign, cut) for sign in (">", "<=", "==")]
    conditions += [Condition(Term(0), (feature,), "in", gaps=True), Condition(Term(0), (feature,), "not in")]
    for condition in conditions[:1] + data.draw(st.permutations(conditions[1:]))[:1]:
        query, rows = applied(Rule((condition,)), transform, table.rows, table.given, table.positions)
        met = condition.holds(values)
        assert rows.tolist() == np.flatnonzero(met).tolist()
        assert query or kinds[0] != kinds[1], condition
        for own, part in zip((x, y), np.split(met, 2), strict=True) if query else ():
            assert own.reset_index(drop=True).query(query).index.tolist() == np.flatnonzero(part).tolist()


def samples(values, name):
    rng = np.random.default_rng(0)
    chances = np.repeat([[0.13, 0.03], [0.04, 0.24]], [7, 3], axis=1)
    return [values.take(rng.choice(10, N, p=p)).to_frame(name).assign(noise=rng.normal(size=N)) for p in chances]


def assert_counts(result, x, y):
    assert len(result.regions) > 0
    for row in result.regions.itertuples():
        assert (len(x.query(row.query)), len(y.query(row.query))) == (row.rule_n_x, row.rule_n_y) == (row.n_x, row.n_y)


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_query_selects_its_regions_rows_whatever_the_type(kind):
    x, y = samples(COLUMNS[kind], "v")
    assert_counts(wd.compare(x, y, columns=["v", "noise"], blocks=False, n_resamples=99), x, y)


@pytest.mark.parametrize("name", ["unit price ($)", "HLA-DR", "class", "index", "2013", "größe"])
def test_a_query_runs_whatever_the_columns_name(name):
    x, y = samples(COLUMNS["floats"], name)
    assert_counts(wd.compare(x, y, columns=[name, "noise"], n_resamples=99), x, y)


def test_a_rule_in_a_column_that_pandas_cannot_name_has_counts_but_no_query():
    region = wd.compare(*samples(COLUMNS["floats"], "two\nlines"), n_resamples=99).regions.iloc[0]
    assert (region["query"], region["description"][:9], region["rule_n_y"]) == ("", "two\nlines", region["n_y"])


def test_a_query_allows_for_digits_that_only_one_sample_has():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"v": rng.normal(size=2000).round(1)})
    y = pd.DataFrame({"v": np.r_[rng.normal(size=1500), rng.normal(1.5, 0.1, 500)]})
    result = wd.compare(x, y, blocks=False, n_resamples=99)
    assert result.settings["precision"]["v"][0] == 1
    assert y.query(result.regions["query"][0]).index.tolist() == np.flatnonzero(result.assign(y) == 0).tolist()


def test_a_code_is_named_by_equality():
    x, y = samples(COLUMNS["a code among numbers"], "v")
    assert "v == -999" in set(wd.compare(x, y, n_resamples=99).regions["description"])


def test_a_difference_of_small_integers_does_not_wrap_round():
    rng = np.random.default_rng(0)
    level, gap = rng.integers(20, 230, 3000), rng.integers(-9, 10, 3000)
    table = pd.DataFrame({"sent": level, "received": level + gap}).astype("uint8")
    in_y = rng.random(3000) < np.where(gap > 4, 0.95, 0.5)
    result = wd.compare(table[~in_y], table[in_y], n_resamples=99)
    assert result.regions["description"][0].startswith("sent - received <= -")
    assert_counts(result, table[~in_y], table[in_y])
