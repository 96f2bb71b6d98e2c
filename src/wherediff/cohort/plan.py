"""A cohort's plan, which is fitted to a draw from all subjects, and the summary that it reduces each one to."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherediff.cohort.ratios import Ratios
from wherediff.cohort.signatures import Account
from wherediff.design import design_of
from wherediff.design.subjects import SubjectDesign
from wherediff.kernels.anisotropic import FIT_ROWS, AnisotropicKernel
from wherediff.pipeline import analyse
from wherediff.plumbing.checks import InputError
from wherediff.regions.preview import preview_of, side_names
from wherediff.results.atlas import Atlas
from wherediff.results.preview import Preview
from wherediff.table.draws import drawn_table, some_rows
from wherediff.table.frames import categorical
from wherediff.table.markers import MarkerMoments, Markers
from wherediff.table.subjects import Subjects

MAX_TYPES = 300
_PREVIEW_COLUMNS = 12


@dataclass(frozen=True, eq=False)
class SubjectSummary:
    """All that the conclusion needs of one subject. Its size does not depend on the subject's rows, but for `points`.

    Attributes
    ----------
    anisotropic, isotropic
        Its mean kernel values at the references.
    counts, rule_counts
        Its rows outside the regions and then in each; and those that meet each region's rule. The usual places
        follow the regions.
    moments
        Of the markers, in all its rows and then in each type.
    type_counts
        (2, 1 + types) Its rows of no type and then of each: all, and those within its quota.
    removed
        The rows that each filter removed.
    points
        Each row's region, log2_ratio and contrast, if the plan has the `ratios`.
    """

    anisotropic: np.ndarray
    isotropic: np.ndarray
    counts: np.ndarray
    rule_counts: np.ndarray
    moments: MarkerMoments
    type_counts: np.ndarray
    removed: list[int]
    points: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class CohortPlan:
    """The kernel, the regions and the scan's statistics, all from an equal draw of every subject's rows.

    `usual` describes further places, where the rows differ, and its table adds each one's contrast, side and pvalue.
    `full_atlas` has the regions and then those places.
    """

    settings: dict[str, Any]
    design: SubjectDesign
    quotas: np.ndarray
    kernel: AnisotropicKernel
    atlas: Atlas
    local_statistics: np.ndarray
    contrasts: np.ndarray
    sides: np.ndarray
    region_pvalues: np.ndarray
    account: Account
    types: list[str]
    preview: Preview
    preview_points: np.ndarray
    preview_log2_ratio: np.ndarray
    left_out: pd.DataFrame
    column_changes: pd.DataFrame
    shifts: pd.DataFrame
    makeup: pd.DataFrame
    example_rows: pd.DataFrame
    usual: Account
    full_atlas: Atlas
    rows_pvalue: float
    ratios: Ratios | None = None

    @classmethod
    def of(
        cls, subjects: Subjects, among: SubjectDesign, n_references: int, *, with_ratios: bool = False
    ) -> CohortPlan:
        settings, samples = among.settings, among.sheet["sample"].astype("category")
        named = dict(zip(among.sheet["sample"], among.level_names[among.outcome.level], strict=True))
        table = drawn_table(subjects, samples, settings.seed, [named[sample] for sample in samples.cat.categories])
        types = _types(table.described[subjects.type_column]) if subjects.type_column else []
        places, table = table.described[subjects.map], replace(table, described=table.described[subjects.described])
        design = design_of(table, settings, among)
        analysis = analyse(table, design, settings)

        space, regions, points = analysis.space, analysis.regions, analysis.space.points
        # More references can resolve finer structure, so each one's covariance is fitted to fewer neighbours.
        near = min(len(points), max(10, round(min(len(points), FIT_ROWS) * min(0.25, 25 / n_references))))
        kernel = AnisotropicKernel.fit(points, references=n_references, n_neighbours=near, rng=settings.seed)
        account = Account.of(analysis, subjects, settings)
        usual = Account.of(replace(analysis, regions=(further := analysis.usual)), subjects, settings)
        told = usual.table.assign(contrast=further.contrasts, side=further.sides, pvalue=further.pvalues)
        shown = [name for name in (*account.columns, *space.rows.columns[:_PREVIEW_COLUMNS]) if name in space.rows]
        rows, preview = preview_of(space, design.outcome, regions, shown)

        assert table.subject is not None
        drawn = design.rows[rows]
        if markers := subjects.markers(table.subject[drawn], table.input_rows["row"].to_numpy()[drawn]):
            preview = replace(preview, values=markers.select(account.chosen).frame().astype(float))
        if subjects.map:
            preview = replace(preview, coordinates=places.to_numpy(float)[drawn])
        leading = analysis.field.ratios.get(regions.leading) if with_ratios else None
        parts = [part for own in table.embeddings.values() for part in own]
        return cls(
            settings.as_dict()
            | table.options
            | subjects.options
            | side_names(design.outcome, regions)
            | ({"map": subjects.map} if subjects.map else {})
            | {"method": design.method, "trend": among.trend, "adjust": list(among.covariates)}
            | {"units": analysis.judgement.units}
            | {"n_references": n_references, "notes": subjects.notes[0], "rows_drawn": len(points)},
            among,
            among.quotas(np.array(table.input_sizes)),
            kernel,
            regions.atlas,
            analysis.test.statistics,
            regions.contrasts,
            regions.sides,
            regions.pvalues,
            account,
            types,
            preview,
            points[rows],
            np.zeros(0) if leading is None else leading.log[rows] / np.log(2),
            table.left_out,
            table.column_changes,
            regions.shifts[~regions.shifts["feature"].isin(parts)],
            regions.makeup,
            regions.example_rows.drop(columns=parts, errors="ignore"),
            replace(usual, table=told),
            further.atlas,
            analysis.judgement.of_rows.pvalue,
            Ratios.of(analysis) if with_ratios else None,
        )

    def summarise(self, subjects: Subjects, index: int) -> SubjectSummary:
        """Read one subject, and reduce it."""
        table, removed = subjects.rows(index)
        values = self.atlas.values(table, self.settings)
        points = self.atlas.transform.points(values)
        region = self.full_atlas.locate(values, points)
        tested = np.arange(len(points))
        if self.quotas[index] < len(points):
            tested = some_rows(len(points), self.quotas[index], self.settings["seed"], subjects.ids[index])

        markers, ruled = subjects.markers(index, table.index.to_numpy()), []
        for account in (self.account, self.usual):
            named = markers.select(account.chosen).frame().to_numpy(float) if markers else values
            ruled += [rule.holds(named).sum() * bool(rule.conditions) for rule in account.rules]
        kind = np.full(len(points), -1)
        if subjects.type_column:
            kind = categorical(table[subjects.type_column]).cat.set_categories(self.types).cat.codes.to_numpy(int)
        members = np.vstack([np.ones(len(kind), bool), kind == np.arange(len(self.types))[:, None]])
        placed = None
        if self.ratios:
            log2, contrast = self.ratios.of_subject(index, points)
            placed = pd.DataFrame({"region": region, "log2_ratio": log2, "contrast": contrast})
        return SubjectSummary(
            self.kernel.mean(points[tested]),
            self.kernel.isotropic().mean(points[tested]),
            np.bincount(region + 1, minlength=len(ruled) + 1),
            np.array(ruled, int),
            (markers or Markers.compared(self.atlas.transform, values)).bulk(members),
            np.array([np.bincount(each + 1, minlength=len(members)) for each in (kind, kind[tested])]),
            removed,
            placed,
        )


def _types(column: pd.Series) -> list[str]:
    types = categorical(column).cat.categories.tolist()
    if not 1 <= len(types) <= MAX_TYPES:
        raise InputError(
            f"within needs a column of 1 to {MAX_TYPES} types, but {column.name!r} has {len(types):,} values"
        )
    return types
