"""Users' paths: a mistyped one stops the run, and a changed one reruns it."""

import os

import numpy as np
import pytest

from wherediff.experiments.inputs import checksum
from wherediff.jobs.outputs import TABLE_FILES


def config(part, path):
    sheet = {"sheet": path, "group": "group"}
    return {
        "comparisons": {"comparisons": {"mine": {"files": ["a.csv", path]}}},
        "sweeps": {"sweeps": {"mine": {"data": ["a.csv", path], "grid": {"method": ["ks"]}, "batches": 1}}},
        "cohort": {"cohort": {"studies": {"mine": sheet}}},
        "mri": {"mri": {"studies": {"mine": sheet}}},
    }[part]


def table(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.random.default_rng(seed).normal(size=(30, 2)), delimiter=",", header="u,v", comments="")


def results(folder):
    return {path: path.read_bytes() for path in folder.glob("results/**/*") if path.is_file()}


@pytest.mark.parametrize("part", ["comparisons", "sweeps"])
def test_a_mistyped_path_keeps_the_results_and_an_older_file_reruns_them(workflow, tmp_path, part):
    for seed, name in enumerate(["older.csv", "a.csv", "b.csv"]):
        table(tmp_path / name, seed)
    workflow.run(tmp_path, config(part, "b.csv"))
    earlier = results(tmp_path)
    output = workflow.run(tmp_path, config(part, "bb.csv"), fails=True)
    assert "'mine': no file or folder 'bb.csv'" in output
    assert "rule " not in output
    assert results(tmp_path) == earlier
    (tmp_path / "older.csv").replace(tmp_path / "b.csv")
    assert workflow.planned(tmp_path, config(part, "b.csv")) & {"comparisons_tables", "sweeps_batch"}


@pytest.mark.parametrize(
    ("part", "sheet", "missing"), [("cohort", "sheet.csv", "4.csv"), ("mri", "shet.csv", "shet.csv")]
)
def test_a_studys_missing_file_is_named_before_any_job(workflow, tmp_path, part, sheet, missing):
    (tmp_path / "sheet.csv").write_text("file,group\n1.csv,a\n2.csv,a\n3.csv,b\n4.csv,b\n")
    for seed in (1, 2, 3):
        table(tmp_path / f"{seed}.csv", seed)
    output = workflow.run(tmp_path, config(part, sheet), fails=True)
    assert missing in output.partition("'mine': ")[2]
    assert not (tmp_path / "logs").exists()


def test_a_folder_is_watched_through_its_files(workflow, tmp_path):
    for name in ("a.csv", "b/day=1/part.parquet", "b/_SUCCESS"):
        table(tmp_path / name, 0)
    assert "input: a.csv, b/day=1/part.parquet\n" in workflow.run(tmp_path, config("comparisons", "b"), "--dry-run")
    sums = [checksum(os.fspath(tmp_path / "b"))]
    table(tmp_path / "b/day=1/part.parquet", 1)
    sums.append(checksum(os.fspath(tmp_path / "b")))
    (tmp_path / "b/day=1").rename(tmp_path / "b/day=2")
    assert len({*sums, checksum(os.fspath(tmp_path / "b"))}) == 3


def test_a_failure_to_draw_fails_the_run_and_keeps_the_result(workflow, tmp_path):
    for seed, name in enumerate(["a.csv", "b.csv"]):
        table(tmp_path / name, seed)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['wherediff.report.pages'] = None")
    output = workflow.run(tmp_path, config("comparisons", "b.csv"), library=tmp_path, cold=True, fails=True)
    assert "Error in rule gather_report" in output
    assert {path.name for path in results(tmp_path)} == {*TABLE_FILES} - {"report.html"}
    assert workflow.planned(tmp_path, config("comparisons", "b.csv")) == {"gather_report", "gather_index"}
