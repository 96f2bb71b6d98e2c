import pandas as pd
import pytest

from wherediff.checks import InputError
from wherediff.readers import Table, align, check_panels, find_column, read_table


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
