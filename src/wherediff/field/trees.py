"""Gradient-boosted trees on binned terms, for what the other parts of the Field have left."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wherediff.field.sorting import sort_by
from wherediff.field.terms import Terms
from wherediff.plumbing.runtime import compiled

_RATE = 0.4
_RIDGE = 3.0
#: A split must raise the log-likelihood by this many nats, beyond what its choice of term and levels gains on noise.
_LEAST_GAIN = 2.0
#: The first few need not, since an interaction may show nothing in its first split.
_FREE_LEAVES = 6
_MAX_TERMS = 48
_MAX_ROWS = 100_000
_MAX_LEAVES = 31


class Booster:
    """Trees fitted to the rows that have weight, from the logits given.

    Attributes
    ----------
    logits
        Of the `held` rows, after the trees so far.
    """

    def __init__(
        self, terms: Terms, in_y: np.ndarray, weight: np.ndarray, logits: np.ndarray, held: np.ndarray
    ) -> None:
        rows = np.flatnonzero(weight)[:_MAX_ROWS]
        self._in_y, self._weight, self._logits, self.logits = in_y[rows], weight[rows], logits[rows], logits[held]
        chosen = np.arange(len(terms.terms))
        if len(chosen) > _MAX_TERMS:
            sample = rows[: 20_000_000 // len(chosen)]
            bins, slopes = np.ascontiguousarray(terms.bins[:, sample].T), self._slopes()[: len(sample)]
            totals = _histogram(bins, terms.starts, np.arange(len(sample), dtype=np.uint32), slopes)
            gains = [_split(totals, terms.starts[at : at + 2], terms.ordered[at:]).gain for at in range(len(chosen))]
            chosen = np.sort(np.argsort(gains)[-_MAX_TERMS:])
        self._bins, self._held_bins = (np.ascontiguousarray(terms.bins[chosen][:, part].T) for part in (rows, held))
        self._starts, self._ordered = np.append(0, np.diff(terms.starts)[chosen].cumsum()), terms.ordered[chosen]

    def grow(self, count: int) -> None:
        for _ in range(count):
            if not self._add_tree():
                break

    def _add_tree(self) -> bool:
        """Add one tree to both sets of logits, splitting the most promising leaf first. Return whether it split."""
        slopes, least = self._slopes(), np.log(len(self._ordered)) + _LEAST_GAIN
        rows, held = ([np.arange(len(bins), dtype=np.uint32)] for bins in (self._bins, self._held_bins))
        totals = [_histogram(self._bins, self._starts, rows[0], slopes)]
        splits = [_split(totals[0], self._starts, self._ordered)]
        while len(splits) < _MAX_LEAVES:
            gains = [split.gain for split in splits]
            if max(gains) <= (least if len(splits) >= _FREE_LEAVES else 0):
                break
            leaf = gains.index(max(gains))
            parts, held_parts = (
                splits[leaf].parts(self._bins, rows[leaf]),
                splits[leaf].parts(self._held_bins, held[leaf]),
            )
            # The smaller part is counted, and the larger is what remains.
            smaller = int(len(parts[0]) > len(parts[1]))
            rows[leaf], held[leaf] = parts[1 - smaller], held_parts[1 - smaller]
            rows.append(parts[smaller])
            held.append(held_parts[smaller])
            totals.append(_histogram(self._bins, self._starts, rows[-1], slopes))
            totals[leaf] -= totals[-1]
            splits[leaf] = _split(totals[leaf], self._starts, self._ordered)
            splits.append(_split(totals[-1], self._starts, self._ordered))
        for split, own, own_held in zip(splits, rows, held, strict=True):
            _add(self._logits, own, split.step)
            _add(self.logits, own_held, split.step)
        return len(splits) > 1

    def _slopes(self) -> np.ndarray:
        """Return (rows, 2): the log-likelihood's gradient and its curvature."""
        chance = expit(self._logits)
        return np.column_stack([self._weight * (self._in_y - chance), self._weight * chance * (1 - chance)])


class _Split(NamedTuple):
    """The best way to split a leaf, and the step that its logits take if it stays whole."""

    gain: float  # in nats
    term: int
    step: float
    left: np.ndarray  # whether each of the term's bins goes left

    def parts(self, bins: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that go left and the others, each in their order. `rows` is overwritten."""
        others = np.empty_like(rows)
        count = _partition(rows, bins, self.term, self.left, others)
        return rows[:count], others[: len(rows) - count]


def _split(totals: np.ndarray, starts: np.ndarray, ordered: np.ndarray) -> _Split:
    size = starts[-1] - starts[0]
    left = np.empty(size, bool)
    gain, term, step = _best_split(totals, starts, ordered, np.empty(size, np.intp), np.empty(size), left)
    return _Split(gain, term, step, left)


def _histogram(bins: np.ndarray, starts: np.ndarray, rows: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    totals = np.zeros((starts[-1], 2))
    _add_slopes(bins, starts, rows, slopes, totals)
    return totals


@compiled
def _add_slopes(bins: np.ndarray, starts: np.ndarray, rows: np.ndarray, slopes: np.ndarray, totals: np.ndarray) -> None:
    for row in rows:
        gradient, curvature = slopes[row, 0], slopes[row, 1]
        for term in range(bins.shape[1]):
            at = np.uint32(starts[term] + bins[row, term])
            totals[at, 0] += gradient
            totals[at, 1] += curvature


@compiled
def _add(logits: np.ndarray, rows: np.ndarray, step: float) -> None:
    for row in rows:
        logits[row] += step


@compiled
def _partition(rows: np.ndarray, bins: np.ndarray, term: int, left: np.ndarray, others: np.ndarray) -> int:
    count = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[count] = others[at - count] = row
        count += left[bins[row, term]]
    return count


@compiled
def _best_split(
    totals: np.ndarray, starts: np.ndarray, ordered: np.ndarray, order: np.ndarray, ratios: np.ndarray, left: np.ndarray
) -> tuple[float, int, float]:
    """Return the numbers of a `_Split`, and fill in `left`. `order` and `ratios` are scratch space."""
    gradient = curvature = 0.0
    for at in range(starts[0], starts[1]):
        gradient, curvature = gradient + totals[at, 0], curvature + totals[at, 1]
    most, best_term = 0.0, 0
    for term in range(len(starts) - 1):
        own, noise = totals[starts[term] : starts[term + 1]], 0.0
        for at in range(len(own)):
            order[at] = at
        if not ordered[term]:
            for at in range(len(own)):
                ratios[at] = own[at, 0] / (own[at, 1] + _RIDGE)
                noise += 0.15 * own[at, 1] / (own[at, 1] + 0.1)
            sort_by(order, len(own), ratios)
        for gaps_left in range(1 + (ordered[term] and own[-1, 1] > 1e-9)):
            g, h, cut = gaps_left * own[-1, 0], gaps_left * own[-1, 1], -1
            bar = 2 * (most + noise) + gradient**2 / (curvature + _RIDGE)
            for at in range(len(own) - 1):
                g, h = g + own[order[at], 0], h + own[order[at], 1]
                near, far = h + _RIDGE, curvature - h + _RIDGE
                fit = g * g * far + (gradient - g) ** 2 * near
                if fit > bar * near * far:
                    bar, cut = fit / (near * far), at
            if cut >= 0:
                most, best_term = (bar - gradient**2 / (curvature + _RIDGE)) / 2 - noise, term
                for at in range(len(own)):
                    left[order[at]] = at <= cut
                left[len(own) - 1] |= gaps_left > 0
    return most, best_term, _RATE * gradient / (curvature + _RIDGE)
