"""The cytometry claims hold when they should, and can fail."""

from dataclasses import replace

import numpy as np
import pytest

import wherediff as wd
from wherediff.cohort.comparison import Cohort
from wherediff.datasets.cytometry import LEVELS, SimulatedCohort
from wherediff.design.subjects import SubjectDesign
from wherediff.experiments.claims import Experiment
from wherediff.experiments.cytometry import equal_draws, group_claims, region_claim
from wherediff.experiments.cytometry_checks import run_check
from wherediff.settings import Settings
from wherediff.table.subjects import Subjects

COHORT = SimulatedCohort(healthy=7, affected=5, cells=200, blast_share=0.4)


def test_draws_are_equal_however_large_a_subject_and_can_be_traced():
    tables = COHORT.tables()
    tables[2] = tables[2][:30]
    settings = Settings.of(scale="none", n_resamples=19)
    design = SubjectDesign.of(COHORT.names, COHORT.groups, settings, levels=LEVELS[::-1])
    cohort = Cohort.of(Subjects.of(tables), design, 20, {})
    summariser = cohort.summariser()
    draws = equal_draws(cohort, summariser, 1200, 0)
    assert (len(draws.x), len(draws.y)) == (5 * 30, 7 * 30)
    assert [name.startswith("healthy") for name in draws.truth["subject"]] == draws.in_y.tolist()
    traced = [tables[COHORT.names.index(name)].loc[row] for name, row in zip(*draws.truth.values(), strict=True)]
    np.testing.assert_allclose(draws.points, summariser.atlas.transform.points(np.array(traced)), atol=1e-5)


@pytest.mark.parametrize("planted", [True, False])
def test_the_claims_follow_the_truth(planted):
    tables = (COHORT if planted else replace(COHORT, blast_share=0)).tables()
    result = wd.compare_cohort(tables, COHORT.groups, n_references=100)
    assert (group_claims(Experiment(""), result)[0].holds, region_claim(Experiment(""), result, COHORT).holds) == (
        planted,
        planted,
    )


def test_pooling_cells_raises_false_alarms_and_permuting_subjects_does_not():
    by_subject, regions, by_cell = run_check("alike", runs=20, subjects=5, cells=100, variation=2, seed=0)
    assert by_subject.holds and regions.holds
    assert int(by_cell.measured.split()[0]) > 14


def test_one_odd_subject_makes_no_region():
    assert run_check("odd_subject", runs=4, subjects=8, cells=100, seed=0)[1].measured.startswith("0 of 4 runs")


@pytest.mark.parametrize("check", ["pairs", "planted", "rare_population"])
@pytest.mark.parametrize("blast_share", [0, 0.2])
def test_a_check_of_power_fails_without_an_effect(check, blast_share):
    claim, *_ = run_check(check, runs=2, subjects=8, cells=100, blast_share=blast_share, seed=0)
    assert claim.holds == (blast_share > 0)
