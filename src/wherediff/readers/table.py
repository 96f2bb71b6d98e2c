"""What every reader of tables returns, and the checks that they share."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wherediff.plumbing.checks import MAX_VALUES, InputError

if TYPE_CHECKING:
    import pandas as pd

#: More than a comparison takes, since a caller may go on to choose among a file's columns.
MAX_COLUMNS = 100_000


def row_number(row: int) -> str:
    """Name a row of a file that has no lines."""
    return f"row {row + 1}"


@dataclass(frozen=True, eq=False)
class Table:
    """A file's rows, with an account of what was done to them.

    Attributes
    ----------
    frame : DataFrame
        Number, text, categorical and datetime columns under a plain RangeIndex.
        An embedding is one column of objects: a float array a row, or None for a gap.
    source : str
        The file, as the caller named it.
    left_out : dict
        The reason for each column of the file that is not in `frame`.
    notes : tuple of str
        What a reader of the result should know, such as the transform applied.
    treatment : str
        The transform of an FCS file. Tables can be compared only if theirs agree.
    cofactors : dict
        The cofactor of each column that became its arcsinh.
    other_units : dict
        For each column that could also be meant in a larger unit, as 5% could be 0.05, how many of its own make one.
    zoned : dict
        The text of each column of times that `frame` has in UTC, though they were written with another offset.
    missing_words : frozenset of str
        Words that mark a gap in this file's number columns, and so in its text columns too.
    verbatim : frozenset of str
        Columns that the caller asked to have as text.
    place : callable
        Says where a row of `frame` is in the file, such as "line 12".
    """

    frame: pd.DataFrame
    source: str
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    treatment: str = ""
    missing_words: frozenset[str] = frozenset()
    verbatim: frozenset[str] = frozenset()
    place: Callable[[int], str] = field(default=row_number, repr=False)
    cofactors: dict[str, float] = field(default_factory=dict)
    other_units: dict[str, float] = field(default_factory=dict)
    zoned: dict[str, pd.Series] = field(default_factory=dict, repr=False)

    @property
    def scale(self) -> dict[str, Any]:
        """What a result records, so that new files are read alike and thresholds can be given as measured."""
        return {"treatment": self.treatment} | ({"cofactors": self.cofactors} if self.cofactors else {})


def existing_file(path: Path) -> Path:
    """Return the path of a regular file that is not empty."""
    with reading(path, "a file"):
        if not path.is_file():
            raise InputError(f"{path} is not a regular file" if path.exists() else f"{path}: no such file")
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty")
    return path


@contextmanager
def reading(source: object, kind: str, *also: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into an InputError that names the file."""
    complaints: tuple[type[Exception], ...] = (OSError, EOFError, ValueError, *also)
    try:
        yield
    except InputError:
        raise
    except complaints as error:
        raise InputError(f"{source} cannot be read as {kind}: {error}") from None


def check_size(source: object, rows: int, columns: int) -> None:
    """Refuse a table that is past the limits, before it is loaded."""
    if columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{source} has {rows:,} rows and {columns:,} columns; "
            f"the limits are {MAX_COLUMNS:,} columns and {MAX_VALUES:,} values"
        )


def positional_name(index: int) -> str:
    """Name a column that its file does not name."""
    return f"column {index + 1}"


def tidy_name(name: str, index: int) -> str:
    """Return a name without stray spaces. A blank one is named by its position."""
    return " ".join(unicodedata.normalize("NFC", name).split()) or positional_name(index)


def tidy_names(source: object, names: Iterable[str]) -> list[str]:
    """Return tidy names, and refuse two that are the same."""
    tidy = [tidy_name(name, index) for index, name in enumerate(names)]
    repeated = [name for name, count in Counter(tidy).items() if count > 1]
    if repeated:
        raise InputError(f"{source} has more than one column named {listed(repeated)}; give each its own name")
    return tidy


def listed(items: Iterable[object], most: int = 12) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(str(item)) for item in items]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
