import numpy as np
import pytest

from wherediff.plumbing.checks import InputError
from wherediff.readers import check_panels, read_sheet

HEADER = "Donor,path,state,batch"
ROWS = ["007,data/a.fcs,ill,1", "007,data/b.fcs,NA,1", "7,data/c.fcs,ill,2", "7,data\\d.fcs,NA,2"]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "data").mkdir()
    for name in "abcde":
        (tmp_path / "data" / f"{name}.fcs").touch()

    def read(rows=ROWS, header=HEADER, **options):
        (tmp_path / "sheet.csv").write_text("\n".join([header, *rows]))
        return read_sheet(tmp_path / "sheet.csv", **{"group": "state"} | options)

    return read


def test_ids_stay_text_and_paths_are_relative_to_the_sheet(read, tmp_path):
    sheet = read(pair="donor", strata="Batch")
    assert sheet.files == tuple(tmp_path / "data" / f"{name}.fcs" for name in "abcd")
    assert (sheet.groups, sheet.levels) == (("ill", "NA", "ill", "NA"), ("NA", "ill"))
    assert (sheet.pairs, sheet.strata) == (("007", "007", "7", "7"), ("1", "1", "2", "2"))


def test_a_shuffled_sheet_changes_nothing(read):
    assert read(ROWS[::-1], pair="Donor") == read(pair="Donor")


def test_levels_pick_two_groups_and_their_order(read):
    sheet = read([*ROWS, "9,gone.fcs,other,3"], levels=["ill", "NA"])
    assert (len(sheet.files), sheet.levels) == (4, ("ill", "NA"))
    assert "left out: 1" in sheet.notes[0]


def test_any_design_passes_and_rows_without_an_outcome_are_counted(read):
    rows = ["1,data/a.fcs,well,1", "1,data/b.fcs,well,2", "2,data/c.fcs,ill,1", "3,data/d.fcs,other,1"]
    sheet = read([*rows, "4,gone.fcs,,1", "5,lost.fcs,NA,1"], pair="batch", subject="donor")
    assert (sheet.levels, sheet.subjects) == (("ill", "other", "well"), ("1", "1", "2", "3"))
    assert (sheet.n_without_outcome, sheet.numbers, sheet.covariates) == (2, None, None)
    assert sheet.notes == ("rows of the sheet that have no 'state' are left out: 2",)
    assert read(rows, levels=["well", "other", "ill"]).levels == ("well", "other", "ill")
    assert "'Ill', 'ill' in column 'state' count as different" in read([*rows, "4,data/e.fcs,Ill,1"]).notes[0]


def test_outcomes_and_covariates_are_numbers_where_they_can_be(read):
    header = "path;state;age;sex;day;ward;comment"
    rows = [
        "data/c.fcs;10;61,5;f;2024-01-31;01;1",
        "data/a.fcs;2,5;NA;m;2024-01-31;1;2",
        "data/b.fcs;5,0;40;f;2024-02-01;2;x",
    ]
    sheet = read(rows, header, adjust=["Age", "sex", "day", "ward"], text="ward")
    assert (sheet.levels, sheet.numbers) == (("2,5", "5", "10"), (2.5, 5, 10))
    np.testing.assert_array_equal(sheet.covariates.pop("age"), [np.nan, 40, 61.5])
    days = ["2024-01-31", "2024-02-01", "2024-01-31"]
    assert sheet.covariates.to_dict("list") == {"sex": ["m", "f", "f"], "day": days, "ward": ["1", "2", "01"]}
    assert read(rows, header, levels=["10.0", "5"]).groups == ("5", "10")
    with pytest.raises(InputError, match="line 4: column 'comment' holds numbers, but also 'x'"):
        read(rows, header, adjust="comment")


def test_a_subject_may_be_a_folder_but_a_groups_folder_is_no_subject(read, tmp_path):
    for name in ("ill", "NA", "p", "q"):
        (tmp_path / name).mkdir()
    assert read().ids[0] == "data/a.fcs"
    assert read(["1,p,x,1", "2,q,y,1"]).files == (tmp_path / "p", tmp_path / "q")


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([*ROWS, "8,x.fcs,ill,1", "9,y.fcs,ill,1"], {}, "'x.fcs' is missing.*'y.fcs' is missing"),
        ([*ROWS, ROWS[0]], {}, "listed 2 times"),
        ([*ROWS, "8,data/../data/a.fcs,NA,1"], {}, "listed 2 times, as 'data/../data/a.fcs', 'data/a.fcs'"),
        ([*ROWS, ",data/e.fcs,ill,1"], {"subject": "donor"}, "line 6 has no 'Donor'"),
        (ROWS[::2], {}, "must hold two groups"),
        (ROWS, {"levels": ["ill", "well"]}, "levels must be two or more of"),
        (ROWS, {"group": "stat"}, "Did you mean 'state'"),
        ([row.replace("data", "moved") for row in ROWS], {}, "relative to the sheet's folder"),
        ([row[:-1] + "data/e.fcs" for row in ROWS], {}, "'path', 'batch' all name files"),
    ],
)
def test_faults_are_named(read, rows, options, message):
    with pytest.raises(InputError, match=r"sheet\.csv: .*" + message):
        read(rows, **options)


def test_real_sheets(real_data):
    aml = read_sheet(real_data / "aml_cytodx/fcs_info.csv", group="label")
    assert (aml.levels, aml.groups.count("aml"), len(check_panels(aml.files))) == (("aml", "normal"), 10, 7)
    path = real_data / "bodenmiller_bcrxl/sample_table_bodenmiller_2012.csv"
    paired = read_sheet(path, group="condition", pair="patient")
    assert len(set(paired.pairs)) == 8
    assert "pS6" in check_panels(paired.files)
