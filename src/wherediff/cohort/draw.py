"""A cohort's Table: an equal draw of rows from every subject."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.runtime import in_parallel, progress
from wherediff.seeds import stream
from wherediff.table import Table, table_of
from wherediff.table.draws import Draw
from wherediff.table.frames import categorical, stacked, unpacked
from wherediff.table.left_out import LeftOut, left_out_table
from wherediff.table.subjects import Subjects

#: The rows drawn from the whole cohort, unless that would leave a subject fewer than `_FEWEST_ROWS`.
POOL_ROWS = 400_000
_POOL_VALUES = 20_000_000
_FEWEST_ROWS = 100
_SPACED_ROWS = 500


def drawn_table(subjects: Subjects, design: SubjectDesign, left_out: Sequence[LeftOut]) -> Table:
    """Read each subject, and keep the draw. `left_out` is what went before the design was made."""
    width = unpacked(subjects.table(0)[subjects.compared].head())[0].shape[1]
    most = max(_FEWEST_ROWS, min(POOL_ROWS, _POOL_VALUES // width) // len(subjects.ids))

    def draw(index: int) -> tuple[int, list[int], pd.DataFrame, pd.DataFrame]:
        table, removed = subjects.rows(index)
        drawn = table.take(some_rows(len(table), most, design.settings.seed, subjects.ids[index]))
        return len(table), removed, drawn, table[:: len(table) // min(most, _SPACED_ROWS) + 1][subjects.compared].copy()

    progress.info("Drawing rows from %d subjects", len(subjects.ids))
    sizes, removed, drawn, spaced = zip(*in_parallel(draw, range(len(subjects.ids))), strict=True)
    subject = np.repeat(np.arange(len(drawn)), [len(table) for table in drawn])
    rows, row = stacked(drawn), np.concatenate([table.index for table in drawn])
    del drawn
    rows.attrs = {}  # what could not be read is in `subjects.unread`
    if subjects.type_column:
        rows[subjects.type_column] = categorical(rows[subjects.type_column])
    samples = design.files["sample"]
    table = table_of(
        rows[subjects.compared],
        group=pd.Categorical.from_codes(design.outcome.level[subject], design.outcome.levels),
        levels=design.outcome.levels,
        names=design.level_names,
        blocks=subject,
        columns=subjects.compared if subjects.columns else None,
        draw=Draw(spaced, subjects.whole.embeddings if subjects.whole else {}),
    )
    filtered = [
        LeftOut("rows", condition.column, sample, count, condition.reason)
        for index, condition in enumerate(subjects.filters)
        for sample, count in pd.DataFrame(removed)[index].groupby(samples).sum().items()
        if count
    ]
    unread = [LeftOut("column", name, "both", 0, reason) for name, reason in subjects.unread.items()]
    return replace(
        table,
        input_sizes=sizes,
        input_rows=table.input_rows.assign(subject=np.array(subjects.ids, object)[subject], row=row)[
            ["sample", "subject", "row"]
        ],
        left_out=left_out_table(
            [*left_out, *design.left_out, *filtered, *unread, *table.left_out.itertuples(index=False)]
        ),
        described=rows[list(dict.fromkeys([*subjects.described, *subjects.map]))],
        subject=subject,
        options={name: value for name, value in table.options.items() if name == "precision"},
    )


def some_rows(n: int, most: int, seed: int, subject: str) -> np.ndarray:
    """Return up to `most` of a subject's n rows, in random order."""
    return stream(seed, "draw", subject).choice(n, min(most, n), replace=False)
