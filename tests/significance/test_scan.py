import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from wherediff.design.matrix import ContrastMatrix
from wherediff.design.permutations import Permutations
from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.rounding import past_rounding
from wherediff.settings import Settings
from wherediff.significance.scan import Scan
from wherediff.significance.tallies import RowTally, SubjectTally
from wherediff.space import space_of
from wherediff.space.grid import Grid
from wherediff.space.tiling import Tiling
from wherediff.space.views import some_pairs


def views_for(values):
    rows = pd.DataFrame(values, columns=list("abc")).astype({"b": "category"})
    return space_of(rows, Settings.of(), most_tiles=1000).views


def sample(seed, n=90):
    rng = np.random.default_rng(seed)
    values = np.column_stack([rng.normal(size=n), rng.integers(3, size=n), rng.normal(size=n)])
    values[:5, 2] = np.nan
    return rng, values


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=300))
def test_bins_count_the_cuts_below(column):
    values = np.array([*column, np.nan])[:, None]
    grid = Grid.of(values, np.array([True]))
    assert np.array_equal(grid.bins[:-1, 0], (values[:-1] > past_rounding(grid.cuts[0])).sum(axis=1))
    assert grid.bins[-1, 0] == grid.sizes[0]
    assert len(np.unique(grid.bins[:-1])) == len(grid.cuts[0]) + 1


def test_cuts_are_round():
    assert Grid.of(np.array([[0.2871], [0.3154], [1873.0], [2209.0]]), np.array([True])).cuts[0].tolist() == [
        0.3,
        1000,
        2000,
    ]


def test_rows_lie_in_the_tile_of_their_nearest_centre():
    points = np.random.default_rng(0).normal(size=(3000, 3)).round(1).astype(np.float32)
    tiles = Tiling.of(points, most=1200)
    distances = cdist(points, tiles.centres)
    np.testing.assert_allclose(distances[np.arange(3000), tiles.of_row], distances.min(axis=1), rtol=1e-5)
    assert [len(level.neighbours) for level in tiles.resolutions] == [1200, 300]


@pytest.mark.parametrize("design", ["rows", "blocks", "strata"])
def test_the_scan_equals_a_count_of_each_neighbourhood(design):
    rng, values = sample(0)
    group = np.arange(90) // 3
    in_y = group % 3 == 0 if design == "blocks" else rng.random(90) < 0.3
    options = {"rows": {}, "blocks": {"blocks": np.minimum(group, 28)}, "strata": {"strata": group % 2}}[design]
    permutations = Permutations(in_y, 40, **options)
    scan = Scan.of(views_for(values), RowTally(permutations), 90)

    labels = permutations.labels().astype(float)
    best = np.zeros(3)
    for observed in scan.observed:
        members = np.array([observed.view.members(index) for index in observed.index])
        excess = members @ (labels - labels.mean(axis=0))
        if design == "rows":
            z = excess / stats.hypergeom(90, in_y.sum(), members.sum(axis=1)).std()[:, None]
        else:
            z = (excess - excess.mean(axis=1, keepdims=True)) / np.maximum(excess.std(axis=1, keepdims=True), 1e-4)
        np.testing.assert_allclose(observed.z, z[:, 0], atol=2e-3)
        if observed.view.has_levels:
            np.testing.assert_allclose(scan.chi_squares[observed.view.features], np.square(z).sum(axis=0), atol=2e-2)
        best[observed.view.kind] = max(best[observed.view.kind], observed.score.max())
    np.testing.assert_allclose(scan.best[:3, 0], best, atol=1e-4)


def test_the_observed_labelling_is_treated_like_any_other():
    _, values = sample(1, 9)
    in_y = np.arange(9) < 4
    first = Permutations(in_y)
    second = Permutations(first.labels()[:, 17])
    statistics = [Scan.of(views_for(values), RowTally(each), 9).statistics for each in (first, second)]
    np.testing.assert_allclose(np.sort(statistics[0]), np.sort(statistics[1]), atol=1e-4)
    assert statistics[1][0] == pytest.approx(statistics[0][17], abs=1e-4)


def test_subject_counts_rise_with_the_moderated_paired_t():
    rng = np.random.default_rng(0)
    pairs, in_y, rows = np.arange(12) // 2, np.arange(12) % 2 == 1, 1000
    design = SubjectDesign.of(list("abcdefghijkl"), in_y, Settings.of(), pairs=pairs)
    resamples = ContrastMatrix(design.contrasts[0], np.repeat(np.arange(12), rows), 6, 0)
    shares = rng.random((5, 12)).astype(np.float32)
    evened = np.arcsinh(np.sqrt(0.04 * rows * shares)) - np.arcsinh(np.sqrt(0.04 * rows * (1 - shares)))
    gaps = (evened[:, in_y] - evened[:, ~in_y]) / np.sqrt(2)
    t = gaps.mean(axis=1) * np.sqrt(6) / np.sqrt((5 * gaps.var(axis=1, ddof=1) + 12 * 0.01) / 17)
    z = SubjectTally(design, resamples).centred(shares)[:, 0]
    np.testing.assert_allclose(z * np.sqrt(17 / (18 - z**2)), t, rtol=1e-3)


@pytest.mark.parametrize("d", [1, 2, 5, 8])
def test_pairs_of_features_are_all_of_them_or_distinct_ones(d):
    every, generator = list(itertools.combinations(range(d), 2)), np.random.default_rng(0)
    assert list(map(tuple, some_pairs(d, 100, generator))) == every
    assert len(set(map(tuple, some_pairs(d, 6, generator))).intersection(every)) == min(6, len(every))
