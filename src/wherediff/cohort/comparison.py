"""`compare_cohort`: groups of subjects, each subject a cloud of rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from wherediff.cohort.conclusion import conclude
from wherediff.cohort.draw import drawn_table
from wherediff.cohort.summaries import SubjectSummary, Summariser
from wherediff.design import Design, design_of
from wherediff.design.subjects import SubjectDesign
from wherediff.kernels.anisotropic import MAX_REFERENCES
from wherediff.pipeline import space_for
from wherediff.plumbing.checks import InputError, as_count
from wherediff.plumbing.notebook import showing_progress
from wherediff.plumbing.runtime import in_parallel, progress, use_threads
from wherediff.readers.sheet import Sheet
from wherediff.results.cohort import CohortComparison
from wherediff.results.placing import is_source
from wherediff.seeds import Rng
from wherediff.settings import Settings
from wherediff.space import Space
from wherediff.table import Table
from wherediff.table.left_out import LeftOut
from wherediff.table.long import LongTable
from wherediff.table.roles import Names, Roles, as_names
from wherediff.table.samples import samples_of
from wherediff.table.subjects import Subjects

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
        An array, a DataFrame or a path for each subject. Files are read one at a time, three times each.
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
            subjects = Subjects.of(samples, ids=ids, **options)
            among = SubjectDesign.of(subjects.ids, groups, settings, trend=trend, **design)
            cohort = Cohort.of(subjects, among, n_references, options)
        elif ids is not None:
            raise InputError("the ids option is for a list of subjects; one table names them in its subject column")
        else:
            cohort = Cohort.of_table(samples, settings, n_references, group=groups, trend=trend, **design, **options)
        return cohort.named(names).compare()


@dataclass(frozen=True, eq=False)
class Cohort:
    """A checked cohort, whose stages `compare` runs in a row and the workflow as jobs.

    `settings` and `left_out` are recorded in the result besides the library's own.
    """

    subjects: Subjects
    design: SubjectDesign
    n_references: int
    settings: dict[str, Any]
    left_out: Sequence[LeftOut] = ()

    @classmethod
    def of(cls, subjects: Subjects, design: SubjectDesign, n_references: int, options: Mapping[str, Any]) -> Cohort:
        """Keep the subjects that the design has, check their files, and record the `options` that chose columns."""
        samples = [subjects.samples[index] for index in design.sheet.index]
        subjects = replace(subjects, samples=samples, ids=design.sheet["subject"].tolist())
        n_references = as_count(n_references, "n_references", most=MAX_REFERENCES)
        subjects.check()
        lists = {
            name: given for name in ("columns", "exclude", "keep", "describe") if (given := as_names(options.get(name)))
        }
        return cls(subjects, design, n_references, lists | {"n_references": n_references, "notes": subjects.notes})

    @classmethod
    def of_sheet(
        cls, sheet: Sheet, settings: Settings, n_references: int = N_REFERENCES, *, trend: bool = False, **options: Any
    ) -> Cohort:
        """Check the files that a sheet lists. `options` are those of `Subjects.of`."""
        subjects = Subjects.of([str(file) for file in sheet.files], ids=sheet.ids, **options)
        cohort = cls.of(subjects, SubjectDesign.of_sheet(sheet, settings, trend=trend), n_references, options)
        return cohort.noting({"group": sheet.column, "notes": [*sheet.notes, *cohort.subjects.notes]})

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
        subjects, facts, left_out = samples_of(table, roles, who, within)
        cohort = cls.of(subjects, SubjectDesign.of(subjects.ids, settings=settings, **facts), n_references, options)
        recorded = {"pair" if option == "pairs" else option: name for option, name in who.items()} | dict(reading or {})
        return replace(cohort, left_out=left_out).noting(recorded | {"group": roles.group})

    def noting(self, settings: Mapping[str, Any]) -> Cohort:
        return replace(self, settings={**self.settings, **settings})

    def named(self, names: Sequence[str] | None) -> Cohort:
        """Call the groups by the user's `names`, or else after the column that holds them, if there is one."""
        if not names and "group" not in self.settings:
            return self
        return replace(self, design=self.design.named(self.settings.get("group", self.design.label), names))

    def compare(self) -> CohortComparison:
        summariser = self.summariser()
        return self.conclude(summariser, self.summarise(summariser, range(len(self.subjects.ids))))

    def summariser(self) -> Summariser:
        table, _, space = self._first_steps
        return Summariser.of(table, self.design, space, self.n_references, self.subjects.type_column)

    def summarise(self, summariser: Summariser, indices: Iterable[int]) -> list[SubjectSummary]:
        def summary(index: int) -> SubjectSummary:
            progress.info("Summarising subject %d of %d", index + 1, len(self.subjects.ids))
            return summariser.summary(self.subjects, index)

        return in_parallel(summary, indices)

    def conclude(self, summariser: Summariser, summaries: Sequence[SubjectSummary]) -> CohortComparison:
        return conclude(self.subjects, *self._first_steps, summariser, summaries, self.settings)

    @cached_property
    def _first_steps(self) -> tuple[Table, Design, Space]:
        """They follow from the seed, so a job that lacks them makes them again."""
        table = drawn_table(self.subjects, self.design, self.left_out)
        design = design_of(table, self.design.settings, self.design)
        return table, design, space_for(table, design, self.design.settings)
