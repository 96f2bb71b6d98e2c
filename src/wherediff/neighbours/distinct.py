"""Which rows of a matrix are copies of each other."""

import numpy as np

from wherediff.plumbing.runtime import compiled


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each distinct row's first occurrence, in ascending order, and each row's number among them.

    So `points[first][inverse]` equals `points`. Rows are compared by value: -0.0 equals 0.0.
    """
    points = np.require(points, np.float64, ["C", "W"])
    first, inverse = np.empty((2, len(points)), np.int64)
    table = np.zeros(2 << len(points).bit_length(), np.int32)
    count = _number_rows(points, points.view(np.uint64), table, first, inverse)
    return first[:count], inverse


@compiled
def _number_rows(
    points: np.ndarray, bits: np.ndarray, table: np.ndarray, first: np.ndarray, inverse: np.ndarray
) -> int:
    """Look each row up in an open hash table, which holds row numbers plus one."""
    n, d = points.shape
    mask, half, odd = len(table) - 1, np.uint64(32), np.uint64(0x9E3779B97F4A7C15)
    # Hashing all rows first lets the table's cache misses overlap.
    for row in range(n):
        code = np.uint64(0)
        for column in range(d):
            word = (bits[row, column] if points[row, column] != 0 else np.uint64(0)) + np.uint64(column) * odd
            word = (word ^ (word >> half)) * odd
            code += (word ^ (word >> half)) * odd
        inverse[row] = np.int64(code >> half) & mask
    count = 0
    for row in range(n):
        slot = inverse[row]
        while table[slot]:
            earlier, column = first[table[slot] - 1], 0
            while column < d and points[row, column] == points[earlier, column]:
                column += 1
            if column == d:
                break
            slot = (slot + 1) & mask
        if not table[slot]:
            first[count] = row
            count += 1
            table[slot] = count
        inverse[row] = table[slot] - 1
    return count
