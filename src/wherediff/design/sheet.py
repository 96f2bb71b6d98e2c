"""A cohort's design as the user gives it, checked and put in one table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherediff.plumbing.checks import InputError, group_codes
from wherediff.table.frames import as_table, normalised

if TYPE_CHECKING:
    from wherediff.readers.sheet import Sheet


def design_options(sheet: Sheet, *, trend: bool) -> dict[str, Any]:
    """Return a sheet's design as options of `SubjectDesign.of`. A trend is in its numbers, unless levels were given."""
    by_number = trend and not sheet.levels_given
    return {
        "groups": (by_number and sheet.numbers) or sheet.groups,
        "levels": None if by_number else sheet.levels,
        "trend": trend,
        "pairs": sheet.pairs,
        "strata": sheet.strata,
        "subject": sheet.subjects,
        "adjust": sheet.covariates,
    }


def has_outcome(groups: ArrayLike, count: int, levels: Sequence[Any] | None = None) -> np.ndarray:
    """Return which of `count` files have an outcome, and one among the `levels` if those are given."""
    values = _one_each(groups, count, "groups")
    return (values.notna() & (values != "") & (levels is None or _spelt(values).isin(_spelt(levels)))).to_numpy(bool)


def checked_sheet(
    ids: Sequence[str],
    groups: ArrayLike,
    *,
    levels: Sequence[Any] | None,
    pairs: ArrayLike | None,
    strata: ArrayLike | None,
    subject: ArrayLike | None,
    trend: bool,
) -> pd.DataFrame:
    """Return a row a file: subject, group, individual, pair and stratum."""
    sheet = pd.DataFrame({"subject": pd.Index(ids, dtype=str)})
    if sheet["subject"].duplicated().any():
        raise InputError(f"subject {sheet['subject'][sheet['subject'].duplicated()].iloc[0]!r} is listed twice")
    sheet["group"] = _outcome(_one_each(groups, len(sheet), "groups"), levels, trend)
    given = {"individual": ("subject", subject), "pair": ("pairs", pairs), "stratum": ("strata", strata)}
    for column, (option, values) in given.items():
        sheet[column] = None if values is None else _spelt(_one_each(values, len(sheet), option))
        if values is not None:
            group_codes(sheet[column], len(sheet), option)

    if (
        subject is not None
        and pairs is not None
        and (counts := sheet.groupby("individual")["pair"].nunique()).max() > 1
    ):
        raise InputError(f"subject {counts.idxmax()!r} is in two pairs; each subject must lie within one")
    if subject is None and pairs is not None and (twice := sheet[sheet.duplicated(["pair", "group"])]).size:
        pair, group = twice.iloc[0][["pair", "group"]]
        raise InputError(
            f"pair {pair!r} has two files of group {str(group)!r}; if they are one subject's, give the subject option"
        )
    if not trend:
        who = "subject" if subject is None else "individual"
        for group, count in sheet.groupby("group", observed=True)[who].nunique().items():
            if count < 2:
                raise InputError(
                    f"group {group!r} has one subject; a cohort needs two in each. `compare` takes two files"
                )
    return sheet


def covariates_of(adjust: Any, count: int) -> pd.DataFrame:
    """Return a row a file, of floats and categoricals, from a table or from one value a file."""
    if adjust is None:
        return pd.DataFrame(index=range(count))
    if isinstance(adjust, str) or len(table := as_table(adjust, "adjust")) != count:
        raise InputError(f"adjust needs a table with a row for each of the {count} subjects")
    return normalised(table)


def _one_each(values: Any, count: int, name: str) -> pd.Series:
    if np.shape(values) != (count,):
        raise InputError(f"{name} needs one value for each of the {count} subjects, not shape {np.shape(values)}")
    return pd.Series(values).reset_index(drop=True)


def _spelt(values: Any) -> pd.Series:
    """A gap turns a column of whole numbers into floats, and 1.0 must still be the level 1."""
    return pd.Series(values, dtype=object).map(
        lambda value: f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value),
        na_action="ignore",
    )


def _outcome(values: pd.Series, levels: Sequence[Any] | None, trend: bool) -> pd.Series | pd.Categorical:
    group_codes(values, len(values), "groups")
    in_order = values.dtype == "category" and values.cat.ordered
    if trend and levels is None and not in_order:
        numbers = pd.to_numeric(values.astype(object), errors="coerce").astype(float)
        if not np.isfinite(numbers).all():
            word = values[~np.isfinite(numbers)].iloc[0]
            raise InputError(f"a trend needs numbers, or levels in order, but the groups hold {word!r}; give levels")
        return numbers
    distinct = values.drop_duplicates()
    present = _spelt(distinct.sort_values() if in_order else sorted(distinct, key=_sort_key)).tolist()
    chosen = present if levels is None else _spelt(levels).tolist()
    if len(present) < 2 and levels is None:
        raise InputError(f"groups must hold two values or more, but holds {present}")
    if sorted(chosen) != sorted(present):
        raise InputError(f"levels must be groups that have subjects, each once, but {chosen} leaves {present}")
    return pd.Categorical(_spelt(values), chosen)


def _sort_key(value: Any) -> tuple[bool, Any]:
    return isinstance(value, str), value
