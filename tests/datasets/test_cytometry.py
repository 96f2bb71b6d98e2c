from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherediff import readers
from wherediff.datasets.cytometry import LEVELS, SimulatedCohort
from wherediff.plumbing.checks import InputError


@settings(max_examples=15, deadline=None, derandomize=True)
@given(cells=st.integers(1, 50), markers=st.integers(1, 12), others=st.integers(1, 400), seed=st.integers(0, 99))
def test_a_subject_has_any_shape_and_does_not_depend_on_the_others(cells, markers, others, seed):
    cohort = SimulatedCohort(cells=cells, markers=markers, seed=seed)
    table, _ = cohort.subject("affected-001")
    assert table.shape == (cells, markers)
    pd.testing.assert_frame_equal(table, replace(cohort, healthy=others, affected=others).subject("affected-001")[0])
    assert not table.equals(cohort.subject("affected-002")[0])


def test_only_the_affected_have_blasts_and_at_the_stated_share():
    cohort = SimulatedCohort(healthy=5, affected=200, cells=2000, blast_share=0.005)
    shares = np.array([cohort.subject(name)[1].mean() for name in cohort.names])
    assert not shares[:5].any()
    assert shares[5:].mean() == pytest.approx(0.005, rel=0.12)
    table, blast = cohort.subject("affected-001")
    assert table["CD34"][blast].min() > table["CD34"][~blast].quantile(0.999)


@pytest.mark.parametrize(("variation", "low", "high"), [(0, 0.6, 1.4), (1, 4, np.inf)])
def test_subjects_differ_by_more_than_their_cells_explain(variation, low, high):
    tables = SimulatedCohort(healthy=20, affected=20, cells=2000, blast_share=0, variation=variation).tables()
    means = np.array([table.mean() for table in tables])
    assert low < np.mean(means.std(axis=0) / tables[0].sem()) < high


def test_a_donors_two_samples_are_alike():
    means = np.array([table.mean() for table in SimulatedCohort(paired=True, blast_share=0).tables()])
    assert np.std(means[:10] - means[10:]) < 0.5 * np.std(means[:10] - means[:9:-1])


def test_the_files_read_back_as_the_cells(tmp_path):
    cohort = SimulatedCohort(healthy=2, affected=2, cells=100, markers=8, paired=True)
    cohort.write_subjects(tmp_path)
    cohort.write_sheet(tmp_path / "sheet.csv")
    sheet = readers.read_sheet(tmp_path / "sheet.csv", group="group", pair="donor", levels=LEVELS)
    assert sheet.pairs == ("001", "002", "001", "002")
    for file in sheet.files:
        pd.testing.assert_frame_equal(readers.read_table(file).frame, cohort.subject(file.stem)[0], atol=1e-5)


@pytest.mark.parametrize("bad", [{"cells": 0}, {"blast_share": 1}, {"variation": -1}, {"paired": True, "healthy": 3}])
def test_a_bad_recipe_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        SimulatedCohort(**bad)
