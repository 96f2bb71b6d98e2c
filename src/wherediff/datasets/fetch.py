"""Public files, named by address and checksum."""

import os
import shutil
from pathlib import Path

from wherediff.plumbing.checks import InputError
from wherediff.store import StrPath, replacing


def fetch(address: str, sha256: str, target: StrPath, *, local: str) -> None:
    """Put a file at `target`, whole and with the right checksum, or not at all.

    It is copied from `local` under the folder that WHEREDIFF_DATA names, if it is there, and else downloaded.
    """
    import pooch

    folder = os.environ.get("WHEREDIFF_DATA")
    source = Path(folder, local) if folder else None
    with replacing(target) as scratch:
        if source and source.is_file():
            shutil.copyfile(source, scratch)
        else:
            source = None
            try:
                pooch.HTTPDownloader(chunk_size=1 << 20)(address, scratch, None)
            except OSError as error:
                raise InputError(
                    f"could not download {address} ({error}); to work offline, save it as {local} "
                    "in a folder and name that folder in WHEREDIFF_DATA"
                ) from None
        found = pooch.file_hash(scratch)
        if found != sha256:
            raise InputError(f"{source or address} has the SHA-256 checksum {found}, not the expected {sha256}")
