"""Column names as people type them, and tables whose columns agree."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from wherediff.checks import InputError
from wherediff.readers.cells import MISSING, gap_note
from wherediff.readers.table import Table, listed, positional_name

if TYPE_CHECKING:
    import pandas as pd


def _key(name: object) -> str:
    """Case, and the choice between spaces and underscores, do not make another name."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find_name(names: Iterable[Any], name: Any) -> Any:
    """Return the one of `names` that `name` means, or None."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if _key(other) == _key(name)]
    if len(alike) > 1:
        raise InputError(f"{name!r} could mean any of the columns {listed(alike)}; spell it exactly")
    return alike[0] if alike else None


def find_column(frame: "pd.DataFrame | Iterable[str]", name: str) -> Any:
    """Return the column that a typed name means, whatever its case and spaces.

    Parameters
    ----------
    frame : DataFrame or iterable of str
        The table, or its column names.
    name : str
        What the user typed.

    Raises
    ------
    InputError
        If no column or more than one fits. The message suggests the nearest names.
    """
    names = list(frame)
    found = find_name(names, name)
    if found is not None:
        return found
    by_key = {_key(other): other for other in names}
    near = [by_key[key] for key in difflib.get_close_matches(_key(name), by_key, n=1)]
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise InputError(f"there is no column {name!r}.{hint} The columns are {listed(names, 40)}")


def choose_levels(groups: Iterable[str], column: str, levels: Sequence[str] | None) -> tuple[str, str]:
    """Return the two groups to compare, x first: `levels`, or else the only two in sorted order."""
    present = sorted(set(groups) - {""})
    if levels is None:
        if len(present) != 2:
            fix = "; choose two with the levels option" if len(present) > 2 else ""
            raise InputError(f"column {column!r} must hold two groups, but holds {listed(present) or 'none'}{fix}")
        return present[0], present[1]
    chosen = [levels] if isinstance(levels, str) else [str(level) for level in levels]
    if len(chosen) != 2 or len(set(chosen).intersection(present)) != 2:
        raise InputError(f"levels must be two of the groups {listed(present)}, not {listed(chosen)}")
    return chosen[0], chosen[1]


def shared_names(sources: Sequence[str], names: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """Map each file's names to the first spelling of the same column in any of the files."""
    known: dict[str, list[str]] = defaultdict(list)
    maps = []
    for source, own in zip(sources, names, strict=True):
        alike = defaultdict(list)
        for name in own:
            alike[_key(name)].append(name)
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


def check_treatments(sources: Sequence[str], treatments: Sequence[str]) -> None:
    """Refuse files whose values were put on different scales, which alone would make them differ."""
    for source, treatment in zip(sources, treatments, strict=True):
        if treatment != treatments[0]:
            raise InputError(
                f"{sources[0]} ({treatments[0] or 'values as stored'}) and {source} "
                f"({treatment or 'values as stored'}) would not be treated alike. "
                "Set the cofactor option (0 for no arcsinh), or turn the compensate option off"
            )


def align(tables: Iterable[Table]) -> list[Table]:
    """Give several tables the same columns, in the first table's order and spelling.

    A column that some table lacks moves to `left_out`.

    Parameters
    ----------
    tables : iterable of Table

    Returns
    -------
    list of Table

    Raises
    ------
    InputError
        If no column is shared, names match ambiguously, a column holds numbers in one table and
        words in another, or FCS files were transformed differently.
    """
    tables = list(tables)
    sources = [table.source for table in tables]
    check_treatments(sources, [table.treatment for table in tables])
    _check_positions(tables)
    maps = shared_names(sources, [list(table.frame) for table in tables])
    gaps = frozenset().union(*(table.missing_words for table in tables))
    tables = [_with_gaps(table, gaps) for table in tables]
    frames = [table.frame.rename(columns=renamed) for table, renamed in zip(tables, maps, strict=True)]
    reasons, notes = {}, []
    for name in dict.fromkeys(name for frame in frames for name in frame):
        lacking = [table for table, frame in zip(tables, frames, strict=True) if name not in frame]
        if lacking:
            dropped = {_key(other): reason for other, reason in lacking[0].left_out.items()}
            reasons[name] = dropped.get(_key(name), f"not in {lacking[0].source}")
            continue
        kinds = {_kind(frame[name]) for frame in frames} - {"empty"}
        if "date" in kinds and len(kinds) > 1:
            reasons[name] = "dates in some files only"
        elif len(kinds) > 1:
            for table, frame in zip(tables, frames, strict=True):
                frame[name] = _as_numbers(frame[name], table)
        elif kinds:
            filled = next(frame[name] for frame in frames if frame[name].notna().any())
            for frame in frames:
                if _kind(frame[name]) == "empty":
                    frame[name] = filled.iloc[:0].reindex(frame.index)
            if kinds == {"text"}:
                notes += _spelling_notes(name, frames)
    shared = [name for name in frames[0] if name not in reasons]
    if not shared:
        described = "; ".join(f"{table.source} has {listed(table.frame)}" for table in tables[:4])
        raise InputError(f"the files have no column in common: {described}")
    return [
        replace(
            table,
            frame=frame[shared],
            left_out=table.left_out | {name: reasons[name] for name in frame if name in reasons},
            notes=(*table.notes, *notes),
        )
        for table, frame in zip(tables, frames, strict=True)
    ]


def _check_positions(tables: list[Table]) -> None:
    widths = {
        table.source: table.frame.shape[1]
        for table in tables
        if all(name == positional_name(index) for index, name in enumerate(table.frame))
    }
    if len(set(widths.values())) > 1:
        described = ", ".join(f"{source} has {width}" for source, width in widths.items())
        raise InputError(f"columns without names are matched by position, so their number must agree: {described}")


def _kind(column: "pd.Series") -> str:
    if column.isna().all():
        return "empty"
    return "number" if column.dtype.kind in "iuf" else "date" if column.dtype.kind == "M" else "text"


def _with_gaps(table: Table, gaps: frozenset[str]) -> Table:
    """A word must be a gap in all files or in none, or it would make them differ."""
    frame, notes = table.frame.copy(deep=False), list(table.notes)
    for word, (name, column) in product(sorted(gaps - table.missing_words), table.frame.items()):
        if name not in table.verbatim and _kind(column) == "text" and (column == word).any():
            frame[name] = frame[name].mask(column == word)
            notes = [note for note in notes if note != gap_note(word, str(name), False)]
            notes.append(gap_note(word, str(name), True))
    return replace(table, frame=frame, notes=tuple(notes), missing_words=gaps)


def _as_numbers(column: "pd.Series", table: Table) -> "pd.Series":
    import pandas as pd

    if _kind(column) != "text":
        return column
    numbers = pd.to_numeric(column, errors="coerce")
    stray = (numbers.isna() & column.notna() & ~column.str.lower().isin(MISSING)).to_numpy()
    if stray.any():
        row = int(stray.argmax())
        raise InputError(
            f"{table.source}, {table.place(row)}: column {column.name!r} holds {column.iloc[row][:80]!r}, but numbers "
            "in another file. Correct it, give it to the missing option if it is a gap, or give the column to the "
            "text option"
        )
    return numbers


def _spelling_notes(name: str, frames: list["pd.DataFrame"]) -> list[str]:
    """Point out categories that look alike. They are not merged, since Aa and aa can be two things."""
    spellings = defaultdict(list)
    for level in dict.fromkeys(level for frame in frames for level in frame[name].dropna().unique()[:1000]):
        spellings[_key(level).rstrip(".")].append(level)
    alike = [levels for levels in spellings.values() if len(levels) > 1]
    return [f"{listed(levels)} in column {name!r} count as different categories" for levels in alike[:3]]
