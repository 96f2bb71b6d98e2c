"""An equal draw of rows from every subject. All that the subjects share is learnt from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.checks import InputError
from wherediff.cohort.subjects import Subjects, exchangeable_sets
from wherediff.designs import evened_sizes
from wherediff.prepare.screening import LeftOut, bookkeeping, screen_columns
from wherediff.prepare.tables import normalised, stacked
from wherediff.runtime import in_parallel
from wherediff.seeds import stream

#: The rows drawn from the whole cohort, unless that would leave a subject fewer than `_FEWEST_ROWS`.
POOL_ROWS = 400_000
_POOL_VALUES = 20_000_000
_FEWEST_ROWS = 100


@dataclass(frozen=True, eq=False)
class Draws:
    """The drawn rows in one seeded shuffle, and whose each is."""

    table: pd.DataFrame
    subject: np.ndarray
    input_columns: list[str]
    left_out: list[LeftOut]
    quotas: np.ndarray  # how many of each subject's rows may count in a test

    @classmethod
    def of(cls, subjects: Subjects, design: pd.DataFrame, seed: int) -> "Draws":
        first = subjects.table(0)
        most = max(_FEWEST_ROWS, min(POOL_ROWS, _POOL_VALUES // first.shape[1]) // len(subjects.ids))

        def draw(index: int) -> tuple[int, pd.DataFrame]:
            table = subjects.table(index)
            return len(table), table.take(some_rows(len(table), most, seed, subjects.ids[index]))

        sizes, tables = zip(*in_parallel(draw, range(len(subjects.ids))), strict=True)
        quotas = evened_sizes(np.array(sizes), (design["sample"] == "y").to_numpy(), exchangeable_sets(design))
        # A few large subjects must not set the scale and the references.
        drawn = [table[: int(min(quota, np.median(quotas)))] for table, quota in zip(tables, quotas, strict=True)]
        subject = np.repeat(np.arange(len(drawn)), [len(table) for table in drawn])
        table = normalised(stacked(drawn))

        left_out = screen_columns(table, subject == 0, trusted=set(table.columns))
        if subjects.columns is None:
            usable = table.drop(columns=[entry.column for entry in left_out])
            left_out += _labels_of_subjects(usable, subject, normalised(first[usable.columns]))
        if len(left_out) == table.shape[1]:
            reasons = "; ".join(f"{entry.column!r} is {entry.reason}" for entry in left_out[:10])
            raise InputError(f"no column is left to compare: {reasons}")
        order = stream(seed, "pool").permutation(len(table))
        table = table.drop(columns=[entry.column for entry in left_out]).take(order).reset_index(drop=True)
        return cls(table, subject[order], list(first.columns), left_out, quotas)


def some_rows(n: int, most: int, seed: int, subject: str) -> np.ndarray:
    """Return up to `most` of a subject's n rows, in random order."""
    return stream(seed, "draw", subject).choice(n, min(most, n), replace=False)


def _labels_of_subjects(table: pd.DataFrame, subject: np.ndarray, first: pd.DataFrame) -> list[LeftOut]:
    """Return the columns that name a subject or number its rows, judged without the groups."""
    same_subject = subject[1:] == subject[:-1]
    found = []
    for name, column in first.items():
        codes = pd.factorize(table[name])[0]
        if same_subject.any() and np.array_equal(codes[1:][same_subject], codes[:-1][same_subject]):
            found.append(LeftOut("column", str(name), "both", len(table), "constant within each subject"))
        elif column.count() > 1 and (reason := bookkeeping(column, [column.notna().to_numpy()])):
            found.append(LeftOut("column", str(name), "both", len(table), reason))
    return found
