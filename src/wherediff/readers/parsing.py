"""Cut a text file into columns, by the fastest way that its content allows."""

from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.plumbing.runtime import use_threads
from wherediff.readers.cells import MISSING, Cells, find_decimal, matches, plain_number
from wherediff.readers.layout import Layout
from wherediff.readers.table import reading

if TYPE_CHECKING:
    import pyarrow as pa


def parse(
    layout: Layout, names: list[str], verbatim: Collection[str], decimal: str | None, missing: list[str]
) -> tuple[pa.Table, str | None, set[str]]:
    """Return the columns, the decimal mark if it is known, and the words that mark gaps among numbers.

    Columns that start as plain numbers are converted as they are read. If one of them goes on
    otherwise, the file is read again as text. What pyarrow cannot cut at all goes line by line,
    which names the line at fault. Columns of text are left for `Cells` to examine.
    """
    import pyarrow as pa

    first = first_cells(layout, names, set(names).difference(verbatim), missing)
    mark = decimal or find_decimal(first)
    pattern = f"^-?{plain_number(mark) if mark else '[0-9]+'}$"
    plain = [cells for cells in first if (matches(cells.values, pattern) | cells.gap).all()]
    gaps = {word for cells in plain for word in cells.gap_words()}
    types = {cells.name: pa.float64() if mark else pa.int64() for cells in plain}
    if not layout.padded:
        with reading(layout.path, "a table"):
            with suppress(pa.ArrowInvalid, UnicodeError):
                return _read_csv(layout, names, types, mark or ".", ["", *gaps, *missing]), mark, gaps
            with suppress(pa.ArrowInvalid, UnicodeError):
                converted, gaps = _convert(_read_csv(layout, names, {}, ".", []), types, mark or ".", missing)
                return converted, mark, gaps
    return _as_strings([row for _, row in layout.rows()], names), mark, set()


def first_cells(layout: Layout, names: list[str], chosen: Collection[str], missing: list[str]) -> list[Cells]:
    """Return the first cells of those chosen columns that start as numbers."""
    sample = _as_strings(layout.sample, names) if chosen else {}
    first = [Cells(name, sample[name], missing) for name in names if name in chosen]
    return [cells for cells in first if cells.is_numeric() and not cells.gap.all()]


def _convert(strings: pa.Table, types: dict[str, Any], decimal: str, missing: list[str]) -> tuple[pa.Table, set[str]]:
    """Convert the columns that hold only plain numbers and gaps, and return the words of those gaps."""
    import pyarrow as pa
    import pyarrow.compute as pc

    spellings = pa.array([*missing, *MISSING, *map(str.upper, MISSING), *map(str.title, MISSING), "NaN"])
    columns, gaps = dict(zip(strings.column_names, strings.columns, strict=True)), set()
    for name in types if decimal == "." else ():
        gap = pc.is_in(columns[name], spellings)
        with suppress(pa.ArrowInvalid):
            columns[name] = pc.if_else(gap, None, columns[name]).cast(types[name])
            gaps.update(strings[name].filter(gap).unique().to_pylist())
    return pa.table(columns), gaps - {"", *missing}


def _read_csv(layout: Layout, names: list[str], types: dict[str, Any], decimal: str, gaps: list[str]) -> pa.Table:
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


def _as_strings(rows: Collection[list[str]], names: list[str]) -> pa.Table:
    import pyarrow as pa

    return pa.table({name: pa.array([row[index] for row in rows], pa.string()) for index, name in enumerate(names)})
