"""The one HDF5 layer: nested values in, the same values out, written whole or not at all.

Nothing is pickled. `schema` lists the records that a file may hold. A file starts with a checksum of all the rest,
in the block that HDF5 leaves to its users, so that damage is found before HDF5 parses a byte of it.
"""

import dataclasses
import hashlib
import io
import json
import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from wherediff._version import __version__
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.scratch import replacing
from wherediff.store import schema
from wherediff.store.records import converted
from wherediff.store.values import get, put, to_json

FORMAT_VERSION = schema.VERSION
#: Up to this version, a file may lack the checksum. It then starts with HDF5's signature, which no seal is near.
_LAST_UNSEALED_VERSION = 2
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_SEAL_SIZE = 512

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
    with h5py.File(image, "w", userblock_size=_SEAL_SIZE) as file:
        file.attrs["format"] = "wherediff"
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["written_by"] = __version__
        file.attrs["parameters"] = to_json(dict(parameters))
        file.attrs["seed"] = to_json(seed)
        put(file, "content", content)
    data = image.getbuffer()
    data[:_SEAL_SIZE] = _seal(hashlib.sha256(data[_SEAL_SIZE:]).hexdigest())
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def read(path: StrPath) -> Stored:
    """Return what `write` stored, or raise an InputError that names the file."""
    import h5py

    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        sealed = _check_seal(path)
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != "wherediff":
                raise InputError(f"{path} is an HDF5 file, but wherediff did not write it")
            version, writer = int(file.attrs["format_version"]), file.attrs["written_by"]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, from wherediff {writer}; "
                    f"this release reads up to version {FORMAT_VERSION}, so upgrade it"
                )
            if not sealed and version > _LAST_UNSEALED_VERSION:
                raise ValueError("its checksum is missing")
            parameters, seed = json.loads(file.attrs["parameters"]), json.loads(file.attrs["seed"])
            return Stored(_upgraded(get(file["content"]), version), parameters, seed, version, writer)
    except InputError:
        raise
    except (OSError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is truncated, damaged or not a wherediff file: {error}") from None


def _seal(digest: str) -> bytes:
    return f"wherediff sha256 {digest}\n".encode().ljust(_SEAL_SIZE, b"\0")


def _check_seal(path: StrPath) -> bool:
    """Return whether a file has a checksum, and raise a ValueError if that is wrong."""
    with Path(path).open("rb") as file:
        start = file.read(_SEAL_SIZE)
        if start.startswith(_HDF5_SIGNATURE):
            return False
        if start != _seal(hashlib.file_digest(file, "sha256").hexdigest()):
            raise ValueError("it does not start with the checksum of its content")
    return True


def _upgraded(content: Any, version: int) -> Any:
    """Take plain records through each later version of the format, and only then make today's objects of them."""
    for older in range(version, FORMAT_VERSION):
        content = converted(content, import_module(f"wherediff.store.version{older}").migrated)
    return converted(content, schema.built)
