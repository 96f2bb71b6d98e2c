"""The forms w' K w of one kernel matrix with many weight vectors, a block of its upper triangle at a time."""

from collections.abc import Callable

import numpy as np

from wherediff.design.permutations import Permutations
from wherediff.kernels.gaussian import GaussianKernel
from wherediff.plumbing.lanes import LANES
from wherediff.plumbing.lookup import WORD, as_words, weighted_sums
from wherediff.plumbing.runtime import in_parallel, pieces

_COLUMNS_AT_ONCE = 1024
_WEIGHTS_AT_ONCE = 1 << 21
_SHARDS = 16


def forms_by_products(kernel: GaussianKernel, n: int, count: int, weights: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Return `count` forms in float64. `weights(rows)` gives (rows, count) weights, whose columns sum to 0 in all."""
    step = int(np.clip(_WEIGHTS_AT_ONCE // count, 16, 512))

    def strip(rows: slice) -> np.ndarray:
        # Such weights ignore a constant, and without its 1 a wide kernel keeps all its digits.
        sums = np.expm1(kernel.exponents(rows, rows)) @ weights(rows) / 2
        for columns in pieces(n, step, rows.stop):
            sums += np.expm1(kernel.exponents(rows, columns)) @ weights(columns)
        return 2 * np.einsum("ib,ib->b", sums, weights(rows))

    return _sum_over(strip, pieces(n, step))


def forms_by_lookup(kernel: GaussianKernel, permutations: Permutations) -> np.ndarray:
    """Return the form of each labelling's contrast, from a float32 kernel. All must have the same sample sizes."""
    n = len(permutations.in_y)
    levels = np.array([1 / permutations.n_x[0], -1 / permutations.n_y[0]], np.float32)
    words = np.concatenate([as_words(permutations.labels(rows)) for rows in pieces(n, _COLUMNS_AT_ONCE)])

    def strip(rows: slice) -> np.ndarray:
        sums = np.zeros((permutations.count, rows.stop - rows.start), np.float32)
        for columns in pieces(n, _COLUMNS_AT_ONCE, rows.start):
            block = kernel.block(columns, rows)
            if columns.start == rows.start:
                block[: sums.shape[1]] /= 2
            sums += weighted_sums(block, levels, words[columns.start // WORD :])
        return 2 * np.einsum("bi,ib->b", sums, permutations.contrasts(rows))

    return _sum_over(strip, pieces(n, LANES))


def _sum_over(strip: Callable[[slice], np.ndarray], strips: list[slice]) -> np.ndarray:
    """Strips shrink along the triangle, so they are dealt out in turn."""
    hands = [strips[first::_SHARDS] for first in range(min(_SHARDS, len(strips)))]
    return np.sum(in_parallel(lambda hand: sum(map(strip, hand), np.zeros(1)), hands), axis=0)
