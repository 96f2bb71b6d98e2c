"""One quantity in many forms: durations, truths, codes, vectors, zones and partition keys."""

import datetime
import json
import shutil

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import wherediff as wd
from wherediff.jobs.reading import load_samples
from wherediff.plumbing.checks import InputError
from wherediff.readers import align, arrow_frame, durations, read_table
from wherediff.table import table_of

NOISE = np.random.default_rng(0).normal(size=(2, 60))


@pytest.fixture
def column(tmp_path):
    """Write cells as a column v of a CSV file, and return its path."""

    def write(cells, name="x.csv"):
        pd.DataFrame({"v": cells, "w": "a"}).to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    return write


def from_files(*files, **options):
    loaded = load_samples([str(file) for file in files], **options)
    return table_of(*loaded.tables, **loaded.arguments)


def pair(x, y):
    return [pd.DataFrame({"v": values, "noise": noise}) for values, noise in zip((x, y), NOISE, strict=True)]


@given(st.timedeltas(datetime.timedelta(days=-999), datetime.timedelta(days=999)))
def test_every_spelling_of_a_duration_gives_its_seconds(span):
    spellings = [str(span), str(pd.Timedelta(span)), pd.Timedelta(span).isoformat(), durations.written(span)]
    np.testing.assert_allclose(durations.parse(pa.array(spellings)).seconds, span.total_seconds(), rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["9:30", "n/a", "17:05"], [34_200, np.nan, 61_500]),
        (["12:00 am", "12:30 PM", "1:00:01 p.m."], [0, 45_000, 46_801]),
        (["5:02.4", "61:00,5"], [302.4, 3660.5]),
        (["10:15", "10:15:30", "10:15:30+02"], [36_900, 36_930, 36_930]),
        (["3 days", "-1 days -02:00:00", "-1.06:00:00"], [259_200, -93_600, -108_000]),
    ],
)
def test_clock_text_is_seconds(column, cells, seconds):
    np.testing.assert_array_equal(read_table(column(cells)).frame["v"], seconds)
    assert read_table(column(cells), text="v").frame["v"].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["59:30", "1:02:10"], "line 2: '59:30' .* hours or minutes"), (["0:01:00", "0:02:00", "DNF"], "line 4.*'DNF'")],
)
def test_doubtful_clock_text_is_refused(column, cells, message):
    with pytest.raises(InputError, match=message):
        read_table(column(cells))


@pytest.mark.parametrize(
    "cells",
    [
        ["1:100", "1:10"],
        ["2:1", "0:0"],
        ["(1,25)", "(3,40)"],
        ["P", "PT"],
        ["1.2.10", "1.3.11"],
        ["30 days", "60 days", "now"],
        ["9:00", "9:30", "late"] * 2,
    ],
)
def test_what_only_resembles_a_time_is_text(column, cells):
    assert read_table(column(cells)).frame["v"].tolist() == cells


def test_marks_among_a_frames_durations_are_gaps():
    cells = [f"0:{minute:02}:00" for minute in range(59)] + ["DNF"]
    np.testing.assert_array_equal(table_of(*pair(cells, cells), columns="v").rows["v"][57:60], [3420, 3480, np.nan])


def test_an_accountants_negative_sums(column):
    cells = ["(1,234.50)", "(0.31)", "7.25-", "-3", "1e-2", "2.5", "(5)"]
    assert read_table(column(cells)).frame["v"].tolist() == [-1234.5, -0.31, -7.25, -3, 0.01, 2.5, -5]


def test_a_day_or_more_in_a_workbooks_plain_clock_format(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["took"])
    for row, days in enumerate([0.25, 1, 1.25], 2):
        book.active.cell(row, 1, days).number_format = "h:mm:ss"
    book.save(tmp_path / "x.xlsx")
    assert read_table(tmp_path / "x.xlsx").frame["took"].tolist() == [21_600, 86_400, 108_000]


@pytest.mark.parametrize(
    "kind", [pa.time32("s"), pa.time32("ms"), pa.time64("ns"), pa.duration("s"), pa.duration("ns")]
)
def test_arrows_times_are_seconds(kind):
    ticks = pa.array([90 * {"s": 1, "ms": 1000, "ns": 10**9}[kind.unit], None], f"int{kind.bit_width}")
    np.testing.assert_array_equal(arrow_frame(pa.table({"v": ticks.cast(kind)}))["v"], [90, np.nan])


def test_a_condition_takes_a_clock_or_a_truth(column):
    spans = pd.Series(pd.to_timedelta(np.arange(60), "min"))
    for values in spans, spans.astype("str"), (pd.Timestamp(0) + spans).dt.time:
        assert len(table_of(*pair(values, values), keep="v >= 0:50:00").rows) == 20
    assert len(from_files(*[column(spans)] * 2, keep="v >= 0:50:00").rows) == 20
    truths = np.arange(60) < 10
    assert len(table_of(*pair(truths, truths.astype(int)), keep="v == true").rows) == 20


@pytest.mark.parametrize("words", [(0, 1), (0.0, 1.0), ("0", "1"), ("FALSE", "TRUE"), ("f", "t"), ("No", "Yes")])
def test_truths_are_alike_in_any_spelling(tmp_path, column, words):
    truths = np.arange(60) % 3 == 0
    x, y = pair(truths, np.take(words, truths.astype(int)))
    x.assign(w="a")[["v", "w"]].to_parquet(typed := tmp_path / "x.parquet")
    for table in table_of(x, y), table_of(y, x), from_files(typed, column(y["v"])):
        assert table.column_changes.empty
        assert table.rows["v"][:60].tolist() == table.rows["v"][60:].tolist()
    first, second = align(map(read_table, (typed, column(y["v"]))))
    assert first.frame["v"].tolist() == second.frame["v"].tolist()


def test_truths_of_joined_tables_and_of_new_rows(column):
    x, y = pair(np.arange(60) < 5, (np.arange(60) < 55).astype(int))
    joined = pd.concat([x.astype({"v": object}).assign(g="x"), y.assign(g="y")])
    for table in table_of(joined, group="g"), from_files(column(joined["v"]), column(x["v"], "y.csv")):
        assert list(table.rows["v"].cat.categories) == ["False", "True"]
    result = wd.compare(x, y.astype({"v": bool}), blocks=False, n_resamples=99)
    assert result.assign(y).tolist() == result.assign(y.astype({"v": bool})).tolist()
    assert result.assign(y)[0] >= 0


@pytest.mark.parametrize(
    "cells",
    [
        ["536378", "536379", "C536379"],
        ["22423", "85123A", "21730", "POST"],
        ["113803", "PC 17599", "373450"],
        ["250.01", "428.0", "V58.6"],
        ["1", "22", "X"],
        ["2", "4", "more"] * 2,
        ["12", "12b", "14"],
    ],
)
def test_numerals_among_codes_are_text(column, cells):
    assert read_table(column(cells)).frame["v"].tolist() == cells


@pytest.mark.parametrize("word", ["n.d.", "ND", "<5", "unknown", "***", "not measured", "12 kg", "about 3", "error"])
@pytest.mark.parametrize("numbers", [[1, 2, 3] * 20, range(60), NOISE[0]])
def test_a_mark_for_a_gap_is_refused_in_a_text_file(column, numbers, word):
    with pytest.raises(InputError, match="line 62"):
        read_table(column([*numbers, word]))


def test_a_column_that_is_typed_as_text_is_never_refused():
    for word in "C17", "unknown":
        cells = [*map(str, np.arange(59) % 7), word]
        assert word in table_of(*pair(cells, cells)).rows["v"].cat.categories
    cells = [*map(str, NOISE[0, 1:]), "<LOD"]
    np.testing.assert_array_equal(table_of(*pair(cells, cells)).rows["v"][:60], [*NOISE[0, 1:], np.nan])


def test_codes_are_text_also_in_the_sample_that_has_no_letter(column):
    plain = [f"{code:03}" for code in np.arange(60) % 7]
    lettered = [*plain[:59], "C17"]
    files = column(plain), column(lettered, "y.csv")
    for table in from_files(*files), table_of(*pair(plain, lettered)), table_of(*map(pd.read_csv, files)):
        assert table.column_changes.empty
        assert table.rows["v"][:59].tolist() == table.rows["v"][60:119].tolist()
        assert table.rows["v"].iloc[-1] == "C17"


MATRIX = np.arange(8.0).reshape(2, 4)
LISTS = [MATRIX[0].tolist(), None, MATRIX[1].tolist()]
SQUARES = [row and [row[:2], row[2:]] for row in LISTS]
SPARSE = [
    {"size": 4, "indices": [3, 1, 2], "values": [3.0, 1, 2]},
    None,
    {"size": None, "indices": None, "values": LISTS[2]},
]
VECTORS = {
    "a view": pa.array(LISTS, pa.list_view(pa.float32())),
    "a large view": pa.array(LISTS, pa.large_list_view(pa.float64())),
    "lists of lists": pa.array(SQUARES),
    "fixed lists of lists": pa.array(SQUARES, pa.list_(pa.list_(pa.float32(), 2), 2)),
    "a tensor": pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.float64(), [2, 2]), pa.array(LISTS, pa.list_(pa.float64(), 4))
    ),
    "wrapped items": pa.array([row and [{"element": value} for value in row] for row in LISTS]),
    "decimals": pa.array(LISTS).cast(pa.list_(pa.decimal128(5, 2))),
    "sparse": pa.array(SPARSE),
    "a map": pa.array([row and list(enumerate(row))[::-1] for row in LISTS], pa.map_(pa.int8(), pa.float64())),
    "keys and values": pa.array([row and [{"key": k, "value": v} for k, v in enumerate(row)] for row in LISTS]),
    "a struct": pa.array([row and dict(zip("abcd", row, strict=True)) for row in LISTS]),
}


def assert_vectors(frame):
    rows = table_of(*[pd.concat([frame] * 2)] * 2).rows
    np.testing.assert_array_equal(rows[:3], [MATRIX[0], [np.nan] * 4, MATRIX[1]])


@pytest.mark.parametrize("form", VECTORS)
def test_a_vector_is_compared_however_arrow_holds_it(form):
    chunks = pa.chunked_array([VECTORS[form], VECTORS[form]])
    assert_vectors(arrow_frame(pa.table({"v": chunks})[2:])[1:])


def test_vectors_in_frames_text_json_and_hdf5(tmp_path, column):
    assert_vectors(pd.DataFrame({"v": [row and np.array(row) for row in SQUARES]}))
    for cells in (
        LISTS,
        [row and np.array(row) for row in LISTS],
        [row and [*np.array(row)] for row in LISTS],
        ["{0,1,2,3}", "", "{4,5,6,7}"],
    ):
        assert_vectors(read_table(column(cells), use="v").frame)
    (tmp_path / "x.json").write_text(json.dumps([{"v": row} for row in SPARSE]))
    assert_vectors(read_table(tmp_path / "x.json").frame)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        stored = file.create_dataset("v", 3, h5py.vlen_dtype(float))
        stored[0], stored[2] = MATRIX
        assert_vectors(read_table(tmp_path / "x.h5").frame)
    with pytest.raises(InputError, match="cut short"):
        from_files(*[column([np.arange(2000.0)] * 2)] * 2)
    truths = arrow_frame(pa.table({"v": [[True, False]]}))["v"]
    assert truths[0].tolist() == [1, 0]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([[0.5], [0.5, 1]]),
        pa.array([[[0.5], [1]], [[0.5, 1], []]]),
        pa.array([[("a", 1.0)], [("b", 1.0)]], pa.map_(pa.string(), pa.float64())),
        pa.array([SPARSE[0], SPARSE[0] | {"size": 5}]),
        pa.array([SPARSE[0] | {"size": 3}] * 2),
    ],
)
def test_vectors_of_several_shapes_are_refused_by_name(tmp_path, values):
    table = pa.table({"v": values, "w": [1.5, 2.5]})
    parquet.write_table(table, path := tmp_path / "x.parquet")
    for compare, source in (table_of, table), (from_files, path):
        with pytest.raises(InputError, match="column 'v' holds vectors of more than one shape"):
            compare(source, source)
        assert list(compare(source, source, exclude="v").rows) == ["w"]
    for subjects in [shutil.copy(path, tmp_path / name) for name in "abcdef"], [table] * 6:
        with pytest.raises(InputError, match="column 'v' holds vectors of more than one shape"):
            wd.compare_cohort(subjects, [*"aaabbb"])


@pytest.mark.parametrize("cell", [{"a": 1.0}, {1.0, 2.0}, ["a"]])
def test_other_containers_in_a_frame_are_refused_by_name(cell):
    with pytest.raises(InputError, match="column 'v' holds"):
        table_of(*pair([cell] * 60, [cell] * 60))


@pytest.mark.parametrize("form", ["parquet", "feather", "csv", "jsonl", "text", "objects", "arrow", "arrow types"])
def test_windows_go_by_the_columns_own_zone(tmp_path, form):
    when = pd.date_range("2024-03-01", "2024-04-30", tz="Europe/Rome").repeat(2)  # summer time starts in between
    frame, path = pd.DataFrame({"when": when, "v": np.arange(122) % 5}), tmp_path / f"x.{form}"
    text = frame.astype({"when": "str"})
    frames = {
        "text": text,
        "objects": frame.assign(when=text["when"].map(datetime.datetime.fromisoformat)),
        "arrow": pa.table(frame),
        "arrow types": frame.convert_dtypes(dtype_backend="pyarrow"),
    }
    if form == "jsonl":
        text.to_json(path, orient="records", lines=True)
    elif form not in frames:
        getattr(frame, f"to_{form}")(path)
    options = {"group": "when", "every": "month"}
    table = table_of(frames[form], **options) if form in frames else from_files(path, **options)
    assert table.outcome.value_counts().to_dict() == {"2024-03": 62, "2024-04": 60}


def test_periods_are_dates(tmp_path):
    pd.DataFrame({"v": pd.PeriodIndex(["2024-02", None], freq="M")}).to_parquet(tmp_path / "x.parquet")
    metadata = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}
    unregistered = pa.table([[649, None]], pa.schema([pa.field("v", pa.int64(), metadata=metadata)]))
    for frame in read_table(tmp_path / "x.parquet").frame, arrow_frame(unregistered):
        assert frame["v"].tolist() == [pd.Timestamp("2024-02-01"), pd.NaT]


@pytest.mark.parametrize("keys", [["007", "07", "7"], ["1.1", "1.10", "2"], ["1", "1.0", "a%2Fb"], ["1", "2", "10"]])
def test_partition_keys_stay_as_written(tmp_path, keys):
    for key in keys:
        (tmp_path / f"key={key}").mkdir()
        pd.DataFrame({"v": [0.5, 1.5]}).to_parquet(tmp_path / f"key={key}" / "part.parquet")
    assert from_files(tmp_path, tmp_path).rows["key"].nunique() == (2 if "1.0" in keys else 3)  # 1 and 1.0 are one code
    assert set(read_table(tmp_path).frame["key"].astype("str")) == {key.replace("%2F", "/") for key in keys}
