"""One table or AnnData with a row a cell, and the subjects that it is cut into."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from wherediff import readers
from wherediff.plumbing.checks import InputError
from wherediff.readers.annotated import RAW, Annotated, is_annotated, read_annotated
from wherediff.readers.columns import find_name, labelled
from wherediff.readers.options import NOT_CHOSEN
from wherediff.readers.table import listed
from wherediff.table.frames import as_table, unpacked
from wherediff.table.markers import LIBRARY_SIZE, Markers
from wherediff.table.roles import as_names, column_for

PCA = "X_pca"
#: The most columns of an X that is searched itself. A wider one is of genes.
NARROW = 500
_MAPS = {"X_umap": "UMAP", "X_tsne": "t-SNE"}


@dataclass(frozen=True, eq=False)
class LongTable:
    """The cells of all subjects.

    Attributes
    ----------
    frame
        The table, or an AnnData's obs with its map.
    searched
        The matrix in which regions are sought. Without one, they are sought in the frame's columns.
    markers
        What describes the regions of an `embedding`.
    settings
        What to record of how the table was read.
    """

    frame: pd.DataFrame
    index: pd.Index
    searched: Markers | None = None
    embedding: str | None = None
    markers: Markers | None = None
    annotated: bool = False
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Any,
        use: str | None,
        reading: Mapping[str, Any] | None = None,
        labels: Sequence[str] = (),
        levels: Sequence[str] = (),
    ) -> LongTable:
        """Take an AnnData, a table, or the path of either. A file's `labels` are read as they are written."""
        if is_annotated(data):
            if reading:
                raise InputError(f"the {min(reading)} option is not for an AnnData; leave it out")
            return _annotated(read_annotated(data), use)
        if not isinstance(data, str | os.PathLike):
            frame = as_table(data, "the table")
            index = data.index if isinstance(data, pd.DataFrame) else frame.index
            return cls(frame, index, left_out=frame.attrs.get("left_out", {}))._using(use)
        codes = as_names((reading := dict(reading or {})).get("text"))
        reading["text"] = [*codes, *labels]
        table = readers.read_table(data, **reading)
        frame = labelled(table, labels, codes, levels)
        unread = {name: reason for name, reason in table.left_out.items() if reason != NOT_CHOSEN}
        return cls(frame, frame.index, left_out=unread, notes=table.notes, settings=table.scale)._using(use)

    @property
    def embeddings(self) -> dict[str, list[str]]:
        return {self.embedding: self.searched.names} if self.embedding and self.searched else {}

    def column(self, option: str, typed: str) -> pd.Series:
        """Return the column that an option names: the frame's, or else a marker."""
        if find_name(self.frame, typed) is None:
            if name := find_name(self.left_out, typed):
                raise InputError(f"{option} names the column {name!r}, which cannot be used: {self.left_out[name]}")
            if (markers := self.markers or self.searched) and (name := find_name(markers.names, typed)):
                return markers.select([markers.names.index(name)]).take(np.arange(len(self.frame))).frame()[name]
        return self.frame[column_for(option, typed, [list(self.frame)], ["the table"])]

    def rows(self, rows: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        """Return some rows of what is searched, and of these columns of the frame, under their positions."""
        table = self.frame.take(rows)[list(columns)]
        return pd.concat([self.searched.take(rows).frame().set_axis(rows), table], axis=1) if self.searched else table

    def _using(self, use: str | None) -> LongTable:
        """A table's embedding is a column of lists, or numbered columns such as PC1, PC2 and so on."""
        frame = self.frame
        if use is None and PCA not in frame:
            return self
        use = use or PCA
        numbered = re.compile(rf"{re.escape(use)}[\W_]?\d+\]?", re.IGNORECASE)
        own = [name] if (name := find_name(frame, use)) else list(filter(numbered.fullmatch, frame))
        parts = unpacked(frame[own])[0]
        if not own or any(dtype.kind not in "iuf" for dtype in parts.dtypes):
            raise InputError(
                f"use must name a column of lists of numbers, or the start of numbered columns, as PC does for PC1 "
                f"and PC2, but {use!r} does neither. The columns are {listed(frame, 40)}"
            )
        searched = Markers.of(parts.to_numpy(float, na_value=np.nan), list(parts))
        settings = self.settings | {"use": use}
        return replace(self, frame=frame.drop(columns=own), searched=searched, embedding=use, settings=settings)


def _annotated(data: Annotated, use: str | None) -> LongTable:
    use = use or (PCA if PCA in data.embeddings else "X")
    if use not in data.matrices:
        raise InputError(f"use must be one of {listed(data.matrices)} of {data.source}, not {use!r}")
    if use not in data.embeddings and len(data.genes(use)) > NARROW:
        raise InputError(
            f"{use} of {data.source} has {len(data.genes(use)):,} columns, and at most {NARROW} are searched directly. "
            f"Add principal components as {PCA}, with scanpy.pp.pca, or give use one of its obsm: "
            f"{listed(data.embeddings) or 'it has none'}"
        )
    if not len(data.obs):
        raise InputError(f"{data.source} has no cells")
    frame = data.obs.reset_index(drop=True).rename(columns=str)
    if key := next((key for key in _MAPS if key in data.embeddings), None):
        places = np.asarray(data.matrices[key]())
        frame = frame.assign(**{f"{_MAPS[key]} {axis + 1}": places[:, axis] for axis in range(min(2, places.shape[1]))})
    table = LongTable(frame, data.obs.index, annotated=True, settings={"use": use, "annotated": True})
    matrix = data.matrices[use]()
    if use not in data.embeddings:
        return replace(table, searched=Markers.of(matrix, data.genes(use)))

    if np.ndim(matrix) != 2 or np.shape(matrix)[1] > NARROW:
        raise InputError(f"{use} of {data.source} must have 1 to {NARROW} columns, but its shape is {np.shape(matrix)}")
    searched = Markers.of(matrix, [f"{use}[{axis}]" for axis in range(matrix.shape[1])])
    if searched.matrix.dtype.kind not in "iuf":
        raise InputError(f"{use} of {data.source} must hold numbers only")
    table = replace(table, searched=searched, embedding=use)
    source = RAW if data.raw_names else "X"  # as in scanpy, since X is then mostly scaled, and of few genes
    if source not in data.matrices or not data.genes(source):
        return table
    markers = Markers.of(data.matrices[source](), data.genes(source))
    notes = ["genes are taken from raw, not from X"] if source == RAW else []
    if len(markers.names) > NARROW and markers.holds_counts:
        markers, scale = markers.normalised(), f"log(1 + counts per {LIBRARY_SIZE:,})"
        notes.append(f"{source} holds counts, so genes are given as {scale}, of a cell or of a sample's mean")
    return replace(table, markers=markers, notes=tuple(notes))
