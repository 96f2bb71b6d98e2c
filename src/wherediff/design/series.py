"""Rows in order: whether they form a series, and how long a stretch of one stands by itself."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, chdtrc, ndtri

#: The chance of taking independent rows for a series.
_FALSE_SERIES = 0.001
_WINDOW = 16
_MOST_WINDOWS = 400
_WIDE_WINDOWS = 48
_PARTS = 12
_SHUFFLES = 7
#: A series shows in at least this share of the windows of means. The steps of a grouped file fall in fewer.
_PREVALENT = 0.8
#: Neighbouring blocks whose means correlate less than this are nearly independent.
_WEAK = 0.2
#: A slow wander counts as dependence from this share of the variance. A weaker one can show as a difference.
_MUCH = 0.3
#: Polynomials of degree 2 and up. The straight line is left out, since sorting a file gives trends to its columns.
_POLYNOMIALS = np.linalg.qr(np.vander(np.linspace(-1, 1, _WINDOW), increasing=True))[0][:, 2:].T.astype(np.float32)
#: The variance of a window's mean degree for normal rows, whose shares by polynomial follow Dirichlet's law.
_NORMAL_DEGREE_VARIANCE = np.arange(len(_POLYNOMIALS)).var() / (len(_POLYNOMIALS) / 2 + 1)
#: For a series whose correlation decays exponentially: block lengths, in decay times, and how far the means of
#: neighbouring blocks of those lengths correlate.
_DECAY_TIMES = np.geomspace(1e-2, 1e4, 200)
_CORRELATIONS = np.expm1(-_DECAY_TIMES) ** 2 / (2 * (_DECAY_TIMES + np.expm1(-_DECAY_TIMES)))
#: `prewhitened` looks at the next stretches only, and would overshoot with a higher correlation.
_MOST_CORRELATION = 0.4


class Memory(NamedTuple):
    """How long a series remembers."""

    length: float  # from which neighbouring blocks are nearly uncorrelated
    wanders: np.ndarray  # for each feature: whether the longest blocks still correlate, and hold much of its variance
    decay: float  # the time in which the slowest feature's correlation falls to 1 / e, or 0 if none shows

    def correlation(self, length: float) -> float:
        """Return how far the means of neighbouring blocks of this length still correlate."""
        if not self.decay:
            return 0.0
        return min(float(np.interp(length / self.decay, _DECAY_TIMES, _CORRELATIONS)), _MOST_CORRELATION)


def prewhitened(contrasts: np.ndarray, stretch: np.ndarray, track: np.ndarray, correlation: float) -> np.ndarray:
    """Take from each unit's centred (units, count) contrasts a share of those in the stretches before and after it.

    Neighbouring stretches correlate, and only the observed labels keep neighbours together, so they vary more than
    their null copies. Filtering the contrasts equals filtering every feature, which leaves its stretches uncorrelated.
    Units are neighbours only on one `track`, such as one of two series that run side by side.
    """
    order = np.lexsort((stretch, track))
    follows = (np.diff(stretch[order]) == 1) & (np.diff(track[order]) == 0)
    earlier, later = order[:-1][follows], order[1:][follows]
    filtered = contrasts.copy()
    filtered[earlier] -= correlation / 2 * contrasts[later]
    filtered[later] -= correlation / 2 * contrasts[earlier]
    return filtered


def series_scale(features: list[np.ndarray], generator: np.random.Generator, *, sorted_by_hand: bool) -> int:
    """Return the largest m for which means of m rows form a series, or 0. `features` has an array for each group.

    Within a short window the rows of a sorted or grouped file are exchangeable, and those of a series are not: they
    vary slowly. Each window has one vote, against shuffles of itself, so one run of odd rows cannot decide.
    """
    found, scale, width = 0, 1, features[0].shape[1]
    while True:
        windows = np.concatenate([_grouped(each, _WINDOW) for each in features])
        if scale == 1:
            short = len(windows) < _WIDE_WINDOWS
            found = int((short and _steps_grow(features)) or (not sorted_by_hand and _is_smooth(windows, generator)))
        # If windows of means are few, each may hold a step between two classes of a sorted file. So more are needed.
        if len(windows) < (_WIDE_WINDOWS if sorted_by_hand and scale > 1 and not found else 12):
            return found
        power = _spectra(windows, generator)
        slow = power[:, :, :4].sum(axis=2) / (power.sum(axis=2) + 1e-6)
        slow = np.concatenate([slow, slow.mean(axis=-1, keepdims=True)], axis=-1)
        slow += 1e-4 * generator.random(slow.shape, np.float32)  # breaks ties evenly
        votes = np.sum(slow[0] > np.median(slow[1:], axis=0), axis=0).max()
        clear = bdtrc(votes - 1, power.shape[1], 0.5) * (width + 1) < _FALSE_SERIES / 2
        if clear and (scale == 1 or votes >= _PREVALENT * power.shape[1]):
            found = scale
        features, scale = [_grouped(each, 4).mean(axis=1) for each in features], 4 * scale


def memory(features: np.ndarray, group: np.ndarray, elapsed: np.ndarray, lengths: np.ndarray) -> Memory:
    """Try blocks of the rising `lengths` until neighbours are nearly uncorrelated, or else settle for the last.

    Rows are in order of group and then of time, and `features` are centred within groups. The next length must agree,
    since a daily cycle passes through no correlation on its way to a negative one.
    """
    critical, last, settled = ndtri(1 - 0.025 / features.shape[1]), np.full(features.shape[1], np.inf), 0
    wandering, variance = list[np.ndarray](), np.square(features, dtype=float).sum(axis=0).clip(1e-9)
    decay = 0.0
    for place, length in enumerate(lengths):
        starts = np.flatnonzero(np.r_[True, (np.diff(elapsed // length) != 0) | (np.diff(group) != 0)])
        sums, follows = np.add.reduceat(features, starts), np.diff(group[starts]) == 0
        count = max(1, follows.sum())
        products = np.einsum("ij,ij->j", sums[1:][follows], sums[:-1][follows], dtype=float)
        # Centring leaves independent blocks with a slightly negative correlation.
        correlation = products / np.square(sums, dtype=float).sum(axis=0).clip(1e-9) + 1 - count / len(starts)
        clear = np.abs(correlation) > critical / np.sqrt(count)
        if (highest := correlation[clear].max(initial=0)) > 0:
            highest -= (1 - highest**2) / np.sqrt(count)  # the highest of several is high by about its standard error
            decay = max(decay, length / np.interp(-highest, -_CORRELATIONS, _DECAY_TIMES))
        settled = 0 if np.any(clear & ((np.abs(correlation) > _WEAK) | (correlation > last))) else settled + 1
        if settled == 2:
            return Memory(lengths[place - 1], np.zeros(features.shape[1], bool), decay)
        between = (np.square(sums) / np.diff(starts, append=len(features))[:, None]).sum(axis=0) / variance
        between -= len(starts) / len(features)  # the share that independent rows would have
        last, wandering = correlation, [*wandering[-1:], clear & (correlation > 0) & (between > _MUCH)]
    return Memory(lengths[-1], np.logical_or.reduce(wandering), decay)


def drifts(features: list[np.ndarray]) -> int:
    """Cut each group into twelfths. Return their size if one feature's means stray from a line in every group, or 0.

    A faint, slow wander shows in no short window. A step or an outage in one group alone is a finding instead.
    """
    size, pvalues = min(map(len, features)) // _PARTS, list[np.ndarray]()
    if size < _WINDOW:
        return 0
    for each in features:
        parts = _grouped(each, len(each) // _PARTS)[:_PARTS]
        curved = np.linalg.qr(np.vander(np.arange(_PARTS), 2), "complete")[0][:, 2:].T @ parts.mean(axis=1)
        noise = parts.var(axis=1, ddof=1).mean(axis=0).clip(1e-9) / parts.shape[1]
        pvalues.append(chdtrc(len(curved), np.square(curved).sum(axis=0) / noise))
    return size * bool(np.max(pvalues, axis=0).min() ** len(features) * features[0].shape[1] < _FALSE_SERIES)


def _spectra(windows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return (orders, windows, degrees, features): the variance by polynomial, as observed and then shuffled."""
    windows = windows[:: 1 + len(windows) // _MOST_WINDOWS]
    orders = generator.permuted(np.tile(np.arange(_WINDOW), (_SHUFFLES + 1, len(windows), 1)), axis=-1)
    orders[0] = np.arange(_WINDOW)
    return np.square(_POLYNOMIALS @ windows[np.arange(len(windows))[:, None], orders])


def _is_smooth(windows: np.ndarray, generator: np.random.Generator) -> bool:
    """Say whether the windows' variance lies in lower polynomials than that of their shuffles.

    This sees a weaker series than a vote does, but also the steps of a grouped file, so it is for rows with times.
    """
    if len(windows) < 4:
        return False
    power = _spectra(windows, generator)
    degree = np.einsum("owdf,d->owf", power, np.arange(len(_POLYNOMIALS))) / (power.sum(axis=2) + 1e-6)
    degree = np.concatenate([degree, degree.mean(axis=-1, keepdims=True)], axis=-1)
    # A rare level lies in so few windows that its shuffles may vary little by chance. Normal rows set the floor.
    floor = _NORMAL_DEGREE_VARIANCE * degree.shape[1] / np.r_[np.ones(power.shape[-1]), power.shape[-1]]
    spread = np.sqrt(np.maximum(degree[1:].var(axis=0, ddof=1).sum(axis=0), floor) * (1 + 1 / _SHUFFLES))
    z = (degree[1:].mean(axis=0) - degree[0]).sum(axis=0) / spread
    return bool(z.max() > ndtri(1 - _FALSE_SERIES / len(z)))


def _steps_grow(features: list[np.ndarray]) -> bool:
    """Say whether rows differ more from the fourth next than from the next. This needs fewer rows than a vote."""
    signs = np.concatenate([np.sign(abs(each[4:] - each[:-4]) - abs(each[1:-3] - each[:-4])) for each in features])
    signs = np.column_stack([signs, signs.mean(axis=1)]) if len(signs) else signs
    # Neighbouring signs share rows, which adds about a third to the variance of their sum.
    spread = np.sqrt(1.4 * np.square(signs).sum(axis=0)).clip(1)
    return bool(np.max(signs.sum(axis=0) / spread) > ndtri(1 - _FALSE_SERIES / signs.shape[1]))


def _grouped(rows: np.ndarray, size: int) -> np.ndarray:
    return rows[: len(rows) // size * size].reshape(-1, size, rows.shape[1])
