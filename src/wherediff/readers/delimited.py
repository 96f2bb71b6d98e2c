"""CSV and its relatives, through pyarrow."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers import cells as cell_types
from wherediff.readers.arrow import embeddings
from wherediff.readers.cells import Cells
from wherediff.readers.layout import Layout
from wherediff.readers.options import Options
from wherediff.readers.parsing import first_cells, parse
from wherediff.readers.table import Table, tidy_name
from wherediff.readers.vectors import Unusable

_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)


def _index_columns(layout: Layout, names: list[str]) -> list[str]:
    """Return the names of the columns that only number or label the rows."""
    if not any(layout.header):
        return []
    labels = [row[0] for row in layout.sample]
    is_index = not layout.header[0] and (len(set(labels)) == len(labels) or all(map(str.isdigit, labels)))
    return names[: int(is_index)] + [name for name in names if re.fullmatch(r"Unnamed: 0(\.\d+)?", name)]


def _blank_columns(layout: Layout, names: list[str]) -> set[str]:
    """Return the names of the columns with no header and no cell in the first rows, as trailing separators make."""
    return {name for name, *cells in zip(names, layout.header, *layout.sample, strict=True) if not any(cells)}


def header_names(layout: Layout) -> list[str]:
    """Return the names of the columns that hold data, as far as the first rows show."""
    names = [tidy_name(name, index) for index, name in enumerate(layout.header)]
    no_data = _blank_columns(layout, names).union(_index_columns(layout, names))
    return list(dict.fromkeys(name for name in names if name not in no_data))


def read_delimited(layout: Layout, options: Options) -> Table:
    """Read a text file, and give each column that will be used its type."""
    import pandas as pd

    path, missing, in_workbook = layout.path, list(options.missing), layout.content is not None
    names, unused = options.select(path, layout.header)
    verbatim = options.verbatim(names).difference(unused)
    decimal = options.decimal or ("." if in_workbook else None)
    parsed, decimal, gaps = parse(layout, names, verbatim.union(unused), decimal, missing)
    if not parsed.num_rows:
        raise InputError(f"{path} has a header but no rows")

    def where(row: int) -> str:
        return f"{path}, {layout.place(row)}"

    left_out = unused | dict.fromkeys(_index_columns(layout, names), "an unnamed index column")
    columns: dict[str, Any] = dict(zip(parsed.column_names, parsed.columns, strict=True))
    last_row = [column[-1].as_py() for column in parsed.columns if column.type == "string"]
    untyped = [columns.pop(name) for name in left_out]
    strings = {name: Cells(name, column, missing) for name, column in columns.items() if column.type == "string"}
    texts = [cells.values for cells in strings.values()] + [column for column in untyped if column.type == "string"]
    if any(cell_types.matches(text, "[\r\n]").any() for text in texts):
        layout.check_rows()  # pyarrow lets an unclosed quote swallow the rest of the file
    numeric = {name: cells for name, cells in strings.items() if name not in verbatim and cells.is_numeric()}
    # The start of an unused column still shows how the file writes its numbers and gaps.
    starts = first_cells(layout, names, options.unwanted(names), missing) if strings else []
    decimal = decimal or cell_types.find_decimal(numeric.values()) or cell_types.find_decimal(starts)
    if decimal is None or (in_workbook and options.decimal is None):
        cell_types.refuse_ambiguous_marks(numeric.values(), ".," if layout.separator == ";" else ",", where)
    gaps = gaps.union(*(cells.gap_words() for cells in (*numeric.values(), *starts)))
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
                columns[name] = _not_numbers(strings[name], gaps, notes, where)
            except (cell_types.AmbiguousDates, Unusable) as reason:
                left_out[name] = str(reason)
                del columns[name]
    frame = pd.DataFrame(columns, copy=False)
    unnamed = [name for name, cell in zip(names, layout.header, strict=True) if not cell and name in frame]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    for name in _blank_columns(layout, names).intersection(unused):
        del left_out[name]
    kinds = {name: frame[name].dtype.kind for name in strings if name in frame}
    table = Table(
        frame,
        str(path),
        left_out,
        tuple(notes),
        missing_words=frozenset(gaps),
        verbatim=verbatim,
        place=layout.place,
        other_units={name: unit for name in kinds if kinds[name] in "if" and (unit := strings[name].other_unit())},
        zoned={name: strings[name].words(gaps) for name in kinds if kinds[name] == "M" and strings[name].has_offsets()},
    )
    _refuse_summary_row(table, last_row)
    return table


def _whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """Return integers if all the numbers are whole, so that 12 and 12.0 give the same column."""
    for part in (numbers[:100], numbers):
        if not ((np.abs(part) < 2**53) & (part == np.rint(part))).all():
            return numbers
    return numbers.astype(np.int64)


def _not_numbers(cells: Cells, gaps: set[str], notes: list[str], where: Callable[[int], str]) -> Any:
    if (dates := cells.dates()) is not None:
        return dates
    if (seconds := cells.durations(where)) is not None:
        notes.append(
            f"column {cells.name!r} is in seconds: {cells.first(~cells.gap)[1]} is {seconds[~np.isnan(seconds)][0]:g}"
        )
        return seconds
    if (lists := cells.lists()) is not None:
        return embeddings(cells.name, lists, ())
    if cells.is_mostly_numbers() and cells.holds_codes():
        word = cells.first(~(cells.fits["."] | cells.fits[","] | cells.gap))[1]
        notes.append(f"column {cells.name!r} is text, since it has codes such as {word[:80]!r}")
    unclear = sorted(word for word in cells.gap_words() if word.lower() not in cell_types.ALSO_CATEGORIES)
    notes += [cell_types.gap_note(word, cells.name, word in gaps) for word in unclear]
    return cells.words(gaps)


def _refuse_summary_row(table: Table, last_row: list[str]) -> None:
    """Refuse a last row that is labelled as a total or a mean, and is one."""
    labels = [cell.strip() for cell in last_row if _SUMMARY.fullmatch(cell.strip())]
    if not labels or len(table.frame) < 3:
        return
    numbers = table.frame.select_dtypes("number")
    varying = numbers.loc[:, numbers.nunique() > 1]
    above, last = varying.iloc[:-1], varying.iloc[-1]
    if (np.isclose(above.sum(), last, rtol=1e-3) | np.isclose(above.mean(), last, rtol=1e-3)).any():
        place = table.place(len(numbers) - 1)
        raise InputError(f"{table.source}, {place} ({labels[0]!r}) sums up the rows above it; delete that line")
