"""One quantity under its many types and spellings, in the columns of DataFrames."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers import durations
from wherediff.readers.cells import MISSING, AmbiguousDates, Cells, as_codes, matches, plain_number

if TYPE_CHECKING:
    import pandas as pd

#: So many values, evenly spaced, show whether the whole of a column is worth parsing.
_SAMPLED = 1000
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), "false"),
}


def cells_of(column: pd.Series) -> Cells:
    """Return any column as the text that it prints as."""
    import pyarrow as pa

    text = column if _is_typed_as_text(column) else column.astype(object).map(_printed, na_action="ignore")
    strings = pa.array(text.astype("str"))
    return Cells(str(column.name), strings if isinstance(strings, pa.ChunkedArray) else pa.chunked_array([strings]), ())


def retyped(column: pd.Series) -> pd.Series:
    """Return numbers, durations and times of day as float64, dates as datetime64, and anything else as it is.

    Dates keep their zone. Text of dates stays text.
    """
    import pandas as pd
    from pandas.api.types import infer_dtype

    if _is_declared(column):
        return column
    column = column.infer_objects()
    if column.dtype.kind == "c":
        raise InputError(f"column {column.name!r} holds complex numbers; give the real and imaginary parts as columns")
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "M":
        zone = getattr(column.dtype, "tz", None) or getattr(getattr(column.dtype, "pyarrow_dtype", None), "tz", None)
        return column.astype(pd.DatetimeTZDtype("us", zone) if zone else "datetime64[us]")
    if column.dtype == object and infer_dtype(column) in ("date", "datetime", "datetime64"):
        return pd.to_datetime(column, utc=True).dt.as_unit("us")
    if column.dtype.kind == "m":
        numbers = column.astype(f"timedelta64[{column.dt.unit}]").to_numpy() / np.timedelta64(1, "s")
    elif column.dtype.kind in "iuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
    elif column.dtype.kind == "b":
        return column
    else:
        return _parsed(column)
    return pd.Series(numbers, column.index, name=column.name, copy=False)


def _is_declared(column: pd.Series) -> bool:
    """Whether a column's type says that it holds categories."""
    return column.dtype == "category" or hasattr(getattr(column.dtype, "pyarrow_dtype", None), "index_type")


def number_of(word: str) -> float:
    """Return what a number, a duration, a time of day, true or false is compared as."""
    import pyarrow as pa

    seconds = durations.parse(pa.array([word])).seconds[0]
    return float({"true": "1", "false": "0"}.get(word.lower(), word) if np.isnan(seconds) else seconds)


def as_truths(column: pd.Series) -> pd.Series:
    """Return a column as text, with true and false for 1 and 0, t and f, or yes and no."""
    words = cells_of(column).words(()).set_axis(column.index)
    return words.str.lower().map(_TRUTHS).fillna(words)


def wall_clock(column: pd.Series) -> pd.Series:
    """Return times, typed or as text, as a clock in their own zone showed them."""
    import pandas as pd

    if column.dtype.kind == "O":  # each value may have its own offset, as summer and winter do
        codes, values = pd.factorize(column)
        texts = pd.Series(values).map(str)
        local = texts.str.replace(r"(:\d\d(?:\.\d+)?) ?(?:Z|[-+]\d\d(?::?\d\d)?)(?:\[.*\])?\s*$", r"\1", regex=True)
        if not local.equals(texts):
            return pd.Series(local.array.take(codes, allow_fill=True), column.index, name=column.name)
    return retyped(column).dt.tz_localize(None) if column.dtype.kind == "M" else column


def alike(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Give one type to each column that the tables hold in different spellings. Real differences stay."""
    tables = [table.copy(deep=False) for table in tables]
    worded = (name for table in tables for name, dtype in table.dtypes.items() if dtype.kind not in "iuf")
    for name in dict.fromkeys(worded) if len(tables) > 1 else ():
        holders = [table for table in tables if name in table and table[name].notna().any()]
        columns = [table[name] for table in holders]
        with suppress(InputError):  # the column may be one that is never compared
            if len(columns) > 1 and (unified := _truths(columns) or _quantities(columns)):
                for table, column in zip(holders, unified, strict=True):
                    table[name] = column
    return tables


def _printed(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _is_typed_as_text(column: pd.Series) -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(column) == "string"


def _spaced(column: pd.Series) -> pd.Series:
    filled = np.flatnonzero(column.notna())
    return column.take(filled[:: len(filled) // _SAMPLED + 1])


def _some(column: pd.Series) -> Cells:
    return cells_of(_spaced(column))


def _words(column: pd.Series) -> set[str]:
    """Return some of the values in lower case. Most text shows by them, and cheaply, that it spells no quantity."""
    return {_printed(value).strip().lower() for value in _spaced(column).tolist()} - MISSING


def _has_digits(column: pd.Series) -> bool:
    return re.search(r"\d", "".join(_words(column))) is not None


def holds_containers(column: pd.Series) -> bool:
    """Whether the values are lists, arrays, mappings or the like."""
    if column.dtype.kind != "O" or column.dtype in ("str", "category"):
        return False
    filled = column.notna().to_numpy()
    first = column.iloc[filled.argmax()] if filled.any() else ""
    return hasattr(type(first), "__len__") and not isinstance(first, str | bytes)


def _parsed(column: pd.Series) -> pd.Series:
    """Return text or objects as the numbers that they spell, if they do."""
    import pandas as pd

    def as_column(values: object) -> pd.Series:
        return pd.Series(values, name=column.name).set_axis(column.index)

    if holds_containers(column) or not _has_digits(column):
        return column
    some = _some(column)
    if some.gap.all() or not (some.is_mostly_numbers() or some.mixes_truths() or some.durations() is not None):
        return column
    cells = cells_of(column)
    if cells.mixes_truths():
        return as_column(cells.words(cells.gap_words()))
    if (seconds := cells.durations()) is not None:
        return as_column(seconds)
    plain = matches(cells.values, f"^[-+]?(?:{plain_number('.')}|(?i:inf|infinity))$")
    words = ~plain & ~cells.gap
    if (words & (cells.fits["."] | cells.fits[","])).any() or not cells.is_numeric():
        return column
    if words.any() and not _is_typed_as_text(column):
        raise InputError(
            f"column {column.name!r} holds numbers and also the text {cells.first(words)[1]!r}; "
            "replace that with NaN, or make the column text if its numbers are codes"
        )
    # As text, measurements would seem to be labels, since they never repeat, and would be left out.
    if words.any() and not (cells.has_fractions() and cells.gap_marks()[words].all()):
        return column
    numbers = np.full(len(plain), np.nan)
    numbers[plain] = cells.values.filter(plain).cast("float64").to_numpy()
    return as_column(numbers[cells.codes])


def _truths(columns: list[pd.Series]) -> list[pd.Series] | None:
    """Beside true and false, read t and f or yes and no as those. Beside numbers, they are 1 and 0."""
    if any(map(holds_containers, columns)):
        return None

    spelt = [_words(column) for column in columns]
    named = [bool(words) and words <= {"true", "false"} for words in spelt]
    if all(named) or not (any(named) or {"t", "f"} in spelt) or spelt.count(spelt[0]) == len(spelt):
        return None
    unified = []
    counted = any(column.dtype.kind in "iuf" for column in columns)
    for column in columns:
        if column.dtype.kind not in "iuf":
            cells = cells_of(column)
            if not set(map(str.lower, cells.values.filter(~cells.gap).to_pylist())) <= _TRUTHS.keys():
                return None
            truths = as_truths(column).where(lambda words: words.isin(_TRUTHS.values()))
            column = truths.map({"true": 1.0, "false": 0.0}) if counted else truths
        unified.append(column)
    return unified


def _quantities(columns: list[pd.Series]) -> list[pd.Series] | None:
    """Return all as numbers, as dates or as codes, if they are written in more than one way."""
    if any(map(holds_containers, columns)):
        return None
    firsts = [column.iloc[column.notna().argmax()] for column in columns]
    forms = {
        (str(column.dtype), type(first), isinstance(first, str) and re.sub(r"\w+", "", first))
        for column, first in zip(columns, firsts, strict=True)
    }
    if len(forms) == 1 or not all(map(_has_digits, columns)):
        return None
    typed = [retyped(column) for column in columns]
    if all(column.dtype.kind == "f" for column in typed):
        # Text stays text, since it may label rows, and 007 is not 7 then.
        if all(isinstance(first, str) for first in firsts):
            return None
        return [old if old.dtype.kind in "iuf" else new for old, new in zip(columns, typed, strict=True)]
    if any(column.dtype.kind in "iuf" for column in columns):
        return _codes(columns)
    dates = [_dates(column) for column in typed]
    if any(column is None for column in dates):
        return None
    found = [column for column in dates if column is not None]
    if len({column.dtype for column in found}) == 1:
        return found
    return [column.dt.tz_convert(None) if column.dt.tz else column for column in found]


def _dates(column: pd.Series) -> pd.Series | None:
    if column.dtype.kind == "M":
        return column
    with suppress(AmbiguousDates):
        if not _is_declared(column) and _some(column).dates() is not None:
            dates = cells_of(column).dates()
            return None if dates is None else dates.to_series(column.index, column.name)
    return None


def _codes(columns: list[pd.Series]) -> list[pd.Series] | None:
    """Codes such as 17 and C17 are text, also in a table that happens to have none with a letter."""
    worded = [column for column in columns if column.dtype.kind not in "iuf"]
    if any(map(_is_declared, worded)) or not any(cells_of(column).holds_codes() for column in worded):
        return None
    return [
        as_codes(column.to_numpy(np.float64 if column.hasnans else None, na_value=np.nan)).set_axis(column.index)
        if column.dtype.kind in "iuf"
        # The numbers have lost their leading zeros.
        else column.astype("str").str.replace(r"^0+(\d+)$", r"\1", regex=True)
        for column in columns
    ]
