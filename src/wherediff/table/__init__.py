"""The Table step: the user's rows, and each column's role."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError
from wherediff.plumbing.halves import upper_half_from
from wherediff.table.bookkeeping import CALENDAR, TIMESTAMP, calendar_parts, worth_keeping
from wherediff.table.changes import Groups, changes_table
from wherediff.table.draws import Draw
from wherediff.table.frames import normalised, stacked, typed, unpacked
from wherediff.table.inputs import Inputs
from wherediff.table.left_out import Selection, left_out_table
from wherediff.table.outcome import level_names, outcome_of
from wherediff.table.precision import at_precision, coarsest_precision
from wherediff.table.roles import Roles, column_for
from wherediff.table.screening import Screening, with_dates
from wherediff.table.structure import structure_of, values_of
from wherediff.table.times import as_times, seconds
from wherediff.table.watch import watched


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that can be compared, in the input's order. Frames and arrays have a row for each, unless noted.

    Attributes
    ----------
    rows
        The compared columns: floats, categoricals, and datetime64[us] for times that the user named. Any may have gaps.
    outcome
        A categorical whose levels are in order: x and y, or the groups, or the windows of time. With `trend`, that or
        a number.
    names
        What to call the outcome's levels.
    positions, input_rows
        Each row's place among the input's rows; and for all of those, their `sample` and their `row` in their table.
    input_sizes
        The rows of each table or subject that was given.
    column_changes
        column, kind and detail of the columns that changed as a whole.
    blocks, strata
        Numbered from 0.
    block_times
        In seconds, where `blocks` named a column of times.
    independent
        Whether the user said that the rows are.
    covariates
        The columns to adjust for, in the form of `rows`.
    weights
        Finite and positive.
    identifiers, times
        The uncompared columns, which may tie rows together: keys, and seconds or a clock's numbers. They may have gaps.
    described
        The columns that only describe rows, as the user gave them.
    given
        The tables as the user gave them, or a cohort's drawn rows.
    subject
        In a cohort, whose each row is. A subject's rows lie together, in random order.
    embeddings
        For each column of lists, the columns of `rows` that hold its parts.
    options
        Those that chose the columns and rows, to be recorded among the settings. `precision` says what any columns
        were rounded to, since a sample has no more digits.
    """

    rows: pd.DataFrame
    outcome: pd.Series
    positions: np.ndarray
    input_columns: list[str]
    input_sizes: tuple[int, ...]
    left_out: pd.DataFrame
    column_changes: pd.DataFrame = field(default_factory=changes_table)
    names: list[str] = field(default_factory=list)
    input_rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    trend: bool = False
    blocks: np.ndarray | None = None
    block_times: np.ndarray | None = None
    independent: bool = False
    strata: np.ndarray | None = None
    covariates: pd.DataFrame | None = None
    weights: np.ndarray | None = None
    identifiers: pd.DataFrame = field(default_factory=pd.DataFrame)
    times: pd.DataFrame = field(default_factory=pd.DataFrame)
    described: pd.DataFrame = field(default_factory=pd.DataFrame)
    given: Sequence[pd.DataFrame] = ()
    subject: np.ndarray | None = None
    embeddings: dict[str, list[str]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def with_covariates(self) -> pd.DataFrame:
        return self.rows if self.covariates is None else pd.concat([self.rows, self.covariates], axis=1)

    @property
    def given_outcome(self) -> np.ndarray:
        """The code of each input row's group, or -1. A number counts as 1 in the upper half and 0 in the lower."""
        sample = self.input_rows["sample"]
        if sample.dtype == "category":
            return sample.cat.codes.to_numpy()
        return np.where(sample.isna(), -1, sample >= upper_half_from(self.outcome.to_numpy()))


def table_of(
    x: Any, y: Any = None, *, names: Sequence[str] | None = None, draw: Draw | None = None, **options: Any
) -> Table:
    """Choose and screen the rows and columns of two samples, or of one table's groups. `options` are the `Roles`.

    The table may be a `draw` from a cohort. Its rows are then out of order, so their copies and holes mean nothing.
    """
    inputs = Inputs.of(x, y, Roles(**options), names)
    roles, whole = inputs.roles, stacked(inputs.tables)
    everyone, names, selection = _outcome(inputs, whole, names)
    for condition in roles.filters:
        column = column_for("keep", condition.column, inputs.panels, inputs.names)
        selection.require(condition.passed(whole[column]), column, condition.reason)
    structure = structure_of(whole, everyone, roles, selection)
    positions = np.flatnonzero(selection.kept)
    outcome, names = _remaining(everyone.take(positions).reset_index(drop=True), names, roles)
    stack = whole if len(positions) == len(whole) else whole.take(positions).reset_index(drop=True)

    screening = Screening(inputs.unreadable | dict.fromkeys(roles.named("exclude"), "excluded"))
    compared, screening.changes = inputs.comparable(positions)
    parts, embeddings = unpacked(stack[compared])
    blocks = structure.blocks if structure.block_times is None else pd.factorize(structure.block_times)[0]
    groups = Groups.of(outcome, names, blocks, structure.strata)
    columns = normalised(parts)
    precision = coarsest_precision(columns, groups.rows)
    columns = at_precision(columns, precision)
    is_time = roles.every is not None or (roles.trend and outcome.dtype != "category")
    moments = as_times(typed(values_of(whole, roles.group, "group")).take(positions)) if is_time else None
    trusted = set(compared) if roles.columns or not inputs.named else ()
    if draw:
        embeddings |= draw.embeddings
        draw.screen(screening, columns, groups, trusted, embeddings)
    else:
        calendar = [] if roles.columns else calendar_parts(columns, moments, groups.rows)
        screening.reasons |= dict.fromkeys(calendar, CALENDAR)
        screening.screen(columns, groups, trusted, embeddings)
    rows = with_dates(screening.compared(columns, embeddings), roles.named("columns"))
    embeddings = {name: own for name, own in embeddings.items() if own[0] in rows}

    used = {*compared, *roles.design_columns}
    aside = [name for name in inputs.shared if name not in used]
    identifiers, times = screening.keys_and_times(columns, stack[worth_keeping(aside)])
    keys = [name for name in screening.bookkeeping if name in columns]
    dated = [name for name in keys if screening.reasons[name] == TIMESTAMP and name in times]
    if moments is not None:
        times[str(outcome.name)] = seconds(moments)
        dated += [str(outcome.name)] * bool(roles.every)
    if not draw:
        screening.changes += watched(rows, columns[keys], times[dated], replace(groups, are_windows=bool(roles.every)))
    adjust = roles.named("adjust")
    found = {
        "names": names != ["x", "y"] and names,
        "precision": {name: list(digits) for name, digits in precision.items() if name in rows},
    }
    return Table(
        rows,
        outcome,
        positions,
        inputs.shared,
        inputs.sizes,
        left_out_table([*screening.left_out(len(stack)), *selection.left_out]),
        changes_table(screening.changes),
        names,
        inputs.rows(everyone, outcome, roles.trend),
        trend=bool(roles.trend),
        independent=roles.blocks is False,
        **vars(structure),
        covariates=with_dates(normalised(stack[adjust]), adjust) if adjust else None,
        identifiers=identifiers,
        times=times,
        described=stack[roles.named("describe")],
        given=inputs.given,
        embeddings=embeddings,
        options=roles.as_settings() | {key: value for key, value in found.items() if value},
    )


def _outcome(
    inputs: Inputs, stack: pd.DataFrame, names: Sequence[str] | None
) -> tuple[pd.Series, list[str], Selection]:
    """Return every input row's outcome, what to call its levels, and the rows that have one."""
    roles = inputs.roles
    if roles.group is None:
        outcome = pd.Series(pd.Categorical.from_codes(np.repeat([0, 1], inputs.sizes), ["x", "y"]))
        return outcome, inputs.names, Selection(outcome, inputs.names)
    outcome, without = outcome_of(values_of(stack, roles.group, "group"), roles)
    levels = list(outcome.cat.categories) if outcome.dtype == "category" else []
    names = levels if roles.every and not names else level_names(str(outcome.name), levels, names)
    selection = Selection(outcome, names)
    selection.left_out += without
    return outcome, names, selection


def _remaining(outcome: pd.Series, names: list[str], roles: Roles) -> tuple[pd.Series, list[str]]:
    """Drop the groups that have no row left, and refuse what is too little to compare."""
    if outcome.dtype == "category":
        counts = outcome.value_counts(sort=False).to_numpy()
        if len(names) == 2 and counts.min() < 2:
            raise InputError(f"{names[counts.argmin()]} has {counts.min()} row to compare; at least 2 are needed")
        names = [name for name, count in zip(names, counts, strict=True) if count]
        outcome = outcome.cat.remove_unused_categories()
    if outcome.nunique() < 2:
        raise InputError(f"the rows that are left all have one value of {outcome.name!r}, so none can be compared")
    return outcome, names
