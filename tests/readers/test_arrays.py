import h5py
import numpy as np
import pandas as pd
import pytest

from wherediff.plumbing.checks import InputError
from wherediff.readers import read_columns, read_table

POINTS = np.arange(12.0).reshape(4, 3) / 4
RECORDS = np.array(
    [(1.5, 2, b"fox", (1, 2)), (2.5, 3, b"owl", (3, 4))], [("a", ">f4"), ("b", "u1"), ("c", "S5"), ("v", "f2", 2)]
)
RECORD_VALUES = {"a": [1.5, 2.5], "b": [2, 3], "c": ["fox", "owl"], "v 1": [1, 3], "v 2": [2, 4]}


@pytest.mark.parametrize("array", [POINTS, np.asfortranarray(POINTS), POINTS.astype(">f4"), POINTS[:, 0]])
def test_npy(tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    frame = read_table(tmp_path / "x.npy").frame
    np.testing.assert_array_equal(frame, array.reshape(4, -1))
    assert read_columns(tmp_path / "x.npy") == list(frame)


def test_records(tmp_path):
    np.save(tmp_path / "x.npy", RECORDS)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["run/cells"] = RECORDS
    for source in ("x.npy", "x.h5", "x.h5:/run/cells", "x.h5:run/cells"):
        assert read_table(tmp_path / source).frame.to_dict("list") == RECORD_VALUES
        assert read_columns(tmp_path / source) == list(RECORD_VALUES)


def test_hdf5_datasets_are_named(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["points"], file["words"], file["scalar"] = POINTS, ["é", "b"], 1
    np.testing.assert_array_equal(read_table(f"{tmp_path}/x.h5:/points").frame, POINTS)
    assert read_table(f"{tmp_path}/x.h5:/words").frame["column 1"].tolist() == ["é", "b"]
    for source, message in [("", "name a dataset.*'/points'"), (":/pts", "no dataset '/pts'"), (":/scalar", "shape")]:
        with pytest.raises(InputError, match=message):
            read_table(f"{tmp_path}/x.h5{source}")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}], object), "never unpickled"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.zeros(2, complex), "complex"),
        (np.zeros((0, 2)), "no data"),
    ],
)
def test_arrays_that_are_no_tables(tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "x.npy")


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("huge", (10**10, 10), "f8", chunks=True)
    with pytest.raises(InputError, match="limits"):
        read_table(tmp_path / "x.h5")


def test_files_cut_short_or_absent(tmp_path):
    np.save(tmp_path / "x.npy", POINTS)
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "x.parquet")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["points"] = POINTS
    for path in list(tmp_path.iterdir()):
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(InputError, match=f"{path.name} cannot be read"):
            read_table(path)
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"scale_factor": 0.5, "add_offset": 10, "_FillValue": -999}, [[10.5, np.nan], [12, 13]]),
        ({"missing_value": [-999, 6]}, [[1, np.nan], [4, np.nan]]),
        ({"valid_range": [0, 5], "scale_factor": [2, 3]}, [[2, np.nan], [8, np.nan]]),
    ],
)
def test_packed_hdf5_values_are_unpacked(tmp_path, attributes, expected):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("packed", data=np.int16([[1, -999], [4, 6]])).attrs.update(attributes)
        file.create_dataset("records", data=RECORDS).attrs.update(attributes)
    np.testing.assert_array_equal(read_table(f"{tmp_path}/x.h5:/packed").frame, expected)
    assert read_columns(f"{tmp_path}/x.h5:/packed") == ["column 1", "column 2"]
    with pytest.raises(InputError, match="|".join(attributes)):
        read_table(f"{tmp_path}/x.h5:/records")


def test_a_field_that_cannot_be_compared_is_left_out(tmp_path):
    np.save(tmp_path / "x.npy", np.array([(1, 1j, b"\xff")], [("a", "f8"), ("z", "c16"), ("hash", "S1")]))
    table = read_table(tmp_path / "x.npy")
    assert (list(table.frame), list(table.left_out)) == (["a"], ["z", "hash"])
