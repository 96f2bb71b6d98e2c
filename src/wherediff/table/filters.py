"""Filters: the conditions of the keep option. They are spelt as the rules of regions are."""

import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError
from wherediff.readers.columns import find_name
from wherediff.readers.spellings import number_of, retyped
from wherediff.readers.table import listed
from wherediff.table.frames import categorical, spelt
from wherediff.table.times import as_times

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_CONDITION = re.compile(
    r"""\s*(?:(?P<low>[-+]?[\d.][\d.eE+-]*)\s*(?P<from><=?)\s*)?
    (?P<column>.+?)\s*(?P<sign><=|>=|==|!=|<|>|=)\s*(?P<value>'.*'|".*"|[^<>=\s][^<>=]*?)\s*""",
    re.VERBOSE,
)
_AND = re.compile(r"""\s+and\s+(?=[^'"]*(?:(?:'[^']*'|"[^"]*")[^'"]*)*$)""")  # outside quotes


class Filter(NamedTuple):
    """One comparison, such as ("CD3", ">", "2"), as it was typed."""

    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        return " ".join(self)

    @property
    def reason(self) -> str:
        """What the rows that it removes hold."""
        return f"a value that is not {self.sign} {self.value}"

    def passed(self, values: pd.Series, *, all_rows: bool = True) -> np.ndarray:
        """Return which values meet the condition. A missing one never does.

        A category that no row has is refused as a typo, unless these are not `all_rows` but one subject's.
        """
        if values.dtype.kind not in "iuf":
            values = _comparable(values, self)
        try:
            return (_OPERATORS[self.sign](values, self._bound(values, all_rows)) & values.notna()).to_numpy(bool)
        except (TypeError, ValueError) as error:
            raise InputError(f"the keep option {str(self)!r} cannot be applied: {error}") from None

    def _bound(self, values: pd.Series, all_rows: bool) -> Any:
        """Return the typed value in the column's type."""
        if values.dtype.kind == "M":
            return pd.Timestamp(self.value, tz=values.dt.tz)
        if values.dtype.kind in "iuf":
            return number_of(self.value)
        if self.sign[0] in "<>":
            raise ValueError("the column holds categories, so use == or !=")
        if all_rows and not (values == spelt(self.value)).any():
            raise ValueError(f"no row has that value. The values are {listed(values.dropna().unique())}")
        return spelt(self.value)


def _comparable(values: pd.Series, condition: Filter) -> pd.Series:
    """Return text as categories or, for < and >, as the numbers or dates that it spells."""
    if values.dtype.kind in "mM":
        return retyped(values)
    if condition.sign[0] not in "<>":
        return categorical(values)
    times = as_times(categorical(values))
    return retyped(values.astype(object)) if times is None else times


def unfiltered(names: Iterable[str], filters: Iterable[Filter]) -> list[str]:
    """Return the columns that no filter tests. A reader may skip them, or leave them as text."""
    filtered = [condition.column for condition in filters]
    return [name for name in names if find_name(filtered, name) is None]


def parse_filters(conditions: Iterable[str]) -> list[Filter]:
    """Read conditions such as "CD3 > 2", "18 <= age < 65" and "site == 'Oslo' and dose != 0"."""
    filters = []
    for text in conditions:
        parts = [_CONDITION.fullmatch(part) for part in _AND.split(text)]
        # If a piece is no condition, the "and" belongs to a name or a value, as in "dept == R and D".
        for part in parts if all(parts) else [_CONDITION.fullmatch(text)]:
            if part is None:
                raise InputError(
                    f'the keep option takes a condition in quotes, such as "CD3 > 2", "18 <= age < 65" or '
                    f'"site == Oslo", not {text!r}'
                )
            if part["low"]:
                filters.append(Filter(part["column"], part["from"].replace("<", ">"), part["low"]))
            filters.append(Filter(part["column"], part["sign"], re.sub(r"""^(['"])(.*)\1$""", r"\2", part["value"])))
    return filters
