import pytest

from wherediff.checks import InputError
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


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([*ROWS, "8,x.fcs,ill,1", "9,y.fcs,ill,1"], {}, "'x.fcs' is missing.*'y.fcs' is missing"),
        ([*ROWS, ROWS[0]], {}, "listed 2 times"),
        ([*ROWS, "8,data/../data/a.fcs,NA,1"], {}, "listed 2 times, as 'data/../data/a.fcs', 'data/a.fcs'"),
        ([*ROWS, "8,data/e.fcs,ill,1"], {"pair": "Donor"}, "pair '8' needs one file in each"),
        ([*ROWS[:3], "7,data/d.fcs,NA,3"], {"pair": "Donor", "strata": "batch"}, "pair '7' is split"),
        ([*ROWS, "8,data/e.fcs,other,1"], {}, "holds 'NA', 'ill', 'other'; choose two with the levels option"),
        ([*ROWS, "8,data/e.fcs,,1"], {}, "line 6 has no 'state'"),
        (ROWS[:3], {}, "group 'NA' has one subject"),
        (ROWS[::2], {}, "must hold two groups"),
        (ROWS, {"levels": ["ill", "well"]}, "levels must be two of"),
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
