"""A region that spans well separated populations is reported as one region for each.

In many dimensions the graph has a few edges between any two populations, and a basin follows them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wherediff.regions.extent import CellSet, Outline, Outliner
from wherediff.regions.search import Found
from wherediff.scan import Scan
from wherediff.scan.cells import principal_axes

#: The density between two populations is at most this share of that in the sparser one.
_VALLEY = 0.25
_SMALLEST_PART = 0.1
_BINS = 16
_FEWEST_CELLS = 100


def by_population(found: Found, scan: Scan, outliner: Outliner, alpha: float, depth: int = 2) -> Iterator[Found]:
    """Split the region at its deepest valley if each part is a significant region by itself."""
    shape, rows = found.outline.shape, found.outline.rows
    if depth and isinstance(shape, CellSet) and (held := np.unique(shape.cells.of_row[rows])).size >= _FEWEST_CELLS:
        beyond = _beyond_valley(shape.cells.centres, held)
        parts = [
            Outline(CellSet(shape.cells, shape.inside & half), rows & half[shape.cells.of_row], found.outline.score)
            for half in (beyond, ~beyond)
        ]
        scores = [outliner.score(found.seed, part.rows) for part in parts]
        if min(scores) > 0:
            pvalues = scan.pvalues_within([part.rows for part in parts], np.full(2, found.side))
            if pvalues.max() <= alpha:
                for index in np.argsort(scores)[::-1]:
                    part = replace(found, outline=parts[index], pvalue=float(pvalues[index]))
                    yield from by_population(part, scan, outliner, alpha, depth - 1)
                return
    yield found


def _beyond_valley(centres: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Return which centres lie beyond the deepest valley of the held ones along any axis; none without a valley."""
    deepest, beyond = _VALLEY, np.zeros(len(centres), bool)
    for values in (*centres.T, *(centres @ principal_axes(centres[held], 2)).T):
        ordered = np.sort(values[held])
        if np.count_nonzero(np.diff(ordered)) < _FEWEST_CELLS / 2:  # a gap between discrete values is no valley
            continue
        counts, edges = np.histogram(ordered, _BINS, tuple(ordered[[len(held) // 100, -1 - len(held) // 100]]))
        below, above = counts.cumsum() - counts, counts[::-1].cumsum()[::-1] - counts
        shoulder = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        depths = (counts + 2 * np.sqrt(counts) + 1) / shoulder.clip(1)  # an upper bound, so that noise is no valley
        depths[np.minimum(below, above) < _SMALLEST_PART * len(held)] = np.inf
        if depths.min() < deepest:
            lowest = np.flatnonzero(depths == depths.min())
            middle = lowest[len(lowest) // 2]
            deepest, beyond = depths.min(), values > edges[middle : middle + 2].mean()
    return beyond
