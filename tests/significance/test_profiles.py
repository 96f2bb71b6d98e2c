import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from wherediff.design.subjects import SubjectDesign
from wherediff.settings import Settings
from wherediff.significance.profiles import (
    Profiles,
    leave_one_out_accuracy,
    spectral_embedding,
    subject_distances,
)

IN_Y = np.arange(10) >= 5


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 6), st.integers(2, 6), st.integers(1, 30), st.sampled_from([0, 1e4]))
def test_statistics_and_distances_match_their_definitions(n_x, n_y, references, offset):
    profiles = offset + np.random.default_rng(references).normal(size=(n_x + n_y, references))
    design = SubjectDesign.of(range(n_x + n_y), np.arange(n_x + n_y) >= n_x, Settings.of(alpha=0.5, n_resamples=49))
    naive = [np.mean((profiles[y].mean(axis=0) - profiles[~y].mean(axis=0)) ** 2) for y in design.contrasts[0].T > 0]
    found = Profiles(design, profiles)
    np.testing.assert_allclose(found.statistics * (1 / n_x + 1 / n_y), naive, atol=1e-10)
    assert found.view().statistic == pytest.approx(naive[0])
    np.testing.assert_allclose(subject_distances(profiles) ** 2, np.mean((profiles[:, None] - profiles) ** 2, axis=2))


def test_a_clear_difference_reaches_the_smallest_pvalue_and_splits_the_embedding():
    profiles = np.random.default_rng(0).normal(size=(10, 200)) + 3 * IN_Y[:, None]
    test = Profiles(SubjectDesign.of(range(10), IN_Y, Settings.of()), profiles).view()
    assert test.pvalue == 2 / 252
    assert test.witness.mean() == pytest.approx(-3, abs=0.2)
    side = spectral_embedding(subject_distances(profiles))[:, 0] > 0
    assert np.array_equal(side == side[-1], IN_Y)


def test_the_embedding_follows_the_subjects_not_their_order_or_units():
    generator = np.random.default_rng(1)
    profiles, order = generator.normal(size=(12, 5)), generator.permutation(12)
    expected = spectral_embedding(subject_distances(profiles))[order]
    np.testing.assert_allclose(spectral_embedding(subject_distances(1e-9 * profiles[order])), expected, atol=1e-9)


def test_equal_subjects_coincide():
    assert not spectral_embedding(np.zeros((4, 4))).any()
    embedding = spectral_embedding(subject_distances(np.array([[0.0], [0], [1], [1]])))
    assert embedding[0, 0] > 0
    np.testing.assert_allclose(embedding, embedding[0, 0] * np.array([[1, 0], [1, 0], [-1, 0], [-1, 0]]))


def test_accuracy_matches_scikit_learn():
    profiles = np.random.default_rng(2).normal(size=(10, 3)) + IN_Y[:, None]
    expected = cross_val_score(KNeighborsClassifier(1), profiles, IN_Y, cv=LeaveOneOut()).mean()
    assert leave_one_out_accuracy(subject_distances(profiles), IN_Y, np.arange(10)) == pytest.approx(expected)


def test_accuracy_shares_ties_and_leaves_partners_out():
    assert leave_one_out_accuracy(np.zeros((10, 10)), IN_Y, np.arange(10)) == pytest.approx(4 / 9)
    pairs = np.arange(10) % 5
    distances = subject_distances(np.column_stack([np.eye(5)[pairs], 0.1 * IN_Y]))
    assert leave_one_out_accuracy(distances, IN_Y, np.arange(10)) == 0
    assert leave_one_out_accuracy(distances, IN_Y, pairs) == 1
