"""How columns are screened in a draw of rows from a cohort's subjects."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.table.bookkeeping import Files
from wherediff.table.changes import Groups, emptied, separated
from wherediff.table.frames import normalised, stacked, unpacked
from wherediff.table.screening import Screening

#: The chance that a column which is constant or empty within subjects is wrongly called changed. Subjects are too few
#: to reach the far smaller chance that is asked of rows.
_CHANCE_OF_SUBJECT_COLUMNS = 0.005


class Draw(NamedTuple):
    """What the drawn rows do not show.

    `spaced` are evenly spaced rows of each subject, in their order, which show the columns that count or time them.
    `embeddings` names the columns that together are one.
    """

    spaced: Sequence[pd.DataFrame]
    embeddings: dict[str, list[str]]

    def screen(
        self,
        screening: Screening,
        columns: pd.DataFrame,
        groups: Groups,
        trusted: Collection[str],
        embeddings: dict[str, list[str]],
    ) -> None:
        """Like `Screening.screen`. The groups' blocks are the subjects."""
        if not trusted:
            _screen_subject_columns(screening, columns, groups)
        ordered = normalised(unpacked(stacked(self.spaced))[0], columns.select_dtypes("category").columns)
        files = Files(np.split(np.arange(len(ordered)), np.cumsum([len(table) for table in self.spaced])[:-1]), True)
        screening.screen(columns, groups, trusted, embeddings, (ordered, files))


def _screen_subject_columns(screening: Screening, table: pd.DataFrame, groups: Groups) -> None:
    """Judge the columns that have one value in each subject, or none in some."""
    subject = groups.unit
    same_subject = subject[1:] == subject[:-1]
    constant, suspects = set(), []
    for name, column in table.items():
        codes = pd.factorize(column)[0]
        if codes.min() == codes.max():
            continue
        if same_subject.any() and np.array_equal(codes[1:][same_subject], codes[:-1][same_subject]):
            constant.add(name)
        if name in constant or not np.bincount(subject, codes >= 0).all():
            suspects.append(name)
    for name in suspects:
        chance = _CHANCE_OF_SUBJECT_COLUMNS / len(suspects)
        change = emptied(table[name], groups, chance) or separated(table[name], groups, chance)
        # Subjects are often numbered one group after the other, which is no change.
        if change and change.kind in ("emptied", "filled", "constant"):
            screening.changes.append(change)
        elif name in constant:
            screening.reasons[name] = "constant within each subject"
