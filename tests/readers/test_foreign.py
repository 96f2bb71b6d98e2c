"""Every format and option, on files that other programs and libraries wrote. See `foreign/write.py`."""

import gzip
import shutil
from pathlib import Path

import duckdb
import flowio
import numpy as np
import pandas as pd
import polars as pl
import pytest

from wherediff.plumbing.checks import InputError
from wherediff.readers import arrow_frame, match_columns, read_image, read_sheet, read_table
from wherediff.readers.nifti import read_tensors, shared_grid

FOREIGN = Path(__file__).parent / "foreign"
CALC = pd.DataFrame(
    {
        "arm": ["Tromsø", "Tromsø", "Oslo", "Oslo"],
        "mass": [1234.5, 0.25, np.nan, 7],
        "share": [0.071, 0.5, 0.25, 0.125],
        "paid": [12.5, -1234.5, 3, 4],
        "done": ["true", "false", "true", "true"],
        "day": np.array(["2024-01-05", "2024-01-13", "2024-01-31", "9999-12-31"], "datetime64[us]"),
        "took": [300.0, 108_000, 59, 3661],
        "start": [0.0, 34_200, 43_200, 86_340],
        "lap": [302.0, 59, 600, 3599],
        "twice": [2, 4, np.nan, 8],
    }
)
GREY = np.uint8([[0, 51, 102], [153, 204, 255]])


@pytest.mark.parametrize("suffix", ["ods", "xls", "xlsx", "xlsm"])
def test_libreoffices_workbooks(suffix, tmp_path):
    path = FOREIGN / f"calc.{suffix}"
    expected = CALC if suffix == "ods" else CALC.assign(done=[1, 0, 1, 1])  # as LibreOffice saves truths there
    pd.testing.assert_frame_equal(read_table(path).frame, expected)
    assert read_table(f"{path}:Doses").frame.to_dict("list") == {"dose": [1, 2]}
    misnamed = shutil.copy(path, tmp_path / "calc.xlsb")
    pd.testing.assert_frame_equal(read_table(misnamed).frame, expected)


def test_a_binary_workbook():
    assert read_table(FOREIGN / "binary.xlsb").frame.to_dict("list") == {
        "arm": ["Tromsø", "Oslo"],
        "mass": [1234.5, 0.25],
    }


@pytest.mark.parametrize(
    ("name", "options"), [("csv", {}), ("cp1252.csv", {"encoding": "cp1252"}), ("utf-16.csv", {"encoding": "utf-16"})]
)
def test_a_workbook_and_its_export_are_alike(name, options):
    tables = [read_table(FOREIGN / "calc.ods"), read_table(FOREIGN / f"calc.{name}", **options)]
    export = match_columns(tables)[1].frame
    pd.testing.assert_frame_equal(export.assign(arm=export["arm"].ffill()), CALC, check_exact=True)
    export, book = (table.frame.drop(columns="arm") for table in match_columns(tables[::-1]))
    pd.testing.assert_frame_equal(export, book, check_exact=True)
    assert book["share"].tolist() == [7.1, 50, 25, 12.5]


def test_sparks_folder_with_far_dates_vectors_and_maps():
    frame = read_table(FOREIGN / "spark").frame.sort_values("valid_to")
    assert frame["valid_to"].dt.year.tolist() == [1, 2024, 9999]
    assert frame["key"].tolist() == ["7", "7", "007"]
    np.testing.assert_array_equal(np.stack(frame["features"].dropna()), [[0, 0, 5], [1, 2, 3]])
    np.testing.assert_array_equal(frame[["scores.a", "scores.b"]], [[3, 4], [np.nan, np.nan], [1, 2]])
    assert "scores.a" in read_table(FOREIGN / "spark", use="scores.a").frame


ROWS = """from (values
    (1.5::decimal(5, 2), 'Tromsø', true, date '2024-01-31', time '01:00:00.5', interval '1 day 2 hours'),
    (null, 'a, "b"', false, date '9999-12-31', time '23:59:59', interval '90 seconds')
) t(price, site, done, day, start, took)"""
DUCK = pd.DataFrame(
    {
        "price": [1.5, np.nan],
        "site": ["Tromsø", 'a, "b"'],
        "done": ["true", "false"],
        "day": np.array(["2024-01-31", "9999-12-31"], "datetime64[us]"),
        "start": [3600.5, 86_399],
        "took": [93_600.0, 90],
    }
)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("x.csv", "format csv"),
        ("x.tsv", "format csv, delimiter '\t'"),
        ("x.psv", "format csv, delimiter '|', nullstr '\\N'"),
        ("x.csv.gz", "format csv, compression gzip, force_quote *"),
        ("x.jsonl", "format json"),
        ("x.ndjson.gz", "format json, compression gzip"),
        ("x.json", "format json, array true"),
        ("x.parquet", "format parquet"),
        ("x.bin", "format parquet, parquet_version v2, compression zstd"),
        ("folder", "format parquet, per_thread_output"),
        ("relation", None),
    ],
)
def test_duckdbs_files(tmp_path, name, how):
    if how:
        duckdb.sql(f"copy ({ROWS}) to '{tmp_path / name}' ({how})")
    pd.testing.assert_frame_equal(read_table(tmp_path / name).frame if how else arrow_frame(duckdb.sql(ROWS)), DUCK)


def test_a_databases_infinite_date_is_a_gap():
    rows = "select unnest(['infinity', '-infinity', '2024-01-31'])::date as day, day::timestamp as moment"
    assert arrow_frame(duckdb.sql(rows)).notna().to_numpy().tolist() == [[False] * 2, [False] * 2, [True] * 2]


@pytest.mark.parametrize(
    "write", ["write_parquet", "write_ipc", "write_ipc_stream", "write_ndjson", "write_json", None]
)
def test_polars_files(tmp_path, write):
    frame = pl.from_pandas(DUCK).with_columns(
        pl.col("done") == "true",
        (pl.col("start") * 1e9).cast(pl.Int64).cast(pl.Time),
        pl.duration(seconds="took").alias("took"),
    )
    if write:
        getattr(frame, write)(path := tmp_path / ("x.json" if "json" in write else "x.arrow"))
    pd.testing.assert_frame_equal(read_table(path).frame if write else arrow_frame(frame), DUCK)


def test_the_options_of_text(tmp_path):
    frame = pl.DataFrame({"2023": [1.234, None, -999], "2024": ["007", "7", "<LOD"], "Note": ["a", "b", "c"]})
    frame.write_csv(path := tmp_path / "x.csv", separator=";", decimal_comma=True)
    options = {"header": True, "decimal": ",", "text": "2024", "missing": ["-999", "<LOD"]}
    expected = pd.DataFrame({"2023": [1.234, np.nan, np.nan], "2024": ["007", "7", None]})
    for choice in {"skip": "note"}, {"use": ["2023", "2024"]}:
        pd.testing.assert_frame_equal(read_table(path, **options, **choice).frame, expected)
    assert list(read_table(path, **options, use="2023", spare=str.isalpha).frame) == ["2023", "Note"]
    frame[:2, :2].write_csv(path, include_header=False)
    assert list(read_table(path, header=False).frame) == ["column 1", "column 2"]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_every_layout_of_pandas_json(tmp_path, orient, indent):
    text = DUCK.to_json(orient=orient, indent=indent, date_format="iso", index=None if orient != "table" else False)
    (path := tmp_path / "x.json.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    pd.testing.assert_frame_equal(read_table(path, encoding="utf-16").frame, DUCK)


def test_a_sheet_from_polars(tmp_path):
    for name in "abcd":
        np.save(tmp_path / f"{name}.npy", np.eye(2))
    columns = {"file": [f"{name}.npy" for name in "abcd"], "arm": [*"xyxy"], "donor": ["07", "07", "7", "7"]}
    pl.DataFrame(columns | {"age": [30.5, 30.5, 41, 41.0]}, strict=False).write_csv(tmp_path / "sheet.csv")
    sheet = read_sheet(tmp_path / "sheet.csv", group="arm", levels=["y", "x"], pair="donor", adjust="age")
    assert (sheet.levels, set(sheet.pairs), set(sheet.covariates["age"])) == (("y", "x"), {"07", "7"}, {30.5, 41})
    np.testing.assert_array_equal(read_table(sheet.files[0]).frame, np.eye(2))


def test_netcdfs_packed_numbers():
    np.testing.assert_array_equal(read_table(f"{FOREIGN}/netcdf.h5:/cells").frame, [[100.5, np.nan], [99, 120]])


def test_flowios_events_with_and_without_each_option(tmp_path):
    true = np.array([[100.0, 2000], [300, 40]])
    seen = true @ [[1, 0.5], [0.25, 1]]
    with (path := tmp_path / "x.fcs").open("wb") as file:
        flowio.create_fcs(file, seen.ravel(), ["A", "B"], ["CD3", "CD19"], {"spillover": "2,A,B,1,0.5,0.25,1"})
    np.testing.assert_allclose(read_table(path).frame[["CD3", "CD19"]], np.arcsinh(true / 150))
    np.testing.assert_allclose(read_table(path, cofactor=5).frame, np.arcsinh(true / 5))
    np.testing.assert_allclose(read_table(path, cofactor=0, compensate=False).frame, seen)


def test_itks_tensors():
    shape, affine = shared_grid([path := FOREIGN / "itk.nii.gz"])
    assert (shape, affine[:3, 3].tolist()) == ((2, 3, 4), [-10, -20, 30])
    np.testing.assert_allclose(read_tensors(path, order="lower").components[:, 0, 0, 0], [3, 0.1, 0.2, 2, 0.3, 1])


@pytest.mark.parametrize("name", ["grey.png", "grey.jpg", "lzw.tif", "palette.png", "cmyk.tif", "turned.tif"])
def test_imagemagicks_pictures(name):
    pixels = np.atleast_3d(read_image(FOREIGN / name))
    np.testing.assert_allclose(pixels, np.broadcast_to(GREY[..., None], pixels.shape), atol=name.endswith("jpg"))


def test_transparency_depth_stacks_and_gdals_gaps():
    assert np.atleast_3d(read_image(FOREIGN / "clear.png"))[0, :, 0].tolist() == [255, 51, 102]
    assert read_image(FOREIGN / "deep.tif").tolist() == [[[1, 2, 3], [65533, 65534, 65535]]]
    assert read_image(FOREIGN / "gdal.tif").tolist() == [[0, None, 102], [153, 204, 255]]
    for name, message in ("deep.png", "16-bit"), ("stack.tif", "2 images"):
        with pytest.raises(InputError, match=message):
            read_image(FOREIGN / name)
