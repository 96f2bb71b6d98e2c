"""Each column's role, from its values: compared, changed, or left out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError
from wherediff.plumbing.rounding import past_rounding
from wherediff.table.bookkeeping import (
    CALENDAR,
    CLOCK,
    TIMESTAMP,
    Files,
    bookkeeping,
    holds_times,
    joint_clocks,
)
from wherediff.table.changes import NEGLIGIBLE, Change, Groups, collapsed, emptied, separated
from wherediff.table.frames import NO_COLUMN, categorical, numerals, spelt, typed
from wherediff.table.left_out import LeftOut
from wherediff.table.times import as_times, seconds, with_times


@dataclass(eq=False)
class Screening:
    """The columns that are not compared: `reasons` for those that say nothing of the samples, and the `changes`."""

    reasons: dict[str, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)

    def screen(
        self,
        table: pd.DataFrame,
        groups: Groups,
        trusted: Collection[str],
        embeddings: dict[str, list[str]],
        written: tuple[pd.DataFrame, Files] | None = None,
    ) -> None:
        """Judge a normalised table's columns. The `trusted` are compared unless they hold one value or none.

        Clocks and counters show only in the rows' original order. `written` has such rows, if `table` is shuffled.
        """
        chance = NEGLIGIBLE / max(1, table.shape[1])
        ordered, files = written or (table, Files(groups.rows))
        parts = {part for names in embeddings.values() for part in names}
        clocks = joint_clocks(ordered, files)
        for name, names in embeddings.items():
            if name not in trusted and (change := emptied(table[names[0]].rename(name), groups, chance)):
                self.changes.append(change)
        for name in table.columns:
            if name in parts or name in self.reasons or any(name == change.column for change in self.changes):
                continue
            column = table[name]
            if reason := _says_nothing(column):
                self.reasons[name] = reason
            elif name in trusted:
                continue
            elif change := emptied(column, groups, chance) or (None if written else _collapse(column, groups)):
                self.changes.append(change)
            elif reason := CLOCK if name in clocks else bookkeeping(ordered[name], files):
                self.reasons[name] = reason
            elif change := separated(column, groups, chance):
                self.changes.append(change)

    def compared(self, table: pd.DataFrame, embeddings: dict[str, list[str]]) -> pd.DataFrame:
        """Return the columns to compare, of which there is always one."""
        changed = [part for name, _, _ in self.changes for part in embeddings.get(name, [name]) if part in table]
        rows = table.drop(columns=[*changed, *(name for name in self.reasons if name in table)])
        if rows.shape[1]:
            return rows
        if changed:  # no other column is left whose differences they could hide
            return table[changed]
        # If every column is constant, keep one, so that the result can say that the samples are alike.
        if constant := [name for name, reason in self.reasons.items() if reason == "constant"]:
            del self.reasons[constant[0]]
            return table[constant[:1]]
        if self.changes:
            return pd.DataFrame({NO_COLUMN: np.zeros(len(table))})
        reasons = "; ".join(f"{name!r} is {reason}" for name, reason in list(self.reasons.items())[:10])
        fix = ". Name the columns to use them as they are" if table.shape[1] else ""
        raise InputError(f"no column is left to compare: {reasons or 'each has another role'}{fix}")

    def labels(self, table: pd.DataFrame, aside: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the uncompared columns, which may tie rows together: keys as they are, and times as numbers.

        They are the bookkeeping, the changed columns, and those that the user set `aside`.
        """
        columns = [table[name] for name in [*self.reasons, *(each.column for each in self.changes)] if name in table]
        keys, times = {}, {}
        for column in columns + [_as_labels(column) for _, column in aside.items()]:
            if (reason := self.reasons.get(str(column.name))) in ("constant", CALENDAR) or column.isna().all():
                continue
            dated = reason == TIMESTAMP or column.dtype != np.float64 or holds_times(column)
            if dated and (moments := as_times(column)) is not None:
                times[column.name] = seconds(moments)
            elif reason == CLOCK:
                times[column.name] = column.to_numpy()
            else:
                keys[column.name] = column
        return pd.DataFrame(keys, table.index), pd.DataFrame(times, table.index)

    @property
    def bookkeeping(self) -> list[str]:
        """The columns that were left out because they label rows."""
        return [name for name, reason in self.reasons.items() if reason.startswith("a") and reason != CALENDAR]

    def left_out(self, n_rows: int) -> list[LeftOut]:
        return [LeftOut("column", name, "both", n_rows, reason) for name, reason in self.reasons.items()]


def with_dates(rows: pd.DataFrame, named: Sequence[str]) -> pd.DataFrame:
    """Read as times the dates that a user named. Any others that remain are few, and are categories."""
    rows = rows.assign(
        **{name: categorical(rows[name]) for name in rows.select_dtypes("datetime") if name not in named}
    )
    return with_times(rows, rows.select_dtypes("category").columns.intersection(named))


def _as_labels(column: pd.Series) -> pd.Series:
    """Normalise a column that is not compared, and so must not cause a refusal."""
    if column.dtype.kind in "iufM":
        return typed(column)
    return numerals(categorical(column if column.dtype in ("str", "category") else column.map(spelt, "ignore")))


def _says_nothing(column: pd.Series) -> str | None:
    filled = column.notna().to_numpy()
    if not filled.all():
        return None if filled.any() else "empty"
    if column.dtype != np.float64:
        return "constant" if (column == column.iloc[0]).all() else None
    values = column.to_numpy()
    return "constant" if values.max() <= past_rounding(float(values.min())) else None


def _collapse(column: pd.Series, groups: Groups) -> Change | None:
    """Find a column that labels the rows of some groups, and is mostly one value in the others."""
    # Counting a column's values is slow, so first see whether it labels the rows of the first or the last group.
    ends = (groups.rows[0], groups.rows[-1])
    if not any(bookkeeping(column, Files([rows])) for rows in ends):
        return None
    chosen, value = collapsed(column, groups)
    others = [rows for rows, lost in zip(groups.rows, chosen, strict=True) if not lost]
    if not chosen.any() or not (reason := bookkeeping(column, Files(others))):
        return None
    if len(groups.rows) > 2 and sum(column.take(rows).nunique() > 1 for rows in others) < len(others) / 2:
        return None  # such as the date, among days
    role = reason.partition(":")[0]
    detail = f"{role} in {groups.named(~chosen)}, but mostly {value} in {groups.named(chosen)}"
    return Change(str(column.name), "collapsed", detail)
