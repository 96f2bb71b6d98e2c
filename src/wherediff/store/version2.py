"""The records of format version 2, as those of today's. What it did not compute is NaN, or empty."""

from dataclasses import replace
from typing import Any

import numpy as np

from wherediff.store.schema import built


def migrated(kind: str, members: dict[str, Any]) -> Any:
    """Return today's object for a record whose members have been through here."""
    if kind in ("Comparison", "CohortComparison"):
        regions = members["regions"].assign(design_effect=np.nan)
        members = members | {"regions": regions, "usual": regions[:0], "rows_pvalue": np.nan}
    if kind == "Comparison":
        members["features"] = members["features"].assign(design_effect=np.nan)
    if kind == "CohortPlan":
        account = replace(members["account"], table=members["account"].table.assign(design_effect=np.nan))
        none = replace(account, rules=[], table=account.table.assign(contrast=0, side=0, pvalue=np.nan)[:0])
        members = members | {"account": account, "usual": none, "full_atlas": members["atlas"], "rows_pvalue": np.nan}
    return built(kind, members)
