"""Small simulated files to try the command on."""

from pathlib import Path

from wherediff.datasets.example import example_tables
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.scratch import replacing
from wherediff.store import StrPath


def write_example(out: StrPath) -> list[Path]:
    """Write each example table to the folder `out` as CSV. A file with other content is never replaced."""
    files = {Path(out, f"{name}.csv"): table.to_csv(index=False).encode() for name, table in example_tables().items()}
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} exists, and is not the example; choose another folder")
        for path, content in files.items():
            with replacing(path) as scratch:
                scratch.write_bytes(content)
    except OSError as error:
        raise InputError(f"the example cannot be written to {out}: {error}") from None
    return list(files)
