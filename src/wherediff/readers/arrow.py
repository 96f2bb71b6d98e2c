"""Arrow's many types, brought down to numbers, text, categories, dates and embeddings."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers import vectors
from wherediff.readers.cells import Cells, as_categories, as_codes, without_codes
from wherediff.readers.durations import DAY
from wherediff.readers.options import Options
from wherediff.readers.table import Table, check_size, reading
from wherediff.readers.vectors import Unusable

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

#: Parquet's INTERVAL, and Arrow's. A month counts as 30 days, as in SQL.
_INTERVALS = {12: ("<u4,<u4,<u4", 1e3), 16: ("<i4,<i4,<i8", 1e9)}
#: The metadata of a field of 12 bytes that is such an interval.
INTERVAL = {b"parquet": b"interval"}
_FIRST_DAY, _LAST_DAY = np.array(["0000-12-31", "10000-01-02"], "datetime64[D]").astype(int)


def arrow_frame(data: Any) -> pd.DataFrame:
    """Turn anything with the Arrow interface into a DataFrame, typed as `read_table` types a Parquet file.

    Parameters
    ----------
    data
        An object with ``__arrow_c_stream__``, such as a DuckDB relation, or a table of polars or pyarrow.

    Returns
    -------
    DataFrame
        A column of equally long lists of numbers holds a float array a row, or None for a gap.
        ``attrs["left_out"]`` gives the reason for each column that cannot be compared, such as one of bytes.

    Raises
    ------
    InputError
        If the data is no table, has two columns of one name, or is past the limits.
    """
    import pyarrow as pa

    source = f"the {type(data).__name__}"
    with reading(source, "an Arrow table", pa.ArrowException, TypeError):
        stream, batches, rows = pa.RecordBatchReader.from_stream(data), [], 0
        for batch in stream:
            batches.append(batch)
            check_size(source, rows := rows + batch.num_rows, batch.num_columns)
        table = select_and_type(pa.Table.from_batches(batches, stream.schema), source, Options())
    table.frame.attrs["left_out"] = table.left_out
    return table.frame


def flattened(stored: pa.Table) -> pa.Table:
    """Give each field of a struct a column of its own, named as in ``user.age``."""
    import pyarrow as pa

    fields: list[pa.Field] = []
    columns: list[pa.ChunkedArray] = []
    for field, column in zip(stored.schema, stored.columns, strict=True):
        whole = not pa.types.is_struct(field.type) or vectors.is_sparse(field.type)
        parts = None if whole else flattened(pa.table([column], pa.schema([field])).flatten())
        fields += [field] if parts is None else parts.schema
        columns += [column] if parts is None else parts.columns
    return pa.table(columns, pa.schema(fields)) if fields else stored.select([])


def select_and_type(stored: pa.Table, source: str, options: Options) -> Table:
    """Type the columns that will be used."""
    stored = by_metadata(flattened(stored))
    names, unused = options.select(source, stored.column_names)
    return typed_table(stored.rename_columns(names), source, options, unused)


def typed_table(stored: pa.Table, source: str, options: Options, left_out: Mapping[str, str]) -> Table:
    """Type the columns of a table whose names are tidy, except those that are already left out."""
    import pandas as pd

    verbatim, unwanted = options.verbatim(stored.column_names), options.unwanted(stored.column_names)
    columns, left_out = {}, dict(left_out)
    for name, column in zip(stored.column_names, stored.columns, strict=True):
        if name.startswith("__index_level_"):
            left_out[name] = "an unnamed index column"
        elif name in unwanted and getattr(column.type, "storage_type", column.type).num_fields:
            left_out[name] = unwanted[name]  # `spare` keeps columns as text, which a nested one is not
        elif name not in left_out:
            try:
                for part, values in _parts(name, column, stored.column_names).items():
                    columns[part] = _typed(part, values, options.missing, name in verbatim)
            except Unusable as reason:
                left_out[name] = str(reason)
    return Table(pd.DataFrame(columns), source, left_out, verbatim=verbatim)


def by_metadata(stored: pa.Table) -> pa.Table:
    """Convert the columns whose type alone does not say what they hold: Parquet's intervals, and pandas' periods."""
    import pandas as pd
    import pyarrow as pa

    for index, field in enumerate(stored.schema):
        metadata, column = field.metadata or {}, stored.column(index)
        if metadata == INTERVAL:
            column = _interval_seconds(column)
        elif getattr(field.type, "extension_name", None) == "pandas.period":
            column = pa.array(column.to_pandas().dt.to_timestamp())
        elif metadata.get(b"ARROW:extension:name") == b"pandas.period":  # before pandas has registered the type
            frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
            ordinals = column.fill_null(pd.NaT.value).to_numpy()
            column = pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp())
        else:
            continue
        stored = stored.set_column(index, field.name, column)
    return stored


def _parts(name: str, column: pa.ChunkedArray, taken: list[str]) -> dict[str, pa.ChunkedArray]:
    """Give each key of a map of numbers a column, as the fields of a struct have."""
    import pyarrow as pa

    kind = column.type
    if vectors.is_list(kind) and pa.types.is_struct(kind.value_type) and kind.value_type.names == ["key", "value"]:
        kind = pa.map_(*(field.type for field in kind.value_type))  # how polars and BigQuery hold a map
        lists = column.combine_chunks().cast(pa.list_(column.type.value_type))
        column = pa.chunked_array([pa.MapArray.from_arrays(lists.offsets, *lists.values.flatten())])
    if not (pa.types.is_map(kind) and _holds_numbers(kind)):
        return {name: column}
    items = vectors.by_key(column.combine_chunks())
    check_size(f"column {name!r}", len(column), len(items))
    parts = {f"{name}.{key}": pa.chunked_array([values]) for key, values in items.items()}
    if not parts.keys().isdisjoint(taken):
        raise InputError(f"a key of the maps in {name!r} gives the name of another column; rename that one")
    return parts or {name: pa.chunked_array([pa.nulls(len(column))])}


def _typed(name: str, column: pa.ChunkedArray, missing: tuple[str, ...], verbatim: bool) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import types

    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        storage = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        if kind.extension_name == "arrow.variable_shape_tensor":
            storage = pc.struct_field(storage, "data")
        return _typed(name, storage.cast(pa.bool_()) if kind == pa.bool8() else storage, missing, verbatim)
    if types.is_run_end_encoded(kind):
        return _typed(name, pc.run_end_decode(column), missing, verbatim)
    if types.is_dictionary(kind):
        return _categories(name, column, missing, verbatim)
    if types.is_nested(kind):
        if not _holds_numbers(kind):
            raise Unusable(f"holds {kind}, not one number or word a row")
        if not (vectors.is_list(kind) or vectors.is_sparse(kind)):
            raise Unusable(f"{vectors.UNEVEN}, as far as can be told from {kind}")
        return embeddings(name, column.combine_chunks(), missing)
    if verbatim and not types.is_interval(kind):
        return _words(name, column, missing, verbatim)
    if types.is_timestamp(kind) or types.is_date(kind):
        return _times(column)
    if _is_number(kind):
        numbers = without_codes(_numbers(column), missing)
        return numbers.astype(np.float64) if numbers.dtype.kind == "f" else numbers
    return _words(name, column, missing, verbatim)


def _times(column: pa.ChunkedArray) -> pd.Series:
    """Return times in their own zone. A database's infinity, which is far past the year 9999, is a gap."""
    import pandas as pd

    times = column.to_numpy()
    tick = np.array(1, f"timedelta64[{np.datetime_data(times.dtype)[0]}]")
    days = times.astype(np.int64) * (tick / np.timedelta64(1, "D"))
    times = np.where((days >= _FIRST_DAY) & (days < _LAST_DAY), times, np.array("NaT", times.dtype))
    naive, zone = pd.Series(times.astype("datetime64[us]")), getattr(column.type, "tz", None)
    try:
        return naive.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else naive
    except KeyError:
        raise Unusable(f"has the unknown time zone {zone!r}") from None


def _holds_numbers(kind: pa.DataType) -> bool:
    import pyarrow as pa

    inner = [leaf for leaf in vectors.leaves(kind) if not pa.types.is_null(leaf)]
    return bool(inner) and all(_is_number(leaf) or pa.types.is_boolean(leaf) for leaf in inner)


def _is_number(kind: pa.DataType) -> bool:
    from pyarrow import types

    timed = (types.is_duration, types.is_time, types.is_interval)
    return any(check(kind) for check in (types.is_integer, types.is_floating, types.is_decimal, types.is_null, *timed))


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    import pyarrow as pa

    if pa.types.is_interval(column.type):
        column = pa.chunked_array([_interval_seconds(column)])
    if pa.types.is_duration(column.type) or pa.types.is_time(column.type):
        ticks = column.cast(f"int{column.type.bit_width}").cast(pa.float64(), safe=False).to_numpy()
        return ticks / (np.timedelta64(1, "s") / np.timedelta64(1, column.type.unit))
    if pa.types.is_decimal(column.type):  # a direct cast can miss the nearest float, and 0.07 would differ from 0.07
        column = column.cast(pa.string())
    native = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return (column if native else column.cast(pa.float64())).to_numpy()


def _interval_seconds(column: pa.ChunkedArray) -> pa.Array:
    import pyarrow as pa

    stored = column.combine_chunks()
    layout, ticks = _INTERVALS[stored.type.byte_width]
    parts = np.frombuffer(stored.buffers()[1] or b"", layout, stored.offset + len(stored))[stored.offset :]
    seconds = (30.0 * parts["f0"] + parts["f1"]) * DAY + parts["f2"] / ticks
    return pa.array(seconds, mask=stored.is_null().to_numpy(zero_copy_only=False))


def _words(name: str, column: pa.ChunkedArray, missing: tuple[str, ...], verbatim: bool) -> pd.Series:
    import pyarrow as pa

    if pa.types.is_floating(column.type):
        return as_codes(without_codes(column.to_numpy(), missing))
    try:
        strings = column.cast(pa.large_string())
    except pa.ArrowInvalid:
        raise Unusable("holds bytes that are not UTF-8 text") from None
    except pa.ArrowNotImplementedError:
        raise Unusable(f"holds {column.type}, not one number or word a row") from None
    return Cells(name, strings, missing).words((), verbatim=verbatim)


def _categories(name: str, column: pa.ChunkedArray, missing: tuple[str, ...], verbatim: bool) -> pd.Series:
    """Keep declared categories as such, in their order, since 1, 2 and 3 would otherwise pass for numbers."""
    import pandas as pd
    import pyarrow as pa

    parts = [
        _words(name, pa.chunked_array([chunk.dictionary]), missing, verbatim).astype("string")
        for chunk in column.chunks
    ]
    levels = pd.Index(list(dict.fromkeys(level for part in parts for level in part.dropna())))
    codes = [np.zeros(0, np.intp)]
    for chunk, part in zip(column.chunks, parts, strict=True):
        positions = np.append(levels.get_indexer(part), -1)
        codes.append(positions[chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()])
    categories = as_categories(np.concatenate(codes), levels, ordered=column.type.ordered)
    return categories.astype("str").where(categories.notna()) if verbatim else categories


def embeddings(name: str, column: pa.Array, missing: tuple[str, ...]) -> pd.Series:
    """Return an array a row, all of them views of one matrix, or None for a gap."""
    import pandas as pd
    import pyarrow as pa

    filled, fields = vectors.unrolled(name, column)
    cells = np.full(len(column), None, object)
    if len(filled):
        parts = [without_codes(_numbers(pa.chunked_array([each])), missing).reshape(len(filled), -1) for each in fields]
        numbers = parts[0] if len(parts) == 1 else np.hstack(parts)
        single = numbers.dtype.kind == "f" and numbers.itemsize <= 4
        cells[filled] = np.fromiter(
            numbers.astype(np.float32 if single else np.float64, copy=False), object, len(filled)
        )
    return pd.Series(cells, dtype=object)
