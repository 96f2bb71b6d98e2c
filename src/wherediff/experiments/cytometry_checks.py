"""The level and the power of `compare_cohort`, with its default settings, on many simulated cohorts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wherediff.cohort.comparison import compare_cohort
from wherediff.datasets.cytometry import LEVELS, SimulatedCohort
from wherediff.discrepancy import estimate_discrepancy
from wherediff.experiments.claims import NOT_PUBLISHED, Claim, Experiment, binomial_limits, over_seeds
from wherediff.experiments.cytometry import AGREEMENT, blast_f1, group_claims, region_claim
from wherediff.experiments.paper import best_f1
from wherediff.landscape import Landscape
from wherediff.plumbing.runtime import in_parallel
from wherediff.results.cohort import CohortComparison
from wherediff.seeds import derive
from wherediff.twosample.api import two_sample_test

_ALPHA = 0.05
_CHAIN_CELLS = 8000


def alike(cohorts: list[SimulatedCohort]) -> list[Claim]:
    """Count false alarms when subjects are permuted, and when their cells are pooled and permuted."""

    def alarms(cohort: SimulatedCohort) -> list[bool]:
        tables = cohort.tables()
        result = _compared(cohort, tables)
        x, y = np.split(np.concatenate(tables), [cohort.healthy * cohort.cells])
        pooled = two_sample_test(x, y, method="gaussian", n_resamples=99, rng=cohort.seed)
        return [result.pvalue <= _ALPHA, len(result.regions) > 0, pooled.pvalue <= _ALPHA]

    by_subject, regions, by_cell = np.sum(in_parallel(alarms, cohorts), axis=0)
    low, high = binomial_limits(len(cohorts), _ALPHA)
    experiment, runs = Experiment("cohort: alike groups"), len(cohorts)
    return [
        experiment.rate("Permuting subjects: false alarm rate, within binomial limits", by_subject, runs, low, high),
        experiment.rate("Permuting subjects: share of cohorts with any region", regions, runs, high=high),
        experiment.rate("Pooling cells is invalid: its false alarm rate", by_cell, runs, low=high),
    ]


def odd_subject(cohorts: list[SimulatedCohort]) -> list[Claim]:
    """Give one subject of otherwise alike groups half its cells as blasts, and ten times the cells."""

    def alarms(cohort: SimulatedCohort) -> tuple[bool, bool]:
        odd, blast = replace(cohort, blast_share=0.5, cells=10 * cohort.cells).subject(cohort.names[-1])
        result = _compared(cohort, [*cohort.tables()[:-1], odd])
        return result.pvalue <= _ALPHA, bool(np.mean(result.assign(odd[blast]) >= 0) > 0.5)

    differ, reported = np.sum(in_parallel(alarms, cohorts), axis=0)
    experiment, high = Experiment("cohort: one odd subject"), binomial_limits(len(cohorts), _ALPHA)[1]
    return [
        experiment.rate("Share of cohorts called different", differ, len(cohorts), high=high),
        experiment.rate("Share of cohorts with most of its blasts in regions", reported, len(cohorts), high=high),
    ]


def pairs(cohorts: list[SimulatedCohort]) -> list[Claim]:
    """Check that an overwhelming effect gets the least p-value of the swaps: that of no swap and of all."""
    floor = 2 / 2 ** cohorts[0].healthy
    pvalues = in_parallel(lambda cohort: _compared(cohort, cohort.tables()).pvalue, cohorts)
    claim = f"Share of runs in which {cohorts[0].healthy} pairs reach their smallest p-value, {floor:.3g}"
    return [Experiment("cohort: pairs").rate(claim, int(np.isclose(pvalues, floor).sum()), len(cohorts), low=1)]


def planted(cohorts: list[SimulatedCohort]) -> list[Claim]:
    """Count the runs in which the tests, the kernels, the regions and the paper's chain each see the blasts."""
    experiment = Experiment("cohort: planted blasts", "talk")

    def claims(cohort: SimulatedCohort) -> list[Claim]:
        tables, blasts = zip(*map(cohort.subject, cohort.names), strict=True)
        result = _compared(cohort, list(tables))
        each = _CHAIN_CELLS // len(tables)
        points, blast = (np.concatenate([rows[:each] for rows in part]) for part in (tables, blasts))
        x, y = np.split(points, 2)
        delta = estimate_discrepancy(x, y, rng=cohort.seed)
        f1 = best_f1(Landscape.of_points(delta, points, 30).clusters(delta_max=0.1, rho=0.1), blast)
        claim = "At delta_max 0.1, a cluster of the paper's chain is the planted blasts: F1"
        chain = experiment.at_least(claim, NOT_PUBLISHED, f1, AGREEMENT)
        return [*group_claims(experiment, result), region_claim(experiment, result, cohort), chain]

    return over_seeds(in_parallel(claims, cohorts))


def rare_population(cohorts: list[SimulatedCohort]) -> list[Claim]:
    """Count the runs in which a region is the planted population."""
    scores = np.array(in_parallel(lambda cohort: blast_f1(_compared(cohort, cohort.tables()), cohort), cohorts))
    claim = (
        f"Share of runs with a region that is the {cohorts[0].blast_share:.1%} population, at F1 {AGREEMENT} or more"
    )
    return [Experiment("cohort: rare population").rate(claim, int((scores >= AGREEMENT).sum()), len(cohorts), low=0.9)]


#: Each check, and what its cohorts must be whatever the config says of their size.
CHECKS: dict[str, tuple[Callable[[list[SimulatedCohort]], list[Claim]], dict[str, Any]]] = {
    "alike": (alike, {"blast_share": 0}),
    "odd_subject": (odd_subject, {"blast_share": 0}),
    "pairs": (pairs, {"paired": True}),
    "planted": (planted, {}),
    "rare_population": (rare_population, {}),
}


def run_check(name: str, *, runs: int, subjects: int, seed: int, **recipe: Any) -> list[Claim]:
    """Return a check's claims, from `runs` cohorts with `subjects` in each group."""
    check, fixed = CHECKS[name]
    cohort = SimulatedCohort(healthy=subjects, affected=subjects, **recipe | fixed)
    return check([replace(cohort, seed=derive(seed, run)) for run in range(runs)])


def _compared(cohort: SimulatedCohort, tables: list[pd.DataFrame]) -> CohortComparison:
    return compare_cohort(tables, cohort.groups, cohort.donors, levels=LEVELS, alpha=_ALPHA, rng=cohort.seed)
