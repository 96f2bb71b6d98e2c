"""From two tables as users have them to one shuffled pool of points, with a record of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherediff.checks import InputError, as_choice, as_count
from wherediff.designs import group_codes
from wherediff.permutations import MAX_RESAMPLES, Pool, shuffle_rows
from wherediff.prepare.screening import LeftOut, left_out_table, screen_columns, screen_rows
from wherediff.prepare.tables import as_table, is_named, normalised, stacked
from wherediff.prepare.transform import SCALES, Transform

Grouping = ArrayLike | str | None


@dataclass(frozen=True, eq=False)
class Prepared:
    """The rows that are compared, in the pool's order: as a table, as features and as points."""

    pool: Pool  # its `order` counts the input's rows, those left out too
    table: pd.DataFrame
    values: np.ndarray
    transform: Transform
    left_out: pd.DataFrame
    input_columns: list[str]
    input_sizes: tuple[int, int]
    spare_rows: np.ndarray  # those thinned from large blocks, which are placed in regions but not tested
    spare_values: np.ndarray


def prepare(
    x: Any,
    y: Any,
    *,
    columns: Sequence[str] | None = None,
    scale: str = "robust",
    n_resamples: int = 999,
    blocks: Grouping = None,
    strata: Grouping = None,
    seed: int = 0,
) -> Prepared:
    """Match, screen, shuffle and scale two samples. See `wherediff.compare` for the options."""
    as_choice(scale, "scale", SCALES)
    n_resamples = as_count(n_resamples, "n_resamples", most=MAX_RESAMPLES)
    if columns is not None:
        columns = [columns] if isinstance(columns, str) else [str(name) for name in columns]
    if columns == []:
        raise InputError("columns is empty; name at least one, or leave it out to compare all")
    table, in_y, left_out, named = _stack(x, y, columns)
    input_columns = list(table.columns)
    block_codes, stratum_codes = _group(table, blocks, "blocks"), _group(table, strata, "strata")
    table = table.drop(columns=list({grouping for grouping in (blocks, strata) if isinstance(grouping, str)}))
    if columns is not None:
        table = table[[name for name in table.columns if name in columns]]
    table = normalised(table)

    screened = screen_columns(table, in_y, trusted=() if named and columns is None else set(table.columns))
    if len(screened) == table.shape[1]:  # with nothing else to compare, a separating column is the finding
        screened = [entry for entry in screened if entry.kind != "separating"]
    if len(screened) == table.shape[1]:
        constant = [entry for entry in screened if entry.reason == "constant"]
        if not constant:
            reasons = "; ".join(f"{entry.column!r} is {entry.reason}" for entry in screened[:10])
            fix = "Give times as numbers" if columns else "Name the columns to use them as they are"
            raise InputError(f"no column is left to compare: {reasons or 'all are blocks or strata'}. {fix}")
        # All rows are alike, which is an answer. One column stays to carry it.
        screened.remove(constant[0])
    table = table.drop(columns=[entry.column for entry in screened])
    kept, incomplete = screen_rows(table, in_y)
    for sample, side in (("x", ~in_y), ("y", in_y)):
        if np.sum(kept & side) < 2:
            raise InputError(f"{sample} has {np.sum(kept & side)} complete rows; a comparison needs at least 2")

    order, spare = shuffle_rows(np.flatnonzero(kept), in_y, block_codes, stratum_codes, seed)
    table, spare_table = table.take(order).reset_index(drop=True), table.take(spare)
    transform = Transform.fit(table, scale)
    values = transform.values(table)
    blocks, strata = (None if codes is None else codes[order] for codes in (block_codes, stratum_codes))
    return Prepared(
        Pool(transform.points(values), in_y[order], order, seed, n_resamples, blocks, strata),
        table,
        values,
        transform,
        left_out_table(left_out + screened + incomplete),
        input_columns,
        (int(np.sum(~in_y)), int(np.sum(in_y))),
        spare,
        transform.values(spare_table) if len(spare) else values[:0],
    )


def _stack(x: Any, y: Any, chosen: Sequence[str] | None) -> tuple[pd.DataFrame, np.ndarray, list[LeftOut], bool]:
    """Return the shared columns' rows, x then y; their labels; the unshared columns; and whether names were given."""
    if is_named(y) and not is_named(x):
        second = as_table(y, "y")
        first = as_table(x, "x", list(second.columns))
    else:
        first = as_table(x, "x")
        second = as_table(y, "y", list(first.columns))
    shared = [name for name in first.columns if name in second.columns]
    if not shared:
        raise InputError(f"x and y share no column: x has {list(first.columns)[:8]}, y {list(second.columns)[:8]}")
    if absent := [name for name in chosen or () if name not in shared]:
        raise InputError(f"columns names {absent}, which x and y do not both have; they share {shared[:20]}")
    unshared = [
        LeftOut("column", name, sample, len(table), f"only in {sample}")
        for sample, table in (("x", first), ("y", second))
        for name in table.columns.difference(shared, sort=False)
    ]
    table = stacked([first[shared], second[shared]])
    return table, np.arange(len(table)) >= len(first), unshared, is_named(x) or is_named(y)


def _group(table: pd.DataFrame, grouping: Grouping, name: str) -> np.ndarray | None:
    if isinstance(grouping, str):
        if grouping not in table.columns:
            raise InputError(f"{name} names the column {grouping!r}, which x and y do not both have")
        grouping = table[grouping]
    return None if grouping is None else group_codes(grouping, len(table), name)
