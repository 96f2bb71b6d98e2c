"""What can go wrong in the columns that are not compared: new gaps, rows or keys loaded twice, and holes in time.

Each is a change only if the other groups never show anything near it, in any stretch of their rows.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from wherediff.table.changes import ALL_COLUMNS, NEGLIGIBLE, Change, Groups

#: "Never shows" means that the worst stretch of the other groups has this many times less.
FOLD = 4
#: A shorter hole, as a share of its group's time, is a pause.
_LEAST_HOLE = 0.05
#: Rows that are equal in this many columns, from all over a wider table, are copies.
_MOST_COLUMNS = 100


def watched(rows: pd.DataFrame, keys: pd.DataFrame, times: pd.DataFrame, groups: Groups) -> Iterator[Change]:
    """`rows` are the compared columns, `keys` those that were left out as labels, and `times` are in seconds."""
    for name, column in keys.items():
        gaps = column.isna().to_numpy()
        yield from _new(name, "gaps", "empty in", gaps.__getitem__, groups) if gaps.any() else ()
    codes = pd.DataFrame({name: pd.factorize(column)[0] for name, column in keys.items()}, rows.index)
    rows = rows.iloc[:, :: 1 + rows.shape[1] // _MOST_COLUMNS]
    whole = pd.util.hash_pandas_object(pd.concat([rows, codes], axis=1, ignore_index=True), index=False).to_numpy()
    again = pd.Series(whole).duplicated().to_numpy()
    copies = list(_new(ALL_COLUMNS, "copies", "repeated in", _repeats(whole), groups)) if again.any() else []
    # Rows that pile up on a few values, such as a default record, are a difference in those values, and not copies.
    if copies and 2 * max([*rows[again].nunique(), *codes[again].nunique()]) > len(pd.unique(whole[again])):
        yield from copies
    for name in [] if copies else keys.columns.difference(times.columns, sort=False):
        # A key that repeats anyway, such as a user's, does so more in some samples than in others.
        yield from _new(name, "copies", "repeated in", _repeats(codes[name].to_numpy()), groups, FOLD**2)
    for name, column in times.items():
        yield from _holes(str(name), column.to_numpy(), groups)


def _candidates(groups: Groups) -> Iterator[tuple[str, np.ndarray, list[np.ndarray]]]:
    """Yield each group's name and rows, and the other groups'.

    A first group that is much the longest is a history. It has seen more than the rest, which is no change.
    """
    for number, (name, rows) in enumerate(zip(groups.names, groups.rows, strict=False)):
        if number or len(rows) <= 2 * (len(groups.of_row) - len(rows)):
            yield name, rows, groups.rows[:number] + groups.rows[number + 1 :]


def _repeats(codes: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return what marks, among some rows, those whose code came before. A gap, -1, repeats nothing."""
    return lambda rows: pd.Series(codes[rows]).duplicated().to_numpy() & (codes[rows] != -1)


def _new(
    name: object, kind: str, what: str, marks: Callable[..., np.ndarray], groups: Groups, fold: int = FOLD
) -> Iterator[Change]:
    """Yield a change for the first group in which far more rows are marked than in any stretch of the others."""
    from scipy.special import bdtrc

    for group, rows, others in _candidates(groups):
        if not (count := marks(rows).sum()):
            continue
        stretches = [part for each in others for part in np.array_split(each, max(1, len(each) // len(rows)))]
        counts, sizes = np.transpose([(marks(part).sum(), len(part)) for part in stretches])
        chance = bdtrc(count - 1, count + counts.sum(), len(rows) / len(groups.of_row))
        if count / len(rows) > fold * np.max(counts / sizes) and chance < NEGLIGIBLE / len(groups.rows):
            usual = f"{counts.sum():,} of {sizes.sum():,} elsewhere"
            yield Change(str(name), kind, f"{what} {count:,} of the {len(rows):,} rows of {group}, against {usual}")
            return


def _holes(name: str, seconds: np.ndarray, groups: Groups) -> Iterator[Change]:
    moments = [np.unique(own[~np.isnan(own)]) for own in (seconds[rows] for rows in groups.rows)]
    if groups.are_windows:  # a hole may lie between two windows
        moments = [np.append(before[-1:], own) for before, own in zip([np.empty(0), *moments], moments, strict=False)]
    longest = np.array([np.diff(own).max(initial=0) for own in moments])
    number = int(longest.argmax())
    own, usual = moments[number], np.delete(longest, number).max()
    if groups.names[number] not in (group for group, *_ in _candidates(groups)) or not usual:
        return
    # Events at random leave a hole of this share of their time with about this chance.
    share = longest[number] / np.ptp(own)
    rows = len(groups.rows[number])
    if longest[number] >= (FOLD - 1) * usual and share > _LEAST_HOLE and rows * (1 - share) ** rows < NEGLIGIBLE:
        start, end = pd.to_datetime(own[np.diff(own).argmax() :][:2], unit="s").round("s")
        detail = f"interrupted in {groups.names[number]}, with no row between {start} and {end}".replace(
            " 00:00:00", ""
        )
        yield Change(name, "hole", f"{detail}, while the longest pause elsewhere is {_duration(usual)}")


def _duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit, size = next(((unit, size) for unit, size in units.items() if seconds >= size), ("second", 1))
    return f"{seconds / size:.3g} {unit}{'s' * bool(seconds != size)}"
