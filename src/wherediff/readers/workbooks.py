"""Excel and OpenDocument workbooks, through calamine. A sheet is then read as its text export would be."""

import csv
import io
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from wherediff.checks import InputError
from wherediff.readers.columns import find_name
from wherediff.readers.table import check_size, listed, reading

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def as_text(path: Path, name: str, decimal: str) -> bytes:
    """Return a sheet as tab-separated UTF-8, with a line for each of its rows and every digit of its numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    with reading(path, "a workbook", CalamineError), CalamineWorkbook.from_path(path) as book:
        sheet = _find_sheet(book, path, name)
        check_size(path, sheet.height, sheet.width)
        rows, (rows_above, columns_before) = sheet.to_python(), sheet.start or (0, 0)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            if left == right and top >= rows_above and 0 <= left - columns_before < sheet.width:
                _fill_down(rows[top - rows_above : bottom + 1 - rows_above], left - columns_before)
    text = io.StringIO()
    text.write("\n" * rows_above)
    csv.writer(text, "excel-tab").writerows([_written(cell, decimal) for cell in row] for row in rows)
    return text.getvalue().encode()


def _find_sheet(book: CalamineWorkbook, path: Path, name: str) -> CalamineSheet:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def load(name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")

    if name:
        if found := find_name(book.sheet_names, name):
            return load(found)
        raise InputError(f"{path} has no sheet {name!r}; it has {listed(book.sheet_names)}")
    shown = [
        load(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in shown if sheet.start]
    if not filled:
        raise InputError(f"{path} holds no table")
    if len(filled) > 1:
        names = [sheet.name for sheet in filled]
        raise InputError(f"{path} has the sheets {listed(names)}; name one, as in {path}:{names[0]}")
    return filled[0]


def _fill_down(rows: list[list], column: int) -> None:
    """Copy a cell that is merged down a column, as a group's name often is, to each of its rows."""
    for row in rows[1:]:
        row[column] = rows[0][column]


def _written(cell: object, decimal: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return " ".join(str(cell).splitlines())
