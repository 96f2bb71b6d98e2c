"""The one HDF5 layer: nested values in, the same values out, written whole or not at all.

Nothing is pickled. `schema` lists the records that a file may hold.
"""

import dataclasses
import io
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wherediff._version import __version__
from wherediff.checks import InputError
from wherediff.scratch import replacing
from wherediff.store import schema
from wherediff.store.values import get, put, to_json

FORMAT_VERSION = schema.VERSION

type StrPath = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Stored:
    """A file's content, with what made it."""

    content: Any
    parameters: dict[str, Any]
    seed: int | None
    format_version: int
    written_by: str


def write(path: StrPath, content: Any, *, parameters: Mapping[str, Any], seed: int | None) -> None:
    """Store arrays, scalars, DataFrames and the schema's records, in any nest of dicts, lists and tuples."""
    import h5py

    # HDF5 crashes the process if a write fails, as on a full disk. So it writes to memory, and Python to the disk.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["format"] = "wherediff"
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["written_by"] = __version__
        file.attrs["parameters"] = to_json(dict(parameters))
        file.attrs["seed"] = to_json(seed)
        put(file, "content", content)
    with replacing(path) as scratch:
        scratch.write_bytes(image.getbuffer())


def read(path: StrPath) -> Stored:
    """Return what `write` stored, or raise an InputError that names the file."""
    import h5py

    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != "wherediff":
                raise InputError(f"{path} is an HDF5 file, but wherediff did not write it")
            version, writer = int(file.attrs["format_version"]), file.attrs["written_by"]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, from wherediff {writer}; "
                    f"this release reads up to version {FORMAT_VERSION}, so upgrade it"
                )
            parameters, seed = json.loads(file.attrs["parameters"]), json.loads(file.attrs["seed"])
            return Stored(get(file["content"], _builder(version)), parameters, seed, version, writer)
    except (OSError, KeyError) as error:
        raise InputError(f"{path} is truncated, damaged or not a wherediff file: {error}") from None


def _builder(version: int) -> Callable[[str, dict[str, Any]], Any]:
    if version == FORMAT_VERSION:
        return schema.built
    from wherediff.store.version1 import migrated

    return migrated
