"""Which rows and columns of users' files reach the comparison."""

from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherediff.jobs.reading import file_names, load_samples
from wherediff.readers import read_table
from wherediff.table import table_of
from wherediff.table.filters import Filter, parse_filters


@pytest.fixture
def load(tmp_path):
    def loaded(text, **options):
        (tmp_path / "t.csv").write_text(text)
        samples = load_samples([str(tmp_path / "t.csv")], group="g", **options)
        return table_of(*samples.tables, **samples.arguments)

    return loaded


def rows_left_out(table):
    return table.left_out.query("kind == 'rows'").to_numpy().tolist()


def test_groups_are_taken_as_written(load):
    table = load("g,v\n" + "01,1.5\n1,2.5\n" * 2)
    assert (table.names, table.outcome.cat.codes.tolist()) == (["g = 01", "g = 1"], [0, 1, 0, 1])


def test_na_is_a_gap_where_the_numbers_use_it_and_otherwise_a_group(load):
    assert load("g,v\n" + "EU,1\nNA,2\nAS,3\n" * 2).names == ["AS", "EU", "NA"]
    gappy = "g,v\n" + "EU,1\nNA,NA\nAS,3\n,4\n" * 2
    assert rows_left_out(load(gappy)) == [["rows", "g", "neither", 4, "a missing value"]]
    assert load(gappy, levels=["NA", "EU"]).positions.tolist() == [0, 1, 4, 5]
    assert load("g,v\n" + "EU,1\nunknown,2\nAS,3\n" * 2, missing=["unknown"]).names == ["AS", "EU"]


def test_rows_without_a_block_are_left_out_and_counted(load):
    table = load("g,user,v\n" + "a,u1,1\na,,2\nb,u2,3\n" * 2, blocks="User")
    assert (table.options["blocks"], table.blocks.tolist()) == ("user", [0, 1, 0, 1])
    assert rows_left_out(table) == [["rows", "user", "x", 2, "a missing value"]]


def test_an_excluded_column_may_hold_anything_and_may_still_filter(load):
    text = 'g,v,"a,b",junk\n' + "a,1,1,1\na,2,2,2\nb,3,3,about 3\nb,4,4,4\n" * 2
    assert load(text, exclude=["junk", "a,b"], keep=["a,b >= 2"]).rows.to_dict("list") == {"v": [2, 3, 4] * 2}


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("v > 2", [3, 4]),
        ("v>=2", [2, 3, 4]),
        ("-1e1 < v <= 2", [1, 2]),
        ("v != 2", [1, 3, 4]),
        ("site == 'a and <b>'", [1]),
        ("site != Oslo and v < 4", [1]),
        ("Site = Oslo", [2, 3]),
        ("day >= 2024-01-03 and v > 0", [3, 4]),
    ],
)
def test_a_filter_keeps_the_rows_that_meet_it(load, condition, kept):
    rows = ["1,a and <b>,2024-01-01", "2,Oslo,2024-01-02", "3,Oslo,2024-01-03", "4,,2024-01-04", ",Rome,2024-01-05"]
    text = "\n".join(["g,v,site,day", *(f"{group},{row}" for group in "aabb" for row in rows)])
    assert load(text, keep=[condition], columns=["v"]).rows["v"].tolist() == kept * 4


@given(
    st.sampled_from(["CD3", "<FITC-A>", "mass (g)", "salt and pepper", "2020", "a=b"]),
    st.sampled_from([">", "<="]),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_a_regions_rule_can_be_pasted_as_a_filter(column, sign, cut):
    (condition,) = parse_filters([f"{column} {sign} {cut!r}"])
    assert condition == Filter(column, sign, repr(cut))
    assert condition.passed(pd.Series([cut, None])).tolist() == [sign == "<=", False]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["data/a.csv", "b.csv"], ["a.csv", "b.csv"]),
        (["runs/may/t.csv", "runs/june/t.csv"], [str(Path("may/t.csv")), str(Path("june/t.csv"))]),
        (["data/r.h5:/a", "data/r.h5:/g/b"], ["r.h5:/a", "r.h5:/g/b"]),
        (["a.csv", "./a.csv"], ["a.csv (first)", "a.csv (second)"]),
    ],
)
def test_files_get_short_names_that_differ(files, names):
    assert file_names(files) == names


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("options", [{"exclude": ["user_id", "note"]}, {"columns": ["v"]}])
def test_an_identifier_that_is_set_aside_comes_as_text_in_the_one_reading(tmp_path, monkeypatch, suffix, options):
    table = pd.DataFrame({"user_id": ["1", "2", "3", "guest"], "g": list("aabb"), "note": "x", "v": [0.5, 1, 2, 3]})
    getattr(table, f"to_{suffix}")(path := tmp_path / f"t.{suffix}", index=False)
    monkeypatch.setattr("wherediff.jobs.reading.read_table", reader := Mock(wraps=read_table))
    (frame,) = load_samples([str(path)], group="g", **options).tables
    assert frame.to_dict("list") == table.to_dict("list")
    assert reader.call_count == 1
