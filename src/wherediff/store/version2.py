"""The records of format version 2, as those of version 3. What it did not compute is NaN, or empty."""

from typing import Any

import numpy as np
import pandas as pd

from wherediff.store.records import Plain

#: A cohort's stages in the workflow were others. They open as dictionaries of their members.
_STAGES = {"Account", "Cohort", "CohortPlan", "SubjectDesign", "SubjectSummary"}


def migrated(record: Plain) -> Plain | dict[str, Any]:
    """Return a record whose members have been through here as version 3 has it."""
    if record.kind in ("Comparison", "CohortComparison"):
        regions = record["regions"].assign(design_effect=np.nan, stability=np.nan)
        shifts = record["shifts"].assign(description="", where="")
        record = record.changed(regions=regions, shifts=shifts, usual=regions[:0], rows_pvalue=np.nan)
    if record.kind == "Comparison":
        events = pd.DataFrame(columns=["start", "end", "kind", "region", "feature", "description", "regions"])
        record = record.changed(events=events)
        record = record.changed(features=record["features"].assign(design_effect=np.nan))
    return record.members if record.kind in _STAGES else record
