"""A cohort's sample sheet: a row a file, with its group."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wherediff.checks import InputError
from wherediff.readers.columns import choose_levels, find_column
from wherediff.readers.formats import read_columns, read_table, split_source
from wherediff.readers.table import listed
from wherediff.store import StrPath

MOST_PROBLEMS = 10


@dataclass(frozen=True)
class Sheet:
    """The subjects of a cohort, sorted by id so that the order of the sheet's rows changes nothing.

    Attributes
    ----------
    ids : tuple of str
        Each file as the sheet names it.
    files : tuple of Path
        The same, as sources for `read_table`.
    groups : tuple of str
    levels : (str, str)
        The two groups, x and then y.
    pairs, strata : tuple of str, or None
    notes : tuple of str
    """

    ids: tuple[str, ...]
    files: tuple[Path, ...]
    groups: tuple[str, ...]
    levels: tuple[str, str]
    pairs: tuple[str, ...] | None = None
    strata: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()


def read_sheet(
    path: StrPath,
    *,
    group: str,
    file: str | None = None,
    pair: str | None = None,
    strata: str | None = None,
    levels: Sequence[str] | None = None,
    encoding: str = "utf-8",
) -> Sheet:
    """Read and check a sample sheet, without opening the files that it names.

    Parameters
    ----------
    path : path
        A table with a row a file. Its cells are kept as text, so 007 and 7 are two ids.
    group : str
        The column of groups.
    file : str, optional
        The column of paths, which are relative to the sheet. By default, the one column that names files.
    pair, strata : str, optional
        The columns of pairs, which have one file in each group, and of batches.
    levels : (str, str), optional
        The two groups to compare, x first. By default the only two, in sorted order.
    encoding : str
        The sheet's encoding.

    Returns
    -------
    Sheet

    Raises
    ------
    InputError
        With every missing file, duplicate, broken pair and group of one.
    """
    names = read_columns(path, encoding=encoding, header=True)
    table = read_table(path, encoding=encoding, header=True, text=names)
    cells = {name: column.fillna("").astype(str).tolist() for name, column in table.frame.items()}
    folder = split_source(path)[0].parent
    try:
        group = find_column(cells, group)
        pair, strata = (find_column(cells, name) if name else None for name in (pair, strata))
        file = find_column(cells, file) if file else _file_column(cells, folder)
        chosen = choose_levels(cells[group], group, levels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    rows = [row for row, level in enumerate(cells[group]) if level in chosen or not (level or levels)]
    problems = [
        f"{table.place(row)} has no {name!r}"
        for row in rows
        for name in (file, group, pair, strata)
        if name and not cells[name][row]
    ]
    rows.sort(key=cells[file].__getitem__)

    def column(name: str) -> tuple[str, ...]:
        return tuple(cells[name][row] for row in rows)

    skipped = len(table.frame) - len(rows)
    sheet = Sheet(
        ids=column(file),
        files=tuple(_locate(folder, name) for name in column(file)),
        groups=column(group),
        levels=chosen,
        pairs=column(pair) if pair else None,
        strata=column(strata) if strata else None,
        notes=(f"rows of the sheet that are in neither group are left out: {skipped}",) if skipped else (),
    )
    problems = problems or [*_file_problems(sheet), *_design_problems(sheet)]
    if problems:
        more = [f"and {len(problems) - MOST_PROBLEMS} more"] if len(problems) > MOST_PROBLEMS else []
        raise InputError(f"{path}: " + "; ".join(problems[:MOST_PROBLEMS] + more))
    return sheet


def _locate(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")  # a sheet made on Windows works elsewhere


def _identity(source: Path) -> tuple[int, int, str] | None:
    """Return what two spellings of one source share, or None if there is no such file."""
    file, dataset = split_source(source)
    try:
        return (file.stat().st_dev, file.stat().st_ino, dataset) if file.is_file() else None
    except OSError:  # a cell of free text can be too long for a path
        return None


def _file_column(cells: dict[str, list[str]], folder: Path) -> str:
    found = [name for name, column in cells.items() if any(_identity(_locate(folder, cell)) for cell in column)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"the columns {listed(found)} all name files; choose one with the file option")
    raise InputError(
        f"none of the columns {listed(cells)} names a file that exists. Paths are relative to the sheet's folder, "
        f"{folder.absolute()}; name their column with the file option to see what is missing"
    )


def _file_problems(sheet: Sheet) -> Iterator[str]:
    spellings = defaultdict(list)
    for name, source in zip(sheet.ids, sheet.files, strict=True):
        if identity := _identity(source):
            spellings[identity].append(name)
        else:
            yield f"the file {name!r} is missing (looked for {source})"
    for names in spellings.values():
        if len(names) > 1:
            yield f"one file is listed {len(names)} times, as {listed(names)}"


def _design_problems(sheet: Sheet) -> Iterator[str]:
    for level, count in Counter(sheet.groups).items():
        if count == 1:
            yield f"the group {level!r} has one subject, and a cohort needs at least two in each"
    members = defaultdict(list)
    for row, pair in enumerate(sheet.pairs or ()):
        members[pair].append(row)
    for pair, rows in members.items():
        groups = [sheet.groups[row] for row in rows]
        if sorted(groups) != sorted(sheet.levels):
            yield f"the pair {pair!r} needs one file in each of {listed(sheet.levels)}, but has {listed(groups)}"
        elif sheet.strata and sheet.strata[rows[0]] != sheet.strata[rows[1]]:
            yield f"the pair {pair!r} is split between the strata {listed(sheet.strata[row] for row in rows)}"
