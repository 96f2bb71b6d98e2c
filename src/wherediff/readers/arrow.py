"""Arrow's many types, brought down to numbers, text, categories, dates and embeddings."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.readers.cells import Cells, as_categories, as_codes, without_codes
from wherediff.readers.options import Options
from wherediff.readers.table import Table, check_size, reading

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class _Unusable(Exception):
    """A column cannot be compared. The message is the reason."""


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

    while any(map(pa.types.is_struct, stored.schema.types)):
        stored = stored.flatten()
    return stored


def select_and_type(stored: pa.Table, source: str, options: Options) -> Table:
    """Type the columns that will be used."""
    stored = flattened(stored)
    names, unused = options.select(source, stored.column_names)
    return typed_table(stored.rename_columns(names), source, options, unused)


def typed_table(stored: pa.Table, source: str, options: Options, left_out: Mapping[str, str]) -> Table:
    """Type the columns of a table whose names are tidy, except those that are already left out."""
    import pandas as pd

    verbatim = options.verbatim(stored.column_names)
    columns, left_out = {}, dict(left_out)
    for name, column in zip(stored.column_names, stored.columns, strict=True):
        if name.startswith("__index_level_"):
            left_out[name] = "an unnamed index column"
        elif name not in left_out:
            try:
                columns[name] = _typed(name, column, options.missing, name in verbatim)
            except _Unusable as reason:
                left_out[name] = str(reason)
    return Table(pd.DataFrame(columns), source, left_out, verbatim=verbatim)


def _typed(name: str, column: pa.ChunkedArray, missing: tuple[str, ...], verbatim: bool) -> Any:
    import pyarrow as pa
    from pyarrow import types

    kind = column.type
    if isinstance(kind, pa.FixedShapeTensorType | pa.Bool8Type):
        storage = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        return _typed(name, storage.cast(pa.bool_()) if kind == pa.bool8() else storage, missing, verbatim)
    if types.is_dictionary(kind):
        return _categories(name, column, missing, verbatim)
    if _is_list(kind) and _is_number(kind.value_type) and not types.is_null(kind.value_type):
        return _embeddings(column, missing)
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        raise _Unusable(f"holds {kind}, not one number or word a row")
    if verbatim:
        return _words(name, column, missing, verbatim)
    if types.is_timestamp(kind) or types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False).to_pandas()
    if types.is_duration(kind):
        return column.to_pandas().dt.total_seconds()
    if _is_number(kind):
        numbers = without_codes(_numbers(column), missing)
        return numbers.astype(np.float64) if numbers.dtype.kind == "f" else numbers
    return _words(name, column, missing, verbatim)


def _is_list(kind: pa.DataType) -> bool:
    from pyarrow import types

    return any(check(kind) for check in (types.is_list, types.is_large_list, types.is_fixed_size_list))


def _is_number(kind: pa.DataType) -> bool:
    from pyarrow import types

    return any(check(kind) for check in (types.is_integer, types.is_floating, types.is_decimal, types.is_null))


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    import pyarrow as pa

    if pa.types.is_decimal(column.type):  # a direct cast can miss the nearest float, and 0.07 would differ from 0.07
        column = column.cast(pa.string())
    native = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return (column if native else column.cast(pa.float64())).to_numpy()


def _words(name: str, column: pa.ChunkedArray, missing: tuple[str, ...], verbatim: bool) -> pd.Series:
    import pyarrow as pa

    if pa.types.is_floating(column.type):
        return as_codes(without_codes(column.to_numpy(), missing))
    try:
        strings = column.cast(pa.large_string())
    except pa.ArrowInvalid:
        raise _Unusable("holds bytes that are not UTF-8 text") from None
    except pa.ArrowNotImplementedError:
        raise _Unusable(f"holds {column.type}, not one number or word a row") from None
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


def _embeddings(column: pa.ChunkedArray, missing: tuple[str, ...]) -> pd.Series:
    """Return an array a row, all of them views of one matrix. An empty list is a gap."""
    import pandas as pd
    import pyarrow.compute as pc

    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    filled = np.flatnonzero(lengths)
    cells = np.full(len(column), None, object)
    if len(filled):
        shortest, longest = lengths[filled].min(), lengths.max()
        if shortest != longest:
            raise _Unusable(f"holds lists of {shortest} to {longest} numbers, not of one length")
        numbers = without_codes(_numbers(pc.list_flatten(column)), missing)
        single = numbers.dtype.kind == "f" and numbers.itemsize <= 4
        matrix = numbers.astype(np.float32 if single else np.float64, copy=False).reshape(len(filled), longest)
        cells[filled] = np.fromiter(matrix, object, len(filled))
    return pd.Series(cells, dtype=object)
