"""What can go wrong in the columns that are not compared: new gaps, rows or keys loaded twice, and holes in time.

Each is a change only if the other groups never show anything near it, in any stretch of their rows.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from wherediff.table.changes import ALL_COLUMNS, NEGLIGIBLE, Change, Groups
from wherediff.table.frames import spelt

#: "Never shows" means that the worst stretch of the other groups has this many times less.
FOLD = 4
#: A hole is this many times the longest pause of the other groups, and this share of its own group's time.
_PAUSES, _LEAST_HOLE = 3, 0.05
#: In a wider table, rows count as copies if they are equal in this many evenly spaced columns.
_MOST_COLUMNS = 100

#: Takes some rows, and says which of them are marked.
type _Marker = Callable[[np.ndarray], np.ndarray]


def watched(rows: pd.DataFrame, keys: pd.DataFrame, times: pd.DataFrame, groups: Groups) -> Iterator[Change]:
    """`rows` are the compared columns, `keys` those that were left out as bookkeeping, and `times` are in seconds."""
    for name, column in keys.items():
        if column.hasnans:
            yield from _excess(name, "gaps", column.isna().to_numpy().take, groups)
    codes = pd.DataFrame({name: pd.factorize(column)[0] for name, column in keys.items()}, rows.index)
    both = pd.concat([rows.iloc[:, :: 1 + rows.shape[1] // _MOST_COLUMNS], codes], axis=1, ignore_index=True)
    hashes = pd.util.hash_pandas_object(both, index=False)
    again = hashes.duplicated()
    if not (again.any() and (copies := list(_excess(ALL_COLUMNS, "copies", _repeats(hashes), groups)))):
        for name in keys.columns.difference(times.columns, sort=False):
            # A key that repeats anyway, such as a user's, does so more in some samples than in others.
            yield from _excess(name, "copies", _repeats(codes[name]), groups, FOLD**2)
    # Copies of many different rows have a column with about as many values. Where none has, the rows merely take few
    # values, as codes and default records do, and the test sees that.
    elif 2 * both[again].nunique().max() > hashes[again].nunique():
        yield from copies
    for name, column in times.items():
        yield from _holes(str(name), column.to_numpy(), groups)


def _suspects(groups: Groups) -> range:
    """Return the groups that may be at fault. A first that is much the longest is a history, and has seen more."""
    is_history = len(groups.rows[0]) > 2 * np.count_nonzero(groups.of_row)
    return range(int(is_history), len(groups.rows))


def _repeats(codes: pd.Series) -> _Marker:
    """Mark the rows whose code came before among them. A gap, -1, repeats nothing."""
    return lambda rows: (own := codes.take(rows)).duplicated() & (own != -1)


def _excess(name: object, kind: str, marks: _Marker, groups: Groups, fold: int = FOLD) -> Iterator[Change]:
    """Yield a change for the first group in which far more rows are marked than in any stretch of the others.

    The stretches are as long as the group, since longer ones would hold more repeats.
    """
    from scipy.special import bdtrc

    for number in _suspects(groups):
        others = list(groups.rows)
        if not (count := marks(rows := others.pop(number)).sum()):
            continue
        stretches = [part for each in others for part in np.array_split(each, max(1, len(each) // len(rows)))]
        counts, sizes = np.transpose([(marks(part).sum(), len(part)) for part in stretches])
        chance = bdtrc(count - 1, count + counts.sum(), len(rows) / len(groups.of_row))  # a binomial tail
        if count / len(rows) > fold * np.max(counts / sizes) and chance < NEGLIGIBLE / len(groups.rows):
            here = f"{'empty' if kind == 'gaps' else 'repeated'} in {count:,} of the {len(rows):,} rows"
            yield Change(
                str(name),
                kind,
                f"{here} of {groups.names[number]}, against {counts.sum():,} of {sizes.sum():,} elsewhere",
            )
            return


def _holes(name: str, seconds: np.ndarray, groups: Groups) -> Iterator[Change]:
    """Yield a change if one group has a far longer pause between its rows than any other."""
    stamps = [np.unique(own[~np.isnan(own)]) for own in map(seconds.take, groups.rows)]
    if groups.are_windows:  # a hole may lie between two windows, so each starts with the last row of the one before
        stamps[1:] = [np.append(before[-1:], own) for before, own in pairwise(stamps)]
    longest = np.array([np.diff(own).max(initial=0) for own in stamps])
    number = int(longest.argmax())
    own, usual, rows = stamps[number], np.sort(longest)[-2], len(groups.rows[number])
    if number not in _suspects(groups) or not 0 < _PAUSES * usual <= longest[number]:
        return
    share = longest[number] / np.ptp(own)
    chance = rows * (1 - share) ** rows  # that rows at random times leave a hole of this share of their span
    if share > _LEAST_HOLE and chance < NEGLIGIBLE:
        start, end = map(spelt, pd.to_datetime(own[np.diff(own).argmax() :][:2], unit="s").round("s"))
        detail = f"interrupted in {groups.names[number]}, with no row between {start} and {end}"
        yield Change(name, "hole", f"{detail}, while the longest pause elsewhere is {_duration(usual)}")


def _duration(seconds: float) -> str:
    for unit in ("day", "hour", "minute", "second"):
        if (count := seconds / pd.Timedelta(1, unit).total_seconds()) >= 1:
            break
    return f"{count:.3g} {unit}{'s' * bool(count != 1)}"
