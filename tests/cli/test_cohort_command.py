"""`wherediff cohort` as a user meets it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.datasets.cytometry import LEVELS, SimulatedCohort
from wherediff.jobs.subjects import cohort_of
from wherediff.readers import read_sheet

COHORT = SimulatedCohort(healthy=6, affected=6, cells=200, blast_share=0.2, paired=True)
SHEET = ("cohort", "data/sheet.csv", "--group", "group", "--references", 100)


@pytest.fixture
def sheet(run):
    """The sheet of a simulated cohort, whose FCS files are in data/."""
    COHORT.write_subjects("data")
    COHORT.write_sheet("data/sheet.csv")
    return pd.read_csv("data/sheet.csv", dtype=str)


def as_csv(sheet, change):
    """Save each subject as the CSV table that `change` makes of its cells and name."""
    for name in COHORT.names:
        change(COHORT.subject(name)[0], name).to_csv(f"data/{name}.csv", index=False)
    sheet.assign(file=sheet["file"].str.replace(".fcs", ".csv")).to_csv("data/sheet.csv", index=False)


def compared_columns():
    return wd.load("out/result.h5").atlas.transform.columns


def test_the_outputs_hold_the_librarys_answer(run, sheet):
    done = run(*SHEET, "--levels", *LEVELS, "--pair", "donor")
    rows = sheet.sort_values("file")
    expected = wd.compare_cohort(
        list("data/" + rows["file"]), rows["group"], rows["donor"], levels=LEVELS, ids=rows["file"], n_references=100
    )
    summary, subjects = done.summary, pd.read_csv("out/subjects.csv")
    assert (done.status, done.errors) == (0, [])
    assert summary["pvalue"] == summary["smallest_pvalue"] == expected.pvalue == 2 / 2**6
    assert summary["n_regions"] == len(expected.regions) == len(pd.read_csv("out/regions.csv")) > 0
    assert summary["kernels"]["isotropic"]["statistic"] == expected.kernels["isotropic"].statistic
    np.testing.assert_allclose(subjects["share_0"], expected.shares[0])
    np.testing.assert_allclose(subjects[["anisotropic_1", "anisotropic_2"]], expected.embedding)
    assert done.out.startswith("healthy and affected differ in")
    assert "within donors was tried, so the smallest reachable p-value is 0.0312" in done.out
    wd.load("out/result.h5").report("again.html")
    assert Path("again.html").read_bytes() == Path("out/report.html").read_bytes()


def test_neither_the_sheets_order_nor_the_threads_change_anything(run, sheet):
    run(*SHEET, "--threads", 1)
    sheet.sample(frac=1, random_state=0).to_csv("data/sheet.csv", index=False)
    run(*SHEET, "--threads", 2, out="second")
    for name in ("summary.json", "subjects.csv", "report.html"):
        assert Path("out", name).read_bytes() == Path("second", name).read_bytes()


def test_exported_cells_keep_their_place_in_the_file_and_go_with_the_next_run(run, sheet):
    summary = run(*SHEET, "--export-cells", "--keep", "cd3 < 2", "--exclude", "CD3,CD4").summary
    table, blast = COHORT.subject("affected-002")
    cells, subjects = pd.read_csv("out/cells-affected-002.csv"), pd.read_csv("out/subjects.csv", index_col="cells_file")
    assert cells["row"].tolist() == np.flatnonzero(table["CD3"] < 2).tolist()
    assert np.mean((cells["region"] == 0) == blast[cells["row"]]) > 0.95
    assert subjects.loc["cells-affected-002.csv", "share_0"] == pytest.approx(np.mean(cells["region"] == 0))
    assert {"CD3", "CD4"}.isdisjoint(compared_columns())
    removed = sum(entry["count"] for entry in summary["left_out"] if entry["kind"] == "rows")
    assert removed == 12 * COHORT.cells - subjects["n_rows"].sum() > 0
    run(*SHEET)
    assert not list(Path("out").glob("cells-*"))


def test_files_of_one_name_in_several_folders_get_an_export_each(run, sheet):
    for name in COHORT.names:
        Path("data", name).mkdir()
        Path("data", f"{name}.fcs").rename(Path("data", name, "tube.fcs"))
    sheet.assign(file=[f"{name}/tube.fcs" for name in COHORT.names]).to_csv("data/sheet.csv", index=False)
    assert run(*SHEET, "--export-cells").status == 0
    assert len(list(Path("out").glob("cells-*-tube.csv"))) == 12


def test_covariates_reach_the_design_and_a_subject_without_a_group_is_counted(run, sheet):
    sheet.assign(age=np.arange(12) % 5, group=sheet["group"].mask(sheet.index == 0)).to_csv(
        "data/sheet.csv", index=False
    )
    done = run(*SHEET, "--adjust", "age")
    assert (done.summary["settings"]["adjust"], done.summary["exhaustive"]) == (["age"], False)
    assert "1 subject: none of the groups that are compared" in done.out


def test_excluding_a_column_lets_no_label_in_and_allows_for_a_differing_panel(run, sheet):
    def labelled(table, name):
        table = table.assign(diagnosis=name.partition("-")[0], cell_id=np.arange(len(table)))
        return table.assign(remark="repeat") if name == "healthy-003" else table

    as_csv(sheet, labelled)
    assert "'remark' is only in" in run(*SHEET).errors[0]
    assert run(*SHEET, "--exclude", "remark").status == 0
    assert list(compared_columns()) == list(COHORT.subject("healthy-001")[0])
    assert run(*SHEET, "--columns", "cd34", "cell_id", "--keep", "CD45 > 1").status == 0
    assert list(compared_columns()) == ["CD34", "cell_id"]


def test_numeric_codes_can_be_categories_and_bare_groups_get_their_columns_name(run, sheet):
    coded = sheet.assign(group=(sheet["group"] == "affected").astype(int))
    as_csv(coded, lambda table, _: pd.DataFrame({"type": 1 + table.to_numpy().argmax(axis=1), "CD4": table["CD4"]}))
    summary = run(*SHEET, "--text", "type").summary
    assert (summary["x"], summary["y"]) == ("group = 0", "group = 1")
    assert "type == '2'" in summary["regions"][0]["description"]


@pytest.mark.parametrize(
    ("edit", "options", "cause"),
    [
        (lambda sheet: sheet.replace("healthy-002.fcs", "lost.fcs"), (), "'lost.fcs' is missing"),
        (lambda sheet: sheet.replace("healthy-002.fcs", "healthy-001.fcs"), (), "listed 2 times"),
        (lambda sheet: sheet.assign(batch=sheet["group"]), ("--strata", "batch"), "completely confounded"),
        (lambda sheet: sheet[:7], (), "'affected' has one subject"),
        (lambda sheet: sheet.replace("healthy-002.fcs", "other/healthy-001.fcs"), (), "'M8' is only in"),
        (lambda sheet: sheet, ("--columns", "CD99"), "CD99"),
        (lambda sheet: sheet, ("--exclude", "CD99"), "CD99"),
        (lambda sheet: sheet, ("--columns", "CD3", "--exclude", "CD3"), "no column is left"),
        (lambda sheet: sheet, ("--keep", "CD99 > 1"), "CD99"),
        (lambda sheet: sheet, ("--keep", "CD3 > 99"), "no row of data/affected-001.fcs"),
        (lambda sheet: sheet, ("--permutations", 0), "error: permutations must be at least 1"),
    ],
)
def test_bad_input_is_named_before_any_long_work(run, sheet, monkeypatch, edit, options, cause):
    monkeypatch.setattr("wherediff.cohort.comparison.Cohort.summariser", pytest.fail)
    SimulatedCohort(cells=10, markers=8).write_subjects("data/other", ["healthy-001"])
    edit(sheet).to_csv("data/sheet.csv", index=False)
    done = run(*SHEET, *options)
    assert (done.status, len(done.errors), Path("out").exists()) == (2, 1, False)
    assert cause in done.errors[0]


def test_a_sheet_called_like_an_output_is_never_replaced(run, sheet):
    before = Path("data/sheet.csv").rename("data/subjects.csv").read_bytes()
    done = run("cohort", "data/subjects.csv", "--group", "group", "--overwrite", out="data")
    assert (done.status, Path("data/subjects.csv").read_bytes()) == (2, before)


def test_the_real_aml_subjects_differ_by_cells_of_low_side_scatter(run, real_data):
    summary = run("cohort", real_data / "aml_cytodx/fcs_info.csv", "--group", "Label").summary
    assert summary["pvalue"] <= 0.01
    said = {"aml": "SS Log <=", "normal": "SS Log >"}  # either is the other's shortfall
    assert any(said[row["enriched_name"]] in row["description"] for row in summary["regions"])


def long_table():
    tables = zip(COHORT.tables(), COHORT.donors, COHORT.groups, strict=True)
    return pd.concat([table.assign(donor=donor, group=group) for table, donor, group in tables], ignore_index=True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_one_long_table_gives_the_librarys_answer_with_each_cell_and_figure(run, suffix):
    cells = long_table().assign(kind=lambda cells: (cells["CD34"] > 2).astype(int))
    getattr(cells, f"to_{suffix}")(f"cells.{suffix}", index=False)
    done = run(
        "cohort", f"cells.{suffix}", "--group", "group", "--subject", "donor", "--within", "kind", "--references", 50
    )
    expected = wd.compare_cohort(cells, "group", subject="donor", within="kind", n_references=50)
    assert (done.status, done.errors) == (0, [])
    assert "Compared 6 paired donors (12 samples)" in done.out
    assert pd.read_csv("out/points.csv")["region"].tolist() == expected.points["region"].tolist()
    for name in ("features", "abundance", "state"):
        np.testing.assert_allclose(pd.read_csv(f"out/{name}.csv")["pvalue"], getattr(expected, name)["pvalue"])
    assert {path.stem for path in Path("out").glob("*.svg")} == {f"figure-{name}" for name in expected.figures()}


def test_a_sheet_with_many_files_a_subject_is_no_table_of_cells(run):
    pd.DataFrame({"group": np.arange(40) // 20, "mouse": np.arange(40) // 10}).assign(
        file=[f"{number}.csv" for number in range(40)]
    ).to_csv("sheet.csv", index=False)
    Path("0.csv").write_text("a\n1\n")
    assert "'1.csv' is missing" in run("cohort", "sheet.csv", "--group", "group", "--subject", "mouse").errors[0]


@pytest.mark.parametrize("options", [["--group", "arm"], ["--group", "dose", "--trend"]])
def test_several_groups_and_trends_reach_the_terminal(run, sheet, options):
    sheet.assign(arm=np.repeat([*"abc"], [3, 3, 6]), dose=np.arange(12) / 2).to_csv("data/sheet.csv", index=False)
    done = run("cohort", "data/sheet.csv", *options, "--references", 50)
    assert (done.status, done.errors) == (0, [])
    assert "CD34: " in done.out


def test_a_covariate_of_codes_is_read_as_categories(sheet):
    table = pd.read_csv("data/sheet.csv")
    table["batch"] = table.groupby("group").cumcount() % 3
    table.to_csv("data/sheet.csv", index=False)
    cells = table.loc[table.index.repeat(20)].assign(a=np.arange(240) % 7.5, donor=np.arange(240) // 20)
    cells[["group", "batch", "a", "donor"]].to_csv("cells.csv", index=False)
    for path, options in (("data/sheet.csv", {}), ("cells.csv", {"subject": "donor"})):
        cohort = cohort_of(path, group="group", adjust=["batch"], text=["batch"], **options)
        assert cohort.design.covariates["batch"].dtype == "category"


def test_the_library_takes_a_sheet_and_names_as_the_command_does(run, sheet):
    done = run("cohort", "data/sheet.csv", "--group", "group", "--names", "ill", "well", "--references", 50)
    listed = read_sheet("data/sheet.csv", group="group")
    result = wd.compare_cohort(listed, names=["ill", "well"], n_references=50)
    assert (result.pvalue, result.settings["names"]) == (done.summary["pvalue"], ["ill", "well"])
    pd.testing.assert_frame_equal(result.regions, wd.load("out/result.h5").regions, check_dtype=False)
    with pytest.raises(wd.InputError, match="holds its own design"):
        wd.compare_cohort(listed, listed.groups)
    with pytest.raises(wd.InputError, match="3 names for 2 groups"):
        wd.compare_cohort(listed.files, listed.groups, names=["a", "b", "c"])


def test_cells_that_differ_as_subjects_do_are_in_every_output(run, sheet):
    sheet.assign(group=np.where(pd.factorize(sheet["donor"])[0] % 2, "odd", "even")).to_csv(
        "data/sheet.csv", index=False
    )
    done = run(*SHEET)
    summary, usual = done.summary, pd.read_csv("out/usual.csv")
    assert (summary["verdict"], summary["is_usual"], len(summary["usual"])) == ("none", True, len(usual))
    assert list(usual) == list(pd.read_csv("out/regions.csv"))
    assert done.out.startswith("even and odd differ, but no more than is usual.")
    assert "The cells differ" in summary["explanation"] and "subjects differ as much" in summary["explanation"]
    assert usual["description"][0] in done.out and "Only the few strongest" in done.out
