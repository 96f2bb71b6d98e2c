"""`compare_cohort`: groups of subjects, each subject a cloud of rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherediff.cohort.conclusion import conclude
from wherediff.cohort.plan import CohortPlan, SubjectSummary
from wherediff.design.sheet import design_options, has_outcome
from wherediff.design.subjects import SubjectDesign
from wherediff.kernels.anisotropic import MAX_REFERENCES
from wherediff.plumbing.checks import InputError, as_count
from wherediff.plumbing.notebook import showing_progress
from wherediff.plumbing.runtime import in_parallel, progress, use_threads
from wherediff.readers.annotated import is_annotated
from wherediff.readers.sheet import Sheet
from wherediff.results.cohort import CohortComparison
from wherediff.results.placing import is_source
from wherediff.seeds import Rng
from wherediff.settings import Settings
from wherediff.table.left_out import LeftOut, left_out_table
from wherediff.table.long import LongTable
from wherediff.table.outcome import level_names
from wherediff.table.roles import Names, Roles, as_names
from wherediff.table.samples import TableSubjects, samples_of
from wherediff.table.subjects import MAX_SUBJECTS, Subjects, default_ids, without_outcome

N_REFERENCES = 1000


@showing_progress()
def compare_cohort(
    samples: Any,
    groups: ArrayLike | None = None,
    pairs: ArrayLike | None = None,
    *,
    strata: ArrayLike | None = None,
    subject: ArrayLike | None = None,
    adjust: Any = None,
    trend: bool = False,
    levels: Sequence[Any] | None = None,
    names: Sequence[str] | None = None,
    ids: Sequence[str] | None = None,
    columns: Names = None,
    exclude: Names = None,
    keep: Names = None,
    describe: Names = None,
    use: str | None = None,
    within: str | None = None,
    reading: Mapping[str, Any] | None = None,
    alpha: float = 0.05,
    scale: str = "robust",
    n_resamples: int | None = None,
    n_references: int = N_REFERENCES,
    rng: Rng = 0,
    threads: int | None = None,
) -> CohortComparison:
    """Find whether and where groups of subjects differ, with the subject as the unit.

    Parameters
    ----------
    samples
        An array, a DataFrame or a path for each subject. Files are read one at a time, twice each.
        Or one table or AnnData with a row a cell, or its path. Then `groups`, `pairs`, `strata`, `subject` and `adjust`
        name its columns, and one of `subject` and `pairs` is needed.
        Or a sheet from `wherediff.readers.read_sheet`, which brings the whole design but for `trend`.
    groups
        Each subject's group, or with `trend` its number. A subject with none is left out and counted.
    pairs
        Each subject's pair, which has at most one subject of each group. Labels are swapped within pairs.
    strata
        Each subject's batch. Labels are permuted within batches.
    subject
        Whose each sample is, where a subject has several: replicates in one group, or repeated measures in several.
    adjust
        Covariates, as a table with a row a sample. What follows from them does not count as a difference.
    trend
        Look for a steady change along `groups`, which are numbers, or are in the order of `levels`.
    levels
        The groups to compare, in order: of two, x and then y. The default is all, sorted.
    names
        What to call the groups, in order.
    ids
        The subjects' names. The default is their paths or positions.
    columns
        The columns to compare. The default is all but identifiers and those constant within each subject.
    exclude
        Columns to ignore. The subjects may differ in whether they have them.
    keep
        Conditions that rows must meet, such as "CD45 > 2".
    describe
        Columns that are shown for the regions, and never compared.
    use
        Where one table's regions are sought: an AnnData's key in obsm, a layer or "X"; or a table's column of lists, or
        the start of its numbered columns, such as "PC". The default is X_pca, or else the markers themselves.
    within
        The column of cell types or clusters. It gives `abundance` and `state`, and describes the regions.
    reading
        Options of `wherediff.readers.read_table`, such as ``{"cofactor": 5}``.
    alpha
        If the groups are alike, the chance of a significant p-value or of any region is at most this.
    scale
        "robust" puts the columns on one scale, and "none" keeps their units.
    n_resamples
        The number of permutations. A design that has no more is enumerated in full.
    n_references
        The reference points at which each subject is summarised.
    rng
        A seed or a generator. None draws a fresh seed.
    threads
        The default is every core allowed to the process. It never changes the result.

    Returns
    -------
    CohortComparison
        The p-value, the regions, each marker's shift and, from one table, each cell's region and ratio.

    Notes
    -----
    The null hypothesis is that a subject's outcome says nothing of its rows, given its pair, stratum and covariates.

    References
    ----------
    Cheng (2019), Anisotropic diffusion kernels to compare distributions. Westfall and Young (1993), Resampling-based
    multiple testing. Weber et al. (2019), diffcyt, for abundance and state.

    Examples
    --------
    >>> from wherediff import compare_cohort
    >>> from wherediff.datasets.cytometry import SimulatedCohort
    >>> cohort = SimulatedCohort(healthy=6, affected=6, cells=200, blast_share=0.2)
    >>> compare_cohort(cohort.tables(), cohort.groups, n_references=100).verdict
    'localised'
    """
    settings = Settings.of(alpha=alpha, scale=scale, n_resamples=n_resamples, rng=rng)
    design: dict[str, Any] = {"pairs": pairs, "strata": strata, "subject": subject, "adjust": adjust, "levels": levels}
    chosen = {"columns": columns, "exclude": exclude, "keep": keep, "describe": describe, "reading": reading}
    options: dict[str, Any] = chosen | {"use": use, "within": within}
    with use_threads(threads):
        if isinstance(samples, Sheet):
            if any(value is not None for value in (groups, ids, *design.values())):
                raise InputError("a sheet holds its own design; give the groups and the rest of it to read_sheet")
            cohort = Cohort.of_sheet(samples, settings, n_references, trend=trend, **options)
        elif groups is None:
            raise InputError("give each subject's group, or with one table the name of its column of groups")
        elif not (is_source(samples) or hasattr(samples, "columns") or hasattr(samples, "__arrow_c_stream__")):
            subjects = subjects_of(samples, ids=ids, **options)
            cohort = Cohort.of(subjects, groups, settings, n_references, trend=trend, **design)
        elif ids is not None:
            raise InputError("the ids option is for a list of subjects; one table names them in its subject column")
        else:
            cohort = Cohort.of_table(samples, settings, n_references, group=groups, trend=trend, **design, **options)
        return cohort.named(names).compare()


@dataclass(frozen=True, eq=False)
class Cohort:
    """A checked cohort, whose stages `compare` runs in a row and the workflow as jobs.

    `left_out` and `settings` are recorded in the result besides the library's own.
    """

    subjects: Subjects
    design: SubjectDesign
    n_references: int
    left_out: pd.DataFrame
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        subjects: Subjects,
        groups: ArrayLike,
        settings: Settings,
        n_references: int = N_REFERENCES,
        *,
        levels: Sequence[Any] | None = None,
        trend: bool = False,
        **facts: Any,
    ) -> Cohort:
        """Check the design and the files. `facts` have a value or a row for each subject: see `SubjectDesign.of`."""
        n_references = as_count(n_references, "n_references", most=MAX_REFERENCES)
        chosen = has_outcome(groups, len(subjects.ids), levels)
        if not chosen.all():
            groups, facts = _some(groups, chosen), {name: _some(values, chosen) for name, values in facts.items()}
            samples, ids = (list(compress(each, chosen)) for each in (subjects.samples, subjects.ids))
            subjects = replace(subjects, samples=samples, ids=ids)
        design = SubjectDesign.of(subjects.ids, groups, settings, levels=levels, trend=trend, **facts)
        subjects.check()
        return cls(subjects, design, n_references, left_out_table(without_outcome(int(np.sum(~chosen)))))

    @classmethod
    def of_sheet(
        cls, sheet: Sheet, settings: Settings, n_references: int = N_REFERENCES, *, trend: bool = False, **options: Any
    ) -> Cohort:
        """Check the files that a sheet lists. `options` are those of `subjects_of`."""
        subjects = subjects_of([str(file) for file in sheet.files], ids=sheet.ids, **options)
        cohort = cls.of(subjects, settings=settings, n_references=n_references, **design_options(sheet, trend=trend))
        recorded = {"group": sheet.column, "notes": list(sheet.notes)}
        return replace(cohort, left_out=left_out_table(without_outcome(sheet.n_without_outcome)), settings=recorded)

    @classmethod
    def of_table(
        cls,
        data: Any,
        settings: Settings,
        n_references: int = N_REFERENCES,
        *,
        subject: Any = None,
        pairs: Any = None,
        strata: Any = None,
        use: str | None = None,
        within: str | None = None,
        reading: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Cohort:
        """Cut one table or an AnnData into its subjects. `options` are its columns' `Roles`."""
        roles, given = Roles(**options), {"subject": subject, "pairs": pairs, "strata": strata}
        who = {option: name for option, name in given.items() if name is not None}
        named = [roles.group, *who.values(), *(roles.adjust if isinstance(roles.adjust, list | tuple) else ())]
        if not all(isinstance(name, str) for name in named) or not isinstance(roles.adjust, str | list | tuple | None):
            raise InputError("with one table, groups, subject, pairs, strata and adjust take the names of its columns")
        if subject is None and pairs is None:
            raise InputError(
                "one table needs the subject option, to name the column that says whose each row is. "
                "A sample sheet goes through wherediff.readers.read_sheet first"
            )
        is_number = roles.trend and roles.levels is None
        labels = [*who.values(), *as_names(within), *([] if is_number else [str(roles.group)])]
        progress.info("Reading the table")
        table = LongTable.of(data, use, reading, labels, as_names(roles.levels))
        samples = samples_of(table, roles, who, within)
        levels = list(samples.outcome.cat.categories) if samples.outcome.dtype == "category" else None
        cohort = cls.of(
            samples.subjects, samples.outcome, settings, n_references, levels=levels, trend=roles.trend, **samples.facts
        )
        recorded = {"pair" if option == "pairs" else option: name for option, name in who.items()} | dict(reading or {})
        return replace(cohort, left_out=left_out_table(samples.left_out), settings=recorded | {"group": roles.group})

    def named(self, names: Sequence[str] | None) -> Cohort:
        """Call the groups by the user's `names`, or else after the column that holds them, if there is one."""
        if not names and "group" not in self.settings:
            return self
        column = self.settings.get("group", self.design.label)
        names = level_names(column, self.design.outcome.levels, names)
        return replace(self, design=replace(self.design, names=tuple(names), label=column))

    def compare(self) -> CohortComparison:
        plan = self.plan()
        return self.conclude(plan, self.summarise(plan, range(len(self.subjects.ids))))

    def plan(self) -> CohortPlan:
        """Fit what all subjects are measured by: the kernel and the regions."""
        with_ratios = isinstance(self.subjects, TableSubjects)
        return CohortPlan.of(self.subjects, self.design, self.n_references, with_ratios=with_ratios)

    def summarise(self, plan: CohortPlan, indices: Iterable[int]) -> list[SubjectSummary]:
        def summarise(index: int) -> SubjectSummary:
            progress.info("Summarising subject %d of %d", index + 1, len(self.subjects.ids))
            return plan.summarise(self.subjects, index)

        return in_parallel(summarise, indices)

    def conclude(self, plan: CohortPlan, summaries: Sequence[SubjectSummary]) -> CohortComparison:
        """Test the groups, and add to the result what was chosen and left out."""
        design, result = self.design, conclude(plan, summaries)
        removed = pd.DataFrame([each.removed for each in summaries]).groupby(design.sheet["sample"].to_numpy()).sum()
        filtered = [
            LeftOut("rows", condition.column, sample, count, condition.reason)
            for index, condition in enumerate(self.subjects.filters)
            for sample, count in removed[index].items()
        ]
        left_out = [
            *self.left_out.itertuples(index=False),
            *design.left_out,
            *(entry for entry in filtered if entry.rows),
            *result.left_out.itertuples(index=False),
        ]
        groups = {"levels": list(design.outcome.levels), "names": list(design.level_names)}
        notes = [*self.settings.get("notes", ()), *result.settings["notes"]]
        settings = result.settings | self.settings | groups | {"notes": notes}
        result = replace(result, settings=settings, left_out=left_out_table(left_out))
        return (
            _with_points(result, self.subjects, plan, summaries) if isinstance(self.subjects, TableSubjects) else result
        )


def _with_points(
    result: CohortComparison, subjects: TableSubjects, plan: CohortPlan, summaries: Sequence[SubjectSummary]
) -> CohortComparison:
    """Put the subjects' rows back in the table's order. Those that were left out have no region and no ratio."""
    placed = pd.concat([summary.points for summary in summaries]).set_axis(np.concatenate(subjects.samples))
    placed = placed.reindex(range(len(subjects.whole.index)))
    region = placed["region"].where(placed["region"] < len(result.regions), -1).astype(int)
    points = placed[["log2_ratio"]].assign(region=region)[["region", "log2_ratio"]]
    if len(questions := plan.design.outcome.questions) > 1:
        codes = placed["contrast"].fillna(-1).astype(int)
        points["side_y"] = pd.Categorical.from_codes(codes, [question.name for question in questions])
    return replace(result, points=points.set_axis(subjects.whole.index))


def subjects_of(
    samples: Sequence[Any],
    *,
    ids: Sequence[str] | None = None,
    columns: Names = None,
    exclude: Names = None,
    keep: Names = None,
    describe: Names = None,
    within: str | None = None,
    use: str | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Subjects:
    """Return the subjects of `compare_cohort`, for a caller that runs its stages apart."""
    if use is not None:
        raise InputError("the use option is for one table or an AnnData; with a file a subject, choose with columns")
    if isinstance(samples, Mapping) or any(map(is_annotated, samples := list(samples))):
        raise InputError(
            "samples must be one table or one AnnData, or a list with an array, a DataFrame or a path for each subject"
        )
    as_count(len(samples), "the number of subjects", least=2, most=MAX_SUBJECTS)
    names = default_ids(samples) if ids is None else [str(name) for name in ids]
    if len(names) != len(samples):
        raise InputError(f"ids has {len(names)} names for {len(samples)} subjects")
    chosen = as_names(columns) or None
    return Subjects(
        samples, names, chosen, reading or {}, as_names(exclude), as_names(keep), within, as_names(describe)
    )


def _some(values: Any, chosen: np.ndarray) -> Any:
    """Take the chosen subjects' values or rows. A wrong length is passed on, for the design to refuse."""
    if values is None or isinstance(values, str):
        return values
    table = pd.DataFrame(values) if isinstance(values, dict) or np.ndim(values) == 2 else pd.Series(values)
    return table[chosen] if len(table) == len(chosen) else values
