"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

from wherediff.plumbing.checks import InputError
from wherediff.readers.cells import MISSING, looks_numeric
from wherediff.readers.table import check_size, reading

SAMPLE_LINES = 500
SAMPLE_CHARACTERS = 100_000
LEAST_SAMPLE_LINES = 20
SEPARATORS = "\t;|, "  # commas and spaces also occur inside cells, so they lose ties

type Row = list[str]


@dataclass(frozen=True)
class Layout:
    """How to cut a file into cells."""

    path: Path
    encoding: str
    separator: str = ","
    padded: bool = False  # spaces come before an opening quote or between cells, which pyarrow cannot skip
    lines_above_data: int = 0
    header: tuple[str, ...] = ()
    sample: tuple[Row, ...] = ()
    notes: tuple[str, ...] = ()
    content: bytes | None = None  # a workbook's sheet, written out as tab-separated text

    def open_bytes(self) -> io.BufferedIOBase:
        """Open the file, through gzip if it is compressed."""
        import pyarrow as pa

        if self.content is not None:
            return pa.BufferReader(self.content)
        with self.path.open("rb") as file:
            compressed = file.read(2) == b"\x1f\x8b"
        return pa.input_stream(self.path, compression="gzip" if compressed else None)

    def lines(self) -> Iterator[str]:
        """Yield the file's lines."""
        with reading(self.path, "text", LookupError):
            try:
                with io.TextIOWrapper(self.open_bytes(), self.encoding, newline="") as file:  # type: ignore[type-var]
                    yield file.readline().removeprefix("\ufeff")
                    yield from file
            except UnicodeError:
                raise InputError(
                    f"{self.path} is not {self.encoding} text. Save it as UTF-8 CSV, or set the encoding option: "
                    "cp1252 for a spreadsheet's plain CSV in Western Europe and America, utf-16 for 'Unicode text'"
                ) from None

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Yield each data row with its line number, and refuse one that is malformed. Exact, but slow."""
        line = self.lines_above_data
        try:
            for last, row in _split(islice(self.lines(), line, None), self.separator, strict=True):
                line = last + self.lines_above_data
                if len(row) != len(self.header):
                    raise InputError(
                        f"{self.path}, line {line} does not have the table's {len(self.header)} cells, but {len(row)}: "
                        f"{self.separator.join(row)[:80]!r}. Mend or delete that line"
                    )
                yield line, row
        except csv.Error as error:
            raise InputError(f"{self.path}: a quote after line {line} is not closed properly ({error})") from None

    def check_rows(self) -> None:
        """Go through the file for a malformed row."""
        for _ in self.rows():
            pass

    def place(self, row: int) -> str:
        """Name the line of a data row."""
        return f"{'line' if self.content is None else 'row'} {next(islice(self.rows(), row, None))[0]}"


def find_layout(path: Path, encoding: str, header: bool | None, content: bytes | None = None) -> Layout:
    """Work out a file's layout from its first lines."""
    layout, lines, size = Layout(path, encoding, content=content), [], 0
    for line in islice(layout.lines(), SAMPLE_LINES):
        lines.append(line)
        size += len(line)
        if size > SAMPLE_CHARACTERS and len(lines) >= LEAST_SAMPLE_LINES:
            break
    if "\0" in lines[0]:
        raise InputError(f"{path} is not {encoding} text, nor in another known format; if UTF-16, set the encoding")
    if re.fullmatch(r'"?sep=.\W*', lines[0]):  # a hint for spreadsheets
        lines[0] = "\n"
    with reading(path, "a table", csv.Error):
        separator = _find_separator(lines) if content is None else "\t"
        numbered = list(_split(iter(lines), separator))
    if not numbered:
        raise InputError(f"{path} holds no table")
    rows = [row for _, row in numbered]
    width = _usual_width(rows)[0]
    check_size(path, len(rows), width)
    top, names = _find_top(rows, width, separator)
    below = [row for row in rows[top + 1 :] if len(row) == width]
    notes = [f"the text above line {numbered[top][0]} is not part of the table"] if top else []
    if header is None:
        header = _is_header(names, below, f"{path}, line {numbered[top][0]}")
        if not header and top and not rows[top - 1][0].startswith("#"):
            raise InputError(
                f"{path}, line {numbered[top - 1][0]} does not name the {width} columns below it. "
                "Mend it or, if it is a title and there is no header, turn the header option off"
            )
    if not header:
        notes.append("there is no header, so columns are named by position")
    return replace(
        layout,
        separator=separator,
        padded=separator == " " or any(f'{separator} "' in line for line in lines),
        lines_above_data=numbered[top][0] - (not header),
        header=tuple(names) if header else ("",) * width,
        sample=tuple(below if header else [names, *below]),
        notes=tuple(notes),
    )


def _split(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[tuple[int, Row]]:
    """Yield the rows that are not blank, each with the line that it ends on."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _number_or_gap(cell: str) -> bool:
    return looks_numeric(cell) or cell.lower() in MISSING


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """Return the commonest number of cells, a single cell aside, and how many rows have it."""
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    lone = len(rows) - widths.total()
    return (width, count) if count >= lone or (count > 1 and len(rows[-1]) == width) else (1, 0)


def _find_separator(lines: list[str]) -> str:
    """Return the separator that cuts the most lines to one width. A file of one column gets a tab."""
    filled = [line.strip() for line in lines if line.strip()]
    one_name = filled and not set(filled[0]) & set(SEPARATORS[:-1]) and not looks_numeric(filled[0])
    if one_name and all(map(_number_or_gap, filled[1:])):
        return "\t"  # the commas in these numbers are not separators

    def regular_rows(separator: str) -> int:
        if not any(separator in line for line in filled):
            return 0
        rows = [row for _, row in _split(iter(lines), separator)]
        width, count = _usual_width(rows)
        if separator == " " and count:
            first = next((row for row in rows if not row[0].startswith("#")), [])
            named = len(first) == width or 1 < len(first) == width - 1
            return count if named and any(map(looks_numeric, rows[-1])) else 0
        return count

    counts = {separator: regular_rows(separator) for separator in SEPARATORS[:-1]}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] or not regular_rows(" ") else " "


def _find_top(rows: list[Row], width: int, separator: str) -> tuple[int, Row]:
    """Return the position and the cells of the table's first row, which may have titles above it."""
    regular = [row for row in rows if len(row) == width]
    later = list(zip(*regular[len(regular) // 2 :], strict=True))
    used = [index for index, cells in enumerate(later) if 2 * cells.count("") < len(cells)]
    if len(used) < 2:
        used = [index for index, cells in enumerate(later) if any(cells)]

    def fitted(row: Row, following: Row) -> Row:
        if 1 < len(row) == width - 1 == len(following) - 1:  # a separator ends each row, or R's row names start it
            if not any(later[-1]):
                return [*row, ""]
            if separator != "," or not looks_numeric(following[0]):  # or else a decimal comma may have split a cell
                return ["", *row]
        if row[0] == "#" and len(row) == width + 1:  # NumPy marks its header as a comment
            return row[1:]
        return row[:width] if not any(row[width:]) else row

    def filled(row: Row) -> int:
        return sum(bool(row[index]) or index == 0 for index in used) if len(row) == width else 0

    def like_data(index: int) -> bool:
        below = [row for row in rows[index + 1 :] if len(row) == width]
        return any(
            looks_numeric(cell) or (cell and any(row[column] == cell for row in below))
            for column, cell in enumerate(tops[index])
        )

    tops = [fitted(row, following) for row, following in pairwise([*rows, []])]
    top = next((index for index, row in enumerate(tops) if filled(row) == len(used)), rows.index(regular[0]))
    if len(rows[top]) < width and not like_data(top + 1) and any(looks_numeric(cells[-1]) for cells in later):
        top += 1  # that was a title with a separator in it
    elif like_data(top):  # rows with gaps are titles only if a header follows them
        above = [index for index in range(top) if 2 * filled(tops[index]) > len(used)]
        names = [index for index in above if not like_data(index)]
        numbers = [index for index in range(top) if filled(tops[index]) and any(map(looks_numeric, tops[index]))]
        top = names[-1] if names else min(above + numbers, default=top)
    return top, [tops[top][0].removeprefix("# "), *tops[top][1:]]


def _is_header(first: Row, below: list[Row], where: str) -> bool:
    """Tell names from data, or ask where numbers could be either."""
    numbers = [cell for cell in first if looks_numeric(cell)]
    if not numbers or not below:
        return not numbers
    columns = list(zip(first, zip(*below, strict=True), strict=True))
    words = [(cell, rest) for cell, rest in columns if not _number_or_gap(cell)]
    if any(all(map(_number_or_gap, rest)) for _, rest in words):
        return True
    whole_below = all(other.isdigit() for cell, rest in columns if looks_numeric(cell) for other in rest)
    counting = numbers == [str(index) for index in range(len(numbers))]  # the names that pandas gives
    if counting and not (whole_below and first[0]):
        return True
    plain = [float(cell) for cell in numbers if re.fullmatch(r"\d+(\.\d+)?", cell)]
    steps = {after > before for before, after in pairwise(plain)}
    ordered = len(plain) == len(numbers) == len(set(plain)) and len(steps) == 1
    like_labels = ordered and (len(numbers) >= 8 or (all(map(str.isdigit, numbers)) and not whole_below))
    if like_labels or (counting and len(numbers) > 2) or not first[0] or any(cell not in rest for cell, rest in words):
        raise InputError(
            f"{where} could be column names or data: {', '.join(first)[:80]!r}. "
            "Name the columns with words, or set the header option"
        )
    return False
