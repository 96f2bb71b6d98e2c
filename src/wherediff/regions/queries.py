"""A rule as text that `DataFrame.query` runs on the user's own table, whatever types its columns have there."""

import keyword
from functools import lru_cache

import numpy as np
import pandas as pd
from pandas.api import types

from wherediff.results.rules import Condition, Rule
from wherediff.table.frames import normalised


def applied(rule: Rule, given: pd.DataFrame) -> tuple[str, np.ndarray]:
    """Return a rule's query, and the positions of the rows that it selects when it is run as the user would run it.

    Pandas can name no column that has a line break in its name, nor a few others. A rule in one has rows but no query.
    """
    table = given[rule.columns].reset_index(drop=True)
    if not (sayable := all(map(_can_be_named, rule.columns))):
        table.columns = pd.Index([f"column_{place}" for place in range(table.shape[1])])
    columns = {name: column for name, (_, column) in zip(rule.columns, table.items(), strict=True)}
    query = " and ".join(_spelt(each, [columns[part.column] for part in each.features]) for each in rule.conditions)
    return query if sayable else "", table.query(query).index.to_numpy()


@lru_cache
def _can_be_named(name: str) -> bool:
    probe = pd.Series([0.5], name=name)
    try:
        return probe.equals(probe.to_frame().eval(_name(probe)))
    except SyntaxError, ValueError, NameError:
        return False


def _spelt(condition: Condition, columns: list[pd.Series]) -> str:
    name = _name(columns[0])
    if condition.levels:
        text = _among(condition, columns[0])
        if condition.operator == "not in" and not condition.gaps and columns[0].hasnans:
            return f"{text} and {name}.notna()"
    elif condition.operator in ("in", "not in"):
        gap = " or ".join(f"{_name(column)}.isna()" for column in columns)
        return f"{'' if condition.gaps else 'not '}({gap})"
    elif condition.features[0].kind == "time":
        text = f"{_time(columns[0])} {condition.operator} {condition.spelt_value}"
    else:
        term = condition.spelt_term([_number(column, combined=len(columns) > 1) for column in columns])
        text = f"{term} {condition.operator} {condition.spelt_value}"
    return f"({text} or {name}.isna())" if condition.gaps else text


def _name(column: pd.Series) -> str:
    name = str(column.name)
    plain = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
    return name if plain else f"`{name.replace('`', '``')}`"


def _number(column: pd.Series, *, combined: bool) -> str:
    if types.is_timedelta64_dtype(column):
        return f"{_name(column)}.dt.total_seconds()"
    # Small integers would overflow in a difference, and single precision would round the cut.
    exact = column.dtype.kind in "if" and column.dtype.itemsize == 8
    return (
        _name(column) if exact or (column.dtype.kind in "iu" and not combined) else f"{_name(column)}.astype('float')"
    )


def _time(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return f"{_name(column)}.dt.tz_convert(None)"
    if isinstance(column.dtype, pd.PeriodDtype):
        return f"{_name(column)}.dt.start_time"
    return _name(column) if column.dtype.kind == "M" else f"{_name(column)}.astype('datetime64[us]')"


def _among(condition: Condition, column: pd.Series) -> str:
    """List the user's own values, of which several may be one level, such as 'TRUE' and True."""
    name, feature = _name(column), condition.features[0]
    distinct = column.dropna().drop_duplicates().reset_index(drop=True)
    levels = normalised(distinct.to_frame(), [str(column.name)]).iloc[:, 0]
    chosen = distinct[levels.isin([feature.levels[level] for level in condition.levels])]
    values = [value.item() if isinstance(value, np.generic) else value for value in chosen]
    if not all(isinstance(value, str | int | float) for value in values):
        name, values = f"{name}.astype('str')", distinct.astype("str")[chosen.index].tolist()
    literals = sorted(map(repr, values))
    if len(literals) == 1 and condition.operator == "in":
        return f"{name} == {literals[0]}"
    return f"{name} {condition.operator} [{', '.join(literals)}]"
