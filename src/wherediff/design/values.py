"""What the Design step returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from wherediff.design.matrix import Resamples
from wherediff.design.outcome import Outcome
from wherediff.plumbing.rounding import ROUNDING, TINY

if TYPE_CHECKING:
    from wherediff.design.subjects import SubjectDesign

#: How the null copies are made. Only the first is exact.
type Method = Literal["permutations", "sign flips", "conditional permutations", "rotations"]

#: The scan holds a total for each tile under each resample.
_MAX_TOTALS = 1 << 27
_FEWEST_TILES, _MAX_TILES = 1000, 1 << 17
#: A neighbourhood needs some rows of every subject, so finer tiles would add nothing.
_MAX_SUBJECT_TILES = 1 << 14
_ROWS_A_TILE = 8


@dataclass(frozen=True, eq=False)
class Contrast:
    """One question about the outcome: which rows count for y and which against, and by how much.

    Attributes
    ----------
    name
        What y is: a level, a stretch of time windows, or "higher".
    in_y, weight
        For each tested row. The weights even out strata, covariates and subjects, and are about 1.
    resamples
        The observed contrast and its null copies, over the rows or, in a cohort, over the subjects.
    """

    name: str
    in_y: np.ndarray
    weight: np.ndarray
    resamples: Resamples

    @classmethod
    def of(cls, name: str, residuals: np.ndarray, resamples: Resamples) -> Contrast:
        """Scale the two sides of a centred outcome so that each row of two plain groups would weigh 1."""
        in_y, size = residuals > 0, np.abs(residuals)
        counted = np.bincount(in_y, size > ROUNDING * size.max(), 2)
        return cls(name, in_y, size * (counted / np.bincount(in_y, size, 2).clip(TINY))[in_y.astype(int)], resamples)


@dataclass(frozen=True, eq=False)
class Design:
    """The tested rows, and what is asked of them.

    Attributes
    ----------
    rows
        The Table's rows that are tested, in a seeded shuffle. All other arrays here follow this order.
    spare
        Those set aside to make blocks alike. They are placed in regions, but not tested.
    unit
        Each row's block or subject, or None if rows are independent.
    contrasts
        One for two groups or a trend. With more groups or with windows, several, each against the rest.
    dependence
        A sentence on the blocks that were given, if any were.
    subjects
        In a cohort, the design among its subjects.
    crowding
        A sentence, if a few blocks make up much of one group.
    of_rows
        If the units are not the rows, what makes the design of the same rows as if they were.
    """

    rows: np.ndarray
    outcome: Outcome
    unit: np.ndarray | None
    contrasts: tuple[Contrast, ...]
    method: Method
    smallest_pvalue: float
    spare: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    dependence: str = ""
    subjects: SubjectDesign | None = None
    crowding: str = ""
    of_rows: Callable[[], Design] | None = None

    @property
    def most_tiles(self) -> int:
        """The finest partition of the rows that is worth testing."""
        if self.subjects:
            most = int(np.clip(len(self.rows) // _ROWS_A_TILE, _FEWEST_TILES, _MAX_SUBJECT_TILES))
        else:
            most = min(_MAX_TILES, _MAX_TOTALS // self.contrasts[0].resamples.count)
        return max(min(most, _FEWEST_TILES), most // len(self.contrasts))
