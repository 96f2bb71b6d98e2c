"""The columns that a file is sorted by. They vary slowly from row to row, but make no series."""

import numpy as np

_MOST_DEPTH = 2
_MOST_ROWS = 100_000
_FEW_RUNS = 20
#: A key that changes in more than this share of the rows has runs too short to be sorted within.
SHORT_RUNS = 0.25


def sort_keys(values: np.ndarray, ordered: np.ndarray, columns: list[int], groups: list[np.ndarray]) -> list[int]:
    """Return those `columns` of `values` that most groups are sorted by. `groups` holds each one's rows, in order."""
    groups = [rows[:_MOST_ROWS] for rows in groups]
    # For each step from a row to the next: whether a key that is already known changes there.
    ends = [np.zeros(len(rows) - 1, bool) for rows in groups]

    def is_key(column: int) -> bool:
        votes = sum(
            _is_sorted(values[:, column][rows], own, ordered=ordered[column])
            for rows, own in zip(groups, ends, strict=True)
        )
        return 2 * votes > len(groups)

    keys = list[int]()
    for _ in range(_MOST_DEPTH):
        if not (found := [column for column in columns if column not in keys and is_key(column)]):
            break
        keys += found
        ends = [np.any(np.diff(values[rows[:, None], keys], axis=0) != 0, axis=1) for rows in groups]
        if np.mean([float(own.mean()) for own in ends if len(own)] or [1]) > SHORT_RUNS:
            break
    return keys


def _is_sorted(values: np.ndarray, ends: np.ndarray, *, ordered: bool) -> bool:
    """Say whether a column has a few long runs, nearly always moves one way, or never returns to a level.

    The steps at the `ends` of an earlier key's runs do not count.
    """
    filled = ~np.isnan(values)
    steps = np.sign(np.diff(values[filled]))
    steps = steps[(steps != 0) & ~ends[filled[1:]][-len(steps) or len(ends) :]]
    if not ends.any() and (len(steps) < _FEW_RUNS or (not ordered and len(steps) < len(np.unique(values)))):
        return True
    if len(steps) < _FEW_RUNS:
        return False
    return bool(abs(steps.mean()) > 0.9 or np.count_nonzero(np.diff(steps)) < len(steps) / 1000)
