"""Whether the samples hold the same units, so that what varies between units cancels.

They do if rows were dealt from one file, if the same users come again, or if both files are merely sorted.
"""

import numpy as np
from scipy.special import chdtrc

from wherediff.dependence.units import Units

#: The rows of two files need not line up, so their stretches are paired coarsely.
_COARSE, _FINE = 16, 64
#: Even in shared units, a real difference leaves this much of their variation.
_LEFT = 0.1
_FALSE_REMAINDER = 0.01
#: Log odds: the most that one pair of bins can give, and those that settle the question.
_MOST_ODDS, _SURE = 2, 6
#: Files that take no more than this many steps between them, each of a standard deviation, are lists of classes.
_CLASSES, _LAG = 16, 4


def what_is_left(
    units: Units, scores: list[np.ndarray], bins: list[np.ndarray], sure: np.ndarray, contrast: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For some columns that vary between units, return how much of that does not cancel, and if the samples share most.

    `sure` marks the columns whose variation is beyond doubt.
    """
    left = np.array([_unpaired(units, score, contrast) for score in scores])
    if units.is_cycle:
        return left, np.zeros(len(left), bool)
    odds = np.array([_roughness(units, each, contrast) for each in bins])
    # Agreement that looks loose is enough if the bins say that the units are shared.
    total = odds.sum()
    shared = left < (0.5 if total > -_SURE else 0.9)
    if units.is_file_order and total > -_SURE:  # two series can agree by luck, or in their seasons alone
        assert units.place is not None
        listed = np.lexsort((units.place, contrast > 0))
        shared &= (left == 0) | (np.array([_turns(each[listed]) for each in bins]) < _CLASSES)
    in_labels = (_roughness(units, each * 4 * _FINE // (each.max() + 1), contrast) for each in units.labels)
    other_units = max(odds.max() + min(total, 0), total / 2, *in_labels) > _SURE or (total > 0 and any(sure & ~shared))
    cancels = (odds < -_SURE / 2) | (shared & (not other_units) & (units.is_file_order or total < -_SURE / 2))
    return np.where(cancels, 0, np.where(shared & (not units.is_file_order), left, 1)), shared


def _pairs(units: Units, stretches: int, contrast: np.ndarray) -> np.ndarray:
    """Number each unit's rows of x, and next its rows of y."""
    unit = units.of_row if units.place is None else np.ceil(units.place * stretches).astype(np.int64)
    return 2 * unit + (contrast > 0)


def _unpaired(units: Units, score: np.ndarray, contrast: np.ndarray) -> float:
    """Return the share of a score's variation between units that remains in the differences of paired units."""
    side, unit = (contrast > 0).astype(int), _pairs(units, _COARSE if units.is_file_order else _FINE, contrast)
    terms = contrast * (1 if units.is_cycle else score - (np.bincount(side, score) / np.bincount(side))[side])
    x, y = np.bincount(unit, terms, unit.max() // 2 * 2 + 2).reshape(-1, 2).T
    between = x @ x + y @ y - (0 if units.is_cycle else terms @ terms)
    left = float(np.clip(1 + 2 * x @ y / between, 1 / len(terms), 1)) if between > 0 else 1.0
    # What remains may be no more than noise. In two files that is the rows' own, since no deal mixed their stretches.
    level = units.is_file_order * (np.bincount(unit, terms) / np.bincount(unit).clip(1))[unit]
    noise = np.bincount(unit // 2, np.square(terms - level))
    count = np.square(noise.sum()) / (noise @ noise + 1e-300)
    is_noise = chdtrc(count, count * np.square(x + y).sum() / (noise.sum() + 1e-300)) > _FALSE_REMAINDER
    return 0.0 if left < 0.5 and is_noise and not units.is_cycle else left


def _turns(bins: np.ndarray) -> float:
    """Return a lower bound on how often a column climbs through its range or falls back, in the order of the rows.

    Rows are further from the fourth next than from the next only where it does. Noise puts them as far from both.
    """
    counts = np.bincount(bins)
    ranks = (counts.cumsum() - counts / 2)[bins] / len(bins)
    growth = np.abs(ranks[_LAG:] - ranks[:-_LAG]) - np.abs(ranks[1 : 1 - _LAG] - ranks[:-_LAG])
    return float((growth.sum() - 3 * np.linalg.norm(growth - growth.mean())) / (_LAG - 1) / max(ranks.std(), 1e-9))


def _roughness(units: Units, bins: np.ndarray, contrast: np.ndarray) -> float:
    """Return the log odds that the samples hold other units, from how a column's neighbouring bins lean.

    If a bin's rows come from few units, and each sample has its own, then it leans to one sample by chance, and the
    next bin to the other. A shift, or any smooth difference, moves neighbouring bins alike.
    """
    bins = (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
    sizes, pair = np.bincount(bins), bins // 2
    lean = contrast - (np.bincount(pair, contrast) / np.bincount(pair))[pair]
    terms, count = lean / np.where(bins % 2, sizes[bins], -sizes[bins]), pair.max() + 1
    parts, part = np.unique(_pairs(units, _FINE, contrast) * count + pair, return_inverse=True)
    by_rows = np.bincount(pair, terms**2) + np.finfo(float).eps * np.mean(contrast**2)
    seen = np.square(np.bincount(pair, terms)) / by_rows
    other = (np.bincount(parts % count, np.square(np.bincount(part, terms))) / by_rows).clip(1)
    same = 1 + _LEFT * (other - 1)
    odds = (seen / same - seen / other + np.log(same / other))[: len(sizes) // 2] / 2
    coarser = _roughness(units, bins // 3, contrast) if len(sizes) > 2 * 3 else 0
    return float(odds.clip(-_MOST_ODDS, _MOST_ODDS).sum() + coarser)
