"""The account of the columns and rows that are not compared."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError


class LeftOut(NamedTuple):
    """One line of a result's `left_out` table."""

    kind: str  # "column", "rows" or "subjects"
    column: str
    sample: str  # "x", "y", "both" or "neither"; with more than two groups, "both" stands for any
    rows: int
    reason: str


def without_outcome(count: int) -> LeftOut:
    return LeftOut("subjects", "group", "neither", count, "none of the groups that are compared")


def left_out_table(entries: Iterable[LeftOut]) -> pd.DataFrame:
    return pd.DataFrame(entries, columns=["kind", "column", "sample", "count", "reason"]).astype({"count": int})


class Selection:
    """The rows that remain as conditions are applied in turn. Each row that goes is counted once."""

    def __init__(self, outcome: pd.Series, names: Sequence[str]) -> None:
        self.kept = outcome.notna().to_numpy(copy=True)
        self.left_out: list[LeftOut] = []
        two = len(names) == 2
        self._samples = dict(zip("xy", names, strict=True)) if two else {"both": "the table"}
        self._side = outcome.cat.codes.to_numpy() if two else np.zeros(len(outcome), np.int8)

    def require(self, passed: np.ndarray, column: str, reason: str) -> None:
        """Keep the rows that passed. `reason` says what the others hold in `column`."""
        for side, (sample, name) in enumerate(self._samples.items()):
            rows = self.kept & (self._side == side)
            if not np.any(rows & passed):
                raise InputError(f"no row of {name} is left: in each, {column!r} holds {reason}")
            if failed := int(np.sum(rows & ~passed)):
                self.left_out.append(LeftOut("rows", column, sample, failed, reason))
        self.kept &= passed
