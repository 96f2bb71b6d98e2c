"""CSV and its relatives, through pyarrow."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from wherediff.checks import InputError
from wherediff.readers import cells as cell_types
from wherediff.readers.cells import Cells
from wherediff.readers.columns import find_name
from wherediff.readers.layout import Layout, find_layout
from wherediff.readers.parsing import parse
from wherediff.readers.table import Table, tidy_names

MAX_BYTES = 8 * 2**30
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)


def _column_names(layout: Layout) -> tuple[list[str], list[str]]:
    """Return the name of every column, and the names of those that only number or label the rows."""
    names = tidy_names(layout.path, layout.header)
    if not any(layout.header):
        return names, []
    labels = [row[0] for row in layout.sample]
    is_index = not layout.header[0] and (len(set(labels)) == len(labels) or all(map(str.isdigit, labels)))
    index = [names[0]] if is_index else []
    return names, index + [name for name in names if re.fullmatch(r"Unnamed: 0(\.\d+)?", name)]


def header_names(layout: Layout) -> list[str]:
    """Return the names of the columns that hold data, as far as the first rows show."""
    names, index = _column_names(layout)
    in_use = [any(cells) for cells in zip(layout.header, *layout.sample, strict=True)]
    return [name for name, used in zip(names, in_use, strict=True) if used and name not in index]


def read_delimited(
    path: Path, *, encoding: str, decimal: str | None, header: bool | None, text: list[str], missing: list[str]
) -> Table:
    """Read a text file, and give each column its type."""
    import pandas as pd

    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 2**30} GiB, the limit for a text file")
    layout = find_layout(path, encoding, header)
    names, index = _column_names(layout)
    verbatim = frozenset(filter(None, (find_name(names, name) for name in text)))
    parsed, decimal, gaps = parse(layout, names, verbatim, decimal, missing)
    if not parsed.num_rows:
        raise InputError(f"{path} has a header but no rows")

    def where(row: int) -> str:
        return f"{path}, {layout.place(row)}"

    left_out = dict.fromkeys(index, "an unnamed index column")
    parsed = parsed.drop_columns(index)
    columns: dict[str, Any] = dict(zip(parsed.column_names, parsed.columns, strict=True))
    strings = {name: Cells(name, column, missing) for name, column in columns.items() if column.type == "string"}
    if any(cell_types.matches(cells.values, "[\r\n]").any() for cells in strings.values()):
        layout.check_rows()  # pyarrow lets an unclosed quote swallow the rest of the file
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
    frame = pd.DataFrame(columns, copy=False)
    unnamed = [name for name, cell in zip(names, layout.header, strict=True) if not cell and name in frame]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    table = Table(
        frame, str(path), left_out, tuple(notes), missing_words=frozenset(gaps), verbatim=verbatim, place=layout.place
    )
    _refuse_summary_row(table)
    return table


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
    unclear = sorted(word for word in cells.gap_words() if word.lower() not in cell_types.ALSO_CATEGORIES)
    notes += [cell_types.gap_note(word, cells.name, word in gaps) for word in unclear]
    return cells.words(gaps)


def _refuse_summary_row(table: Table) -> None:
    """A spreadsheet's last row may be no observation."""
    labels = [cell for cell in table.frame.tail(1).to_numpy(object).ravel() if _SUMMARY.fullmatch(str(cell))]
    if not labels or len(table.frame) < 3:
        return
    numbers = table.frame.select_dtypes("number")
    varying = numbers.loc[:, numbers.nunique() > 1]
    above, last = varying.iloc[:-1], varying.iloc[-1]
    if (np.isclose(above.sum(), last, rtol=1e-3) | np.isclose(above.mean(), last, rtol=1e-3)).any():
        place = table.place(len(numbers) - 1)
        raise InputError(f"{table.source}, {place} ({labels[0]!r}) sums up the rows above it; delete that line")
