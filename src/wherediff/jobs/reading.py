"""From users' files to the tables that `compare` takes, with an account of what the readers did."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from wherediff.jobs.options import for_library, taken
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import progress
from wherediff.readers import Table, check_options, find_column, match_columns, read_table
from wherediff.readers.columns import find_name, labelled
from wherediff.readers.formats import split_source
from wherediff.readers.options import NOT_CHOSEN, READING
from wherediff.readers.table import listed
from wherediff.readers.vectors import refuse_uneven
from wherediff.table.bookkeeping import worth_keeping
from wherediff.table.filters import unfiltered
from wherediff.table.left_out import LeftOut
from wherediff.table.roles import Roles, as_names


@dataclass(frozen=True, eq=False)
class Loaded:
    """The arguments of `compare`, and what to add to its result: the columns not read, and how the files were."""

    tables: list[pd.DataFrame]
    arguments: dict[str, Any]
    left_out: list[LeftOut]
    settings: dict[str, Any]


def load_samples(files: Sequence[str], **options: Any) -> Loaded:
    """Read two files, or one with a `group` column. The options that are not for reading become the `arguments`."""
    if len(files) != (1 if "group" in options else 2):
        raise InputError(f"give two files, or one file and the group option, not {listed(files)}")
    options = for_library(options, files)
    reading = taken(options, READING)
    check_options(files, **reading)
    roles = Roles(**{each.name: options[each.name] for each in fields(Roles) if each.name in options})
    codes, filters = reading.get("text", []), roles.filters
    wanted = [
        *roles.named("columns"),
        *roles.design_columns,
        *roles.named("describe"),
        *(condition.column for condition in filters),
    ]
    # Labels are read as they are written, so that 01 and 1 are two.
    is_number = (roles.trend and roles.levels is None) or roles.every is not None
    labels = [*roles.named("blocks"), *roles.named("strata"), *([] if is_number else roles.named("group"))]
    selection = {
        "text": [*codes, *labels, *unfiltered(roles.named("describe"), filters)],
        "use": wanted if roles.columns else None,
        "skip": [name for name in roles.named("exclude") if find_name(wanted, name) is None],
    }
    tables = match_columns(_read(file, reading | selection) for file in files)

    known = dict.fromkeys(name for table in tables for name in (*table.frame, *table.left_out))
    for name in wanted:
        _refuse_unread(tables, name)
        find_column(known, name)
    exclude, codes = ([find_column(known, name) for name in typed] for typed in (roles.named("exclude"), codes))
    frames = [labelled(table, labels, codes, as_names(roles.levels)) for table in tables]
    for table in tables:
        refuse_uneven(table.left_out)
    if roles.every and (when := find_name(tables[0].zoned, roles.group)):
        frames[0][when] = tables[0].zoned[when]  # windows go by the clock of the place
    options["exclude"] = [name for name in exclude if any(name in frame for frame in frames)]
    if len(files) == 2:
        options["names"] = options.get("names") or file_names(files)
    inputs = [
        {
            "file": table.source,
            "size": f"{len(table.frame):,} rows by {table.frame.shape[1] + len(table.left_out):,} columns",
            "notes": list(table.notes),
        }
        for table in tables
    ]
    settings = {"inputs": inputs, **reading, **tables[0].scale, **({"exclude": exclude} if exclude else {})}
    return Loaded(frames, options, _unread_columns(tables), settings)


def file_names(files: Sequence[str]) -> list[str]:
    """Name two files by the shortest ends of their paths that tell them apart."""
    sources = [(path.absolute().parts, dataset and f":{dataset}") for path, dataset in map(split_source, files)]
    for depth in range(1, max(len(parts) for parts, _ in sources) + 1):
        names = [f"{Path(*parts[-depth:])}{dataset}" for parts, dataset in sources]
        if names[0] != names[1]:
            return names
    return [f"{Path(files[0]).name} ({turn})" for turn in ("first", "second")]


def _read(file: str, reading: dict[str, Any]) -> Table:
    progress.info("Reading %s", file)
    # Identifiers and times tie rows together even where they are not compared. As text they cannot be refused.
    seen: dict[str, None] = {}
    return read_table(file, **reading, spare=lambda name: seen.setdefault(name) or name in worth_keeping(seen))


def _refuse_unread(tables: Sequence[Table], typed: str) -> None:
    for table in tables:
        if find_name(table.frame, typed) is None and (name := find_name(table.left_out, typed)):
            raise InputError(f"column {name!r} of {table.source} cannot be used: {table.left_out[name]}")


def _unread_columns(tables: Sequence[Table]) -> list[LeftOut]:
    entries = []
    for name, reason in dict.fromkeys(item for table in tables for item in table.left_out.items()):
        holders = [index for index, table in enumerate(tables) if table.left_out.get(name) == reason]
        sample = "both" if len(holders) == len(tables) else "xy"[holders[0]]
        entries.append(LeftOut("column", name, sample, sum(len(tables[index].frame) for index in holders), reason))
    return [entry for entry in entries if entry.reason != NOT_CHOSEN]
