"""Each kind of value as an HDF5 group or dataset, and back."""

import json
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.store.records import Plain
from wherediff.store.schema import members_of

if TYPE_CHECKING:
    import h5py


def to_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        return os.fspath(item)

    return json.dumps(value, default=plain)


def put(parent: h5py.Group, name: str, value: Any) -> None:
    kind, payload = _encode(value)
    if isinstance(payload, dict):
        node = parent.create_group(name, track_order=True)
        for key, item in payload.items():
            put(node, key, item)
    else:
        node = parent.create_dataset(name, data=payload)
    node.attrs["kind"] = kind


def _encode(value: Any) -> tuple[str, Any]:
    """Return a value's kind, and either the members of its group or the data of its dataset."""
    if value is None or isinstance(value, str | int | float | np.generic):
        return "scalar", to_json(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "mM":
        return "times", {"ticks": value.view(np.int64), "dtype": str(value.dtype)}
    if isinstance(value, np.ndarray):
        return ("text", to_json(value)) if value.dtype.kind in "OU" else ("array", value)
    if isinstance(value, list | tuple):
        return type(value).__name__, {str(index): item for index, item in enumerate(value)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key.isidentifier() for key in value):
            return "dict", dict(value)
        return "items", {"keys": list(value), "values": list(value.values())}  # HDF5 names cannot hold any text
    if (members := members_of(value)) is not None:
        return type(value).__name__, members
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        plain_index = value.index.equals(pd.RangeIndex(len(value) if value.size else 0))  # columns give the length
        return "table", {
            "names": value.columns.to_numpy(dtype=object),
            "index": None if plain_index else value.index.to_numpy(),
            "columns": [column.array for _, column in value.items()],
        }
    if isinstance(value, pd.Categorical):
        return "categories", {"codes": value.codes, "levels": value.categories.to_numpy(), "ordered": value.ordered}
    if isinstance(value, pd.api.extensions.ExtensionArray):
        numeric = isinstance(value, pd.arrays.NumpyExtensionArray) and value.dtype.kind in "biuf"
        numeric |= isinstance(value.dtype, np.dtype) and value.dtype.kind in "mM"
        return _encode(value.to_numpy() if numeric else value.to_numpy(dtype=object, na_value=None))
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def _table(names: np.ndarray, index: np.ndarray | None, columns: list[Any]) -> Any:
    import pandas as pd

    return pd.DataFrame(dict(enumerate(columns)), index=index).set_axis(names.tolist(), axis=1)


def _categories(codes: np.ndarray, levels: np.ndarray, ordered: bool = False) -> Any:
    import pandas as pd

    return pd.Categorical.from_codes(codes, levels, ordered)


_GROUPS: dict[str, Callable[..., Any]] = {
    "dict": dict,
    "list": lambda **items: list(items.values()),
    "tuple": lambda **items: tuple(items.values()),
    "items": lambda keys, values: dict(zip(keys, values, strict=True)),
    "times": lambda ticks, dtype: ticks.view(dtype),
    "table": _table,
    "categories": _categories,
}


def get(node: h5py.Group | h5py.Dataset) -> Any:
    """Return a node's value, with its records as plain data."""
    kind = node.attrs["kind"]
    if kind == "array":
        return node[...]
    if kind == "scalar":
        return json.loads(node[()])
    if kind == "text":
        return np.array(json.loads(node[()]), dtype=object)
    members = {name: get(member) for name, member in node.items()}
    return _GROUPS[kind](**members) if kind in _GROUPS else Plain(kind, members)
