import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from wherediff.field.graph import Graph, touching
from wherediff.field.labels import Labels
from wherediff.field.smoothing import Terrain
from wherediff.space.tiling import Tiling


@pytest.fixture(scope="module")
def clusters():
    rng = np.random.default_rng(0)
    which = rng.integers(12, size=2400)
    points = (6 * np.eye(12)[which] + rng.normal(size=(2400, 12))).astype(np.float32)
    return points, which, Graph.of(Tiling.of(points))


def test_the_walk_keeps_both_mass_and_level_and_is_a_matrix_power(clusters):
    walk, values = clusters[2].walk, np.random.default_rng(0).normal(size=(2400, 3))
    np.testing.assert_allclose([walk.sum(axis=0), walk.sum(axis=1)], 1, atol=0.03)
    np.testing.assert_allclose(clusters[2].diffuse(values, 3), walk @ (walk @ (walk @ values)), atol=1e-5)


def test_communities_end_as_the_clusters_and_none_of_those_touch(clusters):
    points, which, graph = clusters
    *_, coarsest = graph.communities()
    assert adjusted_rand_score(which, coarsest[graph.tiling.of_row]) > 0.99
    assert np.array_equal(touching(points, which), np.eye(12, dtype=bool))


def test_halves_of_one_cloud_touch_and_so_do_two_modes_of_one_feature():
    points = np.random.default_rng(0).normal(size=(1000, 6))
    half = (points.sum(axis=1) > 0).astype(int)
    assert touching(points, half).all()
    assert touching(points + np.outer(np.arange(1000) % 2, np.eye(6)[0] * 9), np.arange(1000) % 2).all()


def test_short_stretches_of_an_even_curve_seldom_have_a_valley_between_them():
    along = np.sort(np.random.default_rng(0).random(9000))
    touch = touching(np.outer(along, np.ones(3)), np.arange(9000) // 45)
    assert np.diagonal(touch, 1).mean() > 0.98


def test_no_row_raises_its_own_height():
    """Not even through a copy of itself. Otherwise noise would pass for a divergence."""
    rng = np.random.default_rng(0)
    rows = np.append(np.arange(4000), np.arange(2000))
    points, in_y = rng.normal(size=(4000, 12)).astype(np.float32)[rows], (rng.random(4000) < 0.5)[rows]
    terrain = Terrain(Graph.of(Tiling.of(points)), Labels.of(in_y, np.ones(6000), rows))
    for smoothing in [*terrain.smoothings, *(each for each, _ in terrain.excesses(-1))]:
        assert abs(smoothing.held_out[in_y].mean() - smoothing.held_out[~in_y].mean()) < 0.006
