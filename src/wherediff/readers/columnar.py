"""Parquet files, folders of them, and Feather, through pyarrow's datasets."""

import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import use_threads
from wherediff.readers.arrow import INTERVAL, by_metadata, flattened, typed_table
from wherediff.readers.cells import looks_numeric
from wherediff.readers.options import Options
from wherediff.readers.table import Table, check_size, reading

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.dataset as ds

#: What writers and file managers leave beside the parts.
_NOT_DATA = re.compile(r"[._].*|(readme|licen[sc]e)(\..*)?|desktop\.ini|thumbs\.db", re.IGNORECASE)
#: Folders of tables that keep replaced parts on disk, so that reading every part would count old rows.
_LOGS = ("_delta_log", ".hoodie")
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(path: Path, options: Options, *, rows: bool = True) -> Table:
    """Read a Parquet file or a folder of them, with or without the rows."""
    import pyarrow as pa

    with reading(path, "Parquet", pa.ArrowException):
        dataset = _open_folder(path) if path.is_dir() else _open_parts([path.as_posix()])
        return _read(dataset, str(path), options, rows)


def read_feather(path: Path, options: Options, *, rows: bool = True) -> Table:
    """Read Arrow's file format or its stream format, with or without the rows."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    with reading(path, "Feather (version 2)", pa.ArrowException), pa.OSFile(str(path)) as file:
        is_stream = file.read_at(4, 0) == b"\xff" * 4
        file.seek(0)
        dataset = ds.dataset(pa.ipc.open_stream(file).read_all()) if is_stream else ds.dataset(path, format="feather")
        return _read(dataset, str(path), options, rows)


def parts_of(folder: Path) -> list[Path]:
    """Return the files of a folder that hold its rows, with part-2 before part-10."""

    def is_data(name: str) -> bool:
        return "=" in name or not _NOT_DATA.fullmatch(name)

    def counting_order(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in path.parts]

    found = (path for path in folder.rglob("*") if all(map(is_data, path.relative_to(folder).parts)))
    return sorted((path for path in found if not path.is_dir()), key=counting_order)


def _open_parts(files: list[str], keys: dict[str, set[str]] | None = None, folder: str | None = None) -> ds.Dataset:
    """Open Parquet files as one table, with a column for each of the `keys` in their paths below the `folder`."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    # In the default nanoseconds, Spark's and Impala's times outside the years 1677 to 2262 would wrap round.
    parquet = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us")
    parts = list(ds.dataset(files, format=parquet).get_fragments())
    # Left to itself, pyarrow takes the first part's columns for those of all.
    schemas = [part.physical_schema for part in parts]
    stored = schemas[0] if len(schemas) == 1 else pa.unify_schemas(schemas, promote_options="permissive")
    intervals = {column.path for column in parts[0].metadata.schema if column.converted_type == "INTERVAL"}
    stored = pa.schema([field.with_metadata(INTERVAL) if field.name in intervals else field for field in stored])
    keys = {name: values for name, values in (keys or {}).items() if name not in stored.names}
    if not keys:
        return ds.dataset(files, stored, parquet)
    fields = pa.schema({name: _key_type(values) for name, values in keys.items()})
    levels = {key.name: pa.array(sorted(keys[key.name])) for key in fields if pa.types.is_dictionary(key.type)}
    hive = ds.HivePartitioning(fields, levels or None)
    return ds.dataset(files, pa.schema([*stored, *fields]), parquet, partitioning=hive, partition_base_dir=folder)


def _key_type(values: set[str]) -> pa.DataType:
    """Keys are numbers only if nothing is lost by that. Numerals such as 007 or 1.10 are categories."""
    import pyarrow as pa

    if all(re.fullmatch(r"0|-?[1-9]\d{0,14}", value) for value in values):
        return pa.int64()
    padded = any(looks_numeric(value) and re.match(r"[-+]?0\d|\+|.*\.\d+0$|.*[eE]", value) for value in values)
    twice = any(f"{value}.0" in values for value in values)
    return pa.dictionary(pa.int32(), pa.string()) if padded or twice else pa.string()


def _open_folder(folder: Path) -> ds.Dataset:
    if any((folder / name).exists() for name in _LOGS):
        raise InputError(f"{folder} is a Delta or Hudi table, whose parts include replaced rows; export it as Parquet")
    parts = parts_of(folder)
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet file in it")
    for part in parts:
        with part.open("rb") as file:
            if file.read(4) != b"PAR1":
                raise InputError(f"{folder} is read as a folder of Parquet files, but {part} is not one")
    keys: dict[str, set[str]] = {}
    for name in (name for part in parts for name in part.parent.relative_to(folder).parts if "=" in name):
        key, value = map(unquote, name.split("=", 1))
        keys.setdefault(key, set()).update({value} - {_NO_KEY})
    return _open_parts([part.as_posix() for part in parts], keys, folder.as_posix())


def _read(dataset: ds.Dataset, source: str, options: Options, rows: bool) -> Table:
    """Load only the columns that will be used."""
    empty = dataset.schema.empty_table()
    fields = [flattened(empty.select([index])).column_names for index in range(empty.num_columns)]
    names, unused = options.select(source, (name for leaves in fields for name in leaves))
    wanted, kept, tidy = [], [], iter(names)
    for index, leaves in enumerate(fields):
        own = [next(tidy) for _ in leaves]
        if any(name not in unused for name in own):
            wanted.append(index)
            kept += own
    stored = empty.select(wanted)
    if rows:
        width = sum(getattr(kind, "list_size", 1) for kind in stored.schema.types)
        check_size(source, dataset.count_rows(), width)
        with use_threads() as threads:
            stored = dataset.to_table(stored.column_names, use_threads=threads > 1)
        stored.validate(full=True)  # pyarrow trusts a damaged file's offsets, and would crash on them later
    return typed_table(by_metadata(flattened(stored)).rename_columns(kept), source, options, unused)
