"""Excel and OpenDocument workbooks, through calamine. A sheet is then read as its text export would be."""

import csv
import io
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from wherediff.plumbing.checks import InputError
from wherediff.readers import durations
from wherediff.readers.columns import find_name
from wherediff.readers.table import check_size, listed, reading

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
#: Excel gives a duration of a day or more as a time early in 1900, unless its format has [h].
_DAY_ZERO, _LONG_DURATIONS = datetime(1899, 12, 31), datetime(1900, 3, 1)


def as_text(path: Path, name: str, decimal: str) -> bytes:
    """Return a sheet as tab-separated UTF-8, with a line for each of its rows and every digit of its numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    with reading(path, "a workbook", CalamineError, SyntaxError), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)  # which goes by the content, whatever the suffix
        sheet = _find_sheet(book, path, name)
        check_size(path, sheet.height, sheet.width)
        rows, (rows_above, columns_before) = sheet.to_python(), sheet.start or (0, 0)
        merged = _merged_in_ods(path, sheet.name) if _is_ods(path) else sheet.merged_cell_ranges
        for (top, left), (bottom, right) in merged or ():
            if left == right and top >= rows_above and 0 <= left - columns_before < sheet.width:
                _fill_down(rows[top - rows_above : bottom + 1 - rows_above], left - columns_before)
    text = io.StringIO()
    text.write("\n" * rows_above)
    rows = [list(row) for row in zip(*map(_with_whole_days, zip(*rows, strict=True)), strict=True)]
    csv.writer(text, "excel-tab").writerows([_written(cell, decimal) for cell in row] for row in rows)
    return text.getvalue().encode()


def _find_sheet(book: CalamineWorkbook, path: Path, name: str) -> CalamineSheet:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def load(name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=not _is_ods(path))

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


def _is_ods(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def _merged_in_ods(path: Path, sheet: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Yield the corners of a sheet's merged ranges, which calamine does not read in this format."""

    def count(element: ElementTree.Element, attribute: str) -> int:
        return int(element.get(f"{_ODS}number-{attribute}", 1))

    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"number-rows-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    top = 0
    for row in next(table for table in tables if table.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            if (height := count(cell, "rows-spanned")) > 1:
                yield (top, left), (top + height - 1, left + count(cell, "columns-spanned") - 1)
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")


def _fill_down(rows: list[list], column: int) -> None:
    """Copy a cell that is merged down a column, as a group's name often is, to each of its rows."""
    for row in rows[1:]:
        row[column] = rows[0][column]


def _with_whole_days(column: tuple) -> Sequence:
    """Among times of day, a date early in 1900 is a duration of a day or more."""
    if not any(isinstance(cell, time) for cell in column):
        return column
    moments = (datetime.combine(cell, time()) if type(cell) is date else cell for cell in column)
    return [
        moment - _DAY_ZERO if isinstance(moment, datetime) and moment < _LONG_DURATIONS else cell
        for cell, moment in zip(column, moments, strict=True)
    ]


def _written(cell: object, decimal: str) -> str:
    if isinstance(cell, timedelta):
        return durations.written(cell)
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return " ".join(str(cell).splitlines())
