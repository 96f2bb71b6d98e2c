"""CSV and its relatives, through pyarrow."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.checks import InputError
from wherediff.readers import cells as cell_types
from wherediff.readers.cells import Cells
from wherediff.readers.columns import find_name
from wherediff.readers.layout import Layout, find_layout
from wherediff.readers.table import Table, reading, tidy_names
from wherediff.runtime import use_threads

if TYPE_CHECKING:
    import pyarrow as pa

MAX_BYTES = 8 * 2**30
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)


def _column_names(layout: Layout) -> tuple[list[str], list[str]]:
    """Return the name of every column, and the names of those that only number or label the rows."""
    names = tidy_names(layout.path, layout.header)
    if not any(layout.header):
        return names, []
    labels = [row[0] for row in layout.sample]
    is_index = not layout.header[0] and (len(set(labels)) == len(labels) or all(map(str.isdigit, labels)))
    return names, names[:is_index] + [name for name in names[is_index:] if re.fullmatch(r"Unnamed: 0(\.\d+)?", name)]


def header_names(layout: Layout) -> list[str]:
    """Return the names of the columns that hold data, as far as the first rows show."""
    names, index = _column_names(layout)
    in_use = [any(cells) for cells in zip(layout.header, *layout.sample, strict=True)]
    return [name for name, used in zip(names, in_use, strict=True) if used and name not in index]


def read_delimited(
    path: Path, *, encoding: str, decimal: str | None, header: bool | None, text: list[str], missing: list[str]
) -> Table:
    """Read a text file, and give each column its type."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 2**30} GiB, the limit for a text file")
    layout = find_layout(path, encoding, header)
    names, index = _column_names(layout)
    verbatim = frozenset(filter(None, (find_name(names, name) for name in text)))
    parsed, decimal, gaps = _parse(layout, names, verbatim, decimal, missing)
    if not parsed.num_rows:
        raise InputError(f"{path} has a header but no rows")

    def where(row: int) -> str:
        return f"{path}, {layout.place(row)}"

    left_out = dict.fromkeys(index, "an unnamed index column")
    parsed = parsed.drop_columns(index)
    columns: dict[str, Any] = dict(zip(parsed.column_names, parsed.columns, strict=True))
    strings = {name: Cells(name, column, missing) for name, column in columns.items() if column.type == "string"}
    if any(cell_types.matches(cells.values, "[\r\n]").any() for cells in strings.values()):
        _check_lines(layout)  # pyarrow lets an unclosed quote swallow the rest of the file
    numeric = {name: cells for name, cells in strings.items() if name not in verbatim and cells.is_numeric()}
    decimal = decimal or cell_types.find_decimal(numeric.values())
    if decimal is None:
        cell_types.refuse_ambiguous_marks(numeric.values(), ".," if layout.separator == ";" else ",", where)
    gaps = gaps.union(*(cells.gap_words() for cells in numeric.values()))
    gaps = {word for word in gaps if word.lower() not in cell_types.ALSO_CATEGORIES}

    notes = [*layout.notes, *(["numbers have a decimal comma"] if decimal == "," else [])]
    for name in list(columns):
        if name in numeric or name not in strings:
            floats = numeric[name].numbers(decimal or ".", where) if name in numeric else columns[name].to_numpy()
            columns[name] = _whole_if_possible(cell_types.without_codes(floats, missing, decimal or "."))
        elif name in verbatim:
            columns[name] = strings[name].words((), verbatim=True)
        else:
            try:
                columns[name] = _dates_or_words(strings[name], gaps, notes)
            except cell_types.AmbiguousDates as first:
                left_out[name] = f"dates such as {first}, whose day and month could be either way round"
                del columns[name]
    table = _assemble(layout, columns, left_out, notes, gaps, verbatim)
    _refuse_summary_row(table)
    return table


def _parse(
    layout: Layout, names: list[str], verbatim: Collection[str], decimal: str | None, missing: list[str]
) -> tuple["pa.Table", str | None, set[str]]:
    """Cut the file into columns. Return them, the decimal mark if known, and the words found for gaps.

    Columns that start as plain numbers are converted by pyarrow, which is fast. If one of them
    goes on otherwise, everything comes back as text. What pyarrow cannot cut at all goes line by line,
    which names the line at fault.
    """
    import pyarrow as pa

    sample = _as_strings(layout.sample, names)
    first = [Cells(name, sample[name], missing) for name in names if name not in verbatim]
    first = [cells for cells in first if cells.is_numeric() and not cells.gap.all()]
    mark = decimal or cell_types.find_decimal(first)
    pattern = f"^-?{cell_types.plain_number(mark) if mark else '[0-9]+'}$"
    plain = [cells for cells in first if (cell_types.matches(cells.values, pattern) | cells.gap).all()]
    gaps = {word for cells in plain for word in cells.gap_words()}
    types = {cells.name: pa.float64() if mark else pa.int64() for cells in plain}
    if not layout.padded:
        with reading(layout.path, "a table"):
            with suppress(pa.ArrowInvalid, UnicodeError):
                return _read_csv(layout, names, types, mark or ".", ["", *gaps, *missing]), mark, gaps
            with suppress(pa.ArrowInvalid, UnicodeError):
                return _read_csv(layout, names, {}, ".", []), decimal, set()
    return _as_strings([row for _, row in layout.rows()], names), decimal, set()


def _read_csv(layout: Layout, names: list[str], types: dict[str, Any], decimal: str, gaps: list[str]) -> "pa.Table":
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    with use_threads() as threads, layout.open_bytes() as file:
        parsed = csv.read_csv(
            file,
            csv.ReadOptions(
                use_threads=threads > 1,
                block_size=max(2**20, 4096 * len(names)),
                skip_rows=layout.lines_above_data,
                column_names=names,
                encoding=layout.encoding,
            ),
            csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()) | types, null_values=gaps, decimal_point=decimal
            ),
        )
    blank = np.ones(parsed.num_rows, bool)
    for column in sorted(parsed.columns, key=lambda column: column.type == "string"):
        empty = pc.equal(pc.utf8_trim_whitespace(column), "") if column.type == "string" else column.is_null()
        blank &= empty.to_numpy()
        if not blank.any():
            return parsed
    if len(gaps) > 1:
        raise pa.ArrowInvalid("a row of gaps cannot be told from a blank one")
    return parsed.filter(~blank)


def _as_strings(rows: Collection[list[str]], names: list[str]) -> "pa.Table":
    import pyarrow as pa

    return pa.table({name: pa.array([row[index] for row in rows], pa.string()) for index, name in enumerate(names)})


def _check_lines(layout: Layout) -> None:
    for _ in layout.rows():
        pass


def _whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """Let 12 and 12.0 give the same column."""
    for part in (numbers[:100], numbers):
        if not ((np.abs(part) < 2**53) & (part == np.rint(part))).all():
            return numbers
    return numbers.astype(np.int64)


def _dates_or_words(cells: Cells, gaps: set[str], notes: list[str]) -> Any:
    dates = cells.dates()
    if dates is not None:
        return dates
    for word in sorted(cells.gap_words()):
        if word in gaps:
            notes.append(f"{word!r} in column {cells.name!r} is a missing value, as it is in the number columns")
        elif word.lower() not in cell_types.ALSO_CATEGORIES:
            notes.append(f"{word!r} in column {cells.name!r} is a category; the missing option makes it a gap")
    return cells.words(gaps)


def _assemble(
    layout: Layout,
    columns: dict[str, Any],
    left_out: dict[str, str],
    notes: list[str],
    gaps: set[str],
    verbatim: frozenset[str],
) -> Table:
    import pandas as pd

    frame = pd.DataFrame(columns)
    unnamed = [name for name, cell in zip(_column_names(layout)[0], layout.header, strict=True) if not cell]
    frame = frame.drop(columns=[name for name in unnamed if name in frame and frame[name].isna().all()])
    return Table(frame, str(layout.path), left_out, tuple(notes), "", frozenset(gaps), verbatim, layout.place)


def _refuse_summary_row(table: Table) -> None:
    """A spreadsheet's last row may be no observation."""
    labels = [cell for cell in table.frame.tail(1).to_numpy(object).ravel() if _SUMMARY.fullmatch(str(cell))]
    if not labels or len(table.frame) < 3:
        return
    numbers = table.frame.select_dtypes("number")
    above, last = numbers.iloc[:-1].loc[:, numbers.nunique() > 1], numbers.iloc[-1][numbers.nunique() > 1]
    if (np.isclose(above.sum(), last, rtol=1e-3) | np.isclose(above.mean(), last, rtol=1e-3)).any():
        place = table.place(len(numbers) - 1)
        raise InputError(f"{table.source}, {place} ({labels[0]!r}) sums up the rows above it; delete that line")
