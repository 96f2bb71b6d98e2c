"""A user's own volumes, through the config."""

import pandas as pd

from wherediff.datasets.brains import phantom, write_cohort


def test_a_study_runs_and_reruns_when_a_volume_changes(workflow, tmp_path):
    write_cohort(tmp_path / "my scans", phantom(24), "trace", trace_factor=2)
    studies = {"mine": {"sheet": "my scans/sheet.csv", "group": "group", "levels": ["sick", "healthy"]}}
    config = {"mri": {"phantom": None, "level": None, "studies": studies}}
    workflow.run(tmp_path, config)
    index = (tmp_path / "results/index.html").read_text()
    assert "mri/studies/mine/maps.png" in index and "mri/studies/mine/report.html" in index
    assert "sick and healthy differ in 1 region" in (tmp_path / "results/mri/studies/mine/report.html").read_text()
    table = pd.read_csv(tmp_path / "results/mri/studies/mine/references.csv")
    assert table.loc[table["isotropic_witness"].idxmax(), "isotropic_pvalue"] < 0.05

    write_cohort(tmp_path / "my scans", phantom(24), "none")
    assert "mri_compare" in workflow.planned(tmp_path, config)
