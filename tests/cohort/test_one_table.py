"""A cohort given as one table with a row a cell. All simulated."""

import sys
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import wherediff as wd
from wherediff.datasets.cytometry import LEVELS, SimulatedCohort

COHORT = SimulatedCohort(healthy=6, affected=6, cells=200, blast_share=0.2)
compared = partial(wd.compare_cohort, levels=LEVELS, n_references=50, n_resamples=199)


@pytest.fixture(scope="module")
def cells():
    """The subjects' rows are mixed, and have names."""
    tables = [
        table.assign(donor=name, state=group, age=30 + index % 5, kind=np.where(blast, "blast", "other"))
        for index, (name, group) in enumerate(zip(COHORT.names, COHORT.groups, strict=True))
        for table, blast in [COHORT.subject(name)]
    ]
    table = pd.concat(tables).sample(frac=1, random_state=0)
    return table.set_axis(pd.Index([f"cell-{row}" for row in range(len(table))], name="barcode"))


@pytest.fixture(scope="module")
def result(cells):
    return compared(cells, "state", subject="donor", within="kind")


def test_one_table_gives_what_its_subjects_tables_give(cells, result):
    ids, tables = zip(*cells.drop(columns=["state", "age"]).groupby("donor"), strict=True)
    apart = compared(tables, [name.partition("-")[0] for name in ids], ids=ids, within="kind")
    for name in ("regions", "features", "abundance", "state", "shares"):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(apart, name))
    assert apart.points is None


def test_points_join_the_input(cells, result, tmp_path):
    joined = cells.join(result.points)
    assert np.array_equal(joined["region"], result.assign(cells))
    assert np.mean((joined["region"] == 0) == (joined["kind"] == "blast")) > 0.98
    ratios = joined.groupby("kind")["log2_ratio"].median()
    assert ratios["blast"] > 2 > 0 > ratios["other"]
    result.save(tmp_path / "result.h5")
    pd.testing.assert_frame_equal(wd.load(tmp_path / "result.h5").points, result.points, check_names=False)


def test_rows_beyond_the_draw_get_a_ratio_too(cells, monkeypatch):
    monkeypatch.setattr("wherediff.cohort.draw.POOL_ROWS", 1200)
    points = compared(cells, "state", subject="donor", exclude="kind").points
    assert points["log2_ratio"].notna().all()
    assert np.mean((points["log2_ratio"] > 1) == (cells["kind"] == "blast")) > 0.97


def test_types_describe_the_regions_and_are_not_compared(result):
    assert "kind" not in result.atlas.transform.columns
    assert result.makeup.iloc[0][["region", "level"]].tolist() == [0, "blast"]
    assert result.regions["markers"][0].startswith("high CD34")


def test_examples_point_to_their_rows_in_the_table(cells, result):
    examples = result.examples(0)
    assert (
        cells.iloc[examples["row"]][["donor", "CD34"]].to_numpy().tolist()
        == examples[["subject", "CD34"]].to_numpy().tolist()
    )


def test_the_rule_counts_are_those_of_its_query_on_all_rows(cells, monkeypatch):
    monkeypatch.setattr("wherediff.cohort.draw.POOL_ROWS", 1200)
    region = compared(cells, "state", subject="donor", exclude="kind").regions.iloc[0]
    counts = cells.query(region["query"])["state"].value_counts().reindex(LEVELS, fill_value=0)
    assert region[["rule_n_x", "rule_n_y"]].tolist() == counts.tolist()


def test_rows_that_are_left_out_keep_their_place_and_are_counted(cells):
    cells = cells.assign(state=cells["state"].mask(cells["donor"] == "healthy-001"))
    cells.iloc[:5, cells.columns.get_loc("donor")] = None
    result = compared(cells, "state", subject="donor", keep="CD3 < 2", adjust="age")
    kept = cells["state"].notna() & cells["donor"].notna() & (cells["CD3"] < 2)
    pd.testing.assert_series_equal(result.points["log2_ratio"].notna(), kept, check_names=False)
    assert set(result.points["region"][~kept]) == {-1}
    counts = result.left_out.groupby("kind")["count"].sum()
    assert (counts["rows"], counts["subjects"]) == (np.sum(~kept), 1)


def test_a_column_that_cannot_be_read_is_left_out_once(cells):
    table = pa.table(cells.assign(blob=b"\xff"))
    result = compared(table, "state", subject="donor", exclude="blob")
    assert result.left_out.query("column == 'blob'")["reason"].tolist() == ["excluded"]


def test_a_misspelt_name_in_one_row_is_no_subject(cells):
    result = compared(
        cells.assign(donor=cells["donor"].mask(cells.index == "cell-7", "helthy")), "state", subject="donor"
    )
    assert len(result.subjects) == 12
    assert "Left out 1 row: 'donor' holds a sample of under 10 rows ('helthy')" in repr(result)
    assert np.isnan(result.points["log2_ratio"]["cell-7"])


def test_a_pairs_cells_may_be_spread_over_batches(cells):
    cells = cells.assign(match=cells["donor"].str[-3:], batch=np.arange(len(cells)) % 2)
    result = compared(cells, "state", pairs="match", strata="batch", exclude="kind")
    assert (len(result.subjects), result.pvalue) == (24, 2 / 2**6)


def test_regions_of_an_embedding_are_told_in_the_markers(cells):
    markers = cells[list(COHORT.tables()[0])]
    turned = markers.to_numpy() @ np.linalg.qr(np.random.default_rng(0).normal(size=(7, 7)))[0]
    cells = cells.assign(**{f"PC_{axis + 1}": column for axis, column in enumerate(turned.T)})
    result = compared(cells, "state", subject="donor", use="PC", within="kind")
    region = result.regions.iloc[0]
    assert result.atlas.transform.columns[0] == "PC_1"
    assert region["description"].startswith("CD34 >")
    assert len(cells.query(region["query"])) == region["rule_n_x"] + region["rule_n_y"]
    assert set(result.features["feature"]) == set(markers)
    assert np.array_equal(result.assign(cells), result.points["region"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs the subject option"),
        ({"subject": "doner"}, "Did you mean 'donor'"),
        ({"subject": "state"}, "cannot also hold the subjects"),
        ({"subject": range(12)}, "take the names of its columns"),
        ({"subject": "donor", "adjust": ["CD3"]}, "'CD3' varies within 'affected-001'"),
        ({"subject": "donor", "use": "PC"}, "'PC' does neither"),
        ({"subject": "donor", "within": "CD3"}, "1 to 300 types"),
        ({"subject": "donor", "within": "donor"}, "a part of the design"),
        ({"subject": "donor", "keep": "CD3 > 99"}, "no row of the table is left"),
        ({"subject": "donor", "ids": COHORT.names}, "the ids option is for a list"),
    ],
)
def test_bad_options_are_named(cells, options, cause):
    with pytest.raises(wd.InputError, match=cause):
        compared(cells, "state", **options)


def test_an_h5ad_file_asks_for_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(wd.InputError, match=r"needs the anndata package.*\.\[anndata\]"):
        compared("cells.h5ad", "state", subject="donor")


def test_use_is_refused_for_a_list_of_subjects():
    with pytest.raises(wd.InputError, match="the use option is for one table"):
        compared(COHORT.tables(), COHORT.groups, use="PC")
