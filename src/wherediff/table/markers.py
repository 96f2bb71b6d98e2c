"""Columns of numbers that may be many and sparse, such as genes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from wherediff.plumbing.runtime import batches
from wherediff.table.spacing import spaced

if TYPE_CHECKING:
    from wherediff.space.transform import Transform

#: Counts are scaled to this total in each cell, as is usual for single cells.
LIBRARY_SIZE = 10_000
#: A column of categories becomes a marker for each of its commonest levels, up to this many.
_MOST_LEVELS = 100


@dataclass(frozen=True, eq=False)
class MarkerMoments:
    """(groups, markers) The rows that have a value, and their mean and variance. `counts` may have one column."""

    counts: np.ndarray
    means: np.ndarray
    variances: np.ndarray


@dataclass(frozen=True, eq=False)
class Markers:
    """A dense or CSR matrix with a row a cell.

    Attributes
    ----------
    names, levels
        Each column's name. A category has a column of 0 and 1 for a level, and a number has the level "".
    totals
        Each row's sum, if the matrix holds counts. Rows are then taken as log(1 + counts per `LIBRARY_SIZE`).
    logged
        Whether these are such rows.
    """

    matrix: Any
    names: list[str]
    levels: list[str]
    totals: np.ndarray | None = None
    logged: bool = False

    @classmethod
    def of(cls, matrix: Any, names: Sequence[str]) -> Markers:
        matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
        return cls(matrix, list(names), [""] * len(names))

    @classmethod
    def compared(cls, transform: Transform, values: np.ndarray) -> Markers:
        """Return the compared columns as markers. The parts of an embedding count only if there is nothing else."""
        named = [pair for pair in enumerate(transform.features) if pair[1].embedding is None]
        markers = [
            (values[:, index] == code if feature.kind == "category" else values[:, index], feature.column, level)
            for index, feature in named or enumerate(transform.features)
            for code, level in enumerate(feature.levels[:_MOST_LEVELS] or [""])
        ]
        columns, names, levels = map(list, zip(*markers, strict=True))
        return cls(np.array(columns, float).T, names, levels)

    @property
    def labels(self) -> pd.DataFrame:
        return pd.DataFrame({"feature": self.names, "level": self.levels}, dtype=object)

    @property
    def holds_counts(self) -> bool:
        some = self.matrix[spaced(np.arange(self.matrix.shape[0]))]
        values = some.data if sparse.issparse(some) else some
        return bool(values.size and values.min() >= 0 and values.max() > 1 and np.all(values == np.floor(values)))

    def normalised(self) -> Markers:
        """Return counts scaled by each cell's total, or deeper sequencing of one group would raise every gene."""
        return replace(self, totals=np.asarray(self.matrix.sum(axis=1), float).clip(1))

    def take(self, rows: np.ndarray) -> Markers:
        matrix = self.matrix[rows]
        matrix = matrix.astype(np.result_type(matrix.dtype, np.float32), copy=False)
        if self.totals is not None:
            gain = (LIBRARY_SIZE / self.totals[rows]).astype(matrix.dtype)
            matrix = (sparse.diags_array(gain) @ sparse.csr_array(matrix)).log1p()
        return Markers(matrix, self.names, self.levels, logged=self.totals is not None)

    def select(self, columns: Sequence[int]) -> Markers:
        names, levels = ([each[column] for column in columns] for each in (self.names, self.levels))
        return Markers(self.matrix[:, list(columns)], names, levels, self.totals)

    def frame(self) -> pd.DataFrame:
        """Return the values of a few columns, or of a few rows, which `take` has given."""
        dense = self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix
        return pd.DataFrame(dense, columns=self.names, copy=False)

    def bulk(self, members: np.ndarray) -> MarkerMoments:
        """Return the `moments` to test. Counts are averaged before the logarithm, whose mean would grow with depth."""
        if not self.logged:
            return self.moments(members)
        plain = replace(self, matrix=self.matrix.expm1()).moments(members)
        return MarkerMoments(plain.counts, np.log1p(plain.means), plain.variances / np.square(1 + plain.means))

    def moments(self, members: np.ndarray) -> MarkerMoments:
        """Summarise groups of rows, given as (groups, rows) booleans. Gaps and infinities are passed over."""
        weights = sparse.csr_array(members, dtype=float)
        counts = members.sum(axis=1, keepdims=True)
        if sparse.issparse(self.matrix) and np.isfinite(self.matrix.data).all():
            means, squares = ((weights @ each).toarray() / counts.clip(1) for each in (self.matrix, self.matrix**2))
            return MarkerMoments(counts, means.astype(np.float32), (squares - means**2).clip(0).astype(np.float32))
        parts = [_dense_moments(self.matrix[:, some], weights) for some in batches(*self.matrix.shape[::-1])]
        known, means, variances = np.concatenate([np.zeros((3, len(members), 0)), *parts], axis=2)
        return MarkerMoments(counts if np.all(known == counts) else known, means, variances)


def _dense_moments(values: Any, weights: Any) -> np.ndarray:
    values = (values.toarray() if sparse.issparse(values) else values).astype(float)
    known = np.isfinite(values)
    values[~known] = 0
    centre = values.sum(axis=0) / known.sum(axis=0).clip(1)
    values = (values - centre) * known
    counts = weights @ known.astype(float)
    means, squares = (weights @ each / counts.clip(1) for each in (values, values**2))
    return np.array([counts, means + centre, (squares - means**2).clip(0)])
