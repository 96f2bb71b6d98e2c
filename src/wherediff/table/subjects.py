"""A cohort's rows, read one subject at a time."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wherediff import readers
from wherediff.plumbing.checks import InputError
from wherediff.readers.columns import find_name
from wherediff.readers.options import NOT_CHOSEN
from wherediff.readers.vectors import refuse_uneven
from wherediff.table.filters import Filter, parse_filters, unfiltered
from wherediff.table.frames import as_table, is_named
from wherediff.table.left_out import LeftOut
from wherediff.table.markers import Markers
from wherediff.table.roles import as_names

MAX_SUBJECTS = 5000
_MAP_AXIS = re.compile(r"(?:X_)?(umap|(?:opt[\W_]?|t[\W_]?)sne)[\W_]?([12xy])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Subjects:
    """Arrays, DataFrames or paths, of which none is kept in memory for long, and the columns and rows to use."""

    samples: Sequence[Any]
    ids: Sequence[str]
    columns: Sequence[str] | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()
    within: str | None = None
    describe: Sequence[str] = ()

    def check(self) -> None:
        """Name a missing or repeated file, a differing panel or a bad option, from the headers and one subject."""
        paths = [os.fspath(sample) for sample in self.samples if _is_path(sample)]
        if paths and len(paths) < len(self.samples):
            raise InputError("samples must be all paths, or all arrays and DataFrames")
        resolved = pd.Series([os.path.realpath(path) for path in paths])
        if resolved.duplicated().any():
            raise InputError(f"{paths[resolved.duplicated().argmax()]} is given for two subjects")
        used = self._used
        if self.exclude or self.reading.get("text"):
            panel = self._panel()
            for name in (*self.exclude, *as_names(self.reading.get("text"))):
                readers.find_column(dict.fromkeys([*panel, *self._unread]), name)
            used = used or [name for name in panel if find_name(self._unused, name) is None]
        if paths:
            readers.check_panels(paths, columns=used, **self._only("encoding", "header", "cofactor", "compensate"))
        self.rows(0)

    def table(self, index: int) -> pd.DataFrame:
        return self.rows(index)[0]

    def rows(self, index: int) -> tuple[pd.DataFrame, list[int]]:
        """Return a subject's rows that pass the filters, indexed by their positions, and how many each removed."""
        table, removed = self._whole(index), list[int]()
        sample = self.samples[index]
        name = os.fspath(sample) if _is_path(sample) else f"subject {self.ids[index]!r}"
        for condition in self.filters:
            try:
                passed = condition.passed(table[readers.find_column(table, condition.column)], all_rows=False)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            if not passed.any():
                raise InputError(f"no row of {name} is left after the keep option {str(condition)!r}")
            table, removed = table[passed], [*removed, int(np.sum(~passed))]
        wanted = list(dict.fromkeys([*self.compared, *self.described, *self.map]))
        extra = [] if self.columns else self._not_excluded(table.columns.difference(wanted))
        if differing := sorted({*wanted}.difference(table).union(extra)):
            raise InputError(f"{name} and subject {self.ids[0]!r} differ in the columns {differing[:10]}")
        codes = [column for column in self.compared if find_name(as_names(self.reading.get("text")), column)]
        return table[wanted].assign(**{name: table[name].astype("category") for name in codes}), removed

    def markers(self, subject: np.ndarray | int, rows: np.ndarray) -> Markers | None:
        """Return the markers of some subjects' rows, if they are not the compared columns."""
        return None

    @cached_property
    def compared(self) -> list[str]:
        """The columns to compare. Types and maps derive from the others, so they count only if there is no other."""
        named = [readers.find_column(self._first_columns, name) for name in self._not_excluded(self.columns or ())]
        if self.type_column in named:
            raise InputError(f"{self.type_column!r} is given to the within option, so it cannot also be compared")
        beside = {*self.described, *self.map}
        own = (
            named if self.columns else [name for name in self._not_excluded(self._first_columns) if name not in beside]
        )
        if compared := list(dict.fromkeys(own)) or self.map or list(filter(None, [self.type_column])):
            return compared
        raise InputError("no column is left to compare")

    @cached_property
    def described(self) -> list[str]:
        return list(dict.fromkeys(readers.find_column(self._first_columns, name) for name in self._beside))

    @cached_property
    def type_column(self) -> str | None:
        return self.within and readers.find_column(self._first_columns, self.within)

    @cached_property
    def map(self) -> list[str]:
        """The two columns of the user's own UMAP or t-SNE, if there is one."""
        return map_columns(self._not_excluded(self._first_columns))

    @property
    def embeddings(self) -> dict[str, list[str]]:
        """Compared columns that together are one embedding, under its name."""
        return {}

    @property
    def options(self) -> dict[str, Any]:
        """What to record of how the rows were chosen and read."""
        lists = {
            name: list(given) for name in ("columns", "exclude", "keep", "describe") if (given := getattr(self, name))
        }
        scale = self._first_file.scale if _is_path(self.samples[0]) else {}
        return lists | dict(self.reading) | scale | ({"within": self.type_column} if self.within else {})

    @cached_property
    def filters(self) -> list[Filter]:
        return parse_filters(self.keep)

    @property
    def notes(self) -> tuple[list[str], dict[str, str]]:
        """What the reader did to the files, and the columns that it or the user left out."""
        notes = self._first_file.notes if _is_path(self.samples[0]) else ()
        unread = {name: reason for name, reason in self._unread.items() if reason != NOT_CHOSEN}
        known = [*self._first_columns, *unread]
        return list(notes), unread | {find_name(known, name) or name: "excluded" for name in self.exclude}

    def _whole(self, index: int) -> pd.DataFrame:
        sample = self.samples[index]
        if _is_path(sample):
            return readers.align([self._first_file, self._read(sample)])[1].frame
        table = as_table(sample, f"subject {self.ids[index]!r}", None if is_named(sample) else self._first_columns)
        unread = table.attrs.get("left_out", {})
        refuse_uneven({name: unread[name] for name in self._not_excluded(unread) if self.columns is None})
        return table

    def _read(self, path: Any) -> readers.Table:
        text = [*as_names(self.reading.get("text")), *as_names(self.within)]
        table = readers.read_table(path, **{"use": self._used, "skip": self._unused, **self.reading, "text": text})
        refuse_uneven(table.left_out)
        return table

    def _only(self, *options: str) -> dict[str, Any]:
        return {name: self.reading[name] for name in options if name in self.reading}

    def _not_excluded(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if find_name(self.exclude, name) is None]

    def _panel(self) -> list[str]:
        """Return the columns that any subject has, each in the first spelling met."""
        panel = list(self._first_columns) if not _is_path(self.samples[0]) else []
        for sample in self.samples:
            if _is_path(sample):
                own = readers.read_columns(sample, **self._only("encoding", "header"))
            else:
                own = list(as_table(sample, "a subject", self._first_columns))
            panel += [name for name in own if find_name(panel, name) is None]
        return panel

    @property
    def _unread(self) -> dict[str, str]:
        return self._first_file.left_out if _is_path(self.samples[0]) else {}

    @property
    def _used(self) -> list[str] | None:
        return (
            [*self.columns, *self._beside, *(condition.column for condition in self.filters)] if self.columns else None
        )

    @property
    def _unused(self) -> list[str]:
        unused = [name for name in unfiltered(self.exclude, self.filters) if find_name(self._beside, name) is None]
        return [] if self.columns else unused

    @property
    def _beside(self) -> list[str]:
        return [*as_names(self.within), *self.describe]

    @cached_property
    def _first_file(self) -> readers.Table:
        table = self._read(self.samples[0])
        return replace(table, frame=table.frame.head(1000).copy())

    @cached_property
    def _first_columns(self) -> list[str]:
        first = self.samples[0]
        return list(self._first_file.frame if _is_path(first) else as_table(first, f"subject {self.ids[0]!r}"))


def map_columns(names: Iterable[str]) -> list[str]:
    maps: dict[str, list[str]] = {}
    for name in sorted(names):
        if axis := _MAP_AXIS.fullmatch(name):
            maps.setdefault(axis[1].lower(), []).append(name)
    return next((maps[kind] for kind in sorted(maps, reverse=True) if len(maps[kind]) == 2), [])


def without_outcome(count: int) -> list[LeftOut]:
    return [LeftOut("subjects", "group", "neither", count, "none of the groups that are compared")] if count else []


def default_ids(samples: Sequence[Any]) -> list[str]:
    return [os.fspath(sample) if _is_path(sample) else str(index) for index, sample in enumerate(samples)]


def _is_path(sample: object) -> bool:
    return isinstance(sample, str | os.PathLike)
