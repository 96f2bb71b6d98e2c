import gzip
import json
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from wherediff.plumbing.checks import InputError
from wherediff.readers import align, arrow_frame, check_options, match_columns, read_columns, read_table

FRAME = pd.DataFrame(
    {
        "mass": [0.125, np.nan, 1234.5],
        "count": [1, 2, 3],
        "site": ["Tromsø", "NA", None],
        "day": np.array(["2024-01-31", "2024-02-01T10:30:00.5", "NaT"], "datetime64[us]"),
    }
)


def write_stream(frame, path):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write(table)


def write_folder(frame, path):
    path.mkdir(exist_ok=True)
    (path / "_SUCCESS").touch()
    frame[:1].to_parquet(path / "part-2.parquet", index=False)
    frame[1:].to_parquet(path / "part-10.parquet", index=False)


def write_json(frame, path):
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    text = "".join(json.dumps(record, default=pd.Timestamp.isoformat) + "\n" for record in records).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


WRITERS = {
    "x.csv": lambda frame, path: frame.to_csv(path, index=False),
    "x.xls": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "x.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "x.parquet": pd.DataFrame.to_parquet,
    "x.feather": pd.DataFrame.to_feather,
    "x.arrow": write_stream,
    "x.jsonl": write_json,
    "x.json.gz": write_json,
    "folder": write_folder,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](FRAME, path := tmp_path / name)
    pd.testing.assert_frame_equal(read_table(path).frame, FRAME)
    assert read_columns(path) == list(FRAME)
    table = read_table(path, use=["Site", "count", "mass", "absent"], skip="MASS", text="count", missing="NA")
    assert table.frame.fillna("").to_dict("list") == {"count": ["1", "2", "3"], "site": ["Tromsø", "", ""]}
    assert table.left_out == {"mass": "excluded", "day": "not among the chosen columns"}
    with pytest.raises(InputError, match="Did you mean 'mass'"):
        read_table(path, use="masss")


@settings(max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.floats(-1e9, 1e9) | st.just(np.nan), st.text('ab ,;"\té', min_size=1)), min_size=3))
def test_no_two_formats_differ(tmp_path, rows):
    frame = pd.DataFrame([(round(number, 4), f"w{word}w") for number, word in rows], columns=["number", "word"])
    names = [name for name in WRITERS if name not in ("x.csv", "x.xls")]
    for name in names:
        WRITERS[name](frame, tmp_path / name)
    for table in match_columns(read_table(tmp_path / name) for name in names):
        np.testing.assert_array_equal(table.frame["number"], frame["number"])
        assert table.frame["word"].tolist() == frame["word"].tolist()


def test_parquet_types(tmp_path):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "price": [Decimal("1.5"), Decimal("0.07"), Decimal("3")],
            "coded": np.float32([-9.9, 0.5, 1]),
            "kind": pd.Categorical(["2", "10", None], ["2", "7", "10"], ordered=True),
            "flag": [True, False, True],
            "when": pd.to_datetime(["2024-01-01 01:00+01:00"] * 3),
            "wait": pd.to_timedelta([1, 2, 3], "min"),
            "user": [{"age": 30}, None, {"age": 40}],
            "ragged": [[1], [2, 3], [3]],
            "tags": [["a"], ["b"], ["c"]],
            "hash": [b"\xff", b"\x89", b""],
        },
        index=[7, 3, 9],
    )
    frame.to_parquet(tmp_path / "x.parquet")
    table = read_table(tmp_path / "x.parquet", missing="-9.9")
    expected = {
        "count": [1, np.nan, 3],
        "price": [1.5, 0.07, 3],
        "coded": [np.nan, 0.5, 1],
        "kind": pd.Categorical(["2", "10", None], ["2", "10"], ordered=True),
        "flag": ["true", "false", "true"],
        "when": frame["when"].array,
        "wait": [60.0, 120, 180],
        "user.age": [30, np.nan, 40],
    }
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame(expected), check_exact=True)
    assert list(table.left_out) == ["ragged", "tags", "hash", "__index_level_0__"]
    assert read_table(table.source, text="count").frame["count"].dropna().tolist() == ["1", "3"]
    assert list(read_table(table.source, use="user.age").frame) == ["user.age"]

    stream = parquet.read_table(table.source).to_reader(max_chunksize=2)
    pd.testing.assert_frame_equal(from_arrow := arrow_frame(stream), read_table(table.source).frame)
    assert from_arrow.attrs["left_out"] == table.left_out
    with pytest.raises(InputError, match="cannot be read as an Arrow table"):
        arrow_frame([1, 2])


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.int8()), pa.list_(pa.float64(), 2), pa.list_(pa.float16())]
)
def test_an_embedding_is_one_column_of_arrays(kind):
    chunks = [pa.array(rows).cast(kind) for rows in ([[9.0, 9], [1, 2], None], [[3.0, None]])]
    first, gap, last = arrow_frame(pa.table({"vector": pa.chunked_array(chunks)[1:]}))["vector"]
    assert gap is None
    assert first.dtype.kind == "f"
    np.testing.assert_array_equal([first, last], [[1, 2], [3, np.nan]])


def test_embeddings_match_across_formats(tmp_path):
    frame = pd.DataFrame({"vector": [[0.5, 1], None, [2, 3]], "n": [1, 2, 3]})
    frame.to_parquet(tmp_path / "x.parquet")
    write_json(frame, tmp_path / "x.jsonl")
    for table in align(map(read_table, tmp_path.iterdir())):
        np.testing.assert_array_equal(np.stack(table.frame["vector"].dropna()), [[0.5, 1], [2, 3]])


def test_a_folder_has_its_partitions_and_every_parts_columns(tmp_path):
    root = tmp_path / "run=1"
    pd.DataFrame({"n": [1, 2], "month": [2, 10], "site": ["a b", None]}).to_parquet(
        root, partition_cols=["month", "site"]
    )
    (late := root / "month=11" / "site=c").mkdir(parents=True)
    pd.DataFrame({"n": [3.5], "new": ["yes"]}).to_parquet(late / "000000_0")
    expected = {"n": [1, 2, 3.5], "new": ["", "", "yes"], "month": [2, 10, 11], "site": ["a b", "", "c"]}
    assert read_table(root).frame.fillna("").to_dict("list") == expected
    (root / "more.csv").write_text("n\n1\n")
    with pytest.raises(InputError, match=r"more\.csv is not one"):
        read_table(root)
    (root / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta"):
        read_table(root)
    with pytest.raises(InputError, match="no Parquet file"):
        read_table(root / "_delta_log")


def test_json_keys_may_come_go_and_change_type(tmp_path):
    lines = [
        '{"a": 1, "id": 1, "u": null}',
        "",
        '{"a": "NA", "id": 2, "u": {"v": 2}}',
        '{"a": 2.5, "id": "x", "b": true}',
    ]
    (path := tmp_path / "x.jsonl").write_text("\n".join(lines), "utf-16")
    frame = read_table(path, encoding="utf-16", skip="id").frame
    expected = {"a": [1, np.nan, 2.5], "u.v": [np.nan, 2, np.nan], "b": [None, None, "true"]}
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))
    with pytest.raises(InputError, match="line 4: column 'id' holds numbers, but also 'x'"):
        read_table(path, encoding="utf-16")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.json", '[{"a": 1, "b": 2},\n{"a": 3, "b": }]', "line 2 is not valid JSON"),
        ("x.json", '{"a": {"b": 1, "c": 2}}', "single JSON value"),
        ("x.jsonl", '{"a": 1}\n{"a": 2}\n{"a": ', "line 3 is not a whole object"),
        ("x.jsonl", '{"a": 1}\n[2]\n', "line 2 is not an object"),
        ("x.txt", '{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "holds JSON"),
        ("x.yaml", "a: 1, 2\nb: 3, 4\n", "no known format"),
        ("x.xls", "<html><table>", "HTML"),
        ("x.xlsx", "PK\x03\x04 and no more", "cannot be read as a workbook"),
        ("x.feather", "ARROW1\0\0 and no more", "cannot be read as Feather"),
    ],
)
def test_nothing_else_passes_for_csv(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["x", "x.TSV", "x.csv.bak", "run.2024", "v1.2 final"])
def test_text_under_other_names(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    assert read_table(tmp_path / name).frame.to_dict("list") == {"a": [1], "b": [2]}


def test_a_workbook_is_read_as_people_lay_it_out(tmp_path):
    header, first = [None, "Dose\n(mg)", "day", "wait"], [None, 1.234, date(2024, 1, 31), timedelta(minutes=1)]
    rows = [[], [None, "Trial 4"], [], header, first, [None, "n/a", date(2024, 2, 1), timedelta(hours=30)]]
    path = write_workbook(tmp_path / "x.xlsx", Data=rows)
    for options in ({}, {"decimal": ","}):
        frame = read_table(path, **options).frame
        np.testing.assert_array_equal(frame[["Dose (mg)", "wait"]], [[1.234, 60], [np.nan, 108_000]])
        assert frame["day"].dt.day.tolist() == [31, 1]
    write_workbook(path, Data=rows, Stray=[*rows, first, [None, "ten"]], Comma=[*rows, [None, "1,234"]])
    assert len(read_table(f"{path}:data").frame) == 2
    assert read_table(f"{path}:Comma", decimal=",").frame["Dose (mg)"].iloc[-1] == 1.234
    for sheet, message in [("", "name one"), (":Dat", "no sheet"), (":Stray", "row 8.*'ten'"), (":Comma", "decimal")]:
        with pytest.raises(InputError, match=message):
            read_table(f"{path}{sheet}")


def test_a_cell_merged_downwards_holds_for_its_rows(tmp_path):
    frame = pd.DataFrame({"arm": ["a", "a", "b", "b"], "mouse": [1, 2, 1, 2], "mass": [1.5, 2, 3, 4]})
    frame.set_index(["arm", "mouse"]).to_excel(tmp_path / "x.xlsx", startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_table(tmp_path / "x.xlsx").frame, frame)


def test_unused_columns_cause_no_refusal_but_still_show_how_the_file_is_written(tmp_path):
    path = tmp_path / "x.tsv"
    path.write_text("a\tnote\tnote\treceipt\tshare\n1.234\t\t\t1\t0,5\n\t\t\t2\t0,5\n2.345\t\t\tR3\t0,5\n")
    np.testing.assert_array_equal(read_table(path, use="a").frame["a"], [1234, np.nan, 2345])
    assert list(read_table(path, skip=["note", "receipt"]).left_out) == ["note", "note (2)", "receipt"]
    path.write_text("name,a\nx,1\ny,2\nTotal,3\n")
    with pytest.raises(InputError, match="sums up"):
        read_table(path, use="a")


def test_an_option_must_serve_some_file(tmp_path):
    FRAME.to_csv(text := tmp_path / "x.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    FRAME.to_parquet(typed := tmp_path / "x.parquet")
    options = {"encoding": "cp1252", "decimal": ",", "header": True}
    check_options([text, typed], **options, text=["site"], cofactor=None)
    a, b = match_columns(read_table(path, **options) for path in (text, typed))
    pd.testing.assert_frame_equal(a.frame[["mass", "site"]], b.frame[["mass", "site"]])
    for name, value in {**options, "cofactor": 5, "compensate": True}.items():
        with pytest.raises(InputError, match=f"the {name} option is for .*, but these are Parquet files"):
            check_options([typed, typed], **{name: value})
    with pytest.raises(InputError, match="the cofactor option is for FCS"):
        read_table(text, cofactor=5)
