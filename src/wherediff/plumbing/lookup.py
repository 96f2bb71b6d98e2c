"""Sums of rows under many weightings at once, where every weight takes one of two values.

Four rows then have only 16 weighted sums. Tabulating them turns four multiplications and additions into one
addition (the method of the Four Russians), which outruns a matrix product.
"""

import numpy as np

from wherediff.plumbing.lanes import LANES, aligned, load, plus, plus_product, spread, store
from wherediff.plumbing.runtime import compiled

#: The rows whose choices one integer holds, and those whose weighted sums one table holds.
WORD, _ROWS = 32, 4
_ENTRIES = 2**_ROWS


def as_words(choices: np.ndarray) -> np.ndarray:
    """Pack (rows, count) zeros and ones into (words, count), with a bit for each of 32 rows."""
    words = np.zeros(((len(choices) + WORD - 1) // WORD, choices.shape[1]), np.uint32)
    _pack(choices, words)
    return words


@compiled
def _pack(choices: np.ndarray, words: np.ndarray) -> None:
    for row in range(len(choices)):
        source, target, place = choices[row], words[row // WORD], np.uint32(row % WORD)
        for b in range(len(source)):
            target[b] |= np.uint32(np.uint32(source[b]) << place)


def weighted_sums(block: np.ndarray, levels: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return (count, columns) float32: the sum of the block's rows, each times the level that its bit picks."""
    rows, columns = block.shape
    groups, count = -(-columns // LANES), words.shape[1]
    if columns != LANES:  # a group of lanes at a time, padded with zeros
        padded = np.zeros((rows, groups * LANES), np.float32)
        padded[:, :columns] = block
        block = padded.reshape(rows, groups, LANES).swapaxes(0, 1)
    lanes = np.ascontiguousarray(block, np.float32).reshape(groups, rows, LANES)
    sums, tables = aligned((groups, count, LANES)), aligned((WORD // _ROWS, _ENTRIES, LANES))
    sums[:] = 0
    for group in range(groups):
        _add_weighted_rows(lanes[group], levels, words, tables, sums[group])
    return sums.swapaxes(0, 1).reshape(count, -1)[:, :columns]


@compiled
def _add_weighted_rows(
    block: np.ndarray, levels: np.ndarray, words: np.ndarray, tables: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums[b]` each row of `block`, times the level that its bit in `words[:, b]` picks."""
    for word in range((len(block) + WORD - 1) // WORD):
        for table in range(WORD // _ROWS):
            store(tables, (table, 0, 0), spread(0.0))
            for bit in range(_ROWS):
                row = word * WORD + _ROWS * table + bit
                values = load(block, (row, 0)) if row < len(block) else spread(0.0)
                for entry in range(1 << bit):
                    so_far = load(tables, (table, entry, 0))
                    store(tables, (table, entry, 0), plus_product(so_far, values, levels[0]))
                    store(tables, (table, entry + (1 << bit), 0), plus_product(so_far, values, levels[1]))
        for b in range(len(sums)):
            bits, total = words[word, b], load(sums, (b, 0))
            for table in range(WORD // _ROWS):
                total = plus(total, load(tables, (table, bits >> _ROWS * table & _ENTRIES - 1, 0)))
            store(sums, (b, 0), total)
