"""The float32 pass: LANES queries walk the tree together, and each keeps the points that may be its nearest.

A box turns away the queries that it cannot serve. Where boxes never do, what is left is a blocked exhaustive
search, so there is no method to choose.
"""

import numpy as np

from wherediff.neighbours.tree import Tree
from wherediff.plumbing.lanes import (
    LANES,
    WIDE,
    append,
    at_most,
    first_lane,
    lane_count,
    larger,
    load,
    minus,
    plus_product,
    plus_square,
    spread,
    store,
)
from wherediff.plumbing.runtime import subroutine

_ROUNDING = 2.0**-24
_COLUMNS_IN_CACHE = 64


@subroutine
def doubt(squared: float, norm: float, d: int) -> tuple[float, float]:
    """Return the float32 squared distances between which a point may truly be on either side of one at `squared`.

    Rounding the coordinates moves a distance by a share of the query's `norm`, and summing by a share of itself.
    """
    distance = np.sqrt(np.float64(squared))
    error = _ROUNDING * (6 * norm + (1.5 * d + 24) * distance) + 1e-15
    return max(distance - error, 0.0) ** 2, (distance + error) ** 2


@subroutine
def sweep(
    tree: Tree,
    queries: np.ndarray,
    norms: np.ndarray,
    homes: np.ndarray,
    wanted: int,
    slack: float,
    squared: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    bounds: np.ndarray,
    work: np.ndarray,
    integers: np.ndarray,
) -> bool:
    """List, for up to LANES queries, all points within a bound that surely holds the `wanted` nearest and their ties.

    `homes` are the queries' own leaves, as ascending nodes. Return False if ties overfill the lists, `squared` and
    `rows`. A box counts as `slack` times as far away as it is. `work` and `integers` are scratch space.
    """
    upper, axes, cuts, boxes, tiles, tile_rows = tree
    size, d = queries.shape
    pending, masks, limits, active = integers[0], integers[1], integers[2], integers[3]
    across = LANES  # below this row of `work` are a leaf's distances; from it on, the queries column by column
    store(bounds, (0,), spread(np.inf))
    pending[0], masks[0], depth = 0, -1 if size == LANES else (1 << size) - 1, 1
    for query in range(size):
        counts[query], limits[query] = 0, wanted + wanted // 4
        for column in range(boxes.shape[2]):
            work[across + column, query] = queries[query, column]
        # Each query starts in its own leaf, which gives it a good bound at once.
        if query == 0 or homes[query] != homes[query - 1]:
            pending[depth], masks[depth] = homes[query], 0
            depth += 1
        masks[depth - 1] |= 1 << query

    from_root = False
    while depth:
        depth -= 1
        from_root |= depth == 0
        node = pending[depth]
        gaps = spread(0.0)
        for column in range(boxes.shape[2]):
            at = load(work, (across + column, 0))
            outside = larger(minus(boxes[node, 0, column], at), minus(at, boxes[node, 1, column]))
            gaps = plus_square(gaps, larger(outside, 0.0))
        mask = masks[depth] & at_most(plus_product(0.0, gaps, slack * slack), load(bounds, (0,)))
        if mask == 0:
            continue
        if upper[node] >= 0:
            lower_first = 2 * lane_count(mask & at_most(load(work, (across + axes[node], 0)), cuts[node]))
            near, far = (node + 1, upper[node]) if lower_first >= lane_count(mask) else (upper[node], node + 1)
            pending[depth], pending[depth + 1], masks[depth], masks[depth + 1] = far, near, mask, mask
            depth += 2
            continue

        leaf, n_active = ~upper[node], 0
        while mask:
            active[n_active] = first_lane(mask)
            n_active += not from_root or homes[np.uint32(active[n_active])] != node
            mask &= mask - 1
        _measure(tiles, leaf, queries, active, n_active, work)
        for slot in range(n_active):
            query = active[slot] & LANES - 1  # the compiler then sees that it is not negative
            distances = load(work, (slot, 0))
            hits = at_most(distances, bounds[query])
            if hits:
                append(squared, (query, counts[query]), distances, hits)
                append(rows, (query, counts[query]), load(tile_rows, (leaf, 0)), hits)
                counts[query] += lane_count(hits)
                if counts[query] > limits[query]:
                    _tighten(squared, rows, counts, bounds, query, wanted, norms[query], d)
                    limits[query] = counts[query] + counts[query] // 2
                    if limits[query] + 2 * LANES > squared.shape[1]:
                        return False
    for query in range(size):
        if counts[query] > wanted + wanted // 8:
            _tighten(squared, rows, counts, bounds, query, wanted, norms[query], d)
    return True


@subroutine(forceinline=True)
def _measure(
    tiles: np.ndarray, leaf: int, queries: np.ndarray, active: np.ndarray, n_active: int, out: np.ndarray
) -> None:
    """Write the squared distances from each active query to a leaf. Unlike products, differences never cancel."""
    fours = n_active // 4 * 4 if WIDE else 0
    for slot in range(0, fours, 4):
        a, b = np.uint32(active[slot]), np.uint32(active[slot + 1])
        c, e = np.uint32(active[slot + 2]), np.uint32(active[slot + 3])
        to_a = to_b = to_c = to_e = spread(0.0)
        for column in range(tiles.shape[1]):
            at = load(tiles, (leaf, column, 0))
            to_a = plus_square(to_a, minus(at, queries[a, column]))
            to_b = plus_square(to_b, minus(at, queries[b, column]))
            to_c = plus_square(to_c, minus(at, queries[c, column]))
            to_e = plus_square(to_e, minus(at, queries[e, column]))
        store(out, (slot, 0), to_a)
        store(out, (slot + 1, 0), to_b)
        store(out, (slot + 2, 0), to_c)
        store(out, (slot + 3, 0), to_e)
    for start in range(0, tiles.shape[1], _COLUMNS_IN_CACHE):
        for slot in range(fours, n_active):
            a, to_a = np.uint32(active[slot]), load(out, (slot, 0)) if start else spread(0.0)
            for column in range(start, min(start + _COLUMNS_IN_CACHE, tiles.shape[1])):
                to_a = plus_square(to_a, minus(queries[a, np.uint32(column)], load(tiles, (leaf, column, 0))))
            store(out, (slot, 0), to_a)


@subroutine
def _tighten(
    squared: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    bounds: np.ndarray,
    query: int,
    wanted: int,
    norm: float,
    d: int,
) -> None:
    """Bisect for a bound that holds few more than the wanted points, and drop those beyond it."""
    count, low, high = counts[query], np.float32(0), bounds[query]
    store(squared, (query, count), spread(np.nan))
    if high == np.inf:
        high = low
        for at in range(count):
            high = max(high, squared[query, at])
    inside = count
    while inside > wanted + wanted // 16 and high - low > high * np.float32(2**-14) + np.float32(1e-30):
        middle, nearer = np.float32(0.5) * (low + high), 0
        for start in range(0, count, LANES):
            nearer += lane_count(at_most(load(squared, (query, start)), middle))
        low, high, inside = (low, middle, nearer) if nearer >= wanted else (middle, high, inside)
    bounds[query] = min(bounds[query], doubt(high, norm, d)[1])
    kept = 0
    for start in range(0, count, LANES):
        distances, numbers = load(squared, (query, start)), load(rows, (query, start))
        hits = at_most(distances, bounds[query])
        append(squared, (query, kept), distances, hits)
        append(rows, (query, kept), numbers, hits)
        kept += lane_count(hits)
    counts[query] = kept
