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
from wherediff.plumbing.checks import InputError, as_count
from wherediff.readers.annotated import is_annotated
from wherediff.readers.columns import find_name
from wherediff.readers.options import NOT_CHOSEN
from wherediff.readers.vectors import refuse_uneven
from wherediff.table.filters import Filter, parse_filters, unfiltered
from wherediff.table.frames import as_table
from wherediff.table.long import LongTable
from wherediff.table.markers import Markers
from wherediff.table.roles import as_names

MAX_SUBJECTS = 5000
_MAP_AXIS = re.compile(r"(?:X_)?(umap|(?:opt[\W_]?|t[\W_]?)sne)[\W_]?([12xy])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Subjects:
    """Arrays, DataFrames or paths, of which none is kept in memory for long, and the columns and rows to use.

    If the subjects are in one `whole` table, `samples` are the positions of their rows.
    """

    samples: Sequence[Any]
    ids: Sequence[str]
    reading: Mapping[str, Any] = field(default_factory=dict)
    within: str | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()
    describe: Sequence[str] = ()
    whole: LongTable | None = None

    @classmethod
    def of(
        cls,
        samples: Sequence[Any],
        *,
        ids: Sequence[str] | None = None,
        within: str | None = None,
        use: str | None = None,
        reading: Mapping[str, Any] | None = None,
        **names: Any,
    ) -> Subjects:
        """Take a list of subjects. `names` are the columns, exclude, keep and describe of `compare_cohort`."""
        if use is not None:
            raise InputError(
                "the use option is for one table or an AnnData; with a file a subject, choose with columns"
            )
        if isinstance(samples, Mapping) or any(map(is_annotated, samples := list(samples))):
            raise InputError(
                "samples must be one table or one AnnData, or a list with an array, a DataFrame or a path "
                "for each subject"
            )
        as_count(len(samples), "the number of subjects", least=2, most=MAX_SUBJECTS)
        if ids is None:
            ids = [os.fspath(sample) if _is_path(sample) else str(index) for index, sample in enumerate(samples)]
        if len(ids) != len(samples):
            raise InputError(f"ids has {len(ids)} names for {len(samples)} subjects")
        lists: dict[str, Any] = {option: as_names(given) for option, given in names.items()}
        return cls(samples, as_names(ids), reading or {}, within, **lists)

    def check(self) -> None:
        """Name a missing or repeated file, a differing panel or a bad option, from the headers and one subject."""
        paths = [os.fspath(sample) for sample in self.samples if _is_path(sample)]
        if paths and len(paths) < len(self.samples):
            raise InputError("samples must be all paths, or all arrays and DataFrames")
        resolved = pd.Series([os.path.realpath(path) for path in paths])
        if resolved.duplicated().any():
            raise InputError(f"{paths[resolved.duplicated().argmax()]} is given for two subjects")
        if named := [*self.exclude, *self._codes]:
            panel = self._panel()
            for name in named:
                readers.find_column([*panel, *self._first.left_out], name)
        if paths:
            used = self._used or ([name for name in panel if find_name(self._unused, name) is None] if named else None)
            readers.check_panels(paths, columns=used, **self._only("encoding", "header", "cofactor", "compensate"))
        self.rows(0)

    def table(self, index: int) -> pd.DataFrame:
        return self.rows(index)[0]

    def rows(self, index: int) -> tuple[pd.DataFrame, list[int]]:
        """Return a subject's rows that pass the filters, indexed by their positions, and how many each removed."""
        read, removed = self._read(index), list[int]()
        table, name = (
            readers.align([self._first, read])[1].frame if _is_path(self.samples[0]) else read.frame,
            read.source,
        )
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
        codes = [column for column in self.compared if find_name(self._codes, column)]
        return table[wanted].assign(**{name: table[name].astype("category") for name in codes}), removed

    def markers(self, rows: np.ndarray | pd.Index) -> Markers | None:
        """Return the markers of some rows of the `whole` table, if they are not the compared columns."""
        return self.whole.markers.take(np.asarray(rows)) if self.whole and self.whole.markers else None

    @cached_property
    def compared(self) -> list[str]:
        """The columns to compare. Types and maps derive from the others, so they count only if there is no other."""
        named = [readers.find_column(self._first.frame, name) for name in self._not_excluded(self.columns)]
        if self.type_column in named:
            raise InputError(f"{self.type_column!r} is given to the within option, so it cannot also be compared")
        beside = {*self.described, *self.map}
        own = named if self.columns else [name for name in self._not_excluded(self._first.frame) if name not in beside]
        if compared := list(dict.fromkeys(own)) or self.map or list(filter(None, [self.type_column])):
            return compared
        raise InputError("no column is left to compare")

    @cached_property
    def described(self) -> list[str]:
        return list(dict.fromkeys(readers.find_column(self._first.frame, name) for name in self._beside))

    @cached_property
    def type_column(self) -> str | None:
        return self.within and readers.find_column(self._first.frame, self.within)

    @cached_property
    def map(self) -> list[str]:
        """The two columns of the user's own UMAP or t-SNE, if there is one."""
        return map_columns(self._not_excluded(self._first.frame))

    @property
    def options(self) -> dict[str, Any]:
        """What to record of how the rows were read."""
        found = {"within": self.type_column, "map": self.map}
        scale = self.whole.settings if self.whole else self._first.scale if _is_path(self.samples[0]) else {}
        return {name: value for name, value in found.items() if value} | dict(self.reading) | scale

    @cached_property
    def filters(self) -> list[Filter]:
        return parse_filters(self.keep)

    @property
    def notes(self) -> list[str]:
        """What the reader did."""
        return list(self._first.notes)

    @property
    def unread(self) -> dict[str, str]:
        """The columns that the reader or the user left out, and why."""
        unread = {name: reason for name, reason in self._first.left_out.items() if reason != NOT_CHOSEN}
        return unread | {find_name([*self._first.frame, *unread], name) or name: "excluded" for name in self.exclude}

    def _read(self, index: int) -> readers.Table:
        sample, name = self.samples[index], f"subject {self.ids[index]!r}"
        if self.whole:
            return readers.Table(
                self.whole.rows(sample, list(self.whole.frame)), name, self.whole.left_out, self.whole.notes
            )
        if _is_path(sample):
            text = [*self._codes, *as_names(self.within)]
            table = readers.read_table(
                sample, **{"use": self._used, "skip": self._unused, **self.reading, "text": text}
            )
            refuse_uneven(table.left_out)
            return table
        frame = as_table(sample, name, list(self._first.frame) if index else None)
        unread = frame.attrs.get("left_out", {})
        refuse_uneven({name: unread[name] for name in self._not_excluded(unread) if not self.columns})
        return readers.Table(frame, name)

    def _only(self, *options: str) -> dict[str, Any]:
        return {name: self.reading[name] for name in options if name in self.reading}

    def _not_excluded(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if find_name(self.exclude, name) is None]

    def _panel(self) -> list[str]:
        """Return the columns that any subject has, each in the first spelling met."""
        panel = list[str]()
        for sample in self.samples:
            if _is_path(sample):
                own = readers.read_columns(sample, **self._only("encoding", "header"))
            else:
                own = list(as_table(sample, "a subject", list(self._first.frame)))
            panel += [name for name in own if find_name(panel, name) is None]
        return panel

    @property
    def _codes(self) -> list[str]:
        """The columns whose numbers are to be read as text."""
        return as_names(self.reading.get("text"))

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
    def _first(self) -> readers.Table:
        table = self._read(0)
        return replace(table, frame=table.frame.head(1000).copy())


def map_columns(names: Iterable[str]) -> list[str]:
    maps: dict[str, list[str]] = {}
    for name in sorted(names):
        if axis := _MAP_AXIS.fullmatch(name):
            maps.setdefault(axis[1].lower(), []).append(name)
    return next((maps[kind] for kind in sorted(maps, reverse=True) if len(maps[kind]) == 2), [])


def _is_path(sample: object) -> bool:
    return isinstance(sample, str | os.PathLike)
