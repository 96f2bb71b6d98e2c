"""Arrow's many ways to hold a vector a row, brought to one list of numbers."""

from typing import TYPE_CHECKING

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers.table import check_size

if TYPE_CHECKING:
    from collections.abc import Mapping

    import pyarrow as pa

#: How the reason starts for a column of measurements that has no one shape. A comparison must not pass over it.
UNEVEN = "holds vectors of more than one shape"


class Unusable(Exception):
    """A column cannot be compared. The message is the reason."""


def refuse_uneven(left_out: Mapping[str, str]) -> None:
    """Refuse the vectors among the columns that a reader left out."""
    for name, reason in left_out.items():
        if reason.startswith(UNEVEN):
            raise InputError(f"column {name!r} {reason}. Give every row the same, or give it to the exclude option")


def is_list(kind: pa.DataType) -> bool:
    import pyarrow as pa

    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    return isinstance(kind, lists) and not pa.types.is_map(kind)


def is_sparse(kind: pa.DataType) -> bool:
    """Whether this is a struct such as Spark ML's vector, which is dense in the rows that have no size."""
    import pyarrow as pa

    names = set(kind.names) - {"type"} if pa.types.is_struct(kind) else set()
    return names == {"size", "indices", "values"} and all(is_list(kind[name].type) for name in ("indices", "values"))


def leaves(kind: pa.DataType) -> list[pa.DataType]:
    """Return the types of the values within a nested type. A map's keys are no values."""
    import pyarrow as pa

    if isinstance(kind, pa.BaseExtensionType):
        return leaves(kind.storage_type)
    if pa.types.is_map(kind):
        return leaves(kind.item_type)
    if pa.types.is_dictionary(kind):
        return leaves(kind.value_type)
    return [leaf for index in range(kind.num_fields) for leaf in leaves(kind.field(index).type)] or [kind]


def unrolled(name: str, column: pa.Array) -> tuple[np.ndarray, list[pa.Array]]:
    """Return the rows that hold a vector, and their values: an array for each field that the innermost lists have.

    Lists of lists, such as matrices, are taken row by row. An empty list is a gap.
    """
    import pyarrow.compute as pc

    if is_sparse(column.type):
        return _densified(name, column)
    filled = np.flatnonzero(pc.list_value_length(column).fill_null(0))
    return filled, _values(column.take(filled))


def by_key(column: pa.MapArray) -> dict[str, pa.Array]:
    """Return a map's values for each key, if all the rows that are filled have the same keys."""
    import pyarrow as pa
    import pyarrow.compute as pc

    entries = column.cast(pa.large_list(pa.struct([column.type.key_field, column.type.item_field])))
    sizes = pc.list_value_length(entries).fill_null(0).to_numpy()
    keys, items = entries.flatten().flatten()
    encoded = keys.dictionary_encode()
    if (sizes[sizes > 0] != len(encoded.dictionary)).any():
        raise Unusable(f"{UNEVEN}: maps whose keys differ from row to row")
    places = np.full((len(encoded.dictionary), len(column)), -1)
    places[encoded.indices, np.repeat(np.arange(len(column)), sizes)] = np.arange(len(keys))
    named = sorted(zip(encoded.dictionary.to_pylist(), range(len(places)), strict=True))
    return {str(key): items.take(pa.array(places[row], mask=places[row] < 0)) for key, row in named}


def _values(column: pa.Array) -> list[pa.Array]:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(column.type, pa.BaseExtensionType):
        return _values(column.storage)
    if pa.types.is_struct(column.type):
        return [values for field in column.flatten() for values in _values(field)]
    if pa.types.is_map(column.type):
        raise Unusable(f"{UNEVEN}: lists of maps")
    if not is_list(column.type):
        return [column.dictionary_decode() if pa.types.is_dictionary(column.type) else column]
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if len(lengths) and lengths.min() != lengths.max():
        ragged = f"lists of {lengths.min()} to {lengths.max()} numbers"
        measured = any(pa.types.is_floating(kind) or pa.types.is_decimal(kind) for kind in leaves(column.type))
        # Whole numbers in lists of any length are mostly ids, such as a basket's items.
        raise Unusable(f"{UNEVEN}: {ragged}" if measured else f"holds {ragged}, not of one length")
    return _values(pc.list_flatten(column))


def _densified(name: str, column: pa.StructArray) -> tuple[np.ndarray, list[pa.Array]]:
    import pyarrow as pa
    import pyarrow.compute as pc

    size, indices, values = (pc.struct_field(column, part) for part in ("size", "indices", "values"))
    counts, n_indices = (pc.list_value_length(part).fill_null(0).to_numpy() for part in (values, indices))
    sparse = size.is_valid().to_numpy(zero_copy_only=False)
    widths = np.where(sparse, size.cast(pa.int64()).fill_null(0), counts)
    filled, width = np.flatnonzero(widths), int(widths.max(initial=0))
    if (widths[filled] != width).any():
        raise Unusable(f"{UNEVEN}: sizes of {widths[filled].min()} to {width}")
    check_size(f"column {name!r}", len(filled), width)
    at = pc.list_flatten(indices.filter(sparse)).cast(pa.int64()).fill_null(-1).to_numpy()
    if (n_indices != counts)[sparse].any() or ((at < 0) | (at >= width)).any():
        raise Unusable(f"{UNEVEN}: indices that do not fit their size or their values")
    rows = np.repeat(np.arange(len(filled)), counts[filled])
    places = np.arange(len(rows)) - np.repeat(counts[filled].cumsum() - counts[filled], counts[filled])
    places[sparse[filled][rows]] = at
    matrix = np.zeros((len(filled), width))
    matrix[rows, places] = pc.list_flatten(values.take(filled)).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return filled, [pa.array(matrix.ravel())]
