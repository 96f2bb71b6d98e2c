"""Samples from the user's files, read as the command reads them. With `n_x` or `n_y`, each replicate is a subsample."""

import json
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherediff.experiments.inputs import files_of
from wherediff.experiments.sweeps.kinds import Kinds, options_of
from wherediff.experiments.sweeps.parts import Draw, Settings, only
from wherediff.jobs.reading import load_samples
from wherediff.plumbing.checks import InputError, as_count
from wherediff.plumbing.runtime import progress
from wherediff.readers import read_table
from wherediff.readers.formats import split_source
from wherediff.readers.options import READING
from wherediff.readers.table import listed
from wherediff.seeds import stream
from wherediff.settings import SCALES
from wherediff.space.transform import Transform
from wherediff.table import table_of
from wherediff.table.changes import changes_in
from wherediff.table.frames import stacked

_ROLES: Kinds = {"group": str, "levels": list[Any], "blocks": str, "strata": str}
_READING = only(options_of(read_table), READING) | _ROLES | dict.fromkeys(("columns", "exclude", "keep"), str)
_LISTS = ("columns", "exclude", "keep", "text", "missing")


def parameters(files: list[str]) -> Kinds:
    kinds: Kinds = {"n_x": int, "n_y": int, "scale": Literal[SCALES], **_READING}
    kinds |= dict.fromkeys(_LISTS, str | list[Any])
    return {name: kind | None for name, kind in kinds.items()}


def modules(files: list[str]) -> list[str]:
    return []


def paths(files: list[str]) -> list[str]:
    return [str(split_source(source)[0]) for source in files]


def draw(files: list[str], settings: Settings, seed: int) -> Draw:
    changed = tuple(file.stat().st_mtime_ns for path in paths(files) for file in files_of(path))
    tables, roles = _load(tuple(files), json.dumps(only(settings, _READING)), changed)
    x, y = (_subsample(table, name, settings, seed) for table, name in zip(tables, ("n_x", "n_y"), strict=True))
    # Methods that take only numbers get the columns that `compare` would use: an identifier would always differ.
    table = table_of(x, y, **roles)
    transform = Transform.fit(table.rows.sample(frac=1, random_state=0), settings.get("scale") or "none")
    values = transform.values(table.rows)
    as_given = not transform.bounded and len(transform.axes) == transform.ordered.sum()
    points = values if as_given else transform.points(values)
    blocks = table.blocks if table.block_times is None else table.block_times
    design = {role: codes for role, codes in (("blocks", blocks), ("strata", table.strata)) if codes is not None}
    in_y = (table.outcome == "y").to_numpy()
    return Draw(points[~in_y], points[in_y], (x, y), design=design, roles=roles)


@lru_cache(maxsize=1)
def _load(files: tuple[str, ...], reading: str, changed: tuple[int, ...]) -> tuple[list[pd.DataFrame], Settings]:
    """Return x, y and their columns' roles, read once. `changed` only keeps an edited file from being recalled."""
    options = {name: value for name, value in json.loads(reading).items() if value is not None}
    words: Settings = {name: [options[name]] for name in _LISTS if isinstance(options.get(name), str)}
    samples = load_samples(files, **options | words)
    table = table_of(*samples.tables, **samples.arguments)
    for entry in [*samples.left_out, *table.left_out.itertuples(index=False)]:
        progress.info("Left out, for column %r: %s (%s)", entry.column, entry.kind, entry.reason)
    for change in changes_in(table.column_changes):
        progress.warning("In these files, %s", change.clause)
    if len(table.names) != 2:
        raise InputError(f"a sweep compares two groups; choose two of {listed(table.names)} with the levels option")
    roles = {role: table.options[role] for role in ("columns", "blocks", "strata") if table.options.get(role)}
    unused = {table.options.get("group"), *table.options.get("exclude", ())}.difference(only(roles, _ROLES).values())
    rows = stacked(samples.tables)[[name for name in table.input_columns if name not in unused]].take(table.positions)
    if "columns" in roles:
        roles["columns"] = [name for name in roles["columns"] if name in rows]
    return [rows[table.outcome.cat.codes.to_numpy() == side] for side in (0, 1)], roles


def _subsample(table: pd.DataFrame, name: str, settings: Settings, seed: int) -> pd.DataFrame:
    if settings.get(name) is None:
        return table
    size = as_count(settings[name], name, least=2, most=len(table))
    return table.iloc[np.sort(stream(seed, name).permutation(len(table))[:size])]
