import numpy as np
import pandas as pd
import pytest

from wherediff.plumbing.checks import InputError
from wherediff.readers import Table, align, check_panels, find_column, match_columns, read_table


@pytest.fixture
def files(tmp_path):
    def files(*contents):
        paths = [tmp_path / f"{name}.csv" for name in "abc"[: len(contents)]]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        return paths

    return files


def test_names_order_and_extras(files):
    a, b = align(map(read_table, files("Body mass,pH,old\n1,2,3\n", "new, PH ,body_mass\n4,5,6\n")))
    assert a.frame.to_dict("list") == {"Body mass": [1], "pH": [2]}
    assert list(b.frame.to_dict("list").items()) == [("Body mass", [6]), ("pH", [5])]
    assert a.left_out == {"old": f"not in {b.source}"}
    assert b.left_out == {"new": f"not in {a.source}"}


def test_names_that_differ_in_case_alone_match_exactly(files):
    _, b = align(map(read_table, files("x,X\n1,2\n", "X,x\n3,4\n")))
    assert b.frame.to_dict("list") == {"x": [4], "X": [3]}


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("ab,AB\n1,2\n", "Ab,c\n1,2\n", "'Ab' cannot be matched"),
        ("Ab,c\n1,2\n", "ab,AB\n1,2\n", "cannot be matched"),
        ("a,b\n1,2\n", "c,d\n1,2\n", "no column in common"),
        ("a,b\n1,2\n", "a,b\n\n1,\n2,high\n", r"b\.csv, line 4: column 'b' holds 'high'"),
        ("2.5,1.5\n4.5,3.5\n", "2.5,1.5,1\n4.5,3.5,1\n", "matched by position"),
    ],
)
def test_conflicts(files, a, b, message):
    with pytest.raises(InputError, match=message):
        align(map(read_table, files(a, b)))


def test_numbers_stored_as_text_are_converted_in_a_copy():
    words = Table(pd.DataFrame({"a": ["1.5", "NA"]}), "words")
    _, aligned = align([Table(pd.DataFrame({"a": [1.0]}), "numbers"), words])
    assert aligned.frame["a"].fillna(-1).tolist() == [1.5, -1]
    assert words.frame["a"].tolist() == ["1.5", "NA"]


def test_a_word_is_a_gap_in_all_files_or_in_none(files):
    paths = files("sex,mass\nNA,NA\nf,1\n", "sex,mass\nNA,2\nf,1\n")
    for text, gaps in [((), [True, False]), ("sex", [False, False])]:
        for table in align(read_table(path, text=text) for path in paths):
            assert table.frame["sex"].isna().tolist() == gaps
            assert not any("is a category" in note for note in table.notes)


def test_empty_columns_dates_and_lookalike_categories(files):
    a, b = align(map(read_table, files("n,day,sex,tag\n1,2024-01-31,Male,\n", "n,day,sex,tag\n1,soon,male,x\n")))
    assert a.left_out == b.left_out == {"day": "dates in some files only"}
    assert a.frame["tag"].dtype.kind == "O"
    assert a.notes == ("'Male', 'male' in column 'sex' count as different categories",)


def test_find_column():
    frame = pd.DataFrame(columns=["Body Mass", "x", "X", "ab", "AB"])
    assert [find_column(frame, name) for name in ("body_mass ", "X")] == ["Body Mass", "X"]
    with pytest.raises(InputError, match="Did you mean 'Body Mass'"):
        find_column(frame, "bodymas")
    with pytest.raises(InputError, match="could mean"):
        find_column(frame, "Ab")


def test_the_odd_panel_is_named(files):
    paths = files("CD3,CD4\n1,2\n", "cd4,cd3\n1,2\n", "CD3,CD8\n1,2\n")
    assert check_panels(paths[:2]) == ["CD3", "CD4"]
    assert check_panels(paths, columns=["cd3"]) == ["CD3"]
    with pytest.raises(InputError, match=r"'CD4' is not in '\S*c\.csv'; 'CD8' is only in '\S*c\.csv'"):
        check_panels(paths)


def test_matching_keeps_what_changed(files):
    paths = files("Body mass,old,dose,pH\n1,2,3,7\n1,2,4,7\n", "new,body_mass,dose,PH\n4,5,low,\n4,5,high,NA\n")
    a, b = match_columns(map(read_table, paths))
    assert list(a.frame) == ["Body mass", "old", "dose", "pH"]
    assert list(b.frame) == ["new", "Body mass", "dose", "pH"]
    assert (a.frame["dose"].tolist(), b.frame["dose"].tolist()) == ([3, 4], ["low", "high"])
    assert b.frame["pH"].isna().all()
    assert a.left_out == b.left_out == {}


def test_matching_converts_what_was_only_stored_as_text():
    typed = Table(pd.DataFrame({"a": [1.0, 2, 3], "day": pd.to_datetime(["2024-01-31"] * 3)}), "typed")
    words = Table(pd.DataFrame({"a": ["1.5", "NA", "2"], "day": ["2024-02-01"] * 3}), "words")
    frame = match_columns([typed, words])[1].frame
    np.testing.assert_array_equal(frame["a"], [1.5, np.nan, 2])
    assert (frame["day"] == pd.Timestamp("2024-02-01")).all()
    with pytest.raises(InputError, match="stray, row 2: column 'a' holds 'ten'"):
        match_columns([typed, Table(pd.DataFrame({"a": ["1.5", "ten", "2"]}), "stray")])


def test_ambiguous_dates_in_one_file_are_no_lost_column(files):
    for table in match_columns(map(read_table, files("n,day\n1,01/02/2024\n", "n,day\n1,31/01/2024\n"))):
        assert (list(table.frame), list(table.left_out)) == (["n"], ["day"])


def test_a_code_written_as_a_float_is_the_same_level(files, tmp_path):
    pd.DataFrame({"code": [3.0, np.nan, 1e10, 1.5]}).to_parquet(tmp_path / "c.parquet")
    paths = [*files("code,n\n3,1\n01,1\n1,1\n1.10,1\n", "code,n\n3.0,1\n,1\n3.00,1\n1.1,1\n"), tmp_path / "c.parquet"]
    codes = [read_table(path, text="code").frame["code"].fillna("").tolist() for path in paths]
    assert codes == [["3", "01", "1", "1.10"], ["3", "", "3", "1.1"], ["3", "", "10000000000", "1.5"]]


@pytest.mark.parametrize("match", [align, match_columns])
def test_declared_categories_stay_so_beside_a_text_file(files, tmp_path, match):
    pd.DataFrame({"ward": pd.Categorical(["1", "2"])}).to_parquet(tmp_path / "x.parquet")
    tables = match(map(read_table, [tmp_path / "x.parquet", *files("ward\n2\n3\n")]))
    joined = pd.concat([table.frame for table in tables])["ward"]
    assert (joined.dtype, joined.tolist()) == ("category", ["1", "2", "2", "3"])
