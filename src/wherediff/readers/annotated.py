"""AnnData objects, .h5ad files and .zarr stores. The anndata package is an extra, and is imported only for them."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from wherediff.plumbing.checks import InputError
from wherediff.readers.arrays import open_hdf5
from wherediff.readers.table import existing_file, reading

if TYPE_CHECKING:
    import pandas as pd

RAW = "raw"


@dataclass(frozen=True, eq=False)
class Annotated:
    """The parts of an AnnData. `matrices` has a loader for X, raw, each layer and each of obsm, the `embeddings`."""

    source: str
    obs: pd.DataFrame
    var_names: list[str]
    raw_names: list[str]
    matrices: Mapping[str, Callable[[], Any]]
    embeddings: list[str]

    def genes(self, matrix: str) -> list[str]:
        return self.raw_names if matrix == RAW and self.raw_names else self.var_names


def is_annotated(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return Path(data).name.lower().endswith((".h5ad", ".zarr", ".zarr.zip"))
    return all(hasattr(type(data), part) for part in ("obs", "obsm", "var_names"))


def read_annotated(data: Any) -> Annotated:
    """Take an AnnData, in memory or backed, or open a file. No matrix is read until it is asked for."""
    if isinstance(data, str | os.PathLike):
        return _from_file(Path(data))

    def load(fetch: Callable[[], Any]) -> Any:
        with reading(data.filename, "AnnData", KeyError):
            return _in_memory(fetch())

    fetchers: dict[str, Callable[[], Any]] = {
        name: partial(part.__getitem__, name) for part in (data.layers, data.obsm) for name in part if name
    }
    if _has_x(data):
        fetchers["X"] = lambda: data.X
    if data.raw is not None:
        fetchers[RAW] = lambda: data.raw.X
    matrices = {name: partial(load, fetch) for name, fetch in fetchers.items()}
    raw_names = [] if data.raw is None else _distinct(data.raw.var_names)
    return Annotated("the AnnData", data.obs, _distinct(data.var_names), raw_names, matrices, list(data.obsm))


def _has_x(data: Any) -> bool:
    try:
        return data.X is not None
    except KeyError:
        return False


def _in_memory(part: Any) -> Any:
    """Load what a backed AnnData keeps on disk."""
    if hasattr(type(part), "to_memory"):
        return part.to_memory()
    return part[...] if hasattr(type(part), "chunks") else part


def _holds(file: Any, place: str) -> bool:
    return place in file and file[place].attrs.get("encoding-type") != "null"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with reading(path, "AnnData", KeyError, RuntimeError, BadZipFile):
        if not path.name.lower().endswith((".zarr", ".zip")):
            with open_hdf5(existing_file(path)) as file:
                yield file
            return
        import zarr

        if path.is_dir():
            yield zarr.open_group(path, mode="r")
        else:
            with zarr.storage.ZipStore(existing_file(path), mode="r") as store:
                yield zarr.open_group(store, mode="r")


def _from_file(path: Path) -> Annotated:
    try:
        from anndata.io import read_elem
    except ImportError:
        raise InputError(
            f"{path} needs the anndata package. Install wherediff with its extra: pip install '.[anndata]'"
        ) from None

    def load(place: str) -> Any:
        with _opened(path) as file:
            return read_elem(file[place])

    with _opened(path) as file:
        if any(part not in file or file[part].attrs.get("encoding-type") != "dataframe" for part in ("obs", "var")):
            raise InputError(f"{path} has no tables obs and var. If it is from before anndata 0.7, save it again")
        embeddings = sorted(file.get("obsm", ()))
        places = {name: f"{part}/{name}" for part in ("layers", "obsm") for name in sorted(file.get(part, ()))}
        places |= {"X": "X"} if _holds(file, "X") else {}
        has_raw = _holds(file, RAW) and _holds(file[RAW], "X")
    matrices = {name: partial(load, place) for name, place in (places | ({RAW: "raw/X"} if has_raw else {})).items()}
    raw_names = _distinct(load("raw/var").index) if has_raw else []
    return Annotated(str(path), load("obs"), _distinct(load("var").index), raw_names, matrices, embeddings)


def _distinct(names: pd.Index) -> list[str]:
    """Gene symbols repeat. Number the repeats as scanpy does."""
    from anndata.utils import make_index_unique

    return [str(name) for name in make_index_unique(names)]
