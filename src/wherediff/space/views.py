"""The neighbourhoods in which rows are counted: balls in all features, and boxes in one or two."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from wherediff.space.combinations import Combinations
from wherediff.space.grid import Grid, Layout, tail_shares
from wherediff.space.neighbourhoods import BALL, BOX, INTERVAL, Rows, Runs, View
from wherediff.space.tiling import Tiling

_LENGTHS = np.unique(np.round(np.sqrt(2) ** np.arange(40)).astype(int))
_BOX_SHARES = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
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
    if d * (d - 1) // 2 <= 20 * most:
        pairs = np.transpose(np.triu_indices(d, 1))
    else:
        pairs = np.unique(np.sort(generator.integers(d, size=(2 * most, 2))), axis=0)
        pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    return pairs[np.sort(generator.permutation(len(pairs))[:most])]


def balls(tiling: Tiling) -> Iterator[View]:
    covered = 0.0  # the largest share of the tiles that a finer resolution's balls hold
    for depth, resolution in enumerate(tiling.resolutions):
        count, reach = resolution.neighbours.shape
        lengths = _LENGTHS[(covered * count < _LENGTHS) & (reach >= _LENGTHS)]
        # Balls that lie together share tiles, which are then still in the cache.
        order = np.lexsort([coarser.parent[:count] for coarser in tiling.resolutions[depth:]])
        starts = np.repeat(order * reach, len(lengths))
        runs = Runs(resolution.neighbours.ravel(), starts, starts + np.tile(lengths, count))
        yield View(BALL, (), count, partial(_ball_tiles, resolution.parent, tiling.of_row), runs)
        covered = reach / count


def _intervals(grid: Grid) -> Iterator[View]:
    n, d = grid.bins.shape
    shares = np.concatenate([np.arange(1, 24) / 24, tail_shares(n, int(3 * np.log(n)))])
    for feature in range(d):
        # A level of one row says nothing by itself, but those levels together do.
        repeated = 0 if grid.ordered[feature] else int(np.sum(grid.counts(feature)[:-1] > 1))
        bins = grid.coarsened(feature, shares, repeated)
        tile_of, runs = partial(_interval_tiles, bins.of_row), _interval_runs(bins.layout)
        yield View(INTERVAL, (feature,), bins.size, tile_of, runs, not grid.ordered[feature])


def _boxes(grid: Grid, generator: np.random.Generator) -> Iterator[View]:
    n, d = grid.bins.shape
    # With more levels, a pair of them would hold under about eight rows.
    most_levels = int(np.clip(np.sqrt(n / 8), 8, 128))
    coarsened = lru_cache(maxsize=None)(partial(grid.coarsened, shares=_BOX_SHARES, most_levels=most_levels))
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
    return Runs.along(_chains(layout, _LENGTHS[:10].tolist()))


@lru_cache
def _box_runs(first: Layout, second: Layout) -> Runs:
    down, across = (_chains(layout, [1, 2] if layout[0] <= 5 else [2]) for layout in (first, second))
    strips, width = [chain[:length] for chain, lengths in down for length in lengths], second[0] + 1
    return Runs.along(
        ([row * width + column for column in chain for row in strip], [len(strip) * n for n in lengths])
        for strip, (chain, lengths) in itertools.product(strips, across)
    )
