"""The options that the command and the workflow spell their own way."""

from collections.abc import Iterable, Sequence
from typing import Any

from wherediff.kernels.anisotropic import MAX_REFERENCES
from wherediff.plumbing.checks import as_count
from wherediff.readers import read_columns
from wherediff.readers.columns import find_name
from wherediff.settings import MAX_RESAMPLES
from wherediff.table.roles import as_names

#: Each one's name in the library, and its bounds.
_COUNTS = {
    "seed": ("rng", 0, None),
    "permutations": ("n_resamples", 1, MAX_RESAMPLES),
    "references": ("n_references", 1, MAX_REFERENCES),
}
_COLUMN_LISTS = ("columns", "exclude", "describe", "adjust", "blocks", "text")
#: The options of `read_sheet`: those that name a sheet's columns and groups, and those that say how it is read.
SHEET_COLUMNS = ("group", "file", "pair", "strata", "subject", "adjust", "levels")
SHEET_READING = ("encoding", "decimal", "text", "missing")


def for_library(options: dict[str, Any], files: Sequence[str] = ()) -> dict[str, Any]:
    """Return the options as the library takes them. Renamed ones are checked here, under the name typed."""
    options = dict(options)
    for typed, (name, least, most) in _COUNTS.items():
        if typed in options:
            options[name] = as_count(options.pop(typed), typed, least=least, most=most)
    for name in _COLUMN_LISTS:
        if options.get(name):
            options[name] = _without_commas(
                as_names(options[name]), files, taken(dict(options), ("encoding", "header"))
            )
    return options


def taken(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove these options, and return those of them that were given."""
    return {name: options.pop(name) for name in names if name in options}


def _without_commas(typed: Iterable[str], files: Sequence[str], reading: dict[str, Any]) -> list[str]:
    """Take "a,b" for two names, unless a column is called that."""
    names = []
    for name in typed:
        whole = "," not in name or any(find_name(read_columns(file, **reading), name) for file in files)
        names += [name] if whole else [part.strip() for part in name.split(",") if part.strip()]
    return names
