"""Rows that are copies of each other, as after drawing with replacement or a careless join."""

import numpy as np
import pandas as pd

from wherediff.neighbours import distinct_rows

#: More equal rows than this are a value that the data take, such as a default record.
_MOST_COPIES = 50
#: In the column with the most values, one that is this many times commoner than usual, such as 0, ties rows by chance.
_SPIKE = 20
_FEWEST_ORIGINALS = 5
_SAMPLE = 10_000
_FEWEST_PAIRS = 20


def find_copies(values: np.ndarray, group: np.ndarray) -> np.ndarray | None:
    """Return a code a row, shared by copies within a group, or None if the equal rows are those of a discrete table."""
    n = len(values)
    first, pile = distinct_rows(np.nan_to_num(values, nan=np.finfo(float).min))
    if n - len(first) < max(_FEWEST_ORIGINALS, n / 200):
        return None
    finest = int(np.argmax([len(pd.unique(column[:_SAMPLE])) for column in values.T]))
    _, value, counts = np.unique(values[:, finest], return_inverse=True, return_counts=True)
    rows = np.flatnonzero(
        (np.bincount(pile)[pile] <= _MOST_COPIES)
        & (counts[value] <= max(_MOST_COPIES, _SPIKE * np.median(counts)))
        & ~np.isnan(values[:, finest])
    )
    own = np.unique(pile[rows] * (group.max() + 1) + group[rows], return_inverse=True)[1]
    within, overall = _pairs(own), _pairs(pile[rows])
    # Equal rows of a discrete table fall in different groups as often as any two rows do.
    by_chance = overall * np.square(np.bincount(group) / n).sum()
    if np.sum(np.bincount(own) > 1) < _FEWEST_ORIGINALS or within < (overall + by_chance) / 2:
        return None
    if within < _pairs_a_step_apart(np.column_stack([values[rows], group[rows]]), finest):
        return None
    codes = len(rows) + np.arange(n)
    codes[rows] = own
    return codes


def find_join(
    values: np.ndarray, ordered: np.ndarray, columns: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return those `columns` in which most rows are copies, while others differ, and each row's code; or None."""
    joined = _joined_columns(values, ordered, columns)
    if not 0 < len(joined) < values.shape[1] or (codes := find_copies(values[:, joined], group)) is None:
        return None
    # If few rows are copies, they hold the rare values of a discrete column, such as odd times in a timetable.
    return (joined, codes) if np.mean(np.bincount(codes)[codes] > 1) > 0.5 else None


def _joined_columns(values: np.ndarray, ordered: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the most `columns` that repeat together, as a customer's do on each of their orders. There may be none.

    One of them is a number with many values. Rows that are equal in it are mostly equal in the others too.
    """
    sample, best = values[:_SAMPLE, columns], columns[:0]
    for key in np.flatnonzero(ordered[columns]):
        order = np.argsort(sample[:, key])
        numbers = sample[order, key]
        copies = np.searchsorted(numbers, numbers, "right") - np.searchsorted(numbers, numbers)
        tied = np.flatnonzero((numbers[1:] == numbers[:-1]) & (copies[1:] <= _MOST_COPIES))
        apart = np.flatnonzero(numbers[1:] > numbers[:-1])
        if min(len(tied), len(apart)) < _FEWEST_PAIRS:
            continue
        steps = np.sign(np.diff(sample[order], axis=0))
        equal, by_chance = (steps[tied] == 0).mean(axis=0), (steps[apart] == 0).mean(axis=0)
        together = (equal > (1 + by_chance) / 2) & (by_chance < 0.75)
        # A column that only rises or falls with the key, such as its logarithm, is no sign of a join.
        unrelated = np.minimum((steps[apart] > 0).mean(axis=0), (steps[apart] < 0).mean(axis=0)) > 0.1
        if np.any(together & unrelated) and together.sum() > len(best):
            best = columns[together]
    return best


def _pairs(code: np.ndarray) -> int:
    sizes = np.bincount(code)
    return int(sizes @ (sizes - 1)) // 2


def _pairs_a_step_apart(values: np.ndarray, finest: int) -> int:
    """Count the pairs that differ only by one column's least step. A discrete table has as many as equal ones."""
    lattice, column = np.nan_to_num(values, nan=np.finfo(float).min), values[:, finest]
    lattice[:, finest] = np.round((column - column.min()) / np.diff(np.unique(column)).min(initial=np.inf)).clip(
        max=2**52
    )
    place = distinct_rows(np.vstack([lattice, lattice + (np.arange(values.shape[1]) == finest)]))[1]
    here, beside = (np.bincount(part, minlength=place.max() + 1) for part in np.split(place, 2))
    return int(here @ beside)
