import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherediff.plumbing.checks import InputError
from wherediff.readers import formats, layout, read_columns, read_table

CLEAN = "kind,length,mass\nfox,1.5,30\nowl,-0.25,1200\nfox,1240.5,7\n"
EXPECTED = {"kind": ["fox", "owl", "fox"], "length": [1.5, -0.25, 1240.5], "mass": [30, 1200, 7]}
HEADER, *ROWS = CLEAN.splitlines()
BODY = "\n".join(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def values(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_dict("list")


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1240", "1.240").replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1240", "1\xa0240"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "whole numbers with a point": CLEAN.replace("30", "30.0"),
    "blank rows": "\n" + CLEAN.replace("\nowl", "\n\n   \n,,\nowl") + ",,\n\n",
    "rows of separators": CLEAN + ",,\n,,\n",
    "title": "Field season 2024\n\n" + CLEAN,
    "padded title": "Field season,,\n,,\n" + CLEAN,
    "title with a comma": "Foxes, owls\n" + CLEAN,
    "details": "Exported,2024-01-02\nRows,3\n\n" + CLEAN,
    "padded details": "Site,North,\nRows,3,\n" + CLEAN,
    "comments": "# made by a script\n" * 9 + CLEAN,
    "groups above names": ",size,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "spaces around cells": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace(",1.5", ', "1.5"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": HEADER + "\n" + BODY.replace("\n", ",\n") + ",",
    "trailing separator on the header": HEADER + ",\n" + BODY,
    "pandas index": pd.DataFrame(EXPECTED).to_csv(),
    "pandas index saved twice": pd.DataFrame(EXPECTED).reset_index(names="Unnamed: 0").to_csv(),
    "R row names": HEADER + "\n" + "".join(f'"r{index}",{row}\n' for index, row in enumerate(ROWS)),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_files_as_people_save_them_give_the_clean_table(read, form):
    table = read(SAME_TABLE[form])
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame(EXPECTED))
    assert read_columns(table.source) == list(EXPECTED)


REFUSED = {
    "stray word": (CLEAN.replace("-0.25", "about 3"), r"line 3: column 'length' holds numbers, but also 'about 3'"),
    "line below blanks": ("Title\n\n" + CLEAN.replace("fox,1240.5", "\n,,\nfox,x"), "line 8: column 'length'"),
    "mostly below a limit": ("a,b\n" + "<LOD,1\n" * 9 + "0.5,1\n0.7,1\n", "line 2.*'<LOD'"),
    "units row": (HEADER + "\n,cm,g\n" + BODY, "line 2.*'cm'"),
    "two decimal marks": (EUROPEAN.replace("-0,25", "0.25"), "line 3.*'0.25'.*decimal option"),
    "comma either way": ('a,b\n"1,234",1\n"2,500",2\n', "line 2: '1,234'.*decimal option"),
    "point either way": ("a;b\n1.234;1\n2.500;2\n", "line 2: '1.234'.*decimal option"),
    "two units": ("a,b\n5%,1\n0.07,2\n", "line 3.*'0.07'"),
    "short row": (CLEAN + "owl,2\n", "line 5 does not have the table's 3 cells"),
    "long row": (CLEAN.replace("-0.25", "-0,25"), "line 3 does not have the table's 3 cells"),
    "short first row": (HEADER + "\nowl,2\n" + BODY, "line 2 does not have"),
    "open quote": ('a,b\n1,x\n2,"y\n3,z\n4,z\n', "quote after line 2"),
    "totals": (CLEAN + "Total,1241.75,1237\n", "line 5 .'Total'. sums up"),
    "repeated name": ("a,a\n1,2\n", "more than one column named 'a'"),
    "years for names": ("country,2019,2020\nPeru,1.5,2.5\nChad,0.5,3.5\n", "header option"),
    "wavelengths for names": ("400,410,420\n0.5,0.2,0.1\n0.1,0.3,0.2\n", "header option"),
    "counts under pandas' names": ("0,1,2\n5,1,3\n2,2,0\n", "header option"),
    "commas for both jobs": ("a,b\n1,5,2,5\n3,5,4,5\n", "line 1 does not name the 4 columns"),
    "one decimal comma a row": ("a,b\n1,2,5\n2,4,5\n", "line 1 does not name the 3 columns"),
    "header only": (HEADER, "no rows"),
    "empty": ("", "is empty"),
    "blank": ("\n \n", "holds no table"),
    "Windows text": (CLEAN.replace("fox", "föx").encode("cp1252"), "encoding option"),
    "Windows text late": ((CLEAN + "fox,1.5,3\n" * 9000 + "föx,1,1").encode("cp1252"), "encoding option"),
    "UTF-16": (CLEAN.encode("utf-16"), "encoding option"),
    "cut gzip": (gzip.compress(CLEAN.encode() * 50)[:-20], "cannot be read"),
    "workbook": (b"PK\x03\x04....", "workbook"),
    "pickle": (b"\x80\x04K\x01.", "pickle"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_faults_are_named(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(InputError, match=r"data\.csv.*" + message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n1.234;1\n", {"decimal": ","}, {"a": [1234], "b": [1]}),
        ("a;b\n1.234;1\n", {"decimal": "."}, {"a": [1.234], "b": [1]}),
        ("a,b\n1.234,1\n", {}, {"a": [1.234], "b": [1]}),
        ("a\n1,5\n2,25\n", {}, {"a": [1.5, 2.25]}),
        ("city\nNew York\nSan Jose\n", {}, {"city": ["New York", "San Jose"]}),
        ("a,b\n5%,$2\n7.5%,$3\n", {}, {"a": [5, 7.5], "b": [2, 3]}),
        ("a,b\n007,1\n7,X\n", {"text": ["A", "b", "absent"]}, {"a": ["007", "7"], "b": ["1", "X"]}),
        ("a,b\n1,<LOD\n-999.0,2\n3,4\n", {"missing": ["<LOD", "-999"]}, {"a": [1, None, 3], "b": [None, 2, 4]}),
        ("ä\tb\n1\tü\n".encode("utf-16"), {"encoding": "utf-16"}, {"ä": [1], "b": ["ü"]}),
        ("T\nä,b\n1,ü\n".encode("cp1252"), {"encoding": "cp1252"}, {"ä": [1], "b": ["ü"]}),
        ("400,410\n0.5,0.2\n", {"header": True}, {"400": [0.5], "410": [0.2]}),
        ("400,410\n0.5,0.2\n", {"header": False}, {"column 1": [400, 0.5], "column 2": [410, 0.2]}),
        ("0.5,x\n0.7,x\n", {}, {"column 1": [0.5, 0.7], "column 2": ["x", "x"]}),
        ("0.5,\n0.7,2\n0.1,3\n", {}, {"column 1": [0.5, 0.7, 0.1], "column 2": [None, 2, 3]}),
        (",0,1\n0,0.5,2\n1,0.1,3\n", {}, {"0": [0.5, 0.1], "1": [2, 3]}),
        ("a,b,\nx,p,\ny,q,\nz,q,\nw,p,late\n", {}, {"a": [*"xyzw"], "b": [*"pqqp"], "column 3": [None] * 3 + ["late"]}),
        ("a,b,\nx,p,u\ny,p,v\n", {}, {"a": ["x", "y"], "b": ["p", "p"], "column 3": ["u", "v"]}),
        ("a,,c\n1,,\n4,5,6\n", {}, {"a": [1, 4], "column 2": [None, 5], "c": [None, 6]}),
        ("a,,c\n1,2,3\n4,5,6\n", {}, {"a": [1, 4], "column 2": [2, 5], "c": [3, 6]}),
        ("a,b\nTRUE,cafe\u0301\nfalse,caf\xe9\n", {}, {"a": ["true", "false"], "b": ["caf\xe9"] * 2}),
        ('a,b\n1,"x\ny"\n2,z\n', {}, {"a": [1, 2], "b": ["x\ny", "z"]}),
        ("a,b\n1.5,2\nNA,NA\n,\n3,4\n", {}, {"a": [1.5, None, 3], "b": [2, None, 4]}),
        ("a\n90071992547409931\n90071992547409932\n", {}, {"a": ["90071992547409931", "90071992547409932"]}),
    ],
)
def test_options_and_small_cases(read, content, options, expected):
    assert values(read(content, **options)) == expected


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "NULL", "None", "-", "?", ".", "#DIV/0!", " NA "])
def test_gaps_among_numbers_are_nan(read, gap):
    assert values(read(CLEAN.replace("-0.25", gap)))["length"] == [1.5, None, 1240.5]


def test_na_is_a_category_unless_the_file_uses_it_for_gaps(read):
    content = "region,drug,dose\nNA,None,1\nEU,,2\nEU,A,{}\n"
    kept = read(content.format("None"))
    assert values(kept) == {"region": ["NA", "EU", "EU"], "drug": ["None", None, "A"], "dose": [1, 2, None]}
    assert "'NA' in column 'region' is a category" in kept.notes[0]
    assert values(read(content.format("NA")))["region"] == [None, "EU", "EU"]
    assert values(read(content.format("NA"), text="region"))["region"] == ["NA", "EU", "EU"]


@pytest.mark.parametrize(
    "days",
    [
        ("2024-01-31", "2024-02-01"),
        ("2024-01-31T01:00:00+01:00", "2024-02-01T00:00:00Z"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024 0:00", "2/1/2024 0:00"),
        ("31.01.2024", "01.02.2024"),
        ("31 Jan 2024", "1 Feb 2024"),
    ],
)
def test_dates(read, days):
    frame = read("day,a\n{},1\n{},2\n,3\n".format(*days)).frame
    assert frame["day"].tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01"), pd.NaT]


def test_ambiguous_dates_and_the_index_are_left_out_with_a_reason(read):
    table = read(",day,a\n0,01/02/2024,1\n1,03/02/2024,2\n")
    assert list(table.frame) == ["a"]
    assert "index" in table.left_out["column 1"]
    assert "either way round" in table.left_out["day"]


@pytest.mark.parametrize(("late", "number"), [("2.5", 2.5), ("n/a", None), ("\N{MINUS SIGN}4", -4)])
def test_a_change_after_the_first_lines_is_read(read, late, number):
    rows = layout.SAMPLE_LINES + 10
    assert values(read("a,b\n" + "1,x\n" * rows + f"{late},y\n"))["a"] == [1] * rows + [number]


def test_a_gap_after_the_first_lines_counts_for_the_text_columns(read):
    assert read("a,b\n" + "1.5,NA\n" * 600 + "NA,y\n").frame.isna().sum().tolist() == [1, 600]


def test_a_stray_word_after_the_first_lines_is_named(read):
    with pytest.raises(InputError, match=r"line 2002.*'oops'"):
        read("a,b\n" + "1.5,x\n" * 2000 + "oops,y\n")


@pytest.mark.parametrize("header", ["", "u v w"])
@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_numpy_text(tmp_path, header, separator):
    points = np.random.default_rng(0).normal(size=(6, 3))
    np.savetxt(tmp_path / "x.txt", points, delimiter=separator, header=header.replace(" ", separator))
    frame = read_table(tmp_path / "x.txt").frame
    np.testing.assert_array_equal(frame, points)
    assert list(frame) == (header.split() or ["column 1", "column 2", "column 3"])


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_TEXT_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read(CLEAN)


@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.floats(-1e12, 1e12),
            st.integers(-999, 999),
            st.text('ab,;|\t" é', max_size=6).map("x{}y".format),
            st.none() | st.sampled_from(["p", "q"]),
        ),
        min_size=1,
        max_size=12,
    ),
    style=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    index=st.booleans(),
    slow=st.booleans(),
)
def test_what_pandas_writes_comes_back_on_both_paths(tmp_path_factory, rows, style, index, slow):
    frame = pd.DataFrame([*rows, (0.5, 1, "z", "p")], columns=["real", "whole", "word", "flag"])
    path = tmp_path_factory.mktemp("round") / "x.csv"
    content = frame.to_csv(sep=style[0], decimal=style[1], index=index) + "  \n" * slow
    path.write_text(content, encoding="utf-8")
    pd.testing.assert_frame_equal(read_table(path).frame, frame, check_exact=True)
