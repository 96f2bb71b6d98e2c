"""What a table's rows are compared by: groups, windows of time, or a number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError, as_choice, as_sample_names
from wherediff.readers.spellings import wall_clock
from wherediff.readers.table import listed
from wherediff.table.frames import categorical, spelt, typed
from wherediff.table.left_out import LeftOut
from wherediff.table.roles import Roles
from wherediff.table.times import as_times, seconds

#: Each window's pandas period, and how its start is written. Weeks run from Monday.
WINDOWS = {
    "hour": ("h", "%Y-%m-%d %H:00"),
    "day": ("D", "%Y-%m-%d"),
    "week": ("W", "week of %Y-%m-%d"),
    "month": ("M", "%Y-%m"),
    "quarter": ("Q", "%Y Q{quarter}"),
    "year": ("Y", "%Y"),
}
#: Levels that say nothing without their column's name.
_BARE_WORDS = {"true", "false", "yes", "no"}


def outcome_of(group: pd.Series, roles: Roles) -> tuple[pd.Series, list[LeftOut]]:
    """Return each row's outcome, missing where it has none, and the count of such rows."""
    name = str(group.name)
    if roles.every is not None:
        outcome = _windows(group, as_choice(roles.every, "every", WINDOWS))
    elif roles.trend and roles.levels is None and not getattr(group.dtype, "ordered", False):
        outcome = _number(group)
    else:
        outcome = _groups(group)
    left_out = [LeftOut("rows", name, "neither", int(outcome.isna().sum()), "a missing value")]
    if outcome.dtype == "category":
        counts = outcome.value_counts(sort=False)
        if roles.levels is not None:
            chosen, why = _chosen(roles.levels, list(counts.index), name), "another group"
        else:
            chosen, why = list(counts.index[counts >= (1 if roles.trend else 2)]), "a group of one row"
            if len(counts) > 2 and 2 * counts[chosen].sum() < counts.sum():
                raise InputError(
                    f"column {name!r} has {len(counts):,} values in {counts.sum():,} rows, too many for groups. "
                    "Use the trend option for a number, or the every option for times"
                )
        others = counts.drop(chosen)
        left_out.append(LeftOut("rows", name, "neither", int(others.sum()), f"{why} ({listed(others.index, 6)})"))
        outcome = outcome.cat.set_categories(chosen, ordered=roles.trend or roles.every is not None)
    if outcome.nunique() < 2:
        held = listed(outcome.dropna().unique()) or "none"
        raise InputError(f"column {name!r} must hold at least two groups of two rows or more, but holds {held}")
    return outcome, [entry for entry in left_out if entry.rows]


def level_names(column: str, levels: Sequence[str], names: Sequence[str] | None = None) -> list[str]:
    """Return the user's `names` for the groups, or else their levels. One such as 1 or yes gets its column's name."""
    if names:
        if len(as_sample_names(names)) != len(levels):
            raise InputError(f"names has {len(names)} names for {len(levels)} groups")
        return as_sample_names(names)
    bare = any(sum(map(str.isalpha, level)) < 2 or level.lower() in _BARE_WORDS for level in levels)
    return [f"{column} = {level}" if bare else level for level in levels]


def _groups(group: pd.Series) -> pd.Series:
    """Return a categorical, ordered as the column already is, or by size for numbers, or else alphabetically."""
    outcome = categorical(group)
    levels = outcome.cat.categories
    if getattr(group.dtype, "ordered", False):
        own = dict.fromkeys(spelt(level) for level in group.cat.categories)
        return outcome.cat.set_categories([level for level in own if level in levels])
    numbers = pd.to_numeric(levels, errors="coerce")
    if numbers.hasnans or (len(levels) == 2 and group.dtype.kind not in "iuf"):
        return outcome  # two levels that were given as text stay in alphabetical order, even if they are numerals
    return outcome.cat.set_categories(levels[np.argsort(numbers, kind="stable")])


def _chosen(levels: Sequence[Any], present: list[str], name: str) -> list[str]:
    chosen = [spelt(level) for level in ([levels] if isinstance(levels, str) else levels)]
    if len(set(chosen).intersection(present)) < max(2, len(chosen)):
        raise InputError(
            f"levels must be two or more of the groups {listed(present)} of {name!r}, not {listed(chosen)}"
        )
    return chosen


def _number(group: pd.Series) -> pd.Series:
    """Return a trend's outcome: numbers, times in seconds, or two categories, which are in order either way."""
    values = typed(group.astype(object) if group.dtype == "category" else group)
    if values.dtype == np.float64:
        return values
    if (times := as_times(values)) is not None:
        return pd.Series(seconds(times), name=group.name)
    if len(values.cat.categories) == 2:
        return values
    raise InputError(
        f"a trend needs an order, but column {group.name!r} holds the text {listed(values.cat.categories, 6)}. "
        "List its values from lowest to highest in the levels option"
    )


def _windows(group: pd.Series, every: str) -> pd.Series:
    """Return each row's window of time, in the column's own time zone."""
    times = as_times(typed(wall_clock(group)))
    if times is None:
        raise InputError(
            f"the every option needs times, but column {group.name!r} holds {listed(group.dropna().unique()[:3])}. "
            "Give it a date type, or write its dates year first, as in 2024-03-01"
        )
    period, form = WINDOWS[every]
    codes, windows = pd.factorize(times.dt.to_period(period), sort=True)
    names = [window.start_time.strftime(form).format(quarter=window.quarter) for window in windows]
    return pd.Series(pd.Categorical.from_codes(codes, names), name=group.name)
