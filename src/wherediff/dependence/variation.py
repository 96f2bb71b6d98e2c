"""Which columns vary between the units of one sample more than independent rows would, and by how much."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from wherediff.dependence.placebos import PLACEBOS, Placebos
from wherediff.dependence.sharing import what_is_left
from wherediff.dependence.units import Units
from wherediff.significance.moments import normal_scores
from wherediff.space.grid import Grid

#: The chance that a kind of unit is taken to matter where it does not; and then, that it is for a given column.
_FALSE_UNITS, _FALSE_COLUMN = 0.005, 0.05
_FEWEST_WAVES, _LEVELS, _RUNS = 4, 6, 16


@dataclass(frozen=True, eq=False)
class Variation:
    """How one kind of unit bears on one contrast. The arrays have a value a feature.

    Attributes
    ----------
    reach
        The factor by which variation among the placebos carries over to the contrast, or 0 if there is none.
    excess
        The design effect of the feature's most dependent score on the contrast, less 1.
    degrees
        Those of that estimate. Of stretches, it is also the number of waves to use.
    """

    units: Units
    placebos: Placebos
    witness: Placebos | None
    reach: np.ndarray
    excess: np.ndarray
    degrees: np.ndarray

    @classmethod
    def of(
        cls, units: Units, placebos: Placebos, witness: Placebos | None, grid: Grid, contrast: np.ndarray
    ) -> Variation | None:
        """Return None unless the units clearly matter for some column. `contrast` has a value a row.

        A column must also vary among the `witness`, which are the placebos of the other sample, if they are given.
        """
        tables = [_scores(grid, feature) for feature in range(len(grid.sizes))]
        ends, sizes = np.cumsum([0, *map(len, tables)]), placebos.sizes

        def sums_in(sample: Placebos) -> np.ndarray:
            return np.array(
                [sample.sums(each[grid.bins[:, place]]) for place, own in enumerate(tables) for each in own]
            )

        chances = _chances(sums := sums_in(placebos), placebos, units)
        if units.key is not None:
            chances[ends[units.key] : ends[units.key + 1]] = 1
        clear = chances * len(chances) < _FALSE_UNITS
        if units.is_file_order and clear.any():
            clear &= _chances(_without_one_run(sums, sizes), placebos, units) < _FALSE_COLUMN
        if not (units.is_given or clear.any()):
            return None
        powers = np.square(sums @ placebos.matrix.values)
        if units.place is None:
            effects = np.square(sums).sum(axis=1) / (sizes.sum() - sizes @ sizes / sizes.sum())
            satterthwaite = np.square(sizes @ sizes) / np.sum(sizes**4.0)
            degrees = np.full(len(sums), min(PLACEBOS, satterthwaite, placebos.matrix.degrees_of_freedom))
        else:
            # A short sample is set against stretches of its own length, of which there are more.
            fewest = max(_FEWEST_WAVES, len(placebos.rows) // (len(contrast) - len(placebos.rows)))
            effects, degrees = _along_waves(powers, fewest)

        best = np.array([start + chances[start:stop].argmin() for start, stop in pairwise(ends)])
        varies = chances[best] * np.diff(ends) < _FALSE_COLUMN
        if witness is not None:
            varies &= np.minimum.reduceat(_chances(sums_in(witness), witness, units), ends[:-1]) < _FALSE_COLUMN
        varies |= units.is_given
        if not varies.any():
            return None
        chosen, reach, shared = np.flatnonzero(varies), np.zeros(len(best)), np.zeros(len(best), bool)
        reach[chosen], shared[chosen] = what_is_left(
            units,
            [tables[feature][best[feature] - ends[feature], grid.bins[:, feature]] for feature in chosen],
            [grid.bins[:, feature] for feature in chosen],
            clear[best[chosen]],
            contrast,
        )
        if units.key is not None and grid.ordered[units.key]:  # after a join, a number is as much a copy as the rest
            reach[units.key] = reach.max()
        effects, degrees = effects[best], degrees[best]
        if units.is_file_order:  # the slowest waves of a sorted column are in both files, and only the quicker count
            effects[shared], degrees[shared] = powers[best[shared]].mean(axis=1), powers.shape[1]
        elif units.place is None:
            reach *= _mates(units.of_row, contrast) / (len(placebos.rows) / len(sizes) - 1 or 1)
        return cls(units, placebos, witness, reach, (effects - 1).clip(0) * reach, degrees) if reach.any() else None


def _scores(grid: Grid, feature: int) -> np.ndarray:
    """Return (scores, bins): a number's location and spread, or marks for a few sets of levels; and one for gaps."""
    counts = grid.counts(feature)
    level = np.arange(len(counts))
    scores = (level % _LEVELS == level[: min(len(counts) - 1, _LEVELS), None]).astype(float)
    if grid.ordered[feature]:
        scores = np.array([location := normal_scores(counts), np.abs(location)], float)
    return np.vstack([scores, level == level[-1]]) if counts[-1] else scores


def _chances(sums: np.ndarray, placebos: Placebos, units: Units) -> np.ndarray:
    """Return each score's p-value among independent rows: by an analysis of variance, or along the slowest waves."""
    sizes = placebos.sizes
    if units.key is not None:  # a column that only rises with the key is no sign, so values meet their neighbours
        first, second = np.arange(len(sizes) // 2 * 2).reshape(-1, 2).T
        steps = sums[:, first] / sizes[first] - sums[:, second] / sizes[second]
        return chdtrc(len(first), np.sum(steps**2 / (1 / sizes[first] + 1 / sizes[second]), axis=1))
    chances = chdtrc(len(sizes) - placebos.cell.max() - 1, np.sum(sums**2 / sizes, axis=1))
    if units.place is None:
        return chances
    totals = np.square(sums @ placebos.matrix.values).cumsum(axis=1)
    counts = _doubling(_FEWEST_WAVES, totals.shape[1])
    return np.minimum(chances, chdtrc(counts, totals[:, counts - 1]).min(axis=1)) * (len(counts) + 1)


def _without_one_run(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Leave out each score's most extreme run of stretches: one class listed apart makes no series."""
    width, places = max(1, len(sizes) // _RUNS), np.arange(len(sizes))
    totals = np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0)))
    start = np.abs(totals[:, width:] - totals[:, :-width]).argmax(axis=1)[:, None]
    kept = (places < start) | (places >= start + width)
    return kept * (sums - sizes * (np.sum(sums * kept, axis=1) / (kept @ sizes))[:, None])


def _doubling(fewest: int, most: int) -> np.ndarray:
    return np.unique((fewest << np.arange(most.bit_length())).clip(max=most))


def _along_waves(powers: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each score's mean power, and the number of waves that it is of.

    The slowest waves are most like the contrast. More of them give a steadier mean, so they are doubled, to one step
    short of where their power is seen to fall.
    """
    counts = _doubling(fewest, powers.shape[1])
    totals = powers.cumsum(axis=1)[:, counts - 1]
    later = np.minimum(np.arange(len(counts) - 1) + 2, len(counts) - 1)
    added = counts[later] - counts[:-1]
    ratios = totals[:, :-1] / counts[:-1] / ((totals[:, later] - totals[:, :-1]) / added).clip(1e-9)
    stop = np.column_stack([fdtrc(counts[:-1], added, ratios) < _FALSE_COLUMN, np.ones(len(powers), bool)]).argmax(
        axis=1
    )
    return totals[np.arange(len(powers)), stop] / counts[stop], counts[stop].astype(float)


def _mates(unit: np.ndarray, contrast: np.ndarray) -> float:
    """Return the number of other rows in a unit. A sample counts as far as the contrast's variance comes from it."""
    sides = contrast > 0, contrast <= 0
    mates = [side.sum() / len(pd.unique(unit[side])) - 1 for side in sides]
    return float(np.average(mates, weights=[contrast[side] @ contrast[side] for side in sides]))
