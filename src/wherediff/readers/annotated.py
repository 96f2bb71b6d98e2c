"""AnnData objects and .h5ad files. The anndata package is an extra, and is imported only to open a file."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wherediff.checks import InputError
from wherediff.readers.table import existing_file, reading

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Annotated:
    """The parts of an AnnData. `matrices` has a loader for X, each layer and each of obsm; `embeddings` are obsm's."""

    source: str
    obs: pd.DataFrame
    var_names: list[str]
    matrices: Mapping[str, Callable[[], Any]]
    embeddings: list[str]


def is_annotated(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return Path(data).suffix.lower() == ".h5ad"
    return all(hasattr(type(data), part) for part in ("obs", "obsm", "var_names"))


def read_annotated(data: Any) -> Annotated:
    """Take an AnnData, in memory or backed, or open a file. No matrix is read until it is asked for."""
    if isinstance(data, str | os.PathLike):
        return _from_file(Path(data))

    def loader(matrix: Any) -> Callable[[], Any]:
        return lambda: matrix.to_memory() if hasattr(matrix, "to_memory") else matrix[:] if backed else matrix

    backed = data.isbacked
    parts = {**data.layers, **data.obsm, "X": data.X}
    matrices = {name: loader(matrix) for name, matrix in parts.items() if name and matrix is not None}
    return Annotated("the AnnData", data.obs, _distinct(data.var_names), matrices, list(data.obsm))


def _from_file(path: Path) -> Annotated:
    import h5py

    try:
        from anndata.io import read_elem
    except ImportError:
        raise InputError(
            f"{path} needs the anndata package. Install wherediff with its extra: pip install '.[anndata]'"
        ) from None

    def loader(place: str) -> Callable[[], Any]:
        def load() -> Any:
            with reading(path, "AnnData", KeyError), h5py.File(path, "r", locking=False) as file:
                return read_elem(file[place])

        return load

    with reading(path, "AnnData"), h5py.File(existing_file(path), "r", locking=False) as file:
        if any(part not in file or file[part].attrs.get("encoding-type") != "dataframe" for part in ("obs", "var")):
            raise InputError(f"{path} has no tables obs and var. If it is from before anndata 0.7, save it again")
        embeddings = list(file.get("obsm", ()))
        places = {name: f"{part}/{name}" for part in ("layers", "obsm") for name in file.get(part, ())}
        places |= {"X": "X"} if "X" in file else {}
    matrices = {name: loader(place) for name, place in places.items()}
    return Annotated(str(path), loader("obs")(), _distinct(loader("var")().index), matrices, embeddings)


def _distinct(names: pd.Index) -> list[str]:
    """Gene symbols repeat. Number the repeats as scanpy does."""
    from anndata.utils import make_index_unique

    return [str(name) for name in make_index_unique(names)]
