"""Regions applied to new files. All simulated."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.cli import main
from wherediff.datasets.cytometry import LEVELS, SimulatedCohort
from wherediff.readers import read_table

COHORT = SimulatedCohort(healthy=6, affected=6, cells=200, blast_share=0.2)
FILE = "data/affected-002.fcs"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder whose result was read with a cofactor and a filter of its own."""
    folder = tmp_path_factory.mktemp("study")
    COHORT.write_subjects(folder / "data")
    COHORT.write_sheet(folder / "data/sheet.csv")
    options = ["--group", "group", "--levels", *LEVELS, "--cofactor", "40", "--keep", "CD3 < 3", "--references", "50"]
    assert main(["cohort", str(folder / "data/sheet.csv"), *options, "--out", str(folder / "first"), "-q"]) == 0
    return folder


@pytest.fixture
def result(study, monkeypatch):
    monkeypatch.chdir(study)
    return wd.load("first/result.h5")


def test_the_cohorts_own_files_get_their_own_shares(result, tmp_path, capsys):
    files = ["data/" + name for name in result.subjects["subject"]]
    assert main(["apply", "first/result.h5", *files, "--out", str(tmp_path)]) == 0
    shares = pd.read_csv(tmp_path / "shares.csv", index_col="file")
    assert shares.index.tolist() == files
    assert shares["n_rows"].tolist() == result.subjects["n_rows"].tolist()
    np.testing.assert_allclose(shares.drop(columns="n_rows"), result.shares)
    assert FILE in capsys.readouterr().out


def test_a_path_is_read_and_filtered_as_the_old_files_were(result, tmp_path):
    cells = read_table(FILE, cofactor=40).frame
    expected = np.where(cells["CD3"] < 3, result.assign(cells), -1)
    assert np.array_equal(result.assign(FILE), expected)
    cells.iloc[:, ::-1].rename(columns=str.lower).assign(note="x").to_csv(tmp_path / "new.csv", index=False)
    assert np.array_equal(result.assign(tmp_path / "new.csv"), expected)


def test_linear_values_are_refused(result, tmp_path, capsys):
    linear = read_table(FILE, cofactor=0).frame
    with pytest.raises(wd.InputError, match=r"not on the comparison's scale.*arcsinh with cofactor 40"):
        result.assign(linear)
    linear.to_csv(tmp_path / "linear.csv", index=False)
    assert main(["apply", "first/result.h5", FILE, str(tmp_path / "linear.csv"), "--out", str(tmp_path / "out")]) == 2
    assert "linear.csv: the new rows are not on the comparison's scale" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_transformed_values_are_refused_by_a_result_of_linear_ones(result):
    files = [f"data/{name}.fcs" for name in COHORT.names]
    linear = wd.compare_cohort(files, COHORT.groups, reading={"cofactor": 0}, n_references=20, n_resamples=99)
    assert np.array_equal(linear.assign(FILE), linear.assign(read_table(FILE, cofactor=0).frame))
    with pytest.raises(wd.InputError, match="not on the comparison's scale"):
        linear.assign(read_table(FILE).frame)


def test_one_regions_cells_are_not_taken_for_another_scale(result):
    cells = read_table(FILE, cofactor=40).frame
    assert set(result.assign(cells[result.assign(cells) == 0])) == {0}


def test_the_rule_in_the_instruments_units_selects_the_same_events(result):
    region, cells = result.regions.iloc[0], read_table(FILE, cofactor=40).frame
    assert float(re.search(r"CD34 > (\S+)", region["instrument_rule"])[1]) > 100
    linear = read_table(FILE, cofactor=0).frame
    assert linear.query(region["instrument_rule"]).index.equals(cells.query(region["query"]).index)


def test_a_comparison_of_two_files_can_be_applied_too(result, tmp_path):
    assert main(["compare", "data/healthy-001.fcs", FILE, "--cofactor", "40", "--out", str(tmp_path), "-q"]) == 0
    two = wd.load(tmp_path / "result.h5")
    assert np.array_equal(two.assign(FILE), two.points["region"][200:])


def test_the_result_is_never_replaced(result, capsys):
    assert main(["apply", "first/result.h5", FILE, "--out", "first"]) == 2
    assert "is an input" in capsys.readouterr().err
    assert Path("first/report.html").exists()
