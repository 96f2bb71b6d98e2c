"""An equal draw of rows from every subject. The cohort's plan is fitted to it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherediff.plumbing.runtime import in_parallel, progress
from wherediff.seeds import stream
from wherediff.table import Table
from wherediff.table.bookkeeping import Files
from wherediff.table.changes import Groups, changes_table, emptied, separated
from wherediff.table.frames import categorical, normalised, stacked, unpacked
from wherediff.table.left_out import LeftOut, left_out_table
from wherediff.table.precision import at_precision, coarsest_precision
from wherediff.table.screening import Screening, with_dates
from wherediff.table.subjects import Subjects

#: The rows drawn from the whole cohort, unless that would leave a subject fewer than `_FEWEST_ROWS`.
POOL_ROWS = 400_000
_POOL_VALUES = 20_000_000
_FEWEST_ROWS = 100
#: Evenly spaced rows of each subject, in their order, show which columns count or time them.
_ORDERED_ROWS = 500
#: The chance that a column which is constant or empty within subjects is wrongly called changed. Subjects are too few
#: to reach the far smaller chance that is asked of rows.
_CHANCE_OF_SUBJECT_COLUMNS = 0.005


def drawn_table(subjects: Subjects, groups: pd.Series, seed: int, names: Sequence[str] | None = None) -> Table:
    """Return an equal draw of every subject's rows. `groups` has each subject's outcome, whose levels have `names`."""
    first = subjects.table(0)[subjects.compared]
    width = unpacked(first.head())[0].shape[1]
    most = max(_FEWEST_ROWS, min(POOL_ROWS, _POOL_VALUES // width) // len(subjects.ids))

    def draw(index: int) -> tuple[int, pd.DataFrame, pd.DataFrame]:
        table = subjects.table(index)
        spaced = np.arange(0, len(table), len(table) // min(most, _ORDERED_ROWS) + 1)
        return len(table), table.take(some_rows(len(table), most, seed, subjects.ids[index])), table.take(spaced)

    progress.info("Drawing rows from %d subjects", len(subjects.ids))
    sizes, drawn, spaced = zip(*in_parallel(draw, range(len(subjects.ids))), strict=True)
    subject = np.repeat(np.arange(len(drawn)), [len(table) for table in drawn])
    outcome = groups.take(subject).reset_index(drop=True)
    if names is None:
        names = [str(level) for level in groups.cat.categories] if groups.dtype == "category" else []
    grouped, whole = Groups.of(outcome, names, subject, None), stacked(drawn)
    given, row = whole[subjects.compared], np.concatenate([table.index for table in drawn])
    del drawn
    if subjects.type_column in given:
        given = given.astype("category")
    parts, embeddings = unpacked(given)
    embeddings |= subjects.embeddings
    columns = normalised(parts)
    precision = coarsest_precision(columns, grouped.rows)
    columns = at_precision(columns, precision)

    screening = Screening()
    if subjects.columns is None:
        _screen_subject_columns(screening, columns, grouped, subject)
    ordered = normalised(unpacked(stacked(spaced)[subjects.compared])[0], columns.select_dtypes("category").columns)
    files = Files(np.split(np.arange(len(ordered)), np.cumsum([len(table) for table in spaced])[:-1]), True)
    screening.screen(columns, grouped, () if subjects.columns is None else set(given), embeddings, (ordered, files))
    rows = with_dates(screening.compared(columns, embeddings), [] if subjects.columns is None else list(given))
    unread = [LeftOut("column", name, "both", 0, reason) for name, reason in subjects.notes[1].items()]
    precision = {name: digits for name, digits in precision.items() if name in rows}
    described = whole[list(dict.fromkeys([*subjects.described, *subjects.map]))]
    if subjects.type_column:
        described = described.assign(**{subjects.type_column: categorical(described[subjects.type_column])})
    return Table(
        rows,
        outcome,
        np.arange(len(rows)),
        list(first.columns),
        sizes,
        left_out_table(unread + screening.left_out(len(rows))),
        changes_table(screening.changes),
        list(names),
        pd.DataFrame({"sample": outcome, "subject": np.array(subjects.ids, object)[subject], "row": row}),
        described=described,
        given=[given],
        subject=subject,
        subject_sizes=np.array(sizes),
        embeddings={name: own for name, own in embeddings.items() if own[0] in rows},
        options={"precision": {name: list(digits) for name, digits in precision.items()}} if precision else {},
    )


def some_rows(n: int, most: int, seed: int, subject: str) -> np.ndarray:
    """Return up to `most` of a subject's n rows, in random order."""
    return stream(seed, "draw", subject).choice(n, min(most, n), replace=False)


def _screen_subject_columns(screening: Screening, table: pd.DataFrame, groups: Groups, subject: np.ndarray) -> None:
    """Judge the columns that have one value in each subject, or none in some."""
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
