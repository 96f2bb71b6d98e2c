"""The one or two tables that were given, and how their columns match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError, as_sample_names
from wherediff.readers.spellings import alike
from wherediff.readers.vectors import refuse_uneven
from wherediff.table.changes import Change
from wherediff.table.frames import as_table, categorical, is_named, kind_of
from wherediff.table.roles import Roles


@dataclass(frozen=True, eq=False)
class Inputs:
    """The tables, what to call them, and the roles of their columns."""

    given: list[pd.DataFrame]
    tables: list[pd.DataFrame]  # the same, but a column that is 0/1 in one and true/false in the other has one type
    names: list[str]
    roles: Roles
    named: bool  # whether the columns have names of their own

    @classmethod
    def of(cls, x: Any, y: Any, roles: Roles, names: Sequence[str] | None) -> Inputs:
        if (y is None) == (roles.group is None):
            raise InputError("give two tables, or one table and the group option")
        names = names and as_sample_names(names)
        if y is None:
            tables, names = [as_table(x, "the table")], ["the table"]
        else:
            for option in ("levels", "trend", "every"):
                if getattr(roles, option) is not None and getattr(roles, option) is not False:
                    raise InputError(
                        f"the {option} option is for the groups of one table, so it needs the group option"
                    )
            names = list(names or "xy")
            if len(names) != 2:
                raise InputError(f"names has {len(names)} names for 2 tables")
            tables = _pair(x, y, names)
        named = is_named(x) or is_named(y)
        return cls(tables, alike(tables), names, roles.matched([table.columns for table in tables], names), named)

    @property
    def panels(self) -> list[pd.Index]:
        """Each table's columns."""
        return [table.columns for table in self.tables]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.tables))

    @property
    def unreadable(self) -> dict[str, str]:
        """The reason for each column of an Arrow table that cannot be compared, such as one of bytes."""
        return {name: why for table in self.tables for name, why in table.attrs.get("left_out", {}).items()}

    @property
    def shared(self) -> list[str]:
        return [name for name in self.panels[0] if name in self.panels[-1]]

    def comparable(self, positions: np.ndarray) -> tuple[list[str], list[Change]]:
        """Return the columns to compare that are of one kind in both tables, and how the others changed.

        Only the rows at `positions` count, which run through x and then y.
        """
        shared = self.roles.compared(self.shared)
        refuse_uneven({name: why for name, why in self.unreadable.items() if name in shared})
        if len(self.tables) == 1:
            return shared, []
        (x, y), (first, second) = self.tables, self.names
        changes = [
            Change(name, kind, f"in {here} but not in {there}")
            for table, other, kind, here, there in ((x, y, "missing", first, second), (y, x, "new", second, first))
            for name in self.roles.compared(table.columns.difference(other.columns, sort=False))
        ]
        numeric = set(x.select_dtypes("number", "timedelta")).intersection(y.select_dtypes("number", "timedelta"))
        rows = positions[positions < len(x)], positions[positions >= len(x)] - len(x)
        for name in (name for name in shared if name not in numeric):
            if kinds := _other_kinds(x[name].take(rows[0]), y[name].take(rows[1])):
                changes.append(Change(name, "type", f"{kinds[0]} in {first}, but {kinds[1]} in {second}"))
        changed = {change.column for change in changes}
        return [name for name in shared if name not in changed], changes

    def rows(self, everyone: pd.Series, outcome: pd.Series, trend: bool) -> pd.DataFrame:
        """Return each input row's sample, and its position in its table. Two groups are called x and y.

        `everyone` is the outcome of every input row, and `outcome` that of the rows that are kept.
        """
        if outcome.dtype == "category":
            everyone = everyone.cat.set_categories(outcome.cat.categories)
            if len(outcome.cat.categories) == 2 and not trend:
                everyone = everyone.cat.rename_categories(["x", "y"])
        return pd.DataFrame({"sample": everyone, "row": np.concatenate([np.arange(size) for size in self.sizes])})


def _pair(x: Any, y: Any, names: Sequence[str]) -> list[pd.DataFrame]:
    """Return both tables as DataFrames. Columns without names take those of the other table."""
    if is_named(y) and not is_named(x):
        return _pair(y, x, names[::-1])[::-1]
    first = as_table(x, names[0])
    second = as_table(y, names[1], list(first.columns))
    if first.columns.intersection(second.columns).empty:
        held = f"the first has {list(first.columns)[:8]}, the second {list(second.columns)[:8]}"
        raise InputError(f"{names[0]} and {names[1]} share no column: {held}")
    return [first, second]


def _other_kinds(x: pd.Series, y: pd.Series) -> tuple[str, str] | None:
    """Return what each column holds, if that differs."""
    first, second = kind_of(x), kind_of(y)
    if first is None or second is None or first == second:
        return None
    if "text" in (first, second) and "lists" not in first + second:
        # Codes such as 1, 2 and A are text, even in a sample that happens to lack the A.
        words, others = (categorical(column.dropna()) for column in ((x, y) if first == "text" else (y, x)))
        if others.isin(words.cat.categories).mean() > 0.5:
            return None
    return first, second
