"""A cohort's sample sheet: a row a file, with its outcome and what else the design needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers.annotated import is_annotated
from wherediff.readers.cells import ALSO_CATEGORIES, MISSING, Cells, as_code, find_decimal, refuse_ambiguous_marks
from wherediff.readers.columns import find_column, spelling_notes
from wherediff.readers.formats import read_columns, read_table, split_source
from wherediff.readers.options import as_words
from wherediff.readers.table import Table, listed
from wherediff.store import StrPath

if TYPE_CHECKING:
    import pandas as pd

MOST_PROBLEMS = 10
#: A longer table is of cells. So is a shorter one whose subjects have this many rows each, unless the rows name files.
_MOST_SHEET_ROWS, _FEWEST_CELLS = 20_000, 10


@dataclass(frozen=True)
class Sheet:
    """The files of a cohort, sorted by id so that the order of the sheet's rows changes nothing.

    Attributes
    ----------
    ids : tuple of str
        Each file as the sheet names it.
    files : tuple of Path
        The same, as sources for `read_table`.
    groups : tuple of str
        Each file's outcome, as written.
    levels : tuple of str
        The distinct outcomes in order. Of two, the first is x and the second y.
    pairs, strata, subjects : tuple of str, or None
    notes : tuple of str
    numbers : tuple of float, or None
        Each file's outcome as a number, if all are numbers.
    covariates : DataFrame or None
        A row a file and a column for each name in `adjust`, of numbers or categories.
    n_without_outcome : int
        How many rows of the sheet are left out because they have no outcome.
    levels_given : bool
        Whether the order of `levels` is the user's own, as a trend in words needs.
    column : str
        The name of the column of outcomes.
    """

    ids: tuple[str, ...]
    files: tuple[Path, ...]
    groups: tuple[str, ...]
    levels: tuple[str, ...]
    pairs: tuple[str, ...] | None = None
    strata: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    subjects: tuple[str, ...] | None = None
    numbers: tuple[float, ...] | None = None
    covariates: pd.DataFrame | None = field(default=None, compare=False)
    n_without_outcome: int = 0
    levels_given: bool = False
    column: str = "group"


def read_sheet(
    path: StrPath,
    *,
    group: str,
    file: str | None = None,
    pair: str | None = None,
    strata: str | None = None,
    subject: str | None = None,
    adjust: str | Iterable[str] = (),
    levels: Sequence[str] | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    text: str | Iterable[str] = (),
    missing: str | Iterable[str] = (),
) -> Sheet:
    """Read a sample sheet and check its files, without opening them. The comparison checks the design.

    Parameters
    ----------
    path : path
        A table with a row a file. Its labels are kept as text, so 007 and 7 are two ids.
    group : str
        The column of outcomes: groups, or numbers such as doses. A row with none is left out.
    file : str, optional
        The column of paths, which are relative to the sheet. By default, the one column that names files.
    pair, strata, subject : str, optional
        The columns of pairs, of batches, and of subjects that may have several files.
    adjust : str or iterable of str
        The columns of covariates.
    levels : sequence of str, optional
        The groups to compare, in order. By default all, sorted, and by size if they are numbers.
    encoding, decimal, text, missing
        As for `read_table`. `text` keeps a covariate of codes from being read as numbers.

    Returns
    -------
    Sheet

    Raises
    ------
    InputError
        With every missing file, duplicate and empty label.
    """
    reading: dict[str, Any] = {"encoding": encoding, "header": True, "decimal": decimal, "missing": as_words(missing)}
    table = read_table(path, text=read_columns(path, encoding=encoding, header=True), **reading)
    cells = {name: column.fillna("").astype(str).tolist() for name, column in table.frame.items()}
    folder = split_source(path)[0].parent
    try:
        group = find_column(cells, group)
        pair, strata, subject = (find_column(cells, name) if name else None for name in (pair, strata, subject))
        adjusted = list(dict.fromkeys(find_column(cells, name) for name in as_words(adjust)))
        file = find_column(cells, file) if file else _file_column(cells, folder)
        named = None if levels is None else [as_code(level) for level in as_words(levels)]
        outcomes = _outcomes(cells[group], named)
        chosen = _chosen_levels(outcomes, group, named)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    rows = [row for row, outcome in enumerate(outcomes) if outcome in chosen]
    problems = [
        f"{table.place(row)} has no {name!r}"
        for row in rows
        for name in (file, pair, strata, subject)
        if name and not cells[name][row]
    ]
    rows.sort(key=cells[file].__getitem__)

    def column(name: str) -> tuple[str, ...]:
        return tuple(cells[name][row] for row in rows)

    files = tuple(_locate(folder, name) for name in column(file))
    if problems := problems or list(_file_problems(column(file), files)):
        more = [f"and {len(problems) - MOST_PROBLEMS} more"] if len(problems) > MOST_PROBLEMS else []
        raise InputError(f"{path}: " + "; ".join(problems[:MOST_PROBLEMS] + more))
    numbers, covariates = _as_numbers(column(group), decimal), None
    if adjusted:
        covariates = _covariates(table, read_table(path, use=adjusted, text=text, **reading), adjusted, rows)
    if named is None and numbers:
        chosen.sort(key=dict(zip(column(group), numbers, strict=True)).__getitem__)
    n_without_outcome = outcomes.count("")
    skipped = {
        f"have no {group!r}": n_without_outcome,
        "are in another group": len(outcomes) - len(rows) - n_without_outcome,
    }
    notes = [f"rows of the sheet that {why} are left out: {count}" for why, count in skipped.items() if count]
    return Sheet(
        ids=column(file),
        files=files,
        groups=column(group),
        levels=tuple(chosen),
        pairs=column(pair) if pair else None,
        strata=column(strata) if strata else None,
        notes=(*notes, *spelling_notes(group, chosen)),
        subjects=column(subject) if subject else None,
        numbers=numbers,
        covariates=covariates,
        n_without_outcome=n_without_outcome,
        levels_given=named is not None,
        column=group,
    )


def holds_cells(path: StrPath, /, *, group: str, **options: Any) -> bool:
    """Say whether a file is no sheet, but one table with a row a cell. `options` are those of the cohort command."""
    if is_annotated(path) and "file" in options:
        raise InputError("the file option is for a sample sheet, not for an AnnData")
    if is_annotated(path) or "file" in options:
        return is_annotated(path)
    labels = [group, *filter(None, (options.get("subject"), options.get("pair")))]
    encoding = options.get("encoding", "utf-8")
    names = read_columns(path, encoding=encoding, header=True)
    labels = [find_column(names, name, path) for name in labels]
    keys = read_table(path, use=labels, text=labels, encoding=encoding, header=True).frame
    if len(keys) > _MOST_SHEET_ROWS:
        return True
    if len(labels) == 1 or keys.value_counts(dropna=False).median() < _FEWEST_CELLS:
        return False
    folder = split_source(path)[0].parent
    table = read_table(path, text=names, encoding=encoding, header=True).frame
    listings = (column.dropna().astype(str) for _, column in table.items() if 2 * column.nunique() > len(column))
    return not any(_identity(_locate(folder, cell), False) for column in listings for cell in column[:100])


def _outcomes(cells: list[str], levels: list[str] | None) -> list[str]:
    """Blank the words for a gap, such as NA, unless one is named as a level or is needed for a second group."""
    gaps = {cell for cell in cells if cell.lower() in MISSING - ALSO_CATEGORIES}.difference(levels or ())
    enough = len(set(cells) - gaps - {""}) > 1
    return ["" if enough and cell in gaps else cell for cell in cells]


def _chosen_levels(outcomes: list[str], column: str, levels: list[str] | None) -> list[str]:
    present = sorted(set(outcomes) - {""})
    if levels is None and len(present) < 2:
        raise InputError(f"column {column!r} must hold two groups or more, but holds {listed(present) or 'none'}")
    if levels is not None and not 2 <= len(set(levels).intersection(present)) == len(levels):
        raise InputError(f"levels must be two or more of the groups {listed(present)}, not {listed(levels)}")
    return present if levels is None else levels


def _as_numbers(words: Sequence[str], decimal: str | None) -> tuple[float, ...] | None:
    """Return the words as numbers, or None if one is not, or could be two different ones."""
    import pyarrow as pa

    cells = Cells("", pa.chunked_array([words], pa.string()), ())
    try:
        if (decimal := decimal or find_decimal([cells])) is None:
            refuse_ambiguous_marks([cells], ",", str)
        numbers = cells.numbers(decimal or ".", str)
    except InputError:
        return None
    return tuple(numbers.tolist()) if np.isfinite(numbers).all() else None


def _covariates(written: Table, typed: Table, names: list[str], rows: list[int]) -> pd.DataFrame:
    """Return the covariates of some rows. Dates stay as they are written, since in a sheet they name batches."""
    import pandas as pd

    usable = [name for name, column in typed.frame.items() if column.dtype.kind != "M"]
    columns = {name: (typed if name in usable else written).frame[name] for name in names}
    # As categories, codes such as 1, 2 and 3 are not taken for numbers later on.
    columns = {name: each if each.dtype.kind in "iuf" else each.astype("category") for name, each in columns.items()}
    return pd.DataFrame(columns).iloc[rows].reset_index(drop=True)


def _locate(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")  # a sheet made on Windows works elsewhere


def _identity(source: Path, folders: bool = True) -> tuple[int, int, str] | None:
    """Return what two spellings of one source share, or None if there is no such file."""
    file, dataset = split_source(source)
    try:
        return (
            (file.stat().st_dev, file.stat().st_ino, dataset) if file.is_file() or (file.is_dir() and folders) else None
        )
    except OSError:  # a cell of free text can be too long for a path
        return None


def _file_column(cells: dict[str, list[str]], folder: Path) -> str:
    def naming(folders: bool) -> list[str]:
        return [
            name
            for name, column in cells.items()
            if any(cell.strip("./") and _identity(_locate(folder, cell), folders) for cell in column)
        ]

    found = naming(folders=False) or naming(folders=True)  # files are often kept in folders named for their groups
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"the columns {listed(found)} all name files; choose one with the file option")
    raise InputError(
        f"none of the columns {listed(cells)} names a file that exists. Paths are relative to the sheet's folder, "
        f"{folder.absolute()}; name their column with the file option to see what is missing"
    )


def _file_problems(ids: Sequence[str], files: Sequence[Path]) -> Iterator[str]:
    spellings = defaultdict(list)
    for name, source in zip(ids, files, strict=True):
        if identity := _identity(source):
            spellings[identity].append(name)
        else:
            yield f"the file {name!r} is missing (looked for {source})"
    for names in spellings.values():
        if len(names) > 1:
            yield f"one file is listed {len(names)} times, as {listed(names)}"
