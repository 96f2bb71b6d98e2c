"""A cohort's page, charts and figure."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.datasets.cytometry import LEVELS, SimulatedCohort
from wherediff.experiments.figures.cytometry import kernels_figure
from wherediff.report import cohort_charts, style
from wherediff.report.pages import render

SVG = "{http://www.w3.org/2000/svg}"
COHORT = SimulatedCohort(healthy=6, affected=6, cells=200, blast_share=0.2, paired=True)


def compared(tables, groups=COHORT.groups, **options):
    return wd.compare_cohort(tables, groups, n_references=100, **options)


@pytest.fixture(scope="module")
def result():
    return compared(COHORT.tables(), pairs=COHORT.donors, levels=LEVELS, ids=COHORT.names)


def test_each_subject_has_a_dot_in_each_region_and_embedding(result):
    page = render(result)
    assert "<h1>healthy and affected differ in" in page
    for name in COHORT.names:
        assert page.count(f"<title>{name}</title>") == len(result.regions) + 2


def test_a_dot_lies_at_its_subjects_share_and_is_joined_to_its_partner(result):
    figure = ElementTree.fromstring(result.figures()["region-0"])
    dots = {dot[0].text: [float(dot.get("cx")), float(dot.get("cy"))] for dot in figure.iter(f"{SVG}circle")}
    heights = [(208 - dots[name][1]) / 180 for name in result.shares.index]  # the panel's base and height
    np.testing.assert_allclose(heights, result.shares[0] / (1.05 * result.shares[0].max()), atol=1e-4)
    links = [re.split("[ ,]", line.get("points")) for line in figure.iter(f"{SVG}polyline")]
    pairs = [dots[one] + dots[other] for one, other in zip(COHORT.names[:6], COHORT.names[6:], strict=True)]
    np.testing.assert_allclose(np.array(links, float), pairs, atol=0.06)


def test_the_witness_is_sliced_through_the_blasts_and_gives_them_their_groups_colour(result):
    assert cohort_charts.slices(result)[0][0] == "CD34"
    figure = ElementTree.fromstring(result.figures()["witness"])
    solid = next(path for path in figure.iter(f"{SVG}path") if path.get("stroke") == style.Y_COLOUR.lower())
    across = [float(dot.split()[0]) for dot in solid.get("d").removeprefix("M").split("M")]
    assert min(across) > 60 + 240 / 2  # in the right half of the first panel


def test_every_figure_of_the_page_stands_alone(result):
    page, figures = render(result), result.figures()
    assert page.count("<svg") == len(figures) == 6 + len(result.regions)
    for svg in figures.values():
        assert ElementTree.fromstring(svg).tag == f"{SVG}svg"
        assert svg in page


def test_the_page_counts_donors_and_cells_and_names_its_method():
    cells = pd.concat(
        COHORT.tables(), keys=zip(COHORT.donors, COHORT.groups, strict=True), names=["donor", "state", ""]
    )
    cells = cells.reset_index(["donor", "state"]).assign(UMAP_1=lambda cells: cells["CD34"], UMAP_2=0.5)
    result = compared(cells[cells["donor"].isin(COHORT.donors[:4])], "state", subject="donor")
    page = render(result)
    assert "We compared 4 paired donors (8 samples)" in page
    assert "approximate, from rotations" in page
    assert "Map of the cells" in page
    assert ">UMAP_1</text>" in result.figures()["map"]
    np.testing.assert_array_equal(result.preview.coordinates[:, 0], result.preview.values["CD34"])
    assert "UMAP_1" not in result.atlas.transform.columns


@pytest.mark.parametrize(
    ("groups", "options"),
    [
        (np.repeat([*"abcd"], 3), {}),
        (np.arange(12.0), {"trend": True}),
        (np.repeat(["low", "mid", "top"], 4), {"trend": True, "levels": ["low", "mid", "top"]}),
        (np.repeat([0.5, 2], 6), {"trend": True}),
        (COHORT.groups, {"adjust": pd.DataFrame({"age": np.arange(12) % 5}), "subject": np.arange(12) // 2 * 2}),
    ],
    ids=["groups", "numbers", "levels", "two doses", "adjusted replicates"],
)
def test_every_design_has_a_page_and_a_figure(groups, options):
    tables = [table.assign(kind=table.idxmax(axis=1)) for table in COHORT.tables()]
    result = compared(tables, groups, within="kind", **options)
    page, figures = render(result), result.figures()
    assert figures["abundance"].count("<circle") == 12 * len(result.abundance)
    assert not re.search(r"\bnan\b", page)
    assert kernels_figure(result).axes


def test_users_text_stays_text(tmp_path):
    odd = "<b>$\\x$"
    tables = [table.rename(columns={"CD34": odd}) for table in COHORT.tables()]
    result = compared(tables, [group + odd for group in COHORT.groups], ids=[name + odd for name in COHORT.names])
    page = render(result)
    assert odd not in page
    assert "<title>healthy-001&lt;b&gt;$\\x$</title>" in page
    style.save(kernels_figure(result), tmp_path / "kernels.png")  # which would fail to parse the name as mathematics


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table[["CD34"]],
        lambda table: pd.DataFrame({"type": table.idxmax(axis=1)}),
        lambda table: table.mask(table < -0.1),
        lambda table: table[:1],
        lambda _: COHORT.subject("healthy-001")[0],
    ],
    ids=["one column", "categories", "gaps", "one row", "equal subjects"],
)
def test_unusual_cohorts_have_a_page_and_a_figure(change):
    result = compared([change(table) for table in COHORT.tables()])
    page = render(result)
    assert page.count("<circle ") == 12 * (2 + len(result.regions))
    assert "nan%" not in page
    assert len(kernels_figure(result).axes) == 2 * (1 + len(cohort_charts.slices(result)))


def test_alike_groups_get_no_regions_and_a_warning_beside_the_witness():
    page = render(compared(replace(COHORT, blast_share=0).tables()))
    assert "<h1>No difference was found" in page
    assert 'id="regions"' not in page
    assert "may well be chance" in page
