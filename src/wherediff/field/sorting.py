"""A sort for kernels that handle a category's levels. Numba's own takes a second to compile."""

import numpy as np

from wherediff.plumbing.runtime import subroutine


@subroutine
def sort_by(order: np.ndarray, count: int, keys: np.ndarray) -> None:
    """Put the first `count` indices in ascending order of their keys, and of themselves if tied (Shell's sort)."""
    gap = count
    while gap > 1:
        gap = (gap + 2) // 3
        for start in range(gap, count):
            index, at = order[start], start
            while at >= gap:
                other = order[at - gap]
                if keys[other] < keys[index] or (keys[other] == keys[index] and other < index):
                    break
                order[at], at = other, at - gap
            order[at] = index
