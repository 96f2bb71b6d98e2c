"""JSON with an object a line, or one document that holds a table, through pyarrow."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import use_threads
from wherediff.readers.arrow import flattened, typed_table
from wherediff.readers.cells import AmbiguousDates, Cells
from wherediff.readers.layout import Layout
from wherediff.readers.options import Options
from wherediff.readers.table import Table, check_size, reading, tidy_names

if TYPE_CHECKING:
    import pyarrow as pa

_REMEDY = "JSON is read with one object a line, or as an array of objects, as to_json(orient='records') writes it"


def read_json_lines(path: Path, options: Options, *, typed: bool = True) -> Table:
    """Read a file with a column a key. If it is not to be `typed`, give only the columns."""
    import pyarrow as pa

    file = Layout(path, options.encoding)
    with reading(path, "JSON lines", pa.ArrowException, RecursionError):
        document = _document(file)
        if document is not None:
            lines = "".join(json.dumps(record) + "\n" for record in _records(document, path))
            file = Layout(path, "utf-8", content=lines.encode())
        stored, mixed = _parse(file)
    if stored.num_rows == 1 and document is None:
        raise InputError(f"{path} holds a single JSON value. {_REMEDY}")
    check_size(path, stored.num_rows, stored.num_columns)
    names, unused = options.select(path, stored.column_names)
    mixed = {name for name, key in zip(names, stored.column_names, strict=True) if key in mixed}
    stored = stored.rename_columns(names)
    if not typed:
        return typed_table(stored.slice(0, 0), str(path), options, unused)

    def place(row: int) -> str:
        return f"{'line' if document is None else 'record'} {next(islice(_objects(file), row, None))[0]}"

    table = typed_table(stored, str(path), options, unused)
    texts = {field.name for field in stored.schema if field.type == "string"} - table.verbatim
    for name in [name for name in table.frame if name in texts]:
        cells = Cells(name, stored[name], options.missing)
        if name in mixed and cells.is_numeric():
            table.frame[name] = cells.numbers(".", lambda row: f"{path}, {place(row)}")
        elif (seconds := cells.durations()) is not None:  # JSON has no type for durations, nor for dates
            table.frame[name] = seconds
        else:
            with suppress(AmbiguousDates):
                if (dates := cells.dates()) is not None:
                    table.zoned.update({name: table.frame[name]} if cells.has_offsets() else {})
                    table.frame[name] = dates
    return replace(table, place=place)


def _document(file: Layout) -> Any:
    """Return the file's one JSON value, or None if it has an object a line."""
    first, *more = [*islice(filter(str.strip, file.lines()), 2)] or [""]
    if not first or (more and first.strip().startswith("{") and first.strip().endswith("}")):
        return None
    try:
        return json.loads("".join(file.lines()))
    except json.JSONDecodeError as error:
        raise InputError(f"{file.path}, line {error.lineno} is not valid JSON ({error.msg}). {_REMEDY}") from None


def _records(document: Any, path: Path) -> list[dict[str, Any]]:
    """Return the rows of an array of objects, or of the other ways in which pandas and web services lay a table out."""

    def all_are(kind: type, items: Any) -> bool:
        return isinstance(items, list) and bool(items) and all(isinstance(item, kind) for item in items)

    def named(names: Any, rows: Any) -> list[dict[str, Any]]:
        if any(len(row) != len(names) for row in rows):
            raise InputError(f"{path} has rows that do not all have {len(names)} values")
        return [dict(zip(tidy, row, strict=True)) for tidy in [tidy_names(path, map(str, names))] for row in rows]

    if all_are(dict, document):
        return document
    if all_are(list, document):
        return named([""] * len(document[0]), document)
    if isinstance(document, dict):
        parts = list(document.values())
        if all_are(list, document.get("data")) and isinstance(document.get("columns"), list):
            return named(document["columns"], document["data"])
        if len(tables := [part for part in parts if all_are(dict, part)]) == 1:
            return tables[0]
        if all_are(list, parts) and len(set(map(len, parts))) == 1:
            return named(document, list(zip(*parts, strict=True)))
        if all_are(dict, parts):  # rows by columns, or columns by rows: the rows are what is numbered
            inner = dict.fromkeys(key for part in parts for key in part)
            match all(map(str.isdigit, document)), all(map(str.isdigit, inner)):
                case True, False:
                    return parts
                case False, True:
                    return named(document, [[part.get(row) for part in parts] for row in inner])
    raise InputError(f"{path} holds a single JSON value, in which no one table can be made out. {_REMEDY}")


def _with_dates_as_text(kind: pa.DataType) -> pa.DataType:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_dates_as_text(field.type)) for field in kind])
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _parse(file: Layout) -> tuple[pa.Table, set[str]]:
    """Return the columns, and the names of those that are text because their values have several types.

    What pyarrow refuses goes line by line, which names the line at fault and lets a key change its type.
    """
    import pyarrow as pa
    from pyarrow import json as arrow_json

    if file.encoding == "utf-8" and next(_objects(file), None):
        with suppress(pa.ArrowException), use_threads() as threads:
            options = arrow_json.ReadOptions(use_threads=threads > 1, block_size=2**24)
            with file.open_bytes() as stream:
                stored = arrow_json.read_json(stream, options)
            written = pa.schema(_with_dates_as_text(pa.struct(stored.schema)))
            if written != stored.schema:  # pyarrow has read dates, and dropped their offsets
                with file.open_bytes() as stream:
                    stored = arrow_json.read_json(stream, options, arrow_json.ParseOptions(explicit_schema=written))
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
