"""Tables of several files, brought to agree in all that is a matter of how they were written."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers.cells import AMBIGUOUS_DATES, MISSING, as_code, as_codes, gap_note, looks_numeric
from wherediff.readers.columns import name_key, shared_names, spelling_notes
from wherediff.readers.spellings import alike
from wherediff.readers.table import Table, listed, positional_name

if TYPE_CHECKING:
    import pandas as pd


def check_treatments(sources: Sequence[str], treatments: Sequence[str]) -> None:
    """Refuse files whose values were put on different scales, which alone would make them differ."""
    for source, treatment in zip(sources, treatments, strict=True):
        if treatment != treatments[0]:
            raise InputError(
                f"{sources[0]} ({treatments[0] or 'values as stored'}) and {source} "
                f"({treatment or 'values as stored'}) would not be treated alike. "
                "Set the cofactor option (0 for no arcsinh), or turn the compensate option off"
            )


def match_columns(tables: Iterable[Table]) -> list[Table]:
    """Let several tables spell their names, gaps and values alike, and keep every real difference between them.

    A column that some table lacks stays in the others, and one of numbers here and words there stays as it is.

    Returns
    -------
    list of Table
        Each with its own columns in its own order, under the first spelling of their names.

    Raises
    ------
    InputError
        If names match ambiguously, a column of numbers has a stray word, or FCS files were transformed differently.
    """
    tables = list(tables)
    sources = [table.source for table in tables]
    check_treatments(sources, [table.treatment for table in tables])
    _check_positions(tables)
    maps = shared_names(sources, [list(table.frame) for table in tables])
    gaps = frozenset().union(*(table.missing_words for table in tables))
    undated = {
        name_key(name): why for table in tables for name, why in table.left_out.items() if AMBIGUOUS_DATES in why
    }
    tables = [_renamed(_with_gaps(table, gaps), names, undated) for table, names in zip(tables, maps, strict=True)]
    tables = _spelt_alike(tables)
    doubtful = dict.fromkeys(name for table in tables for name in table.other_units)
    notes = [note for name in doubtful for note in _one_unit(name, tables)]
    worded = (name for table in tables for name, dtype in table.frame.dtypes.items() if dtype.kind == "O")
    for name in dict.fromkeys(worded):
        holders = [table for table in tables if name in table.frame]
        _unify_values(name, holders)
        texts = [table.frame[name] for table in holders if _kind(table.frame[name]) == "text"]
        notes += spelling_notes(name, (level for text in texts for level in text.dropna().unique()[:1000]))
    return [replace(table, notes=(*table.notes, *notes)) for table in tables]


def align(tables: Iterable[Table]) -> list[Table]:
    """Give several tables the same columns, in the first table's order and spelling.

    This is `match_columns`, after which a column that some table lacks moves to `left_out`. It also refuses tables
    that share no column, and a column of numbers in one table and of words in another.
    """
    tables = match_columns(tables)
    frames = [table.frame for table in tables]
    floats = set.intersection(*(set(frame.columns[frame.dtypes == np.float64]) for frame in frames))
    reasons = {}
    for name in dict.fromkeys(name for frame in frames for name in frame if name not in floats):
        lacking = [table for table in tables if name not in table.frame]
        if lacking:
            dropped = {name_key(other): reason for other, reason in lacking[0].left_out.items()}
            reasons[name] = dropped.get(name_key(name), f"not in {lacking[0].source}")
            continue
        kinds = {_kind(frame[name]) for frame in frames} - {"empty"}
        if len(kinds) > 1 and (odd := kinds & {"dates", "embeddings"}):
            reasons[name] = f"{min(odd)} in some files only"
        elif len(kinds) > 1:
            for table in tables:
                if _kind(table.frame[name]) == "text":
                    table.frame[name] = _as_numbers(table.frame[name], table, insist=True)
        elif kinds:
            filled = next(frame[name] for frame in frames if frame[name].notna().any())
            for frame in frames:
                if _kind(frame[name]) == "empty":
                    frame[name] = filled.iloc[:0].reindex(frame.index)
    shared = [name for name in frames[0] if name not in reasons]
    if not shared:
        described = "; ".join(f"{table.source} has {listed(table.frame)}" for table in tables[:4])
        raise InputError(f"the files have no column in common: {described}")
    return [
        replace(
            table,
            frame=table.frame[shared],
            left_out=table.left_out | {name: reasons[name] for name in table.frame if name in reasons},
        )
        for table in tables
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


def _kind(column: pd.Series) -> str:
    filled = column.notna().to_numpy()
    if not filled.any():
        return "empty"
    if isinstance(column.iloc[filled.argmax()], np.ndarray):
        return "embeddings"
    return "numbers" if column.dtype.kind in "iuf" else "dates" if column.dtype.kind == "M" else "text"


def _with_gaps(table: Table, gaps: frozenset[str]) -> Table:
    """Blank the words that any file uses for gaps. One that was a gap in only some would make them differ."""
    frame, notes = table.frame.copy(deep=False), list(table.notes)
    for word, (name, column) in product(sorted(gaps - table.missing_words), table.frame.items()):
        if name not in table.verbatim and _kind(column) == "text" and (column == word).any():
            frame[name] = frame[name].mask(column == word)
            notes = [note for note in notes if note != gap_note(word, str(name), False)]
            notes.append(gap_note(word, str(name), True))
    return replace(table, frame=frame, notes=tuple(notes), missing_words=gaps)


def _renamed(table: Table, names: dict[str, str], undated: dict[str, str]) -> Table:
    """Rename the columns, and drop dates that are ambiguous in any file, which would else seem to lack them."""
    frame = table.frame.rename(columns=names)
    dates = [name for name in frame if name_key(name) in undated and _kind(frame[name]) == "dates"] if undated else []
    return replace(
        table,
        frame=frame.drop(columns=dates),
        left_out=table.left_out | {name: undated[name_key(name)] for name in dates},
        verbatim=frozenset(names.get(name, name) for name in table.verbatim),
        other_units={names[name]: unit for name, unit in table.other_units.items()},
        zoned={names[name]: text for name, text in table.zoned.items()},
    )


def _unify_values(name: str, tables: list[Table]) -> None:
    """Give one type to a column whose values only some formats can store as numbers, dates or categories."""
    kinds = [_kind(table.frame[name]) for table in tables]
    declared = [table.frame[name] for table in tables if table.frame[name].dtype == "category"]
    coded = any(looks_numeric(level) for column in declared for level in column.cat.categories)
    for table, kind in zip(tables, kinds, strict=True):
        column = table.frame[name]
        if kind == "numbers" and coded:
            table.frame[name] = as_codes(column.to_numpy())
        elif kind == "text" and "numbers" in kinds and coded:
            table.frame[name] = column.map(as_code, na_action="ignore")
        elif kind == "text" and "numbers" in kinds:
            table.frame[name] = _as_numbers(column, table, insist=False)
    if declared:
        _share_categories(name, [table.frame for table in tables if _kind(table.frame[name]) == "text"], declared)


def _share_categories(name: str, frames: list[pd.DataFrame], declared: list[pd.Series]) -> None:
    """Give a column the same levels in every frame, so that it stays categorical when they are stacked."""
    import pandas as pd

    known = [level for column in declared for level in column.cat.categories]
    seen = dict.fromkeys(level for frame in frames for level in frame[name].dropna().unique())
    levels = [level for level in dict.fromkeys([*known, *seen]) if level in seen]
    ordered = declared[0].cat.ordered and set(levels) <= set(declared[0].cat.categories)
    for frame in frames:
        frame[name] = pd.Categorical(frame[name].astype(object), levels, ordered=ordered)


def _spelt_alike(tables: list[Table]) -> list[Table]:
    """Unify the columns that some table holds as text or as times. Those asked for as text stay as they are written."""
    kept = frozenset().union(*(table.verbatim for table in tables))
    worded = {name for table in tables for name, dtype in table.frame.dtypes.items() if dtype.kind not in "iuf"} - kept
    frames = alike([table.frame[[name for name in table.frame if name in worded]] for table in tables])
    for table, frame in zip(tables, frames, strict=True):
        for name, column in frame.items():
            table.frame[name] = column
    return tables


def _one_unit(name: str, tables: list[Table]) -> list[str]:
    """Bring 5% and 0.05, or 5:02 and 302 seconds, to the first table's unit, if that is how the numbers differ."""
    import pandas as pd

    def typical(chosen: list[Table]) -> float:
        sizes = pd.concat([table.frame[name] for table in chosen]).abs()
        return float(np.log(sizes[(sizes > 0) & np.isfinite(sizes)]).median())

    holders = [table for table in tables if name in table.frame and _kind(table.frame[name]) == "numbers"]
    unsure, sure = ([table for table in holders if (name in table.other_units) is side] for side in (True, False))
    if not (unsure and sure):
        return []
    unit = unsure[0].other_units[name]
    if not typical(unsure) - typical(sure) > np.log(unit) / 2:
        return []
    changed, factor = (unsure, 1 / unit) if holders[0] in sure else (sure, unit)
    for table in changed:
        table.frame[name] = (table.frame[name] * factor).map("{:.15g}".format).astype(float)
    meant = "5% is the same as 0.05" if unit == 100 else "5:02 is five minutes and two seconds"
    return [f"in column {name!r}, {meant}, so {changed[0].source} is multiplied by {factor:.3g}"]


def _as_numbers(column: pd.Series, table: Table, *, insist: bool) -> pd.Series:
    """Convert text that is all numbers and gaps. Unless told to insist, leave text that is mostly words."""
    import pandas as pd

    words = column.astype(object)
    numbers = pd.to_numeric(words, errors="coerce")
    stray = (numbers.isna() & words.notna() & ~words.astype("str").str.lower().isin(MISSING)).to_numpy()
    if not stray.any():
        return numbers
    if not insist and stray.sum() > numbers.count():
        return column
    row = int(stray.argmax())
    raise InputError(
        f"{table.source}, {table.place(row)}: column {column.name!r} holds {str(column.iloc[row])[:80]!r}, but numbers "
        "in another file. Correct it, give it to the missing option if it is a gap, or give the column to the "
        "text option"
    )
