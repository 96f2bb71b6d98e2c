"""Two files of rows, or the groups of one, compared into an output folder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wherediff.comparison import compare
from wherediff.jobs.folder import Folder, write_csv
from wherediff.jobs.outputs import TABLE_FILES
from wherediff.jobs.reading import load_samples
from wherediff.plumbing.checks import InputError
from wherediff.report import wording
from wherediff.results.comparison import Comparison
from wherediff.results.gate import check_limits
from wherediff.store import StrPath
from wherediff.table.left_out import left_out_table


def compare_tables(
    files: Sequence[str],
    out: StrPath,
    *,
    independent: bool = False,
    fail_above: float | None = None,
    fail_share: float | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Comparison:
    """Compare two tables, or the groups of one table's rows, and write the results to the folder `out`."""
    check_limits(fail_above, fail_share)
    if independent and options.setdefault("blocks", False):
        raise InputError("the independent option says that the rows form no blocks, so leave out one of the two")
    folder = Folder(out, TABLE_FILES, files, overwrite=overwrite)
    samples = load_samples(files, **options)
    result = compare(*samples.tables, **samples.arguments)
    left_out = left_out_table([*samples.left_out, *result.left_out.itertuples(index=False)])
    result = replace(result, settings=result.settings | samples.settings, left_out=left_out)

    named = wording.level_names(result)
    listed = np.flatnonzero(result.points["discrepancy"].notna())
    points = result.points.take(listed)
    points = points.assign(sample_name=points["sample"].map(lambda sample: named.get(sample, sample)))
    regions, usual = (
        table.assign(
            peak=np.searchsorted(listed, table["peak"]),
            enriched_name=table["enriched"].map(lambda sample: named.get(sample, sample)),
        )
        for table in (result.regions, result.usual)
    )
    events = result.events.astype({"start": str, "end": str})
    numbers = ("pvalue", "rows_pvalue", "is_usual", "smallest_pvalue", "jsd", "jsd_interval", "jsd_knn", "n_x", "n_y")
    gated = fail_above is not None or fail_share is not None
    summary = {
        "verdict": result.verdict,
        "summary": wording.headline(result),
        "explanation": " ".join(wording.explanation(result, wording.gist(result))),
        "column_changes": result.column_changes,
        "gate": result.gate(fail_above=fail_above, fail_share=fail_share)._asdict() if gated else None,
        **wording.names_of(result),
        **{name: getattr(result, name) for name in numbers},
        "sizes": result.sizes,
        "shifts": result.shifts,
        "events": events,
        "n_regions": len(regions),
        "regions": regions,
        "usual": usual,
        "features": result.features,
        "left_out": result.left_out,
    }
    shares = result.shares.rename(columns="region_{}".format).rename_axis("level").reset_index()
    shares.insert(1, "n_rows", list(result.sizes.values()))
    tables = {
        "regions.csv": regions,
        "usual.csv": usual,
        "events.csv": events,
        "points.csv": points,
        "shares.csv": shares.assign(level=shares["level"].map(named)),
    }
    folder.write(result, summary, {name: partial(write_csv, table) for name, table in tables.items()})
    return result
