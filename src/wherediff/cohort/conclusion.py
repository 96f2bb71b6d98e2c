"""A cohort's last three steps, from the Test to the Regions, and its result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wherediff.cohort.census import take_census
from wherediff.cohort.markers import MarkerTests
from wherediff.cohort.signatures import Account
from wherediff.cohort.summaries import SubjectSummary, Summariser
from wherediff.design import Design
from wherediff.pipeline import analyse
from wherediff.plumbing.runtime import progress
from wherediff.regions.preview import preview_of, side_names
from wherediff.results.cohort import CohortComparison
from wherediff.significance import run_test
from wherediff.significance.profiles import Profiles
from wherediff.space import Space
from wherediff.table import Table
from wherediff.table.markers import Markers
from wherediff.table.subjects import Subjects

#: The other families of statistics weigh 1. The kernel and the scan see most of what the markers' means do.
_WEIGHTS = {"features": 0.25}
_PREVIEW_COLUMNS = 12


def conclude(
    subjects: Subjects,
    table: Table,
    design: Design,
    space: Space,
    summariser: Summariser,
    summaries: Sequence[SubjectSummary],
    recorded: dict[str, Any],
) -> CohortComparison:
    """`table` is the draw from the `subjects`, and `recorded` is added to the result's settings."""
    progress.info("Testing across %d subjects", len(summaries))
    among, source = design.subjects, table.input_rows["row"].to_numpy()[design.rows]
    assert among is not None
    profiles = {
        name: Profiles(among, np.array([each.profiles[name] for each in summaries])) for name in summariser.kernels
    }
    markers = subjects.markers(source[:1]) or Markers.compared(space.transform, space.values[:1])
    moments, types = [each.moments for each in summaries], np.array([each.type_counts for each in summaries])
    measured = MarkerTests.of(among, markers.labels, summariser.types, moments, types, subjects.type_column)
    # Rotations assume normality, which real subjects' marker means lack. So with rotations the markers are not pooled.
    families = {"kernel": {"anisotropic": profiles["anisotropic"].statistics}}
    families |= {} if among.method == "rotations" else measured.families
    test = replace(run_test(space, design, among.settings), of_subjects=families, weights=_WEIGHTS)

    shown = replace(table, described=table.described[subjects.described])
    analysis = analyse(shown, design, among.settings, (space, test))
    regions, account = analysis.regions, Account.of(analysis, analysis.regions, subjects)
    census = take_census(analysis, subjects, [account, Account.of(analysis, analysis.usual, subjects)])

    plotted = [name for name in (*account.columns, *space.rows.columns[:_PREVIEW_COLUMNS]) if name in space.rows]
    rows, preview = preview_of(space, design.outcome, regions, plotted)
    if apart := subjects.markers(source[rows]):
        preview = replace(preview, values=apart.select(account.chosen).frame().astype(float))
    if subjects.map:
        preview = replace(preview, coordinates=table.described[subjects.map].to_numpy(float)[design.rows[rows]])
    ratio = analysis.field.ratios.get(regions.leading) if subjects.whole else None
    views = {name: each.view(regions.leading) for name, each in profiles.items()}
    for name, kernel in summariser.kernels.items():
        witness = views[name].witness
        views[name] = replace(views[name], witness=kernel.combine(space.points[rows], witness / len(witness)))

    def bounded(findings: pd.DataFrame) -> pd.DataFrame:
        """Each finding implies that the groups differ, so its p-value is at least the overall one."""
        return findings.assign(pvalue=findings["pvalue"].clip(test.pvalue)) if len(findings) else findings

    usual = bounded(census.usual).query(f"pvalue > {among.settings.alpha}").reset_index(drop=True)
    parts, files = [part for own in table.embeddings.values() for part in own], among.sheet["subject"].to_numpy()
    return CohortComparison(
        settings=summariser.settings
        | subjects.options
        | side_names(design.outcome, regions)
        | {"method": among.method, "trend": among.trend, "adjust": list(among.covariates)}
        | {"units": analysis.judgement.units, "rows_drawn": len(design.rows)}
        | recorded
        | {"levels": list(among.outcome.levels), "names": among.level_names},
        pvalue=test.pvalue,
        # The design counts a split's mirror image as a tie, but among random splits the scan can rank the two apart.
        smallest_pvalue=min(design.smallest_pvalue, test.pvalue),
        rows_pvalue=analysis.judgement.of_rows.pvalue,
        exhaustive=among.exhaustive,
        subjects=among.files.assign(n_rows=table.input_sizes),
        regions=bounded(census.regions),
        usual=usual.assign(region=usual.index),
        shares=pd.DataFrame(census.shares, files),
        points=census.points,
        kernels=views,
        features=bounded(measured.features),
        abundance=bounded(measured.abundance),
        state=bounded(measured.state),
        type_shares=pd.DataFrame(types[:, 0, 1:] / np.array(table.input_sizes)[:, None], files, summariser.types),
        signatures=account.signatures,
        left_out=table.left_out,
        column_changes=table.column_changes,
        rules=account.rules,
        preview=preview,
        preview_log2_ratio=np.zeros(0) if ratio is None else ratio.log[rows] / np.log(2),
        atlas=regions.atlas,
        shifts=regions.shifts[~regions.shifts["feature"].isin(parts)],
        makeup=regions.makeup,
        example_rows=regions.example_rows.drop(columns=parts, errors="ignore"),
    )
