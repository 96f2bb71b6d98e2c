"""What a cohort's Test needs of each subject beyond the draw: a summary of all its rows, of a fixed size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherediff.cohort.draw import some_rows
from wherediff.design.subjects import SubjectDesign
from wherediff.kernels.anisotropic import FIT_ROWS, AnisotropicKernel
from wherediff.plumbing.checks import InputError
from wherediff.results.atlas import Atlas
from wherediff.space import Space
from wherediff.table import Table
from wherediff.table.frames import categorical
from wherediff.table.markers import MarkerMoments, Markers
from wherediff.table.subjects import Subjects

MAX_TYPES = 300


@dataclass(frozen=True, eq=False)
class SubjectSummary:
    """
    Attributes
    ----------
    profiles
        For each kernel, its mean values at the references.
    moments
        Of the markers, in all its rows and then in each type.
    type_counts
        (2, 1 + types) Its rows of no type and then of each: all, and those within its quota.
    """

    profiles: dict[str, np.ndarray]
    moments: MarkerMoments
    type_counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Summariser:
    """What every subject is measured by. It is fitted to the draw, and is small enough to send to many jobs.

    `atlas` has the common scale, and no regions yet. `settings` have the seed and the columns' precision.
    """

    atlas: Atlas
    settings: dict[str, Any]
    quotas: np.ndarray
    kernels: dict[str, AnisotropicKernel]
    types: list[str]

    @classmethod
    def of(cls, table: Table, design: SubjectDesign, space: Space, n_references: int, within: str | None) -> Summariser:
        types = categorical(table.described[within]).cat.categories.tolist() if within else []
        if within and not 1 <= len(types) <= MAX_TYPES:
            raise InputError(
                f"within needs a column of 1 to {MAX_TYPES} types, but {within!r} has {len(types):,} values"
            )
        # More references can resolve finer structure, so each one's covariance is fitted to fewer neighbours.
        n = min(len(space.points), FIT_ROWS)
        near = min(n, max(10, round(n * min(0.25, 25 / n_references))))
        kernel = AnisotropicKernel.fit(
            space.points, references=n_references, n_neighbours=near, rng=design.settings.seed
        )
        return cls(
            Atlas(space.transform, table.input_columns, [], []),
            design.settings.as_dict() | table.options,
            design.quotas(np.array(table.input_sizes)),
            {"anisotropic": kernel, "isotropic": kernel.isotropic()},
            types,
        )

    def summary(self, subjects: Subjects, index: int) -> SubjectSummary:
        table = subjects.table(index)
        values = self.atlas.values(table, self.settings)
        tested = np.sort(some_rows(len(table), self.quotas[index], self.settings["seed"], subjects.ids[index]))
        points = self.atlas.transform.points(values[tested])
        kind = np.full(len(table), -1)
        if subjects.type_column:
            kind = categorical(table[subjects.type_column]).cat.set_categories(self.types).cat.codes.to_numpy(int)
        members = np.vstack([np.ones(len(kind), bool), kind == np.arange(len(self.types))[:, None]])
        return SubjectSummary(
            {name: kernel.mean(points) for name, kernel in self.kernels.items()},
            (subjects.markers(table.index) or Markers.compared(self.atlas.transform, values)).bulk(members),
            np.array([np.bincount(each + 1, minlength=len(members)) for each in (kind, kind[tested])]),
        )
