"""Small real runs of the part `cohort`."""

import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

from wherediff.cli import main
from wherediff.datasets.cytometry import SimulatedCohort

ROOT = Path(__file__).parents[2]
STUDY = {"sheet": "data/sheet.csv", "group": "group", "pair": "donor", "keep": ["CD3 < 2"], "references": 100}


@pytest.fixture
def folder(tmp_path):
    cohort = SimulatedCohort(healthy=6, affected=6, cells=200, blast_share=0.2, paired=True)
    cohort.write_subjects(tmp_path / "data")
    cohort.write_sheet(tmp_path / "data/sheet.csv")
    return tmp_path


def test_a_study_in_batches_gives_what_the_command_gives(workflow, folder, monkeypatch):
    config = {"subjects_per_job": 7, "chain": None, "studies": {"trial": STUDY | {"export_cells": True}}}
    rules = workflow.jobs(folder, {"cohort": config}, "results/cohort/studies/trial/report.html")
    assert rules.count("cohort_summarise") == 2
    monkeypatch.chdir(folder)
    options = ["--group", "group", "--pair", "donor", "--keep", "CD3 < 2", "--references", "100", "--export-cells"]
    assert main(["cohort", "data/sheet.csv", *options, "--out", "out"]) == 0
    assert json.loads(Path("out/summary.json").read_text())["n_regions"] > 0
    for path in Path("out").glob("*.[cj]s*"):
        assert path.read_bytes() == Path("results/cohort/studies/trial", path.name).read_bytes()


def test_a_study_gets_a_job_a_subject_and_the_chain_but_no_examples(workflow, folder):
    rules = workflow.jobs(folder, {"cohort": {"studies": {"trial": STUDY}}}, "--dry-run")
    assert (rules.count("cohort_summarise"), rules.count("cohort_plots")) == (12, 1)
    assert {"cohort_simulate", "cohort_check"}.isdisjoint(rules)


def test_a_missing_file_is_named_before_any_job(workflow, folder):
    (folder / "data/healthy-003.fcs").unlink()
    output = workflow.run(folder, {"cohort": {"studies": {"trial": STUDY}}}, fails=True)
    assert "rule " not in output
    assert "'healthy-003.fcs' is missing" in output


@pytest.mark.parametrize(("shape", "jobs"), [("aml", 18), ("mds", 8)])
def test_the_talks_shapes_can_be_planned(workflow, tmp_path, shape, jobs):
    config = yaml.safe_load((ROOT / f"config/cohort-talk-{shape}.yaml").read_text())
    assert workflow.jobs(tmp_path, {"cohort": config["cohort"]}, "--dry-run").count("cohort_summarise") == jobs


def test_one_table_is_one_job(workflow, folder):
    cohort = SimulatedCohort(healthy=6, affected=6, cells=200, blast_share=0.2)
    tables = zip(cohort.tables(), cohort.names, cohort.groups, strict=True)
    cells = pd.concat([table.assign(donor=name, group=group, kind=table["CD34"] > 2) for table, name, group in tables])
    cells.to_parquet(folder / "cells.parquet", index=False)
    study = {"sheet": "cells.parquet", "group": "group", "subject": "donor", "within": "kind", "references": 50}
    config = {"cohort": {"studies": {"trial": study}}}
    assert workflow.jobs(folder, config, "results/cohort/studies/trial/result.h5") == ["cohort_table"]
    assert len(pd.read_csv(folder / "results/cohort/studies/trial/points.csv")) == len(cells)
