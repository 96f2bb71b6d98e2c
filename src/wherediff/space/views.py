"""The neighbourhoods in which rows are counted: balls in all features, and boxes in one or two."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np

from wherediff.space.combinations import Combinations
from wherediff.space.grid import FEWEST_IN_TAIL, Grid, Layout, tail_shares
from wherediff.space.neighbourhoods import BALL, BOX, INTERVAL, Rows, Runs, View
from wherediff.space.tiling import Tiling

#: A box's sides are cut where the odds of lying below triple: at 1 : 27, 1 : 9, 1 : 3, the median, and so on.
_BOX_SHARES = tail_shares(27, 7)
#: An interval's ends are among the cuts that part the rows into this many equal bins, and others in the tails.
_EQUAL_BINS = 24
#: A pair of levels should hold about this many rows, and a category keeps at least this many levels.
_ROWS_A_BOX = 8
_MOST_LEVELS = 128
_MAX_PAIRS = 300
_MAX_PAIR_ROWS = 60_000_000


def views_of(tiling: Tiling, grid: Grid, combinations: Combinations, generator: np.random.Generator) -> list[View]:
    return [
        *balls(tiling),
        *_intervals(grid),
        *_boxes(grid, generator),
        *_bands(combinations),
    ]


def some_pairs(d: int, most: int, generator: np.random.Generator) -> np.ndarray:
    """Return (pairs, 2) features: all pairs if they are few enough, else a random choice."""
    total = math.comb(d, 2)
    # On a circle of features, pair number k joins feature k % d to the one that is 1 + k // d places further on.
    places, first = np.divmod(generator.choice(total, min(most, total), replace=False), d)
    return np.unique(np.sort(np.column_stack([first, (first + 1 + places) % d])), axis=0)


def balls(tiling: Tiling) -> Iterator[View]:
    covered = 0.0  # the largest share of the tiles that a finer resolution's balls hold
    for depth, resolution in enumerate(tiling.resolutions):
        count, reach = resolution.neighbours.shape
        lengths = [length for length in _lengths(reach) if length > covered * count]
        # Balls that lie together share tiles, which are then still in the cache.
        order = np.lexsort([coarser.parent[:count] for coarser in tiling.resolutions[depth:]])
        starts = np.repeat(order * reach, len(lengths))
        runs = Runs(resolution.neighbours.ravel(), starts, starts + np.tile(np.array(lengths, int), count))
        yield View(BALL, (), count, partial(_ball_tiles, resolution.parent, tiling.of_row), runs)
        covered = reach / count


def _intervals(grid: Grid) -> Iterator[View]:
    n, d = grid.bins.shape
    shares = np.concatenate(
        [np.arange(1, _EQUAL_BINS) / _EQUAL_BINS, tail_shares(n / FEWEST_IN_TAIL, int(3 * np.log(n)))]
    )
    for feature in range(d):
        # A level of one row says nothing by itself, but those levels together do.
        repeated = 0 if grid.ordered[feature] else int(np.sum(grid.counts(feature)[:-1] > 1))
        bins = grid.coarsened(feature, shares, repeated)
        tile_of, runs = partial(_interval_tiles, bins.of_row), _interval_runs(bins.layout)
        yield View(INTERVAL, (feature,), bins.size, tile_of, runs, not grid.ordered[feature])


def _boxes(grid: Grid, generator: np.random.Generator) -> Iterator[View]:
    n, d = grid.bins.shape
    most_levels = int(np.clip(np.sqrt(n / _ROWS_A_BOX), _ROWS_A_BOX, _MOST_LEVELS))
    coarsened = cache(partial(grid.coarsened, shares=_BOX_SHARES, most_levels=most_levels))
    for first, second in some_pairs(d, min(_MAX_PAIRS, _MAX_PAIR_ROWS // n), generator).tolist():
        down, across = coarsened(first), coarsened(second)
        tile_of = partial(_box_tiles, down.of_row, across.of_row, across.size)
        runs, has_levels = _box_runs(down.layout, across.layout), not grid.ordered[[first, second]].all()
        yield View(BOX, (first, second), down.size * across.size, tile_of, runs, has_levels, across.size)


def _bands(combinations: Combinations) -> Iterator[View]:
    """Intervals of a difference or a ratio, which are oblique boxes in its two features."""
    for term, view in zip(combinations.terms, _intervals(combinations.grid), strict=True):
        yield replace(view, kind=BOX, features=term.features)


def _ball_tiles(parent: np.ndarray, finest: np.ndarray, rows: Rows) -> np.ndarray:
    return parent[finest[rows]]


def _interval_tiles(bins: np.ndarray, rows: Rows) -> np.ndarray:
    return bins[rows].astype(np.intp)


def _box_tiles(down: np.ndarray, across: np.ndarray, width: int, rows: Rows) -> np.ndarray:
    return (down[rows] * np.uint16(width) + across[rows]).astype(np.intp)


def _lengths(most: int) -> list[int]:
    """Return how many tiles a neighbourhood may have: the powers of the square root of 2, up to `most`."""
    return sorted({length for power in range(2 * most.bit_length()) if (length := round(2 ** (power / 2))) <= most})


def _chains(layout: Layout, inner_lengths: Sequence[int]) -> list[tuple[list[int], list[int]]]:
    """Of a number, every tail and the inner intervals of the given lengths. Of a category, each level. And the gaps."""
    count, ordered, has_gaps = layout
    bins, gaps = list(range(count)), [([count], [1])] * has_gaps
    if not ordered:
        return [([level], [1]) for level in bins] + gaps
    chains = [(bins[:-1], bins[1:]), (bins[:0:-1], bins[1:])]
    for start in range(1, count - 1):
        if lengths := [length for length in inner_lengths if start + length < count]:
            chains.append((bins[start : start + lengths[-1]], lengths))
    return chains + gaps


@lru_cache
def _interval_runs(layout: Layout) -> Runs:
    return Runs.along(_chains(layout, _lengths(layout[0])))


@lru_cache
def _box_runs(first: Layout, second: Layout) -> Runs:
    down, across = (_chains(layout, [1, 2] if layout[0] <= 5 else [2]) for layout in (first, second))
    strips, width = [chain[:length] for chain, lengths in down for length in lengths], second[0] + 1
    return Runs.along(
        ([row * width + column for column in chain for row in strip], [len(strip) * n for n in lengths])
        for strip, (chain, lengths) in itertools.product(strips, across)
    )
