"""The forms w' K w of one kernel matrix with many weight vectors, a block of its upper triangle at a time."""

from collections.abc import Callable

import numpy as np

from wherediff.kernels.gaussian import GaussianKernel
from wherediff.lanes import LANES, aligned, load, plus, plus_product, spread, store
from wherediff.permutations import Permutations
from wherediff.runtime import compiled, in_parallel, pieces

_WORD = 32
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
    """Return the form of each labelling's contrast, from a float32 kernel. All must have the same sample sizes.

    A weight then takes two values, so four rows of the kernel have only 16 weighted sums. Tabulating them turns
    four multiplications and additions into one addition (the method of the Four Russians).
    """
    n, count = len(permutations.in_y), permutations.count
    levels = np.array([1 / permutations.n_x[0], -1 / permutations.n_y[0]], np.float32)
    place = 1 << np.arange(_WORD, dtype=np.uint32)
    words = np.empty((-(-n // _WORD), count), np.uint32)
    for word, rows in zip(words, pieces(n, _WORD), strict=True):
        np.einsum("i,ib->b", place[: rows.stop - rows.start], permutations.labels(rows), out=word)

    def strip(rows: slice) -> np.ndarray:
        size, sums, tables = rows.stop - rows.start, aligned((count, LANES)), aligned((_WORD // 4, 16, LANES))
        sums[:] = 0
        for columns in pieces(n, _COLUMNS_AT_ONCE, rows.start):
            block = kernel.block(columns, rows)
            if columns.start == rows.start:
                block[:size] /= 2
            if size < LANES:
                block = np.pad(block, [(0, 0), (0, LANES - size)])
            _add_weighted_rows(block, levels, words[columns.start // _WORD :], tables, sums)
        return 2 * np.einsum("bi,ib->b", sums[:, :size], permutations.contrasts(rows))

    return _sum_over(strip, pieces(n, LANES))


def _sum_over(strip: Callable[[slice], np.ndarray], strips: list[slice]) -> np.ndarray:
    """Strips shrink along the triangle, so they are dealt out in turn."""
    hands = [strips[first::_SHARDS] for first in range(min(_SHARDS, len(strips)))]
    return np.sum(in_parallel(lambda hand: sum(map(strip, hand), np.zeros(1)), hands), axis=0)


@compiled
def _add_weighted_rows(
    block: np.ndarray, levels: np.ndarray, words: np.ndarray, tables: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums[b]` each row of `block`, times the level that its bit in `words[:, b]` picks."""
    for word in range((len(block) + _WORD - 1) // _WORD):
        for table in range(_WORD // 4):
            store(tables, (table, 0, 0), spread(0.0))
            for bit in range(4):
                row = word * _WORD + 4 * table + bit
                values = load(block, (row, 0)) if row < len(block) else spread(0.0)
                for entry in range(1 << bit):
                    so_far = load(tables, (table, entry, 0))
                    store(tables, (table, entry, 0), plus_product(so_far, values, levels[0]))
                    store(tables, (table, entry + (1 << bit), 0), plus_product(so_far, values, levels[1]))
        for b in range(len(sums)):
            bits, total = words[word, b], load(sums, (b, 0))
            for table in range(_WORD // 4):
                total = plus(total, load(tables, (table, bits >> 4 * table & 15, 0)))
            store(sums, (b, 0), total)
