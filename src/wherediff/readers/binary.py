"""Parquet, NPY and HDF5: files that state their columns' types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.checks import InputError
from wherediff.readers.cells import Cells, without_codes
from wherediff.readers.columns import find_name
from wherediff.readers.table import Table, check_size, listed, reading, tidy_names

if TYPE_CHECKING:
    import pyarrow as pa


def read_parquet(path: Path, *, rows: bool = True) -> "pa.Table":
    """Return a Parquet file's columns, with or without their rows."""
    import pyarrow as pa
    from pyarrow import parquet

    with reading(path, "Parquet", pa.ArrowException), parquet.ParquetFile(path) as file:
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        return file.read() if rows else file.schema_arrow.empty_table()


def read_npy(path: Path, *, rows: bool = True) -> "pa.Table":
    """Return an NPY file's columns, with or without their rows."""
    with reading(path, "an NPY array of numbers or text (Python objects are never unpickled)", TokenError, SyntaxError):
        return _from_array(np.load(path, mmap_mode="r", allow_pickle=False), str(path), rows)


def read_hdf5(path: Path, dataset: str, *, rows: bool = True) -> "pa.Table":
    """Return the columns of an HDF5 dataset, with or without their rows."""
    with reading(path, "HDF5", RuntimeError, KeyError), _open_dataset(path, dataset) as array:
        return _from_array(array, f"{path}:{array.name}", rows)


@contextmanager
def _open_dataset(path: Path, name: str) -> Iterator[Any]:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        if isinstance(file.get(name or "/"), h5py.Dataset):
            yield file[name]
            return
        everything: list[str] = []
        file.visit(everything.append)
        if any("pandas_type" in file[member].attrs for member in everything):
            raise InputError(f"{path} is a pandas store, which can hold pickles; save the table as Parquet instead")
        datasets = [f"/{member}" for member in everything if isinstance(file[member], h5py.Dataset)]
        if name or len(datasets) != 1:
            problem = f"{path} has no dataset {name!r}" if name else f"name a dataset, as in {path}:/name"
            raise InputError(f"{problem}; the file holds {listed(datasets) or 'none'}")
        yield file[datasets[0]]


def _from_array(array: Any, source: str, rows: bool) -> "pa.Table":
    import pyarrow as pa

    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)):
        raise InputError(f"{source} has the shape {array.shape}; a table has a row a point and a column a feature")
    width = array.shape[1] if array.ndim == 2 else sum(int(np.prod(array.dtype[f].shape)) for f in fields or ()) or 1
    check_size(source, len(array), width)
    values = np.array(array[:] if rows else array[:0])
    if fields:
        named = []
        for field in fields:
            parts = values[field].reshape(len(values), int(np.prod(array.dtype[field].shape))).T
            named += [(field if len(parts) == 1 else f"{field} {i + 1}", part) for i, part in enumerate(parts)]
    else:
        named = [("", column) for column in values.reshape(len(values), width).T]
    columns = []
    for _, column in named:
        if column.dtype.kind not in "biufSUOM":
            raise InputError(f"{source} holds {column.dtype} values; only real numbers, text and dates can be compared")
        native = np.float64 if column.dtype.kind == "f" and column.itemsize != 4 else column.dtype.newbyteorder("=")
        columns.append(pa.array(column.astype(native), pa.binary() if column.dtype.kind == "O" else None))
    return pa.table(columns, names=[name for name, _ in named])


def typed_table(stored: "pa.Table", source: str, *, text: list[str], missing: list[str]) -> Table:
    """Bring stored types down to numbers, text and dates."""
    import pandas as pd
    import pyarrow as pa

    names = tidy_names(source, stored.column_names)
    verbatim = frozenset(filter(None, (find_name(names, name) for name in text)))
    columns: dict[str, Any] = {}
    left_out = {}
    for name, column in zip(names, stored.columns, strict=True):
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        kind = column.type
        if name.startswith("__index_level_"):
            left_out[name] = "an unnamed index column"
        elif pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
            left_out[name] = f"holds {kind}, not one number or word a row"
        elif name not in verbatim and (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
            columns[name] = column.cast(pa.timestamp("us"), safe=False).to_pandas()
        elif name not in verbatim and pa.types.is_duration(kind):
            columns[name] = column.to_pandas().dt.total_seconds()
        elif name not in verbatim and _is_number(kind):
            native = pa.types.is_integer(kind) or pa.types.is_floating(kind)
            numbers = without_codes((column if native else column.cast(pa.float64())).to_numpy(), missing)
            columns[name] = numbers.astype(np.float64) if numbers.dtype.kind == "f" else numbers
        else:
            with reading(f"{source}, column {name!r},", "UTF-8 text", pa.ArrowException):
                columns[name] = Cells(name, column, missing).words((), verbatim=name in verbatim)
    return Table(pd.DataFrame(columns), source, left_out, verbatim=verbatim)


def _is_number(kind: "pa.DataType") -> bool:
    from pyarrow import types

    return any(check(kind) for check in (types.is_integer, types.is_floating, types.is_decimal, types.is_null))
