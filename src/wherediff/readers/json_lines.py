"""JSON with an object a line, through pyarrow."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wherediff.checks import InputError
from wherediff.readers.arrow import flattened, typed_table
from wherediff.readers.cells import AmbiguousDates, Cells
from wherediff.readers.layout import Layout
from wherediff.readers.options import Options
from wherediff.readers.table import Table, check_size, reading
from wherediff.runtime import use_threads

if TYPE_CHECKING:
    import pyarrow as pa

_REMEDY = "JSON is read only with one object a line, as DataFrame.to_json(orient='records', lines=True) writes it"


def read_json_lines(path: Path, options: Options, *, typed: bool = True) -> Table:
    """Read a file with a column a key. If it is not to be `typed`, give only the columns."""
    import pyarrow as pa

    file = Layout(path, options.encoding)
    with reading(path, "JSON lines", pa.ArrowException, RecursionError):
        stored, mixed = _parse(file)
    if stored.num_rows == 1:
        raise InputError(f"{path} holds a single JSON value. {_REMEDY}")
    check_size(path, stored.num_rows, stored.num_columns)
    names, unused = options.select(path, stored.column_names)
    mixed = {name for name, key in zip(names, stored.column_names, strict=True) if key in mixed}
    stored = stored.rename_columns(names)
    if not typed:
        return typed_table(stored.slice(0, 0), str(path), options, unused)

    def place(row: int) -> str:
        return f"line {next(islice(_objects(file), row, None))[0]}"

    table = typed_table(stored, str(path), options, unused)
    for name in [name for name in table.frame if stored[name].type == "string" and name not in table.verbatim]:
        cells = Cells(name, stored[name], options.missing)
        if name in mixed and cells.is_numeric():
            table.frame[name] = cells.numbers(".", lambda row: f"{path}, {place(row)}")
            continue
        with suppress(AmbiguousDates):  # JSON has no type for dates
            if (dates := cells.dates()) is not None:
                table.frame[name] = dates
    return replace(table, place=place)


def _parse(file: Layout) -> tuple[pa.Table, set[str]]:
    """Return the columns, and the names of those that are text because their values have several types.

    What pyarrow refuses goes line by line, which names the line at fault and lets a key change its type.
    """
    import pyarrow as pa
    from pyarrow import json as arrow_json

    if file.encoding == "utf-8" and next(_objects(file), None):
        with suppress(pa.ArrowException), use_threads() as threads, file.open_bytes() as stream:
            stored = arrow_json.read_json(stream, arrow_json.ReadOptions(use_threads=threads > 1, block_size=2**24))
            stored.validate(full=True)
            return flattened(stored), set()
    cells: dict[str, list[Any]] = defaultdict(list)
    rows = 0
    for rows, (_, record) in enumerate(_objects(file), 1):
        for key, value in _leaves(record):
            column = cells[key]
            column[rows - 1 :] = [*[None] * (rows - 1 - len(column)), value]
        check_size(file.path, rows, len(cells))
    columns, mixed = {}, set()
    for key, values in cells.items():
        values += [None] * (rows - len(values))
        try:
            columns[key] = pa.array(values)
        except pa.ArrowException, OverflowError:
            words = [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
            columns[key] = pa.array(words, pa.string())
            mixed.add(key)
    parents = {key.rpartition(".")[0] for key in columns}  # null here, an object there
    return pa.table({key: each for key, each in columns.items() if key not in parents or each.type != "null"}), mixed


def _objects(file: Layout) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{file.path}, line {number} is not a whole object ({error.msg}). {_REMEDY}") from None
        if not isinstance(record, dict):
            raise InputError(f"{file.path}, line {number} is not an object. {_REMEDY}")
        yield number, record


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
