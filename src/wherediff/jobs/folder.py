"""The output folder. It changes only once every new file is complete, and only in files that are wherediff's."""

import errno
import json
import math
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wherediff._version import __version__
from wherediff.jobs.outputs import SUMMARY
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import progress, together
from wherediff.plumbing.scratch import flush_to_disk, locked, scratch_folder
from wherediff.readers.formats import split_source
from wherediff.results.base import Result
from wherediff.store import StrPath

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_REPORT = "report.html"


class DrawingError(RuntimeError):
    """The report could not be drawn. Everything else was written."""


class Folder:
    """A place for the files that `names` lists, checked before the work starts."""

    def __init__(self, path: StrPath, names: Iterable[str], inputs: Iterable[StrPath], *, overwrite: bool) -> None:
        if not os.fspath(path):
            raise InputError("the out option needs the name of a folder")
        self.path = Path(path)
        self.names = list(names)
        try:
            self.earlier = self._earlier_files()
            self._check([split_source(source)[0] for source in inputs], overwrite)
        except OSError as error:
            raise self._unwritable(error) from None

    def write(self, result: Result, summary: Mapping[str, Any], extra: Mapping[str, Callable[[Path], Any]]) -> None:
        """Write the summary, the report, the result and the `extra` files, and remove the rest of an earlier run.

        If the report cannot be drawn, the other files are written all the same, and then DrawingError is raised.
        """
        progress.info("Writing the report")
        with self._scratch() as scratch:
            writers = [partial(write, scratch / name) for name, write in {"result.h5": result.save, **extra}.items()]
            failure, *_ = together(partial(_draw, result, scratch / _REPORT), *writers)
            files = [name for name in self.names if name != _REPORT or failure is None]
            self._publish(scratch, {**summary, "settings": result.settings}, files)
        if failure is not None:
            raise DrawingError(f"drawing the report failed; the result and the tables are in {self.path}") from failure

    def write_files(self, summary: Mapping[str, Any], files: Mapping[str, Callable[[Path], Any]]) -> None:
        """Write the summary and the files of a job that has no result of its own."""
        with self._scratch() as scratch:
            for name, write in files.items():
                write(scratch / name)
            self._publish(scratch, summary, self.names)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        try:
            with scratch_folder(self.path) as scratch:
                yield scratch
        except OSError as error:
            raise self._unwritable(error.strerror or error) from None

    def _publish(self, scratch: Path, summary: Mapping[str, Any], files: list[str]) -> None:
        """Move the files in. At every step the folder holds one run's files only, with the summary that lists them."""
        content = {**summary, "files": files, "wherediff": __version__}
        (scratch / SUMMARY).write_text(json.dumps(_strict(content), indent=2, allow_nan=False) + "\n")
        for name in files:
            flush_to_disk(scratch / name)
        with locked(self.path):
            for name in self.earlier.union(self.names) - {SUMMARY}:
                (self.path / name).unlink(missing_ok=True)
            for name in sorted(files, key=lambda name: name != SUMMARY):
                (scratch / name).replace(self.path / name)
        # Release 0.1.0 left scratch folders that name no owner. Their content tells them from a user's.
        for left in self.path.glob(".partial." + "?" * 8):
            with suppress(OSError):
                if all(file.name.rpartition(".partial.")[2] in self.names for file in left.iterdir()):
                    shutil.rmtree(left)

    def _earlier_files(self) -> set[str]:
        """Return the files here that the summary of an earlier run lists."""
        try:
            summary = json.loads((self.path / SUMMARY).read_bytes())
            listed = summary["files"] if "wherediff" in summary else ()
        except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
            return set()
        return {path.name for path in self.path.iterdir() if path.name in listed}

    def _check(self, inputs: list[Path], overwrite: bool) -> None:
        nearest = next(path for path in (self.path.absolute(), *self.path.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"the out option needs a folder, but {nearest} is a file")
        if not os.access(nearest, os.W_OK):
            raise self._unwritable(f"{nearest} is read-only")
        for name in sorted(self.earlier.union(self.names)):
            target = self.path / name
            if not target.exists():
                continue
            if any(source.exists() and target.samefile(source) for source in inputs):
                raise InputError(f"{target} is an input, and the results would replace it; choose another out folder")
            if target.is_dir():
                raise self._unwritable(f"{target} is a folder")
            if name not in self.earlier and not overwrite:
                raise InputError(
                    f"{target} exists, and no {SUMMARY} beside it shows that wherediff wrote it; "
                    "choose another out folder, or give the overwrite option"
                )

    def _unwritable(self, cause: object) -> InputError:
        return InputError(f"the results cannot be written to {self.path}: {cause}")


def _draw(result: Result, path: Path) -> Exception | None:
    """Write the report, or return what stopped it. A full disk is no fault of the drawing, and is raised."""
    try:
        result.report(path)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        return error
    return None


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table in which no text is a formula to a spreadsheet."""
    import pyarrow as pa
    from pyarrow import csv

    words = table.select_dtypes(exclude=["number", "bool"])
    table = table.assign(**{name: column.map(_inert, na_action="ignore") for name, column in words.items()})
    with path.open("wb") as file:
        csv.write_csv(pa.Table.from_pandas(table.rename(columns=_inert), preserve_index=False), file)


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _strict(value: Any) -> Any:
    """Return a value as strict JSON takes it: tables become records, and NaN and infinity null."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
