"""Dated events: each finding gets the stretches of time that best explain its rows, and those of one incident merge."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.readers.spellings import wall_clock
from wherediff.results.comparison import EVENT_COLUMNS, Comparison
from wherediff.significance.tallies import log_likelihood_ratio
from wherediff.table import Table
from wherediff.table.changes import Change, changes_in
from wherediff.table.frames import typed
from wherediff.table.roles import Grouping
from wherediff.table.structure import values_of
from wherediff.table.times import as_times

#: A stretch may start or end at about this many of a finding's rows.
_EDGES = 300
#: A number of rows, or a gain in likelihood, is small beside another if it is under this share of it.
_SMALL = 0.25


@dataclass
class _Event:
    """It starts and ends at these rows, in order of time."""

    start: int
    end: int
    kind: str
    region: int
    feature: str
    description: str
    regions: str
    columns: set[str]

    def absorbs(self, other: _Event) -> bool:
        """Take in a finding in the same columns at the same or an adjoining time, or the shortfall that this leaves."""
        shorter, longer = sorted([self.end - self.start, other.end - other.start])
        shared = min(self.end, other.end) - max(self.start, other.start)
        if self.columns & other.columns and shorter >= _SMALL * longer and shared >= -_SMALL * shorter:
            if other.kind == self.kind:
                self.start, self.end = min(self.start, other.start), max(self.end, other.end)
        elif (other.columns and other.kind not in ("fewer", "hole")) or 2 * shared < longer:
            return False
        self.regions = f"{self.regions} {other.regions}".strip()
        return True


def events_of(result: Comparison, table: Table, group: Grouping) -> pd.DataFrame:
    """Return a row an incident, named after its leading finding."""
    times = pd.Series(as_times(typed(wall_clock(values_of(table.given[0], group, "group"))))).array[table.positions]
    order = times.argsort()
    found = [
        _Event(start, end, change.kind, -1, change.column, change.clause, "", {change.column})
        for change in changes_in(result.column_changes)
        for start, end, _ in _stretches(_changed(table, change).take(order))
    ] + [
        _Event(*dated, row.region, row.shifted, row.description, str(row.region), {*result.rules[row.region].columns})
        for row in result.regions.itertuples()
        for dated in _stretches(result.points["region"].take(table.positions[order]) == row.region)
    ]
    events: list[_Event] = []
    for each in sorted(found, key=lambda each: each.kind == "fewer"):
        if not any(event.absorbs(each) for event in events):
            events.append(each)
    listed = pd.DataFrame(events, columns=EVENT_COLUMNS).sort_values("start", ignore_index=True)
    return listed.assign(**{edge: times[order].take(listed[edge]) for edge in ("start", "end")})


def _changed(table: Table, change: Change) -> pd.Series:
    """Mark the rows on one side of a column's change."""
    name, kind, _ = change
    if kind in ("gaps", "emptied", "filled"):
        return table.given[0][name].take(table.positions).isna()
    uncompared = table.identifiers.join(table.times)
    if kind == "copies":
        keys = uncompared.filter(table.left_out.query("reason != 'excluded'")["column"])
        return pd.concat([table.outcome, keys.get(name, keys.join(table.rows))], axis=1).duplicated()
    column = uncompared[name]
    if kind == "hole":  # the rows on either side of it
        own = np.unique(column.dropna())
        return column.isin(own[np.diff(own).argmax() :][:2])
    if kind == "apart":
        return column.rank(pct=True).fillna(0.5)
    return column.isin(column.mode(dropna=False) if kind == "collapsed" else column[table.outcome.cat.codes == 0])


def _stretches(marks: pd.Series) -> Iterator[tuple[int, int, str]]:
    """Yield the run of rows whose share of marks is most unlike the rest's, by a Bernoulli scan, and any repeats."""
    n, rate, marked = len(marks), marks.mean(), np.append(0, marks.cumsum())
    cuts = marked.searchsorted(np.linspace(0, marked[-1], _EDGES))
    edges = np.unique([*cuts, *abs(cuts - 1), n])
    start, stop = edges.take(np.triu_indices(len(edges), 1))
    size, hits = stop - start, marked[stop] - marked[start]
    gain = log_likelihood_ratio(size, hits, rate) + log_likelihood_ratio(n - size, marked[-1] - hits, rate)
    # Naming an end has a cost, so that a change that lasts to the last row is dated so.
    gain -= np.log(len(edges)) * np.sum([start > 0, stop < n], axis=0)
    # The time before a lasting change explains the rows as well as the change does, and a calm as well as its storms.
    allowed, more = size / n <= np.where(start, 1 - _SMALL, _SMALL), hits > rate * size
    while allowed.any():
        best = np.where(allowed, gain, -np.inf).argmax()
        yield start[best], stop[best] - 1, "more" if more[best] else "fewer"
        allowed &= ((start >= stop[best]) | (stop <= start[best])) & (more == more[best])
        allowed &= gain > max(_SMALL * gain[best], np.log(len(gain)))
