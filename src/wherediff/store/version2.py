"""The records of format version 2, as those of version 3. What it did not compute is NaN, or empty."""

import numpy as np

from wherediff.store.records import Plain


def migrated(record: Plain) -> Plain:
    """Return a record whose members have been through here as version 3 has it."""
    if record.kind in ("Comparison", "CohortComparison"):
        regions = record["regions"].assign(design_effect=np.nan)
        record = record.changed(regions=regions, usual=regions[:0], rows_pvalue=np.nan)
    if record.kind == "Comparison":
        record = record.changed(features=record["features"].assign(design_effect=np.nan))
    if record.kind == "CohortPlan":
        table = record["account"]["table"].assign(design_effect=np.nan)
        account = record["account"].changed(table=table)
        usual = account.changed(rules=[], table=table.assign(contrast=0, side=0, pvalue=np.nan)[:0])
        record = record.changed(account=account, usual=usual, full_atlas=record["atlas"], rows_pvalue=np.nan)
    return record
