import numpy as np
import pytest

from wherediff.field.labels import Labels
from wherediff.field.smoothing import smoothed_excess
from wherediff.space.graph import Graph
from wherediff.space.tiling import Tiling


@pytest.fixture(scope="module")
def clusters():
    rng = np.random.default_rng(0)
    which = rng.integers(12, size=2400)
    points = (6 * np.eye(12)[which] + rng.normal(size=(2400, 12))).astype(np.float32)
    return points, which, Graph(Tiling.of(points))


def test_the_walk_keeps_both_mass_and_level_and_is_a_matrix_power(clusters):
    walk, values = clusters[2].walk, np.random.default_rng(0).normal(size=(2400, 3))
    np.testing.assert_allclose([walk.sum(axis=0), walk.sum(axis=1)], 1, atol=0.03)
    np.testing.assert_allclose(clusters[2].diffuse(values, 3), walk @ (walk @ (walk @ values)), atol=1e-5)


def test_every_cluster_is_a_population_that_recurs(clusters):
    _, which, graph = clusters
    populations = graph.populations
    rows = populations.members.toarray()[populations.recurrence > 0.95][:, graph.tiling.of_row] > 0
    for cluster in range(12):
        own = which == cluster
        assert ((rows & own).sum(axis=1) / (rows | own).sum(axis=1)).max() > 0.98


def test_no_split_of_one_round_cloud_recurs_closely():
    graph = Graph(Tiling.of(np.random.default_rng(0).normal(size=(2000, 10)).astype(np.float32)))
    share = graph.totals(np.ones(2000)) / 2000
    assert graph.populations.recurrence[(share > 0.05) & (share < 0.9)].max(initial=0) < 0.85


def test_no_row_raises_its_own_height():
    """Not even through a copy of itself. Otherwise noise would pass for a divergence."""
    rng = np.random.default_rng(0)
    rows = np.append(np.arange(4000), np.arange(2000))
    points, in_y = rng.normal(size=(4000, 12)).astype(np.float32)[rows], (rng.random(4000) < 0.5)[rows]
    graph, labels = Graph(Tiling.of(points)), Labels.of(in_y, np.ones(6000), rows)
    for side in 1, -1:
        for heights in smoothed_excess(graph, labels, side):
            held_out = heights[graph.tiling.of_row, labels.fold]
            assert abs(held_out[in_y].mean() - held_out[~in_y].mean()) < 0.006
