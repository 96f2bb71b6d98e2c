"""NPY and HDF5: matrices and records."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers.arrow import typed_table
from wherediff.readers.options import Options
from wherediff.readers.table import Table, check_size, listed, reading

if TYPE_CHECKING:
    import pyarrow as pa

#: The attributes with which netCDF's conventions mark gaps and pack numbers into small integers.
_PACKING = ("_FillValue", "missing_value", "valid_min", "valid_max", "valid_range", "scale_factor", "add_offset")


def read_npy(path: Path, options: Options, *, rows: bool = True) -> Table:
    """Read an NPY file, with or without its rows."""
    with reading(path, "an NPY array of numbers or text (Python objects are never unpickled)", TokenError, SyntaxError):
        values = _load(np.load(path, mmap_mode="r", allow_pickle=False), str(path), rows)
        return _as_table(values, str(path), options)


def read_hdf5(path: Path, dataset: str, options: Options, *, rows: bool = True) -> Table:
    """Read an HDF5 dataset, with or without its rows."""
    with reading(path, "HDF5", RuntimeError, KeyError), _open_dataset(path, dataset) as array:
        source = f"{path}:{array.name}"
        values = _load(array, source, rows)
        packing = {name: array.attrs[name] for name in _PACKING if name in array.attrs}
        if not packing:
            return _as_table(values, source, options)
        table = _as_table(_unpacked(values, packing, source), source, options)
        return replace(table, notes=(f"the dataset's attributes {listed(packing)} are applied",))


def open_hdf5(path: Path) -> Any:
    """Open a file without a lock, which network drives may lack, unless this process has it open with one."""
    import h5py

    try:
        return h5py.File(path, "r", locking=False)
    except OSError:
        return h5py.File(path, "r")


@contextmanager
def _open_dataset(path: Path, name: str) -> Iterator[Any]:
    import h5py

    with open_hdf5(path) as file:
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


def _load(array: Any, source: str, rows: bool) -> np.ndarray:
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)):
        raise InputError(f"{source} has the shape {array.shape}; a table has a row a point and a column a feature")
    width = array.shape[1] if array.ndim == 2 else sum(int(np.prod(array.dtype[f].shape)) for f in fields or ()) or 1
    check_size(source, len(array), width)
    values = np.array(array[:] if rows else array[:0])
    return values if fields else values.reshape(len(values), width)


def _unpacked(stored: np.ndarray, packing: Mapping[str, Any], source: str) -> np.ndarray:
    """Find the gaps among the stored values, and then scale the rest."""
    given = {name: np.ravel(value) for name, value in packing.items()}
    for name, value in given.items():
        sizes = {"valid_range": (2,), "missing_value": (value.size,)}.get(name, (1, stored.shape[-1]))
        if stored.dtype.kind not in "iuf" or value.dtype.kind not in "iuf" or value.size not in sizes:
            raise InputError(f"{source} has an attribute {name!r} that does not fit its values; save them unpacked")
    kind = stored.dtype if stored.dtype.kind == "f" else np.float64  # a double's -9.9 is not a float's
    codes = np.concatenate([given.get("_FillValue", []), given.get("missing_value", [])]).astype(kind)
    low, high = given.get("valid_range", (given.get("valid_min", -np.inf), given.get("valid_max", np.inf)))
    values = stored.astype(np.float64) * given.get("scale_factor", 1) + given.get("add_offset", 0)
    values[np.isin(stored, codes) | (stored < low) | (stored > high)] = np.nan
    return values


def _as_table(values: np.ndarray, source: str, options: Options) -> Table:
    import pyarrow as pa

    named = [] if values.dtype.names else [("", column) for column in values.T]
    for field in values.dtype.names or ():
        parts = values[field].reshape(len(values), int(np.prod(values.dtype[field].shape))).T
        named += [(field if len(parts) == 1 else f"{field} {i + 1}", part) for i, part in enumerate(parts)]
    names, left_out = options.select(source, (name for name, _ in named))
    columns = {}
    for name, (_, column) in zip(names, named, strict=True):
        if name in left_out:
            continue
        if (converted := _as_arrow(column)) is None:
            left_out[name] = f"holds {column.dtype} values, not real numbers, text or dates"
        else:
            columns[name] = converted
    return typed_table(pa.table(columns), source, options, left_out)


def _as_arrow(column: np.ndarray) -> pa.Array | None:
    import pyarrow as pa

    if column.dtype.kind == "O":  # HDF5's strings and vectors of any length, but also its references
        if all(isinstance(cell, np.ndarray) and cell.dtype.kind in "iuf" for cell in column[:1]):
            return pa.array([cell.astype(cell.dtype.newbyteorder("=")) for cell in column])
        return pa.array(column, pa.binary()) if all(isinstance(cell, bytes) for cell in column[:1]) else None
    if column.dtype.kind not in "biufSUMm":
        return None
    native = np.float64 if column.dtype.kind == "f" and column.itemsize != 4 else column.dtype.newbyteorder("=")
    return pa.array(column.astype(native))
