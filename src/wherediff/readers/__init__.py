"""Users' files in, tables and arrays out. The libraries behind each format are imported on first use."""

from wherediff.readers.columns import align, find_column
from wherediff.readers.formats import check_panels, read_columns, read_table
from wherediff.readers.pictures import read_image
from wherediff.readers.sheet import Sheet, read_sheet
from wherediff.readers.table import Table

__all__ = [
    "Sheet",
    "Table",
    "align",
    "check_panels",
    "find_column",
    "read_columns",
    "read_image",
    "read_sheet",
    "read_table",
]
