"""The roles that a user gives to columns, matched to the names that the tables have."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations
from typing import Any

from numpy.typing import ArrayLike

from wherediff.plumbing.checks import InputError
from wherediff.readers.columns import find_column
from wherediff.table.filters import Filter, parse_filters

#: A column's name, a value for each row, or a tuple of x's values and y's.
type Grouping = ArrayLike | str | None
type Names = Sequence[str] | str | None

#: The options that take several columns' names; and those that take one name, or a value for each row.
_LISTS = ("columns", "exclude", "describe", "adjust")
_VALUES = ("group", "blocks", "strata", "weights")
#: `blocks` takes a list of names or of values. A longer list, or one that repeats an item, is of values.
_MOST_BLOCK_COLUMNS = 8
#: Options that may name the same column. So may `exclude` and `describe`, with any.
_COMPATIBLE = {("blocks", "strata"), ("adjust", "strata")}


@dataclass(frozen=True, eq=False)
class Roles:
    """The options of `wherediff.compare` that choose columns and rows."""

    group: Grouping = None
    levels: Sequence[Any] | None = None
    trend: bool = False
    every: str | None = None
    columns: Names = None
    exclude: Names = None
    describe: Names = None
    keep: Names = None
    blocks: Grouping | Sequence[str] | bool = None
    strata: Grouping = None
    adjust: Names = None
    weights: Grouping = None

    def named(self, option: str) -> list[str]:
        """Return the columns that an option names: none if it gives values instead."""
        value = getattr(self, option)
        if option in _LISTS or isinstance(value, str):
            return as_names(value)
        several = option == "blocks" and isinstance(value, list | tuple) and 0 < len(value) <= _MOST_BLOCK_COLUMNS
        distinct = several and all(isinstance(name, str) for name in value) and len(set(value)) == len(value)
        return list(value) if distinct else []

    @property
    def filters(self) -> list[Filter]:
        return parse_filters(as_names(self.keep))

    @property
    def design_columns(self) -> list[str]:
        return [name for option in (*_VALUES, "adjust") for name in self.named(option)]

    def matched(self, panels: Sequence[Collection[str]], names: Sequence[str]) -> Roles:
        """Spell each name as the tables do. `panels` has each table's columns, and `names` what to call it."""
        if self.columns is not None and not self.named("columns"):
            raise InputError("columns is empty; name at least one, or leave it out to compare all")
        if self.blocks is True:
            raise InputError("blocks takes columns, values or False; leave it out to have dependence looked for")
        found: dict[str, Any] = {}
        for option in (*_LISTS, *_VALUES):
            if typed := self.named(option):
                spelt = list(dict.fromkeys(column_for(option, name, panels, names) for name in typed))
                found[option] = spelt if option in _LISTS or len(spelt) > 1 else spelt[0]
        roles = replace(self, **found)
        for first, second in combinations(("columns", "adjust", *_VALUES), 2):
            twice = set(roles.named(first)).intersection(roles.named(second))
            # A column of times may both make the windows or the trend, and say which rows are close in time.
            in_time = (first, second) == ("group", "blocks") and (roles.every or roles.trend)
            if twice and (first, second) not in _COMPATIBLE and not in_time:
                other = "compared" if first == "columns" else f"given to {first}"
                raise InputError(f"{min(twice)!r} is given to the {second} option, so it cannot also be {other}")
        return roles

    def compared(self, panel: Iterable[str]) -> list[str]:
        """Return those of a table's columns that have no other role. Screening may still leave some out."""
        others = {*self.design_columns, *self.named("exclude"), *self.named("describe")}
        chosen = set(self.named("columns"))
        return [name for name in panel if name not in others and (name in chosen or not chosen)]

    def as_settings(self) -> dict[str, Any]:
        """Return the options that were given, with "given" for values."""
        settings: dict[str, Any] = {"blocks": None, "strata": None}
        for option in (each.name for each in fields(self)):
            value = getattr(self, option)
            if option in _VALUES and not (value is None or isinstance(value, bool) or self.named(option)):
                settings[option] = "given"
            elif option in (*_LISTS, "keep", "levels"):
                settings |= {option: listed} if (listed := as_names(value)) else {}
            elif value or (option == "blocks" and value is False):
                settings[option] = value
        return settings


def as_names(names: Any) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else [str(name) for name in names]


def column_for(option: str, typed: str, panels: Sequence[Collection[str]], names: Sequence[str]) -> str:
    """Return the column that an option names. Every table must have it, unless it is only to be set aside."""
    try:
        column = find_column(dict.fromkeys(name for panel in panels for name in panel), typed)
    except InputError as error:
        raise InputError(f"{option} names the column {typed!r}, but {error}") from None
    for panel, name in zip(panels, names, strict=False):
        if column not in panel and option not in ("exclude", "describe"):
            raise InputError(f"{option} names the column {column!r}, which is not in {name}")
    return column
