"""A long table cut into samples: the cells of one subject under one outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError
from wherediff.readers import find_column
from wherediff.readers.columns import find_name
from wherediff.readers.table import listed
from wherediff.readers.vectors import refuse_uneven
from wherediff.table.frames import categorical, typed
from wherediff.table.left_out import LeftOut, Selection, without_outcome
from wherediff.table.long import LongTable
from wherediff.table.markers import Markers
from wherediff.table.outcome import outcome_of
from wherediff.table.roles import Roles
from wherediff.table.subjects import MAX_SUBJECTS, Subjects, map_columns

#: A sample with fewer rows, and under this share of the median sample's, is left out as a typo or a failure.
_FEWEST_ROWS, _LEAST_SHARE = 10, 0.05


class CutTable(NamedTuple):
    """A table's subjects, the `facts` of their design as `SubjectDesign.of` takes them, and what was left out."""

    subjects: Subjects
    facts: dict[str, Any]
    left_out: list[LeftOut]


def samples_of(table: LongTable, roles: Roles, who: dict[str, str], within: str | None) -> CutTable:
    """Cut a table by its groups and by `who`, the columns of "subject", "pairs" and "strata" in that order."""
    group = table.column("groups", str(roles.group))
    labels = {option: categorical(table.column(option, name)) for option, name in who.items()}
    if any(column.name == group.name for column in labels.values()):
        raise InputError(f"{group.name!r} holds the groups, so it cannot also hold the subjects, pairs or strata")
    outcome, left_out = outcome_of(group, roles)
    selection, person = Selection(outcome, ()), next(iter(labels.values()))
    with_outcome = person[selection.kept].nunique()
    for column in labels.values():
        selection.require(column.notna().to_numpy(), str(column.name), "a missing value")
    for condition in roles.filters:
        column = table.column("keep", condition.column)
        selection.require(condition.passed(column), str(column.name), condition.reason)
    kept = selection.kept
    gone = LeftOut("subjects", "group", "both", with_outcome - person[kept].nunique(), "no row that is kept")
    left_out += [without_outcome(person.nunique() - with_outcome), *selection.left_out, gone]

    keys = pd.DataFrame({**labels, "group": outcome})[kept]
    code = keys.groupby(list(keys), observed=True).ngroup().to_numpy()
    if code.max() >= MAX_SUBJECTS:
        raise InputError(
            f"{person.name!r} and {group.name!r} cut the table into {code.max() + 1:,} samples, and the limit is "
            f"{MAX_SUBJECTS:,}. Both must be facts of whole samples, not of single cells"
        )
    rows = np.split(np.flatnonzero(kept)[np.argsort(code, kind="stable")], np.bincount(code).cumsum()[:-1])
    fewest = min(_FEWEST_ROWS, _LEAST_SHARE * np.median([len(own) for own in rows]))
    if stray := [own for own in rows if len(own) < fewest]:
        reason = f"a sample of under {np.ceil(fewest):.0f} rows ({listed(person.take([own[0] for own in stray]), 6)})"
        left_out.append(LeftOut("rows", str(person.name), "both", sum(map(len, stray)), reason))
        rows = [own for own in rows if len(own) >= fewest]
    sheet = keys.loc[[own[0] for own in rows]].reset_index(drop=True)
    ids = _ids(sheet)
    facts: dict[str, Any] = {option: sheet[option] for option in labels}
    facts |= {"groups": sheet["group"], "levels": getattr(outcome.dtype, "categories", None), "trend": roles.trend}
    if "strata" in labels:  # which can cut one side of a pair into several samples
        facts.setdefault("subject", facts.get("pairs"))
    if covariates := [table.column("adjust", name) for name in roles.named("adjust")]:
        facts["adjust"] = pd.concat([_one_a_sample(column, rows, ids) for column in covariates], axis=1)
    design = {str(column.name) for column in (group, *labels.values(), *covariates)}
    subjects = _subjects(table, rows, ids, roles, design, within)
    return CutTable(subjects, facts, [entry for entry in left_out if entry.rows])


def _ids(sheet: pd.DataFrame) -> list[str]:
    """Name a sample by its subject, and by as much more as it takes to tell it from the others."""
    parts = [sheet[name].astype(str) for name in ("subject", "pairs", "group", "strata") if name in sheet]
    ids = parts[0]
    for part in parts[1:]:
        if (longer := ids + ", " + part).nunique() > ids.nunique():
            ids = longer
    return ids.tolist()


def _varies_in(column: pd.Series, rows: Sequence[np.ndarray]) -> int | None:
    """Return the first sample in which a column has more than one value."""
    try:
        return next((index for index, own in enumerate(rows) if column.take(own).nunique(dropna=False) > 1), None)
    except TypeError:  # lists
        return 0


def _one_a_sample(column: pd.Series, rows: Sequence[np.ndarray], ids: Sequence[str]) -> pd.Series:
    if (sample := _varies_in(column, rows)) is not None:
        raise InputError(
            f"adjust needs one value for each sample, but {column.name!r} varies within {ids[sample]!r}. If it names "
            "batches that a subject's cells were spread over, give it to the strata option"
        )
    values = column.take([own[0] for own in rows]).reset_index(drop=True)
    return categorical(values) if values.dtype.kind == "M" else typed(values)


def _subjects(
    table: LongTable, rows: list[np.ndarray], ids: list[str], roles: Roles, design: set[str], within: str | None
) -> Subjects:
    """Choose the columns. With an embedding or an AnnData, `columns` and `exclude` choose among the markers."""
    frame = table.frame
    described = [find_column(frame, name) for name in roles.named("describe")]
    within = within and find_column(frame, within)
    if within in design:
        raise InputError(f"{within!r} is a part of the design, so it cannot also be given to the within option")
    drawn = map_columns(frame)
    beside = list(dict.fromkeys([*filter(None, [within]), *described, *drawn]))
    matrix = (table.markers if table.embedding else table.searched) if table.annotated else None
    offered = matrix.names if matrix else [] if table.annotated else [name for name in frame if name not in design]
    known = dict.fromkeys([*offered, *frame, *table.left_out])
    unused = {find_column(known, name): "excluded" for name in roles.named("exclude")}
    refuse_uneven({name: why for name, why in table.left_out.items() if name not in unused and not roles.columns})
    named = [find_column(offered, name) for name in roles.named("columns")]
    chosen = [name for name in named or offered if name not in unused and (matrix or named or name not in beside)]

    if matrix:
        place = {name: index for index, name in enumerate(matrix.names)}
        matrix = matrix if chosen == matrix.names else matrix.select([place[name] for name in chosen])
        table = replace(table, markers=matrix) if table.embedding else replace(table, searched=matrix)
        chosen = []
    elif not named:
        # A table repeats its subjects' facts, such as their ages, in every row.
        unused |= {name: "constant within each subject" for name in chosen if _varies_in(frame[name], rows) is None}
        chosen = [name for name in chosen if name not in unused]
    if table.embedding and not table.annotated:
        numbers = [name for name in chosen if frame[name].dtype.kind in "iuf"]
        unused |= {name: "neither a number nor in the embedding" for name in chosen if name not in numbers}
        values = frame[numbers].to_numpy(float, na_value=np.nan)
        table, chosen = replace(table, markers=Markers.of(values, numbers) if numbers else None), []
    if table.searched and (twice := [name for name in beside if find_name(table.searched.names, name) == name]):
        raise InputError(f"{twice[0]!r} is both a marker and a column of obs; rename one of them")
    table = replace(table, frame=frame[list(dict.fromkeys([*chosen, *beside]))], left_out=table.left_out | unused)
    columns = table.searched.names if table.searched else chosen if named else ()
    return Subjects(rows, ids, within=within, columns=columns, describe=described, whole=table)
