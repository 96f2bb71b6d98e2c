"""Known answers in real cohorts."""

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.readers import read_sheet, read_table

STIMULATION = {"levels": ["Ref", "BCRXL"], "n_references": 200}
B_CELLS = "CD20 > 2 and CD3 < 1 and HLA-DR > 1"


def test_beta_cells_fall_along_the_stages_of_diabetes(real_data):
    cells = pd.read_parquet(real_data / "islets" / "cells.parquet").sample(frac=0.2, random_state=0)
    stages = ["Non-diabetic", "Onset", "Long-duration"]
    result = wd.compare_cohort(cells, "stage", subject="donor", trend=True, levels=stages, within="cellType")
    assert result.clear(result.abundance).iloc[0][["type", "enriched"]].tolist() == ["beta", "lower"]
    assert result.regions.iloc[0][["description", "enriched"]].tolist() == ["cellType == 'beta'", "lower"]
    assert result.group_means(result.type_shares["beta"])[stages].is_monotonic_decreasing


def raised(result, marker):
    """Return the rows of `regions` that are high in a marker."""
    return result.regions.iloc[result.signatures.query("feature == @marker and shift_sd > 0.8")["region"]]


def test_effective_therapy_raises_mhc_ii_in_b_cells_apart_from_the_day(real_data):
    path, design = real_data / "spitzer" / "cells.parquet", {"adjust": ["day"], "levels": ["Ineff", "Eff"]}
    result = wd.compare_cohort(path, "therapy", subject="mouse", keep="B220 > 2.5", **design)
    assert "y" in set(raised(result, "MHC-II")["enriched"])
    assert result.clear(result.features).set_index("feature")["shift_low"]["MHC-II"] > 0


@pytest.mark.parametrize("seed", range(6))
def test_among_all_cells_effective_therapy_makes_a_population_high_in_mhc_ii(real_data, seed):
    path, design = real_data / "spitzer" / "cells.parquet", {"adjust": ["day"], "levels": ["Ineff", "Eff"]}
    result = wd.compare_cohort(path, "therapy", subject="mouse", rng=seed, **design)
    assert "y" in set(raised(result, "MHC-II")["enriched"])


def test_four_arms_are_one_study(real_data):
    result = wd.compare_cohort(real_data / "spitzer" / "cells.parquet", "arm", subject="mouse", adjust=["day"])
    assert result.levels == ("B6", "CD1", "PD1", "Unt")
    assert result.verdict == "localised"
    assert set(result.regions["enriched"]) <= set(result.levels)
    assert len(result.clear(result.features)) > 0


@pytest.fixture(scope="module")
def sheet(real_data):
    path = real_data / "bodenmiller_bcrxl" / "sample_table_bodenmiller_2012.csv"
    return read_sheet(path, group="condition", pair="patient")


@pytest.fixture(scope="module")
def cells(sheet):
    tables = [
        read_table(file).frame.assign(condition=group, donor=int(donor))
        for file, group, donor in zip(sheet.files, sheet.groups, sheet.pairs, strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def test_among_all_cells_stimulated_b_cells_are_high_in_ps6(sheet):
    result = wd.compare_cohort(sheet.files, sheet.groups, sheet.pairs, **STIMULATION)
    assert result.pvalue == 2 / 256
    cells = read_table(sheet.files[0]).frame
    medians = cells.groupby(result.assign(sheet.files[0]))[["CD20", "pS6"]].median()
    high = medians.index[(medians["CD20"] > 3) & (medians["pS6"] > 3)]
    assert "y" in set(result.regions["enriched"][high])
    with pytest.raises(wd.InputError, match="not on the comparison's scale"):
        result.assign(read_table(sheet.files[1], cofactor=0).frame)


@pytest.mark.parametrize(("donors", "markers"), [(8, {"pS6", "pPlcg2", "pErk", "pAkt"}), (4, {"pS6"})])
def test_ps6_rises_in_filtered_b_cells(cells, donors, markers):
    cells = cells[cells["donor"] <= donors]
    result = wd.compare_cohort(cells, "condition", subject="donor", keep=B_CELLS, **STIMULATION)
    # Four donors show only one of the excess and the shortfall that it leaves.
    lowered = result.regions.iloc[result.signatures.query("feature == 'pS6' and shift_sd < -0.8")["region"]]
    assert "y" in set(raised(result, "pS6")["enriched"]) or (donors == 4 and "x" in set(lowered["enriched"]))
    risen = result.clear(result.features).query("shift > 0").set_index("feature")
    assert markers <= set(risen.index)
    means = cells.query(B_CELLS.replace("HLA-DR", "`HLA-DR`")).pivot_table("pS6", "donor", "condition")
    assert risen["shift"]["pS6"] == pytest.approx(np.mean(means["BCRXL"] - means["Ref"]))
