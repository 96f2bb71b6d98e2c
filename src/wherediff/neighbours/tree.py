"""A k-d tree whose leaves are laid out for `lanes`, in float32 coordinates along the principal axes."""

from typing import NamedTuple

import numpy as np

from wherediff.plumbing.lanes import LANES, aligned
from wherediff.plumbing.runtime import compiled, in_parallel, pieces

#: Splits and boxes use only the leading columns: the others would cost more than they prune.
_BOXED = 32
_VALUES_AT_ONCE = 1 << 19


class Tree(NamedTuple):
    """Nodes in preorder: a node's lower child comes right after it."""

    upper: np.ndarray  # (nodes,) the upper child, or ~leaf
    axes: np.ndarray  # (nodes,) the column that a node splits
    cuts: np.ndarray  # (nodes,) and where
    boxes: np.ndarray  # (nodes, 2, columns) least and greatest coordinates
    tiles: np.ndarray  # (leaves, d, LANES) coordinates, NaN after the last point
    rows: np.ndarray  # (leaves, LANES) the row of each point


def working_coordinates(points: np.ndarray, queries: np.ndarray, exponent: int) -> tuple[np.ndarray, np.ndarray]:
    """Return both sets, whose values are below 2 ** exponent, centred, turned and scaled alike in float32."""
    n, d = points.shape
    scale = 2.0 ** min(40 - exponent, 1000)  # squares then neither overflow nor, beside an outlier, vanish
    few = points[:: -(-n // 15)] * scale
    centre = np.sort(few, axis=0)[len(few) // 2]
    rotation = None
    if min(n, len(queries)) >= max(30 * d, 2048):  # below that, turning costs more than boxes can save
        sample = points[:: n // max(2 * d, 1024)] * scale
        sample -= sample.mean(axis=0)
        rotation = np.linalg.eigh(sample.T @ sample)[1][:, ::-1].copy()

    def moved(values: np.ndarray) -> np.ndarray:
        result = np.empty(values.shape, np.float32)

        def move(rows: slice) -> None:
            part = values[rows] * scale
            part -= centre
            result[rows] = part if rotation is None else part @ rotation

        in_parallel(move, pieces(len(values), -(-_VALUES_AT_ONCE // d)))
        return result

    result = moved(points)
    return result, result if queries is points else moved(queries)


def build(points: np.ndarray) -> Tree:
    """Halve float32 points along their widest column until LANES are left. All leaves but the last are full."""
    n, d = points.shape
    leaves = -(-n // LANES)
    nodes = 2 * leaves - 1
    upper, axes, cuts = np.empty(nodes, np.int32), np.empty(nodes, np.int32), np.empty(nodes, np.float32)
    keys, spans = np.arange(n, dtype=np.int64), np.empty((nodes, 2), np.int64)
    _split(points, points.view(np.int32), keys, spans, upper, axes, cuts)

    rows = keys.take(np.arange(leaves * LANES), mode="clip").astype(np.int32).reshape(leaves, LANES)
    tiles, boxed = aligned((leaves, d, LANES)), min(d, _BOXED)
    least, greatest = np.zeros((2, boxed, leaves + 1), np.float32)
    for part in pieces(leaves, -(-_VALUES_AT_ONCE // (LANES * d))):
        tiles[part] = points.take(rows[part], axis=0).swapaxes(1, 2)
        least.T[part], greatest.T[part] = tiles[part, :boxed].min(axis=2), tiles[part, :boxed].max(axis=2)
    tiles[-1, :, n - (leaves - 1) * LANES :] = np.nan
    # A node's leaves are consecutive. Every other reduction is from one node's end to the next one's start.
    bounds, boxes = (-(-spans // LANES)).ravel(), np.empty((nodes, 2, boxed), np.float32)
    boxes[:, 0] = np.minimum.reduceat(least, bounds, axis=1).T[::2]
    boxes[:, 1] = np.maximum.reduceat(greatest, bounds, axis=1).T[::2]
    return Tree(upper, axes, cuts, boxes, tiles, rows)


@compiled
def descend(upper: np.ndarray, axes: np.ndarray, cuts: np.ndarray, queries: np.ndarray, nodes: np.ndarray) -> None:
    """Move each query's node, 0 at first, down to its leaf. Batches go level by level, to overlap their waits."""
    for start in range(0, len(queries), 256):
        moving = True
        while moving:
            moving = False
            for query in range(start, min(start + 256, len(queries))):
                node = nodes[query]
                if upper[node] >= 0:
                    nodes[query] += 1 + (queries[query, axes[node]] >= cuts[node]) * (upper[node] - node - 1)
                    moving = True


@compiled
def _split(
    points: np.ndarray,
    bits: np.ndarray,
    keys: np.ndarray,
    spans: np.ndarray,
    upper: np.ndarray,
    axes: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Put the rows, which are the low halves of `keys`, in leaf order. The high halves hold the column in hand."""
    spans[0, 0], spans[0, 1] = 0, len(keys)
    for node in range(len(upper)):
        start, stop = spans[node, 0], spans[node, 1]
        if stop - start <= LANES:
            upper[node] = ~(start // LANES)
            continue
        axis, widest, step = 0, -1.0, (stop - start) // 32
        for column in range(min(points.shape[1], _BOXED)):
            total = squares = 0.0
            for taken in range(32):
                value = np.float64(points[np.uint32(keys[start + taken * step]), column])
                total += value
                squares += value * value
            if squares - total * total / 32 > widest:
                axis, widest = column, squares - total * total / 32
        for at in range(start, stop):
            row = np.uint32(keys[at])
            word = np.int64(bits[row, axis])
            keys[at] = (word ^ (word >> 32 & 0x7FFFFFFF)) << 32 | row  # ordered as the floats are, and distinct

        lower_leaves = (stop - start + LANES - 1) // LANES // 2
        middle, low, high = start + lower_leaves * LANES, start, stop - 1
        while low < high:  # quickselect, without a branch to mispredict
            chosen = low + (high * 2654435761 >> 8) % (high - low + 1)
            pivot, below = keys[chosen], low
            keys[chosen] = keys[high]
            for at in range(low, high):
                key = keys[np.uint32(at)]
                keys[np.uint32(at)] = keys[np.uint32(below)]
                keys[np.uint32(below)] = key
                below += key < pivot
            keys[high] = keys[below]
            keys[below] = pivot
            low, high = (below + 1 if below <= middle else low), (below - 1 if below >= middle else high)
        upper[node], axes[node], cuts[node] = node + 2 * lower_leaves, axis, points[np.uint32(keys[middle]), axis]
        spans[node + 1, 0], spans[node + 1, 1] = start, middle
        spans[upper[node], 0], spans[upper[node], 1] = middle, stop
