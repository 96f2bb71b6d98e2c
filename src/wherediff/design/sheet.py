"""A cohort's design as the user gives it, checked and put in one table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherediff.plumbing.checks import InputError
from wherediff.table.frames import as_table, categorical, normalised, spelt
from wherediff.table.outcome import outcome_of
from wherediff.table.roles import Roles


def checked_sheet(
    ids: Sequence[str],
    groups: ArrayLike,
    *,
    levels: Sequence[Any] | None = None,
    pairs: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    subject: ArrayLike | None = None,
    trend: bool = False,
) -> pd.DataFrame:
    """Return subject, group, individual, pair and stratum of the files that have an outcome, under their positions."""
    sheet = pd.DataFrame({"subject": pd.Index(ids, dtype=str)})
    if sheet["subject"].duplicated().any():
        raise InputError(f"subject {sheet['subject'][sheet['subject'].duplicated()].iloc[0]!r} is listed twice")
    given = _one_each(groups, len(sheet), "groups")
    sheet["group"] = given = given.mask(given == "")
    facts = {"individual": ("subject", subject), "pair": ("pairs", pairs), "stratum": ("strata", strata)}
    for column, (option, values) in facts.items():
        sheet[column] = None if values is None else categorical(_one_each(values, len(sheet), option)).astype(str)
    counts = sheet["individual"].fillna(sheet["subject"]).groupby(categorical(given)).nunique()
    if not trend and (
        alone := [name for name in counts.index[counts < 2] if levels is None or name in map(spelt, levels)]
    ):
        raise InputError(f"group {alone[0]!r} has one subject; a cohort needs two in each. `compare` takes two files")
    sheet = sheet.assign(group=outcome_of(given, Roles(levels=levels, trend=trend))[0]).dropna(subset="group")

    for column, (option, values) in facts.items():
        if values is not None and sheet[column].hasnans:
            raise InputError(f"{option} has a missing value, the first at position {sheet[column].isna().idxmax()}")
    if (counts := sheet.groupby("individual")["pair"].nunique()).max() > 1:
        raise InputError(f"subject {counts.idxmax()!r} is in two pairs; each subject must lie within one")
    if subject is None and pairs is not None and (twice := sheet[sheet.duplicated(["pair", "group"])]).size:
        pair, group = twice.iloc[0][["pair", "group"]]
        raise InputError(
            f"pair {pair!r} has two files of group {str(group)!r}; if they are one subject's, give the subject option"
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
    return pd.Series(values, name=getattr(values, "name", None) or name).reset_index(drop=True)
