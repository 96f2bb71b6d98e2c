"""Blocks, strata and weights: how the rows hang together, and how much each counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError, as_column
from wherediff.readers.table import listed
from wherediff.table.bookkeeping import times_in
from wherediff.table.frames import as_keys, categorical, typed
from wherediff.table.left_out import Selection
from wherediff.table.roles import Roles
from wherediff.table.times import seconds

#: Blocks that were merged from several columns must number this many, or their permutations could show little.
_FEWEST_MERGED_BLOCKS = 8


@dataclass(frozen=True, eq=False)
class Structure:
    """The attributes of `Table` with these names, with a value for each row that is kept."""

    blocks: np.ndarray | None
    block_times: np.ndarray | None
    strata: np.ndarray | None
    weights: np.ndarray | None


def values_of(stack: pd.DataFrame, given: Any, option: str) -> pd.Series:
    """Return the column that an option names, or the values that it gives."""
    return stack[given] if isinstance(given, str) else as_column(given, len(stack), option)


def structure_of(stack: pd.DataFrame, outcome: pd.Series, roles: Roles, selection: Selection) -> Structure:
    """Read blocks, strata and weights. Rows that lack one, or whose stratum has one group, leave `selection`."""
    weights = None if roles.weights is None else _weights(values_of(stack, roles.weights, "weights"), selection)
    given: list[Any] = roles.named("blocks") or (
        [] if roles.blocks is None or roles.blocks is False else [roles.blocks]
    )
    columns = [values_of(stack, each, "blocks") for each in given]
    for column in columns:
        selection.require(column.notna().to_numpy(), str(column.name), "a missing value")
    strata = None if roles.strata is None else _strata(values_of(stack, roles.strata, "strata"), outcome, selection)

    kept = selection.kept
    columns = [column[kept].reset_index(drop=True) for column in columns]
    times = {column.name: seconds(found) for column in columns if (found := times_in(as_keys(column))) is not None}
    if len(times) > 1:
        raise InputError(f"blocks names several columns of times, {listed(times)}; give the one that orders the rows")
    keys = {str(column.name): _codes(column) for column in columns if column.name not in times}
    return Structure(
        merged(keys) if keys else None,
        next(iter(times.values()), None),
        None if strata is None else pd.factorize(strata[kept])[0],
        None if weights is None else weights[kept],
    )


def connected(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the sets of rows that are linked by a shared code of either kind."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = int(first.max()) + 1
    size = offset + int(second.max()) + 1
    links = coo_array((np.ones(len(first), bool), (first, offset + second.astype(np.int64))), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def _codes(column: pd.Series) -> np.ndarray:
    """Number a column's values. The texts "01" and "1" are two."""
    return pd.factorize(column if column.dtype.kind in "iufM" else categorical(column))[0]


def merged(keys: dict[str, np.ndarray]) -> np.ndarray:
    """Return blocks of the rows that share a value of any column. Nested columns give the coarsest one's blocks."""
    blocks, *others = keys.values()
    for codes in others:
        blocks = connected(blocks, codes)
    sizes = np.bincount(blocks)
    nested = len(sizes) == min(codes.max() + 1 for codes in keys.values())
    if not nested and (len(sizes) < _FEWEST_MERGED_BLOCKS or 2 * sizes.max() > len(blocks)):
        raise InputError(
            f"the blocks {listed(keys)} cross each other: rows that share any of them form {len(sizes):,} "
            f"set{'s' * (len(sizes) > 1)}, the largest with {sizes.max() / len(blocks):.0%} of the rows, which is too "
            "few to permute. Give only the column whose rows are most alike"
        )
    return blocks


def _strata(column: pd.Series, outcome: pd.Series, selection: Selection) -> np.ndarray:
    name, codes = str(column.name), _codes(column)
    selection.require(codes >= 0, name, "a missing value")
    kept = selection.kept
    outcomes = outcome[kept].groupby(codes[kept]).nunique()
    mixed = np.isin(codes, outcomes.index[outcomes > 1])  # the rows whose stratum has more than one group
    # Strata of under four rows on average are most likely a measurement, such as age in days.
    if mixed[kept].mean() < 0.5 and 4 * len(outcomes) > kept.sum():
        raise InputError(
            f"the strata {name!r} have {len(outcomes):,} values in {kept.sum():,} rows, so most rows have none to be "
            "compared with. Give a number to the adjust option instead, or cut it into a few bands"
        )
    if not mixed.any():
        raise InputError(f"no value of the strata {name!r} is in more than one sample, so no rows can be compared")
    selection.require(mixed, name, "a stratum that no other sample has")
    return codes


def _weights(column: pd.Series, selection: Selection) -> np.ndarray:
    numbers = typed(column)
    if numbers.dtype != np.float64:
        raise InputError(f"the weights {column.name!r} must be numbers, not {listed(column.dropna().unique()[:3])}")
    weights = numbers.to_numpy()
    if (wrong := selection.kept & ((weights < 0) | column.isin([np.inf, -np.inf]).to_numpy())).any():
        raise InputError(
            f"the weights {column.name!r} must be finite and not negative, but hold {column[wrong].iloc[0]}"
        )
    selection.require(weights > 0, str(column.name), "a zero or missing weight")
    return weights
