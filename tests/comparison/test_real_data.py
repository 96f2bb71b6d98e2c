import numpy as np
import pandas as pd
import pytest

import wherediff as wd


@pytest.fixture(scope="module")
def tables(real_data):
    cells = pd.read_csv(real_data / "bodenmiller_celltypes" / "cells.csv.gz")
    return {
        "red": pd.read_csv(real_data / "wine_quality" / "red.csv"),
        "white": pd.read_csv(real_data / "wine_quality" / "white.csv"),
        "penguins": pd.read_csv(real_data / "penguins" / "penguins.csv"),
        "cells": cells[cells["Treatment"].isin(["reference", "BCR/FcR-XL"])].sample(12_000, random_state=0),
    }


def test_white_wine_has_more_sulphur_and_less_salt(tables):
    result = wd.compare(tables["red"], tables["white"], n_resamples=199)
    assert result.jsd > 0.9
    white = result.regions.query("enriched == 'y'")["description"].iloc[0]
    assert "total_sulfur_dioxide >" in white or "chlorides <=" in white


def test_male_penguins_are_heavier(tables):
    female, male = (group.drop(columns="sex") for _, group in tables["penguins"].groupby("sex"))
    regions = wd.compare(female, male).regions
    assert regions.query("enriched == 'y'")["description"].str.contains("body_mass_g >").all()
    assert regions.query("enriched == 'x'")["description"].str.contains("<=").all()
    assert regions.query("enriched == 'y'")["n_y"].sum() > 100  # of 168; the females are the shortfall that they leave


def test_stimulated_b_cells_are_high_in_ps6(tables):
    stimulated, reference = (group for _, group in tables["cells"].groupby("Treatment"))
    result = wd.compare(reference.drop(columns="Cells"), stimulated.drop(columns="Cells"), n_resamples=199)
    is_b = pd.concat([reference, stimulated])["Cells"].str.startswith("igm").to_numpy()
    named = result.regions[(result.regions["enriched"] == "y") & result.regions["description"].str.contains("pS6 >")]
    assert max(is_b[result.points["region"] == number].mean() for number in named["region"]) > 0.8
    assert result.column_changes["column"].tolist() == ["Treatment"]


@pytest.mark.parametrize("name", ["red", "white", "penguins", "cells"])
def test_random_halves_rarely_have_a_region(tables, name):
    table, found = tables[name].head(1000), 0
    for seed in range(20):
        half = np.random.default_rng(seed).random(len(table)) < 0.5
        found += len(wd.compare(table[half], table[~half], n_resamples=39).regions) > 0
    assert found <= 3
