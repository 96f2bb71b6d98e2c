import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from wherediff import store
from wherediff.datasets.departures import arc
from wherediff.kernels.anisotropic import AnisotropicKernel
from wherediff.kernels.references import equalising, pivots
from wherediff.kernels.spectrum import singular_modes
from wherediff.plumbing.runtime import use_threads


def by_definition(kernel, points):
    outside = np.eye(len(kernel.basis)) - kernel.basis @ kernel.basis.T
    columns = []
    for centre, inside, rest in zip(kernel.references, kernel.covariances, kernel.residual_variances, strict=True):
        offsets = (points - centre) / kernel.unit
        solved = np.linalg.solve(kernel.basis @ inside @ kernel.basis.T + rest * outside, offsets.T).T
        columns.append(np.exp(-0.5 * np.sum(offsets * solved, axis=1)))
    return np.column_stack(columns)


@given(st.sampled_from([1, 2, 7, 20, 21, 60]), st.integers(2, 150), st.sampled_from([0, 30, 1e5]), st.integers(0, 99))
def test_values_match_the_definition(d, n, gap, seed):
    generator = np.random.default_rng(seed)
    points = generator.normal(size=(n, d)) @ generator.normal(size=(d, d)) + gap * generator.integers(2, size=(n, 1))
    fitted = AnisotropicKernel.fit(points, references=12)
    at = np.concatenate([points, points[:5] + 0.3, 1e3 + points[:2]])
    for kernel in (fitted, fitted.isotropic()):
        np.testing.assert_allclose(kernel(at), by_definition(kernel, at), atol=3e-3)


def test_own_covariances_are_used_as_given():
    kernel = AnisotropicKernel.fit(np.eye(2), references=[[1.0, 2.0]], covariances=np.diag([4.0, 0.25]), width=2)
    np.testing.assert_allclose(kernel(np.array([[1, 2], [5, 2], [1, 4]]))[:, 0], np.exp([0, -0.5, -2]), rtol=1e-6)


def test_local_pca_follows_the_arc():
    kernel = AnisotropicKernel.fit(arc(1000, 0, np.random.default_rng(0)))
    variances, axes = np.linalg.eigh(kernel.covariances)
    radial = kernel.references / np.linalg.norm(kernel.references, axis=1, keepdims=True)
    assert np.abs(np.sum(axes[:, :, 0] * radial, axis=1)).min() > 0.95
    assert np.median(variances[:, 1] / variances[:, 0]) > 10


def test_bumps_do_not_narrow_as_the_sample_grows():
    points = arc(8000, 0, np.random.default_rng(0))
    small, large = (AnisotropicKernel.fit(points[:n])(points).mean() for n in (400, 8000))
    assert large == pytest.approx(small, rel=0.15)


def test_the_isotropic_kernel_ignores_constant_columns():
    points = np.random.default_rng(0).normal(size=(200, 2))
    padded = np.column_stack([points, np.full((200, 10), 0.1)])
    plain, with_constants = (AnisotropicKernel.fit(rows).isotropic()(rows) for rows in (points, padded))
    np.testing.assert_allclose(with_constants, plain, atol=0.03)


def test_streamed_sums_match_the_matrix_at_any_thread_count():
    points = np.random.default_rng(0).normal(size=(40_000, 3)).astype(np.float32)
    kernel, weights = AnisotropicKernel.fit(points, references=20), np.arange(20.0)
    values = kernel(points)
    with use_threads(1):
        mean = kernel.mean(points)
    with use_threads(2):
        np.testing.assert_array_equal(kernel.mean(points), mean)
    np.testing.assert_allclose(mean, values.mean(axis=0, dtype=np.float64), rtol=1e-5)
    np.testing.assert_allclose(kernel.combine(points, weights), values @ weights, rtol=1e-5)


def test_a_stored_kernel_gives_the_same_values(tmp_path):
    points = np.random.default_rng(0).normal(size=(100, 30))
    fitted = AnisotropicKernel.fit(points)
    store.write(tmp_path / "k.h5", [fitted, fitted.isotropic()], parameters={}, seed=0)
    for kernel, stored in zip([fitted, fitted.isotropic()], store.read(tmp_path / "k.h5").content, strict=True):
        np.testing.assert_allclose(stored(points), kernel(points), atol=1e-6)


def test_equalising_favours_sparse_parts_but_not_outliers():
    generator = np.random.default_rng(0)
    parts = generator.uniform(0, 1, (1800, 2)), generator.uniform(2, 3, (200, 2)), generator.normal(0, 99, (6, 2))
    points = generator.permutation(np.concatenate(parts))
    chosen = points[equalising(points, 60, generator)]
    assert len(chosen) == 60
    assert np.abs(chosen).max() < 3
    assert np.mean(chosen[:, 0] > 2) > 0.3
    assert pdist(chosen).min() > 3 * pdist(points[:60]).min()


def test_pivots_take_one_bump_from_each_cluster():
    points = np.repeat([0.0, 10, 20], [80, 15, 5])[:, None] + np.random.default_rng(0).normal(0, 0.05, (100, 1))
    chosen = pivots(np.exp(-cdist(points, points, "sqeuclidean")), 3)
    assert sorted(points[chosen, 0].round()) == [0, 10, 20]


def test_modes_are_the_singular_vectors():
    values = np.random.default_rng(0).random((50, 6))
    strengths, modes = singular_modes(np.column_stack([values, values[:, 0]]))
    left, expected, _ = np.linalg.svd(np.column_stack([values, values[:, 0]]) / np.sqrt(50), full_matrices=False)
    np.testing.assert_allclose(strengths, expected[:6])
    np.testing.assert_allclose(abs(np.column_stack([values, values[:, 0]]) @ modes), abs(left[:, :6]) * np.sqrt(50))
