"""The design among a cohort's subjects.

A unit is one subject under one outcome, in one file or several. Permutations of the units are exact, but cannot allow
for covariates, and among few units they reach no small p-value. There the permutations follow the covariates
(Berrett et al. 2020), or the outcome's residuals are rotated at random (Langsrud 2005).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherediff.design.covariates import confounded, linear_terms, orthonormal, refuse_confounded
from wherediff.design.matrix import ContrastMatrix
from wherediff.design.outcome import Outcome
from wherediff.design.permutations import Permutations
from wherediff.design.rows import permuted_design
from wherediff.design.sheet import checked_sheet, covariates_of
from wherediff.design.shuffles import fitted_affinities, least_pvalue, shuffled, shuffled_given
from wherediff.design.units import Units
from wherediff.design.values import Contrast, Design, Method
from wherediff.design.within import centred_within, means_within, mixed, places_within
from wherediff.plumbing.rounding import ROUNDING
from wherediff.readers.sheet import Sheet
from wherediff.seeds import stream
from wherediff.settings import Settings
from wherediff.table import Table
from wherediff.table.left_out import LeftOut, without_outcome
from wherediff.table.outcome import level_names

#: Rotations assume normality. With fewer degrees of freedom, their p-value would rest on that assumption alone.
_FEWEST_DEGREES = 4
_UNITS_A_SQUARE = 8


@dataclass(frozen=True, eq=False)
class SubjectDesign:
    """Who is compared with whom.

    Attributes
    ----------
    sheet
        A row a file, under its position among those given: subject (its name), group (categorical, or a trend's
        number), individual, pair and stratum.
    covariates
        A row a file, of floats and categoricals. It may have no column.
    n_without_outcome
        The files that are not in the sheet.
    names, label
        What to call the groups, if not by their levels, and a trend's number.
    """

    sheet: pd.DataFrame
    covariates: pd.DataFrame
    trend: bool
    settings: Settings
    n_without_outcome: int
    names: tuple[str, ...] = ()
    label: str = "outcome"

    @classmethod
    def of(
        cls,
        ids: Sequence[str],
        groups: ArrayLike,
        settings: Settings,
        *,
        adjust: Any = None,
        trend: bool = False,
        **facts: Any,
    ) -> SubjectDesign:
        """Check a design. `facts` are the levels, pairs, strata and subject of `wherediff.compare_cohort`."""
        sheet = checked_sheet(ids, groups, trend=trend, **facts)
        design = cls(sheet, covariates_of(adjust, len(ids)).take(sheet.index), trend, settings, len(ids) - len(sheet))
        design._refuse_confounded()
        return design

    @classmethod
    def of_sheet(cls, sheet: Sheet, settings: Settings, *, trend: bool = False) -> SubjectDesign:
        """A trend is in the sheet's numbers, unless levels were given."""
        by_number = trend and not sheet.levels_given
        design = cls.of(
            sheet.ids,
            pd.Series((by_number and sheet.numbers) or sheet.groups, name=sheet.column),
            settings,
            levels=None if by_number else sheet.levels,
            trend=trend,
            pairs=sheet.pairs,
            strata=sheet.strata,
            subject=sheet.subjects,
            adjust=sheet.covariates,
        )
        return replace(design, n_without_outcome=design.n_without_outcome + sheet.n_without_outcome)

    def named(self, column: str, names: Sequence[str] | None) -> SubjectDesign:
        """Call the groups by the user's `names`, or else after the column that holds them."""
        return replace(self, names=tuple(level_names(column, self.outcome.levels, names)), label=column)

    @property
    def files(self) -> pd.DataFrame:
        """The sheet as a result has it, with each file's `sample`: x or y, or else the level that it is shown under."""
        files, outcome = self.sheet.assign(group=self.sheet["group"].to_numpy()), self.outcome
        files.insert(2, "sample", np.array(("x", "y") if outcome.is_pair else outcome.levels)[outcome.level])
        return files.reset_index(drop=True)

    @cached_property
    def outcome(self) -> Outcome:
        """Of each file."""
        return Outcome.of(self.sheet["group"].rename(self.label), "trend" if self.trend else "groups", self.names)

    @property
    def level_names(self) -> list[str]:
        return list(self.names or self.outcome.levels)

    @property
    def unit(self) -> np.ndarray:
        """Each file's unit."""
        return self._units.of_row

    @cached_property
    def individual(self) -> np.ndarray:
        """Number the files that are not independent of each other: a pair's or one subject's."""
        names = self.sheet["pair"].fillna(self.sheet["individual"])
        return pd.factorize(names if names.notna().all() else self.sheet["subject"])[0]

    @property
    def sets(self) -> np.ndarray:
        """Number the sets within which outcomes move: an individual's several units, or a stratum's single ones."""
        return self._units.stratum

    @cached_property
    def counted(self) -> np.ndarray:
        """Which files are tested. A mean of more files varies less, so no group's units keep more than the others'."""
        return self._units.evened_rows(by_halves=self.outcome.is_score)

    @property
    def left_out(self) -> list[LeftOut]:
        files = {
            "no other group in the pair or stratum": ~self._compared[self.unit],
            "a subject who has more files than those of other groups": ~self.counted,
        }
        unused = [LeftOut("subjects", "group", "both", int(each.sum()), why) for why, each in files.items()]
        return [entry for entry in (without_outcome(self.n_without_outcome), *unused) if entry.rows]

    @property
    def degrees_of_freedom(self) -> int:
        return max(1, len(self.sets) - len(np.unique(self.sets)) - self._basis.shape[1])

    @cached_property
    def method(self) -> Method:
        if (
            self._least_by_permuting > self.settings.alpha * (1 + ROUNDING)
            and self.degrees_of_freedom >= _FEWEST_DEGREES
        ):
            return "rotations"
        return "conditional permutations" if self._basis.shape[1] else "permutations"

    @property
    def exhaustive(self) -> bool:
        """Whether every split of the units is tried."""
        return self.method == "permutations" and self.outcome.is_pair and self._swaps.exhaustive

    @property
    def smallest_pvalue(self) -> float:
        contrasts = self.contrasts
        if len(contrasts) > 1:
            return max(1 / contrasts.shape[-1], self._least_by_permuting * self._share_permuted)
        return float(np.mean(np.abs(contrasts[0, :, 0] @ contrasts[0]) > 1 - ROUNDING))

    @cached_property
    def scores(self) -> np.ndarray:
        """(units, questions)"""
        return self.unit_means(self.outcome.scores.T)

    @cached_property
    def contrasts(self) -> np.ndarray:
        """(questions, units, resamples) Vectors of length 1 that the sets and the covariates do not explain."""
        count, generator = self.settings.n_resamples + 1, stream(self.settings.seed, "subjects")
        if self._basis.size:
            copies = self.scores.T[:, shuffled_given(self._affinities(), self.sets, count, generator)]
        elif self.outcome.is_pair:
            count = count if self.method == "rotations" else self._swaps.count
            copies = self._swaps.labels()[None, :, np.arange(count) % self._swaps.count].astype(float)
        else:
            copies = self.scores.T[:, shuffled(np.arange(len(self.sets)), self.sets, count, generator)]
        if (kept := max(1, round(self._share_permuted * count))) < count:
            copies[..., kept:] = self._rotated(count - kept, generator)
        copies = np.array([self.residuals(each) for each in copies])
        return copies / np.linalg.norm(copies, axis=1, keepdims=True).clip(ROUNDING)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Take the sets' means and the covariates out of (units, m) values."""
        values, basis = centred_within(values, self.sets), self._basis.astype(values.dtype)
        return values - basis @ (basis.T @ values)

    def unit_means(self, values: np.ndarray) -> np.ndarray:
        """Average (files, m) values over each unit's files that are `counted`."""
        return means_within(values, self.unit, self.counted)

    def quotas(self, sizes: np.ndarray) -> np.ndarray:
        """Return how many of each file's rows may count in a test, so that no group has the larger units."""
        totals = np.bincount(self.unit, sizes * self.counted).astype(np.int64)
        return -(-sizes * self._units.evened(totals, by_halves=self.outcome.is_score)[self.unit] // totals[self.unit])

    def _affinities(self) -> np.ndarray:
        """Model the outcome on the covariates, and on their squares if there are units enough."""
        terms = self._basis
        if self.degrees_of_freedom >= _UNITS_A_SQUARE * terms.shape[1]:
            terms = orthonormal(np.hstack([terms, centred_within(terms**2, self.sets)]))
        return fitted_affinities(terms, centred_within(self.scores, self.sets), self.sets)

    def _rotated(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """Return (questions, units, count): all the questions' residuals, turned together in the residual space."""
        _, spreads, axes = np.linalg.svd(self.residuals(self.scores), full_matrices=False)
        rank = int(np.sum(spreads > ROUNDING * spreads[0]))
        noise = self.residuals(generator.normal(size=(len(self.sets), count * rank))).reshape(-1, count, rank)
        left, _, right = np.linalg.svd(noise.swapaxes(0, 1), full_matrices=False)
        return (left @ right @ (spreads[:rank, None] * axes[:rank])).T

    @property
    def _share_permuted(self) -> float:
        """Real subjects are not normal, so among rotations there stay enough permutations to spend half of alpha.

        A finding then needs the observed split to be the best of all splits, whatever the subjects' distribution.
        """
        return self.settings.alpha / 2 / self._least_by_permuting if self.method == "rotations" else 1.0

    @cached_property
    def _units(self) -> Units:
        return Units.of(self.outcome.codes, self.individual, self._stratum * (not self._split_strata))

    @cached_property
    def _stratum(self) -> np.ndarray:
        return pd.factorize(self.sheet["stratum"], use_na_sentinel=False)[0]

    @property
    def _compared(self) -> np.ndarray:
        """Which units have one of another outcome in their set."""
        return mixed(self._units.group, self.sets)

    @property
    def _split_strata(self) -> bool:
        """Whether an individual has files in several strata, which can then only be a covariate."""
        return bool(mixed(self._stratum, self.individual).any())

    @cached_property
    def _nuisance(self) -> pd.DataFrame:
        strata = {"strata": self.sheet["stratum"].astype("category")} if self._split_strata else {}
        return self.covariates.assign(**strata)

    @cached_property
    def _basis(self) -> np.ndarray:
        """(units, terms) What the covariates explain beyond the sets. One that is constant within each adds nothing."""
        return orthonormal(centred_within(self.unit_means(linear_terms(self._nuisance)), self.sets))

    @cached_property
    def _swaps(self) -> Permutations:
        return Permutations(self._units.group == 1, self.settings.n_resamples, strata=self.sets, rng=self.settings.seed)

    @cached_property
    def _least_by_permuting(self) -> float:
        return least_pvalue(self._units.group[self._compared], self.sets[self._compared], ordered=self.trend)

    def _refuse_confounded(self) -> None:
        if not self._compared.any():
            raise confounded(["strata"])
        # Among a few subjects, a number can separate the groups and still leave a slope to estimate within them.
        refuse_confounded(self._nuisance.select_dtypes("category"), self.outcome)
        if np.linalg.norm(self.residuals(self.scores)) < ROUNDING or (self._basis.size and self.degrees_of_freedom < 2):
            refuse_confounded(self._nuisance, self.outcome)
            raise confounded(list(self._nuisance))


def subject_design(table: Table, subjects: SubjectDesign, settings: Settings) -> Design:
    """Return the design of the rows that were drawn from a cohort's files."""
    assert table.subject is not None
    quotas = subjects.quotas(np.array(table.input_sizes))
    # A few large subjects must not set the scale and the references.
    rows = np.flatnonzero(
        places_within(table.subject) < (np.minimum(quotas, int(np.median(quotas))) * subjects.counted)[table.subject]
    )
    rows = rows[stream(settings.seed, "pool").permutation(len(rows))]
    unit, degrees, smallest = subjects.unit[table.subject[rows]], subjects.degrees_of_freedom, subjects.smallest_pvalue
    contrasts = tuple(
        Contrast.of(
            question.name,
            (values[:, 0] / np.bincount(unit))[unit],
            ContrastMatrix(values.astype(np.float32), unit, degrees, smallest),
        )
        for question, values in zip(subjects.outcome.questions, subjects.contrasts, strict=True)
    )
    outcome = subjects.outcome.take(table.subject)
    # The rows' own test only describes, so it needs no more resamples than can reach a fifth of alpha.
    few = replace(settings, n_resamples=min(settings.n_resamples, math.ceil(5 / settings.alpha) - 1))
    return Design(
        rows,
        outcome.take(rows),
        unit,
        contrasts,
        subjects.method,
        smallest,
        subjects=subjects,
        of_rows=lambda: permuted_design(outcome, rows, None, None, few),
    )
