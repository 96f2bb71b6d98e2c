"""The geometry of a cohort's charts: a dot a subject, and the witness on pairs of columns."""

from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.report import charts
from wherediff.report.scales import Scale
from wherediff.results.cohort import CohortComparison

_SLICES = 3
_BINS = 10
#: A row stands out where the witness has this share of its largest size.
STRONG_WITNESS = 1 / 3
_GOLDEN = (5**0.5 - 1) / 2


class Dot(NamedTuple):
    subject: str
    sample: str
    across: float
    up: float


@dataclass(frozen=True)
class SubjectDots:
    """A dot a subject, at places from 0 to 1, with a link between the two of each pair."""

    dots: list[Dot]
    links: list[list[Dot]]

    @classmethod
    def of(cls, subjects: pd.DataFrame, across: np.ndarray, up: np.ndarray) -> "SubjectDots":
        dots = list(map(Dot, subjects["subject"], subjects["sample"], across, up))
        return cls(dots, [[dots[row] for row in rows] for rows in subjects.groupby("pair").indices.values()])


def embedding_chart(result: CohortComparison, kernel: str) -> SubjectDots:
    """Place the subjects by a kernel's embedding, with one unit on both axes."""
    embedding = result.kernels[kernel].embedding
    middle = (embedding.max(axis=0) + embedding.min(axis=0)) / 2
    places = 0.5 + 0.9 * (embedding - middle) / (np.ptp(embedding, axis=0).max() or 1)
    return SubjectDots.of(result.subjects, *places.T)


def share_chart(result: CohortComparison, region: int) -> tuple[Scale, SubjectDots]:
    """Place each subject by the percentage of its rows in a region, x in a strip above y."""
    subjects, percent = result.subjects, 100 * result.shares[region].to_numpy()
    scale = Scale(0, 1.03 * percent.max() or 1, bins=1)
    # The same height within its strip for both of a pair, and no two neighbours in the sheet at one height.
    turn = pd.factorize(subjects["pair"].fillna(subjects["subject"]))[0]
    up = np.where(subjects["sample"] == "x", 0.56, 0.06) + 0.24 * (turn * _GOLDEN % 1)
    return scale, SubjectDots.of(subjects, scale.place(percent), up)


def slices(result: CohortComparison) -> list[tuple[str, str]]:
    """Return pairs of the columns of numbers: first those of the first rule, then by how the witness follows them."""
    numbers, witness = result.preview.values.select_dtypes("number"), pd.Series(result.kernels["anisotropic"].witness)
    followed = {
        name: witness.groupby(np.ceil(_BINS * column.rank(pct=True))).transform("mean").var()
        for name, column in numbers.items()
    }
    named = result.rules[0].columns if result.rules else []
    ranked = sorted(followed, key=lambda name: (name not in named, -followed[name]))
    return list(islice(combinations(ranked, 2), _SLICES))


def witness_charts(result: CohortComparison, kernel: str) -> list[charts.Cloud]:
    """Return each slice, with a row coloured by the group that is denser around it, and solid where much denser."""
    witness = result.kernels[kernel].witness
    strong = np.abs(witness) > STRONG_WITNESS * np.abs(witness).max()
    recoloured = replace(result.preview, in_y=witness < 0, region=np.where(strong, 0, -1))
    return [charts.pair_chart(recoloured, columns, region=0) for columns in slices(result)]
