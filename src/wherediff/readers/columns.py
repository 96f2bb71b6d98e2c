"""Column names and levels as people type them."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from wherediff.plumbing.checks import InputError
from wherediff.readers.table import Table, listed

if TYPE_CHECKING:
    import pandas as pd


def name_key(name: object) -> str:
    """Case, and the choice between spaces and underscores, do not make another name."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find_name(names: Iterable[Any], name: Any) -> Any:
    """Return the one of `names` that `name` means, or None."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if name_key(other) == name_key(name)]
    if len(alike) > 1:
        raise InputError(f"{name!r} could mean any of the columns {listed(alike)}; spell it exactly")
    return alike[0] if alike else None


def find_column(frame: pd.DataFrame | Iterable[str], name: str, source: object = None) -> Any:
    """Return the column that a typed name means, whatever its case and spaces.

    Parameters
    ----------
    frame : DataFrame or iterable of str
        The table, or its column names.
    name : str
        What the user typed.
    source : str, optional
        The file to name in a message.

    Raises
    ------
    InputError
        If no column or more than one fits. The message suggests the nearest names.
    """
    names = list(frame)
    found = find_name(names, name)
    if found is not None:
        return found
    by_key = {name_key(other): other for other in names}
    near = [by_key[key] for key in difflib.get_close_matches(name_key(name), by_key, n=1)]
    hint = f" Did you mean {near[0]!r}?" if near else ""
    where = "" if source is None else f"{source}: "
    raise InputError(f"{where}there is no column {name!r}.{hint} The columns are {listed(names, 40)}")


def labelled(table: Table, labels: Sequence[str], codes: Sequence[str], levels: Sequence[str]) -> pd.DataFrame:
    """Return a table's rows, with its `codes` as categories and with gaps in its `labels`.

    A word such as NA is a gap there if the file's numbers use it for theirs, unless it is one of the `levels`.
    """
    frame = table.frame.astype({name: "category" for typed in codes if (name := find_name(table.frame, typed))})
    for name in filter(None, (find_name(frame, typed) for typed in labels)):
        frame[name] = frame[name].mask(frame[name].isin(table.missing_words.difference(levels)))
    return frame


def shared_names(sources: Sequence[str], names: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """Map each file's names to the first spelling of the same column in any of the files."""
    known: dict[str, list[str]] = defaultdict(list)
    maps = []
    for source, own in zip(sources, names, strict=True):
        alike = defaultdict(list)
        for name in own:
            alike[name_key(name)].append(name)
        renamed = {name: name for name in own}
        for key, spellings in alike.items():
            new = [name for name in spellings if name not in known[key]]
            unmatched = [name for name in known[key] if name not in spellings]
            if not (new and unmatched):
                known[key] += new
            elif len(spellings) == len(known[key]) == 1:
                renamed[new[0]] = unmatched[0]
            else:
                raise InputError(
                    f"{source}: its {listed(spellings)} cannot be matched to the other files' {listed(known[key])}; "
                    "spell them alike in every file"
                )
        maps.append(renamed)
    return maps


def spelling_notes(column: str, levels: Iterable[str]) -> list[str]:
    """Point out categories that look alike. They are not merged, since Aa and aa can be two things."""
    spellings = defaultdict(list)
    for level in dict.fromkeys(levels):
        spellings[name_key(level).rstrip(".")].append(level)
    alike = [each for each in spellings.values() if len(each) > 1]
    return [f"{listed(each)} in column {column!r} count as different categories" for each in alike[:3]]
