import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wherediff import InputError
from wherediff.design.permutations import FLOAT32_SLACK, Permutations, Pool, pvalue
from wherediff.design.units import evened_sizes
from wherediff.plumbing.runtime import use_threads


@st.composite
def designs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    n = draw(st.integers(2, 40))
    in_y = rng.permutation(np.arange(n) < draw(st.integers(1, n - 1)))
    blocks = rng.integers(max(2, n // 2), size=n) if draw(st.booleans()) else None
    strata = (np.arange(n) if blocks is None else blocks) % 3 if draw(st.booleans()) else None
    return in_y, blocks, strata


@given(designs())
def test_labellings_respect_the_design(design):
    in_y, blocks, strata = design
    permutations = Permutations(in_y, 50, blocks=blocks, strata=strata)
    labels = permutations.labels().astype(int)
    assert np.array_equal(labels[:, 0], in_y)
    assert np.array_equal(labels.sum(axis=0), permutations.n_y)
    unit = np.arange(len(in_y)) if blocks is None else 2 * blocks + in_y
    _, first, inverse = np.unique(unit, return_index=True, return_inverse=True)
    assert np.array_equal(labels, labels[first][inverse])
    stratum = np.zeros(len(first)) if strata is None else strata[first]
    for value in np.unique(stratum):
        assert np.ptp(labels[first][stratum == value].sum(axis=0)) == 0
    if permutations.exhaustive:
        assert np.unique(labels, axis=1).shape[1] == permutations.count


@given(designs())
def test_sums_equal_their_definitions(design):
    in_y, blocks, strata = design
    permutations = Permutations(in_y, 20, blocks=blocks, strata=strata)
    labels = permutations.labels().astype(bool)
    features = 1e6 + np.random.default_rng(0).normal(size=(len(in_y), 3))
    expected = [features[~column].mean(axis=0) - features[column].mean(axis=0) for column in labels.T]
    np.testing.assert_allclose(permutations.mean_differences(features.__getitem__).T, expected, atol=1e-5)
    cell = np.arange(len(in_y)) % 4
    expected = [labels[cell == value].sum(axis=0) for value in range(4)]
    np.testing.assert_array_equal(permutations.totals(cell, 4)[:, : permutations.count], expected)
    np.testing.assert_allclose(permutations.means, labels.mean(axis=0), rtol=1e-6)


@pytest.mark.parametrize("size", [254, 255, 256, 510, 511, 2000])
@pytest.mark.parametrize("n_resamples", [20, 63, 64, 200])
def test_totals_count_past_a_byte(size, n_resamples):
    permutations = Permutations(np.arange(size + 100) < size + 98, n_resamples)
    labels, tile = permutations.labels().astype(int), (np.arange(size + 100) >= size).astype(int)
    expected = [labels[:size].sum(axis=0), labels[size:].sum(axis=0)]
    np.testing.assert_array_equal(permutations.totals(tile, 2)[:, : n_resamples + 1], expected)


def test_random_splits_are_uniform():
    in_y = np.arange(16) < 8
    labels = np.hstack([Permutations(in_y, 9999, rng=seed).labels()[:, 1:] for seed in range(20)])
    counts = np.unique(2 ** np.arange(16) @ labels, return_counts=True)[1]
    assert len(counts) == math.comb(16, 8)
    assert stats.chisquare(counts).pvalue > 0.001


def test_enumeration_matches_scipy():
    values = np.random.default_rng(0).integers(5, size=9).astype(float)
    in_y = np.arange(9) >= 4
    permutations = Permutations(in_y)
    exact = stats.permutation_test(
        (values[:4], values[4:]), lambda x, y: abs(x.mean() - y.mean()), alternative="greater"
    )
    assert permutations.count == math.comb(9, 4)
    assert pvalue(abs(values @ permutations.contrasts(dtype=float))) == pytest.approx(exact.pvalue)


def test_smallest_pvalue_of_small_designs():
    assert Permutations(np.arange(6) < 3).smallest_pvalue == 0.1
    assert Permutations(np.arange(10) < 2).smallest_pvalue == 1 / 45
    assert Permutations(np.arange(16) < 8, blocks=np.arange(16) % 8).smallest_pvalue == 2 / 256
    assert Permutations(np.arange(100) < 50, 99).smallest_pvalue == 0.01


def test_float32_rounding_breaks_no_tie():
    values = (np.random.default_rng(0).random(3000) < 0.004)[:, None] * 0.3
    permutations = Permutations(np.arange(3000) < 1500)
    exact = abs(2 * permutations.labels()[values[:, 0] > 0].sum(axis=0, dtype=int) - np.count_nonzero(values))
    rounded = permutations.mean_differences(values.__getitem__)[0] ** 2
    assert pvalue(rounded, FLOAT32_SLACK) == np.mean(exact >= exact[0])


def test_threads_change_nothing():
    features = np.random.default_rng(0).normal(size=(5000, 4))
    outcomes = []
    for threads in (1, 2):
        with use_threads(threads):
            outcomes.append(Permutations(np.arange(5000) < 900).mean_differences(features.__getitem__))
    assert np.array_equal(*outcomes)


@given(designs())
def test_thinned_blocks_match_in_size(design):
    in_y, blocks, _ = design
    blocks = np.arange(len(in_y)) // 3 if blocks is None else blocks
    rows = np.arange(len(in_y))[:, None]
    pool = Pool.of(rows[~in_y], rows[in_y], blocks=(blocks[~in_y], blocks[in_y]))
    before, after = (
        np.array([np.bincount(codes[side], minlength=40) for side in (~labels, labels)])
        for codes, labels in ((blocks, in_y), (blocks[pool.points[:, 0]], pool.in_y))
    )
    paired = after.min(axis=0) > 0
    assert np.array_equal(after.any(axis=0), before.any(axis=0))
    assert 2 * paired.sum() >= np.sum(before.min(axis=0) > 0)
    assert np.array_equal(after[:, paired], np.tile(before[:, paired].min(axis=0), (2, 1)))


def test_unpaired_blocks_are_matched_by_rank():
    in_y = np.arange(6) >= 3
    assert evened_sizes(np.array([5, 90, 20, 30, 10, 8]), in_y, np.zeros(6, int)).tolist() == [5, 30, 10, 30, 10, 5]


def test_pool_keeps_rows_labels_and_groups_together():
    x, y = np.arange(30.0)[:, None], np.arange(30.0, 50)[:, None]
    pool = Pool.of(x, y, strata=np.arange(50) // 10)
    assert np.array_equal(pool.points[:, 0], pool.order)
    assert np.array_equal(pool.in_y, pool.points[:, 0] >= 30)
    assert np.array_equal(pool.strata, pool.order // 10)
    assert not np.array_equal(pool.order, np.arange(50))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"blocks": [1, 2]}, "one value for each of the 4 rows"),
        ({"strata": ["a", None, "a", "b"]}, "missing value"),
        ({"blocks": [1, 1, 2, 2], "strata": [1, 2, 1, 2]}, "two strata"),
        ({"n_resamples": 0}, "at least 1"),
    ],
)
def test_bad_designs_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Permutations([False, False, True, True], **options)
