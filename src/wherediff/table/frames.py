"""Arrays and DataFrames, brought to one form: named columns of floats, categories or times.

A table or a column in that form is called normalised.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wherediff import readers
from wherediff.plumbing.checks import MAX_VALUES, InputError
from wherediff.readers.spellings import alike, as_truths, holds_containers, retyped
from wherediff.table.spacing import spaced
from wherediff.table.times import look_like_dates, with_times

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
#: A column of zeros, which is compared when every real one is missing from a sample or of another type there.
NO_COLUMN = "(no column)"
_WHOLE = re.compile(r"(-?\d+)\.0+")


def is_named(data: Any) -> bool:
    """Whether the columns have names of their own, rather than positions."""
    if isinstance(data, pd.DataFrame):
        return not data.columns.equals(pd.RangeIndex(data.shape[1]))
    return isinstance(data, dict) or (hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"))


def as_table(data: Any, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Return a DataFrame with distinct text names. Columns without names take `columns`, or x0, x1, ..."""
    if isinstance(data, pd.DataFrame):
        table = data.reset_index(drop=True)
    elif isinstance(data, pd.Series | dict):
        table = pd.DataFrame(data).reset_index(drop=True)
    elif is_named(data):  # an Arrow table, or one of a library such as Polars
        table = readers.arrow_frame(data)
        table = table.assign(**dict.fromkeys(table.attrs["left_out"], np.nan))  # Arrow types that cannot be compared
    else:
        table = pd.DataFrame(_as_matrix(data, name), copy=False)
    if table.size == 0:
        raise InputError(f"{name} is empty: it has {len(table)} rows and {table.shape[1]} columns")
    if len(table) > MAX_ROWS or table.shape[1] > MAX_COLUMNS or table.size > MAX_VALUES:
        raise InputError(
            f"{name} has {len(table):,} rows and {table.shape[1]:,} columns, past the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_VALUES:,} values; compare a random subset"
        )
    if is_named(table):
        names = pd.Index([str(column) for column in table.columns])
    elif columns is None:
        names = pd.Index([f"x{position}" for position in table.columns])
    elif len(columns) == table.shape[1]:
        names = pd.Index(columns)
    else:
        raise InputError(f"{name} has {table.shape[1]} columns where {len(columns)} are expected")
    if names.has_duplicates:
        raise InputError(f"{name} has two columns named {names[names.duplicated()][0]!r}")
    return table.set_axis(names, axis=1)


def _as_matrix(data: Any, name: str) -> np.ndarray:
    if hasattr(data, "toarray"):
        raise InputError(f"{name} is a sparse matrix; pass {name}.toarray(), or its leading principal components")
    try:
        matrix = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name} must be a table with rows of one length: {error}") from None
    if matrix.ndim not in (1, 2):
        raise InputError(f"{name} must have a row a point and a column a feature, but its shape is {matrix.shape}")
    return matrix


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of several tables. A column that any declares categorical stays so."""
    if len(tables) == 1:
        return tables[0].reset_index(drop=True)
    declared = {name for table in tables for name, dtype in table.dtypes.items() if dtype == "category"}
    rows = pd.concat(alike(tables), ignore_index=True)
    return rows.astype(dict.fromkeys(declared, "category")) if declared else rows


def normalised(table: pd.DataFrame, categories: Collection[str] = ()) -> pd.DataFrame:
    """Make each column float64 (NaN where missing or infinite), a categorical of text, or a time without a zone."""
    # Plain numbers, which may be thousands of columns, go as one block.
    plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes], bool)
    plain &= ~table.columns.isin(categories)
    numbers = table.loc[:, plain].astype(np.float64)
    if (infinite := np.isinf(numbers.to_numpy())).any():
        numbers = numbers.mask(infinite)
    others = [
        categorical(column) if name in categories else typed(column) for name, column in table.loc[:, ~plain].items()
    ]
    return pd.concat([numbers, *others], axis=1)[table.columns] if others else numbers


def unpacked(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Give each part of a column of lists a column of its own, and return their names too."""
    embeddings, pieces = {}, []
    for name in [name for name, dtype in table.dtypes.items() if dtype.kind == "O" and holds_containers(table[name])]:
        filled = table[name].notna().to_numpy()
        try:
            vectors = np.array(table[name][filled].tolist(), np.float64).reshape(filled.sum(), -1)
        except TypeError, ValueError:
            vectors = np.empty((0, 0))
        if not 0 < vectors.shape[1] <= MAX_COLUMNS:
            raise InputError(
                f"column {name!r} holds lists that are not of numbers and of one length up to {MAX_COLUMNS:,}; "
                "give it to the exclude option"
            )
        embeddings[name] = [f"{name}[{index}]" for index in range(vectors.shape[1])]
        pieces.append(pd.DataFrame(vectors, table.index[filled], embeddings[name]).reindex(table.index))
    if not embeddings:
        return table, {}
    order = [part for name in table.columns for part in embeddings.get(name, [name])]
    if len(set(order)) < len(order):
        raise InputError(f"a part of the lists in {list(embeddings)} has the name of another column; rename that one")
    return pd.concat([table.drop(columns=list(embeddings)), *pieces], axis=1)[order], embeddings


def conformed(table: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Normalise the compared columns of new rows. `kinds` calls each a "number", "time", "category" or "truth"."""
    table = unpacked(table[[name for name in table if name in kinds or f"{name}[0]" in kinds]])[0]
    if NO_COLUMN in kinds:
        table[NO_COLUMN] = 0.0
    if absent := [name for name in kinds if name not in table]:
        raise InputError(f"the rows lack the columns {absent}, which the comparison used")
    table = table.assign(**{name: as_truths(table[name]) for name, kind in kinds.items() if kind == "truth"})
    table = normalised(table, [name for name, kind in kinds.items() if kind in ("category", "truth")])
    return with_times(table, [name for name, kind in kinds.items() if kind == "time"])


def kind_of(column: pd.Series) -> str | None:
    """Say whether a user's column holds numbers, text, dates or lists, or None if its values do not tell."""
    if column.dtype.kind in "iufm":
        return "numbers" if column.notna().any() else None
    some = spaced(column.dropna()).reset_index(drop=True)
    if some.empty:
        return None
    if holds_containers(some):
        return f"lists of {np.size(np.array(some[0], object))}"
    text = categorical(some)
    if look_like_dates(text.cat.categories) or isinstance(some.dtype, pd.PeriodDtype):
        return "dates"
    # Durations such as "1:30" are no numerals, but are numbers all the same.
    share = pd.to_numeric(text.astype(object), errors="coerce").notna().mean()
    if share == 1 or (share < 0.5 and retyped(some).dtype.kind == "f"):
        return "numbers"
    return "text" if share < 0.5 else None  # mostly numerals, with some words, could be either


def typed(column: pd.Series) -> pd.Series:
    """Normalise one column."""
    column = retyped(column)
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).astype("datetime64[us]")
    return column.mask(np.isinf(column)) if column.dtype == np.float64 else categorical(column)


def categorical(column: pd.Series) -> pd.Series:
    """Return a column as a categorical of text, with its levels sorted."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        raise InputError(f"column {column.name!r} holds containers; give each part a column, or exclude it") from None
    merged, levels = pd.factorize(pd.Index([spelt(value) for value in values], dtype=object), sort=True)
    return pd.Series(pd.Categorical.from_codes(np.append(merged, -1)[codes], levels), name=column.name)


def as_keys(column: pd.Series) -> pd.Series:
    """Normalise a column that is not compared, and so may hold anything. Text that is all numerals becomes numbers."""
    if column.dtype.kind in "iufM":
        return typed(column)
    text = categorical(column if column.dtype in ("str", "category") else column.map(spelt, "ignore"))
    numbers = pd.to_numeric(text.cat.categories, errors="coerce")
    return text if numbers.hasnans else pd.Series(np.append(numbers, np.nan)[text.cat.codes], name=text.name)


def spelt(value: object) -> str:
    """Spell alike what different programs write differently: 1 and 1.0, True and TRUE."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    text = f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
    if text.endswith("0") and (whole := _WHOLE.fullmatch(text)):
        return whole[1]
    return text.capitalize() if text.lower() in ("true", "false") else text
