"""What one column, or one pair, shows by itself: the held-out log density ratio in the tiles of a view."""

from dataclasses import dataclass

import numpy as np

from wherediff.field.labels import FOLDS, Labels
from wherediff.plumbing.runtime import in_parallel
from wherediff.space import Space
from wherediff.space.neighbourhoods import INTERVAL, View

#: A tile's share of y is drawn towards the pool's as by so many more rows. The best on held-out rows is taken.
_PRIOR_ROWS = np.array([1, 4, 16, 64, 256, 1024])
_MAX_ROWS = 100_000
_MERGED_BINS = 6
#: In nats. The best of hundreds of tables gains about half of this on noise.
_CLEAR_INTERACTION = 10


@dataclass(frozen=True, eq=False)
class Crosstab:
    view: View
    bits: float
    margins: list[float]  # of two crossed features, each one's bits in these same bins


@dataclass(frozen=True, eq=False)
class Crosstabs:
    """
    Attributes
    ----------
    alone
        Each feature's bits.
    pairs
        The tables of two features whose bits clearly exceed the sum of the two's own, the clearest first.
    """

    alone: np.ndarray
    pairs: list[Crosstab]

    @classmethod
    def of(cls, space: Space, labels: Labels) -> Crosstabs:
        slot, weight = labels.slot[:_MAX_ROWS], labels.weight[:_MAX_ROWS]

        def tabulate(view: View) -> Crosstab:
            flat = np.bincount(view.tile_of(slice(_MAX_ROWS)) * (2 * FOLDS) + slot, weight, view.n_tiles * 2 * FOLDS)
            counts = flat.reshape(view.n_tiles, FOLDS, 2)
            groupings = [np.arange(view.n_tiles)]
            if view.kind == INTERVAL and not view.has_levels:  # a slight trend shows only in wide bins
                groupings.append(groupings[0] // _MERGED_BINS)
            sums = [counts.reshape(-1, view.width, FOLDS, 2).sum(axis=axis) for axis in (1, 0)] if view.width else []
            margins = [_fit(each, np.arange(len(each))) for each in sums]
            return Crosstab(view, max(_fit(counts, group) for group in groupings), margins)

        tables = in_parallel(tabulate, [view for view in space.views if view.features])
        alone = np.zeros(len(space.transform.features))
        for table in tables:
            # A pair's bins may suit a feature better than its own do, and must not pass that off as an interaction.
            if bits := [table.bits] if len(table.view.features) == 1 else table.margins:
                np.maximum.at(alone, list(table.view.features), bits)

        def interaction(table: Crosstab) -> float:
            return table.bits - alone[list(table.view.features)].sum()

        a_nat = np.sum(np.square(labels.shares / 2)) / np.log(2) * max(len(labels.in_y) / _MAX_ROWS, 1)
        pairs = [table for table in tables if interaction(table) > _CLEAR_INTERACTION * a_nat]
        return cls(alone, sorted(pairs, key=interaction, reverse=True))


def _fit(counts: np.ndarray, group: np.ndarray) -> float:
    """Return the held-out bits, from (tiles, folds, 2) weights in which groups of tiles are merged."""
    counts = np.add.reduceat(counts, np.flatnonzero(np.diff(group, prepend=-1))).astype(np.float32)
    totals = counts.sum(axis=(0, 1)).clip(1e-9)
    others = counts.sum(axis=1, keepdims=True) - counts
    shares = others.clip(0) / others.sum(axis=0).clip(1e-9)
    chances = shares + (_PRIOR_ROWS / (2 * totals.min())).astype(np.float32)[:, None, None, None]
    logs = np.log2(2 * chances / (chances[..., :1] + chances[..., 1:]))
    return max(float(np.max(logs.reshape(len(logs), -1) @ (counts / (2 * totals)).ravel())), 0.0)
