"""Each column's role, from its values: compared, changed, or left out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError
from wherediff.plumbing.rounding import past_rounding
from wherediff.table.bookkeeping import (
    BOOKKEEPING,
    CALENDAR,
    CLOCK,
    TIMESTAMP,
    Files,
    bookkeeping,
    joint_clocks,
    times_in,
)
from wherediff.table.changes import NEGLIGIBLE, Change, Groups, collapsed, emptied, separated
from wherediff.table.frames import NO_COLUMN, as_keys, categorical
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
        in_order: tuple[pd.DataFrame, Files] | None = None,
    ) -> None:
        """Judge a normalised table's columns. The `trusted` are compared unless they are constant or empty.

        Those are the ones that the user named, and an array's. An embedding is judged as a whole, by its gaps.

        Clocks and counters show only in the rows' original order. `in_order` has such rows, if `table` is shuffled.
        """
        chance = NEGLIGIBLE / max(1, table.shape[1])
        ordered, files = in_order or (table, Files(groups.rows))
        parts = {part for names in embeddings.values() for part in names}
        clocks = joint_clocks(ordered, files)
        for name, names in embeddings.items():
            if name not in trusted and (change := emptied(table[names[0]].rename(name), groups, chance)):
                self.changes.append(change)
        for name, column in table.drop(columns=[*parts, *self._set_aside], errors="ignore").items():
            if reason := _says_nothing(column):
                self.reasons[name] = reason
            elif name in trusted:
                continue
            elif change := emptied(column, groups, chance) or (None if in_order else collapsed(column, groups)):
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
        if changed:  # with no other column left, they can hide nothing, and so are compared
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

    def keys_and_times(self, table: pd.DataFrame, aside: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the uncompared columns, which may tie rows together: keys as they are, and times as numbers.

        They are the bookkeeping, the changed columns, and those that the user set `aside`.
        """
        columns = pd.concat([table.filter(self._set_aside), *(as_keys(aside[name]) for name in aside)], axis=1)
        keys, times = {}, {}
        for name, column in columns.items():
            reason = self.reasons.get(name)
            if (stamps := as_times(column) if reason == TIMESTAMP else times_in(column)) is not None:
                times[name] = seconds(stamps)
            elif reason == CLOCK:
                times[name] = column
            elif reason not in ("empty", "constant", CALENDAR):
                keys[name] = column
        return pd.DataFrame(keys, table.index), pd.DataFrame(times, table.index)

    @property
    def bookkeeping(self) -> list[str]:
        """The columns that were left out because they label rows."""
        return [name for name, reason in self.reasons.items() if reason in BOOKKEEPING]

    @property
    def _set_aside(self) -> list[str]:
        return [*self.reasons, *(change.column for change in self.changes)]

    def left_out(self, n_rows: int) -> list[LeftOut]:
        return [LeftOut("column", name, "both", n_rows, reason) for name, reason in self.reasons.items()]


def with_dates(rows: pd.DataFrame, named: Sequence[str]) -> pd.DataFrame:
    """Make times of the dates that a user named. Other dates are compared only if they are few, as categories."""
    rows = rows.assign(
        **{name: categorical(rows[name]) for name in rows.select_dtypes("datetime") if name not in named}
    )
    return with_times(rows, rows.select_dtypes("category").columns.intersection(named))


def _says_nothing(column: pd.Series) -> str | None:
    """A constant with gaps is compared, since the gaps may differ."""
    if column.hasnans:
        return None if column.count() else "empty"
    values = column.to_numpy() if column.dtype == np.float64 else pd.factorize(column)[0]
    return "constant" if values.max() <= past_rounding(values.min()) else None
