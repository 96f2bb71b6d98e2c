"""Find which rows belong together: by an identifier, as copies, in time, in the order of the rows, or by a join.

Resemblance is measured within each group, so that a difference between the groups is not taken for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from wherediff.design.copies import find_copies, find_join
from wherediff.design.outcome import Outcome
from wherediff.design.runs import find_runs
from wherediff.design.scores import as_numbers, centred_by, column_scores, sums_by
from wherediff.design.series import Memory, drifts, memory, series_scale
from wherediff.design.sort_keys import SHORT_RUNS, sort_keys
from wherediff.design.units import nested
from wherediff.readers.table import listed
from wherediff.seeds import stream
from wherediff.table import Table
from wherediff.table.structure import merged

#: Blocks are this many times as long as the series' memory, unless that would leave fewer than `_WANTED` in all.
#: Half as many blocks are accepted if that lets them reach half of this length.
_MEMORIES_A_BLOCK = 6
_WANTED = 24
#: All groups together must be this many memories long, or a change cannot be told from a slow wander.
_FEWEST_MEMORIES = 16
#: If means of m rows are dependent and means of 4 m are not, the memory is taken to be at most this many times m.
_SCALES_AHEAD = 32
#: A later kind of blocks replaces an earlier one only if it inflates the variance this many times more.
_CLEARLY_MORE = 1.5
_SECONDS_IN = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_CALENDAR = np.array(
    [1, 2, 5, 10, 30, *(60 * np.array([1, 2, 5, 10, 30, 60, 120, 180, 360, 720])), 86_400, 172_800, 259_200]
    + [604_800 * 2**power for power in range(12)]
)
#: Larger times are dates, in seconds since 1970. Smaller ones, which would be before 1973, are plain numbers.
_A_DATE = 1e8


class Dependence(NamedTuple):
    """Which rows belong together, and a sentence that says why."""

    blocks: np.ndarray | None  # each row's, or None for independent rows
    sentence: str
    correlation: float = 0.0  # between neighbouring blocks, if they are stretches, which are numbered in order of time
    crossed: Dependence | None = None  # a second kind of block


def find_dependence(table: Table, outcome: Outcome, seed: int) -> Dependence:
    """Return the user's blocks if there are any, and otherwise those that the rows call for."""
    if table.block_times is not None:
        rows = _Rows.of(table, outcome, seed)
        timed = rows.stretches(rows.in_order(table.block_times), "Rows close in time belong together", 1)
        if table.blocks is None:
            return timed
        assert timed.blocks is not None
        blocks = merged({"the times": timed.blocks, "the other blocks": table.blocks})
        return Dependence(blocks, f"The {blocks.max() + 1:,} blocks that share no time count as independent.")
    if table.blocks is not None:
        return Dependence(table.blocks, f"The {len(np.unique(table.blocks)):,} given blocks count as independent.")
    if table.independent:
        return Dependence(None, "The rows count as independent, as was asked.")
    rows = _Rows.of(table, outcome, seed)
    best = Dependence(None, "No dependence among the rows was found, so they count as independent.")
    found, most = [(each, rows.inflation(each.blocks)) for each in _candidates(table, rows)], np.zeros(1)
    for each, inflation in found:
        if inflation.mean() > _CLEARLY_MORE * most.mean():
            best, most = each, inflation
    # Another kind may matter more for one column. Keep the coarser of two nested kinds, such as users in households,
    # and both of two crossed ones, such as users and days.
    for each, inflation in found:
        chosen, other = best.blocks, each.blocks
        assert chosen is not None and other is not None
        count = len(np.unique(other))
        beyond = np.max(inflation / most.clip(1))
        if beyond > _CLEARLY_MORE and chdtrc(count, count * beyond) * len(most) < 0.05 and rows.one_sided(other):
            if nested(chosen, other):
                best, most = each, inflation
            elif not nested(other, chosen):
                sentence = f"{best.sentence} {each.sentence} Both kinds of block count."
                return best._replace(sentence=sentence, crossed=each)
    return best


def _candidates(table: Table, rows: _Rows) -> Iterator[Dependence]:
    for name, column in table.identifiers.items():
        codes = column.cat.codes.to_numpy(np.int64)
        codes = np.unique(np.where(codes < 0, -1 - np.arange(len(codes)), codes), return_inverse=True)[1]
        # Blocking by an identifier that does not matter costs little power, so the threshold is lenient.
        if rows.resemblance(codes) < 0.05:
            what = f"its {column.nunique():,} values count as independent, and not the rows"
            yield Dependence(codes, f"Rows with the same {name!r} resemble each other, so {what}.")
    if (copies := find_copies(rows.values, rows.group)) is not None:
        extra = len(copies) - len(np.unique(copies))
        yield Dependence(copies, f"{extra:,} rows are copies of others, so each counts together with its original.")
    timed = False
    for name, column in table.times.items():
        order = rows.in_order(column.ffill().bfill().to_numpy(float))
        tied = np.unique(order.times, return_inverse=True)[1]
        scale = rows.series_scale(order, sorted_by_hand=False) or int(rows.resemblance(tied) < 0.001)
        if scale and not rows.cancels(order.times):
            timed = True
            yield rows.stretches(order, f"Rows that are close in {name!r} resemble each other", scale)
    if timed:
        return
    order = rows.in_order(table.positions.astype(float))
    unsorted = rows.within_keys(order)
    if (scale := unsorted.series_scale(order, sorted_by_hand=True)) and not unsorted.cancels(order.times):
        yield rows.stretches(order, "Neighbouring rows resemble each other, as in a series", scale, sorted_by_hand=True)
    else:
        yield from _unnamed_clusters(rows, order)


def _unnamed_clusters(rows: _Rows, order: _Order) -> Iterator[Dependence]:
    """Yield runs and joins. Not for a series: what repeats in it is a timetable, whose changes are findings."""
    if not order.keys and (runs := rows.runs(order)) is not None:
        what = f"{runs.max() + 1:,} runs count as independent, and not the rows"
        yield Dependence(runs, f"The rows come in runs of similar ones, so {what}.")
    if join := find_join(rows.values, rows.ordered, np.unique(rows.source), rows.group):
        joined, copies = join
        what = f"their {len(np.unique(copies)):,} combinations count as independent, and not the rows"
        yield Dependence(copies, f"Rows repeat in {listed(rows.columns[joined], 5)}, as after a join, so {what}.")


class _Order(NamedTuple):
    """The rows in order of time, or of their place in the file."""

    times: np.ndarray
    groups: list[np.ndarray]  # each group's rows, earliest first
    keys: list[int]  # the columns that the groups are then sorted by


@dataclass(frozen=True, eq=False)
class _Rows:
    """The compared columns as numbers, and some of them as scores that are centred within groups and strata."""

    columns: pd.Index
    values: np.ndarray
    ordered: np.ndarray
    scores: np.ndarray
    source: np.ndarray  # each score's column
    covariates: np.ndarray  # their columns, by which a file may be sorted too
    group: np.ndarray
    seed: int

    @classmethod
    def of(cls, table: Table, outcome: Outcome, seed: int) -> _Rows:
        frame, compared = table.with_covariates, table.rows.shape[1]
        ordered = np.array([dtype != "category" for dtype in frame.dtypes])
        scores, source = column_scores(table.rows, stream(seed, "dependence"))
        sets = outcome.level if table.strata is None else outcome.level * (table.strata.max() + 1) + table.strata
        scores = centred_by(np.unique(sets, return_inverse=True)[1], scores)
        covariates = np.arange(compared, len(ordered))
        return cls(frame.columns, as_numbers(frame), ordered, scores, source, covariates, outcome.level, seed)

    def resemblance(self, code: np.ndarray) -> float:
        """Return the p-value of an analysis of variance between the codes, within the groups."""
        block = np.unique(code * (self.group.max() + 1) + self.group, return_inverse=True)[1]
        sizes = np.bincount(block)
        between, within = len(sizes) - self.group.max() - 1, len(block) - len(sizes)
        total = np.square(self.scores).sum(axis=0, dtype=float)
        if min(between, within) < 2 or not (varies := total > 1e-3).any():
            return 1.0
        explained = (np.square(sums_by(block, self.scores)) / sizes[:, None]).sum(axis=0)
        ratios = (explained / between / ((total - explained).clip(1e-9) / within))[varies]
        return float(fdtrc(between, within, ratios).min() * len(ratios))

    def inflation(self, blocks: Any) -> np.ndarray:
        """Return each score's design effect: the variance of its groups' contrasts by blocks, over that by rows."""
        blocks = np.unique(blocks, return_inverse=True)[1]
        terms = self._contrasts()
        return np.square(sums_by(blocks, terms)).sum(axis=0) / np.square(terms).sum(axis=0).clip(1e-9)

    def one_sided(self, blocks: np.ndarray) -> bool:
        """Say whether most rows are in blocks that one group has alone."""
        return bool(pd.Series(self.group).groupby(blocks).transform("nunique").eq(1).mean() > 0.5)

    def cancels(self, times: np.ndarray) -> bool:
        """Say whether the groups run side by side and share their ups and downs, as when rows are dealt at random."""
        if not self._side_by_side(times):
            return False
        count = min(40, len(times) // 8)
        blocks = pd.Series(times).rank(method="min").to_numpy(np.int64) * count // (len(times) + 1)
        count, effects = len(np.unique(blocks)), self.inflation(blocks)
        return bool(chdtrc(count, count * effects.max()) * len(effects) > 0.05)

    def in_order(self, times: np.ndarray) -> _Order:
        rows = np.lexsort((times, self.group))
        groups = np.split(rows, np.flatnonzero(np.diff(self.group[rows])) + 1)
        columns = np.union1d(self.source, self.covariates).astype(int).tolist()
        return _Order(times, groups, sort_keys(self.values, self.ordered, columns, groups))

    def within_keys(self, order: _Order) -> _Rows:
        """Centre the scores within the runs of any column that the file is sorted by, such as a class or a store."""
        rows = np.concatenate(order.groups)
        steps = [np.diff(self.values[rows, key]) != 0 for key in order.keys]
        if not (runs := [changes for changes in steps if 0 < changes.mean() < SHORT_RUNS]):
            return self
        run = np.empty(len(rows), np.int64)
        run[rows] = np.r_[0, np.logical_or.reduce(runs).cumsum()]
        scores = centred_by(run, self.scores)
        # A column that correlates with a second key would still rise in every run, so the keys are regressed out.
        own = scores[:, np.isin(self.source, order.keys)]
        return replace(self, scores=scores - own @ np.linalg.lstsq(own.T @ own, own.T @ scores, 1e-4)[0])

    def series_scale(self, order: _Order, *, sorted_by_hand: bool) -> int:
        """Return `series.series_scale` in this order, apart from the sort keys."""
        if not (free := ~np.isin(self.source, order.keys)).any():
            return 0
        scores = self.scores if free.all() else self.scores[:, free]
        parts = [scores[rows] for rows in order.groups]
        scale = series_scale(parts, stream(self.seed, "series"), sorted_by_hand=sorted_by_hand)
        return scale or (0 if sorted_by_hand or len(parts) != 2 else drifts(parts))

    def runs(self, order: _Order) -> np.ndarray | None:
        """Return each row's run, if the rows lie in clusters that no column names."""
        found = find_runs((self.scores[rows] for rows in order.groups), stream(self.seed, "runs"))
        if found is None or self._side_by_side(order.times):
            return None
        run = np.empty(len(self.group), np.int64)
        run[np.concatenate(order.groups)] = np.cumsum(np.concatenate([np.diff(own, prepend=-1) for own in found])) - 1
        return run

    def stretches(self, order: _Order, cause: str, scale: int, *, sorted_by_hand: bool = False) -> Dependence:
        """Cut time into blocks that are long against its memory. Means of `scale` rows were seen to be dependent."""
        dated = order.times.min() > _A_DATE
        times = order.times if dated else pd.Series(order.times).rank(method="min").to_numpy()
        tick = np.diff(np.unique(times)).min(initial=np.ptp(times) or 1)
        # Groups that run side by side share their blocks. Otherwise a block lies within one group's unbroken stretch.
        shared = self._side_by_side(times)
        track, stretch = (np.zeros(len(times), int),) * 2 if shared else (self.group, self._unbroken(times))
        span = float(np.median(np.ptp(_ends(times, track), axis=0))) + tick
        tracks = max(2, track.max() + 1)
        a_row, limit = span * (track.max() + 1) / len(times), span / max(2, _FEWEST_MEMORIES / tracks)

        lengths = _CALENDAR if dated and span > 100 else tick * 2.0 ** np.arange(40)
        # In a sorted file, much longer blocks would correlate because of its classes, and not because of the series.
        longest = min(limit, _SCALES_AHEAD * scale * a_row if sorted_by_hand else np.inf)
        last = max(0, np.searchsorted(lengths, longest, "right") - 1)
        first = min(np.searchsorted(lengths, max(tick, scale * a_row / 2)), max(last, np.searchsorted(lengths, tick)))
        lengths, most = lengths[first : max(first, last) + 2], lengths[max(first, last)]
        free, series = ~np.isin(self.source, order.keys), track
        scores = self._contrasts() if shared else self.scores
        if not shared and (panel := self._panel(times)) is not None:
            series = np.unique(track * len(times) + panel, return_inverse=True)[1]
            scores = centred_by(series, scores)
        rows = np.lexsort((times, series))
        elapsed = (times - _ends(times, track)[0, track])[rows]
        found = Memory(most, free[free], 0)
        if free.any():
            found = memory(scores[rows][:, free], series[rows], elapsed, lengths)
        shortest, wanders = min(found.length, most), found.wanders
        wandering = bool(wanders.any() and 2 * longest >= limit and 3 * tracks < _FEWEST_MEMORIES)

        turns = bool(stretch.max() + 1 >= 3 * (track.max() + 1))
        if wandering and turns:  # groups that take turns were probably assigned in turns as long as the shorter ones
            length = np.quantile(np.ptp(_ends(times, stretch), axis=0), 0.3, method="lower") + tick
        elif wandering:
            length = np.ceil(span / 3 / tick) * tick
        elif 3 * tracks >= _WANTED and _MEMORIES_A_BLOCK * shortest > span / 2:
            length = np.ceil(span / 2 / tick) * tick  # among many groups, such as weeks, two blocks of each are enough
        else:
            fit = span / np.maximum(3, np.array([_WANTED, _WANTED / 2]) / tracks) // shortest
            length = shortest * np.clip(max(fit[0], min(fit[1], _MEMORIES_A_BLOCK // 2)), 1, _MEMORIES_A_BLOCK)
        start, end = _ends(times, stretch)[:, stretch]
        # A short remainder joins the block before it.
        piece = np.minimum((times - start) // length, np.maximum(np.round((end + tick - start) / length) - 1, 0))
        blocks = np.unique(stretch * (piece.max() + 1) + piece, return_inverse=True)[1]
        size = _duration(length) if dated else f"about {len(times) / (blocks.max() + 1):,.0f} rows"
        what = f"{blocks.max() + 1:,} stretches of {size} count as independent, and not the rows"
        if wandering and not turns:
            slow = listed(self.columns[np.unique(self.source[free][wanders])], 5)
            cause, what = f"{cause}, and there is a slow wander in {slow}", f"only {what}"
        return Dependence(blocks, f"{cause}, so {what}.", found.correlation(length))

    def _contrasts(self) -> np.ndarray:
        """Return what each row adds to the scores' differences between the first half of the groups and the second."""
        later = self.group > self.group.max() // 2
        return self.scores * (later - later.mean()).astype(np.float32)[:, None]

    def _panel(self, times: np.ndarray) -> np.ndarray | None:
        """Return the levels of a category, such as the sensor, of which each has one row at each time."""
        moment = pd.factorize(times)[0]
        for level in self.values.T[~self.ordered].astype(np.int64) + 1:
            slots = (count := len(pd.unique(level))) * (moment.max() + 1)
            if count > 1 and 0.8 * slots < 0.95 * len(times) < len(pd.unique(moment * (level.max() + 1) + level)):
                return level
        return None

    def _unbroken(self, times: np.ndarray) -> np.ndarray:
        """Number the stretches of time that hold one group."""
        order, stretch = np.lexsort((self.group, times)), np.empty(len(times), np.int64)
        stretch[order] = np.r_[0, np.cumsum(np.diff(self.group[order]) != 0)]
        return stretch

    def _side_by_side(self, times: np.ndarray) -> bool:
        """Say whether the groups take turns every few times, or share them."""
        rarest = pd.Series(times).groupby(self.group).nunique().min()
        return bool(self._unbroken(times).max() > max(2 * self.group.max() + 1, rarest / 4))


def _ends(times: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Return the first and the last time of each code."""
    return pd.Series(times).groupby(code).agg(["min", "max"]).to_numpy().T


def _duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in _SECONDS_IN.items() if seconds % size == 0), ("second", 1))
    if seconds > 100 * size:  # an odd length reads better in a larger unit
        unit, size = next((unit, size) for unit, size in _SECONDS_IN.items() if seconds >= size)
    return f"{seconds / size:.3g} {unit}{'s' * bool(seconds != size)}"
