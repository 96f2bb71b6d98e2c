import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wherediff import InputError, Landscape, nearest_neighbours, store
from wherediff.landscape import morse


def path(n):
    return np.minimum(np.arange(1, n + 1), n - 1)[:, None]


def adjacency(graph):
    rows = np.repeat(np.arange(len(graph)), graph.shape[1])
    directed = sparse.csr_array((np.ones(graph.size), (rows, graph.ravel())), shape=(len(graph), len(graph)))
    return directed + directed.T


def terrain(n, k, levels):
    """A random graph, often in several parts, with plateaus when there are few levels."""
    rng = np.random.default_rng([n, k, levels])
    return rng.integers(levels, size=n) / levels - 0.25, nearest_neighbours(rng.random((n, 2)), k)


terrains = st.builds(terrain, st.integers(8, 250), st.integers(1, 6), st.sampled_from([2, 8, 32, 2**20]))


def neighbours_of(graph):
    return np.split(adjacency(graph).indices, adjacency(graph).indptr[1:-1])


def simplified_step_by_step(delta, graph, rho):
    """Each row's peak after cancelling, again and again, the peak that stands least above its highest saddle."""
    rank = np.argsort(np.argsort(-delta, kind="stable"))
    peak = np.array([min([row, *others], key=rank.__getitem__) for row, others in enumerate(neighbours_of(graph))])
    while not np.array_equal(peak, peak[peak]):
        peak = peak[peak]
    edges = [(low, high) for low, high in zip(*adjacency(graph).nonzero(), strict=True) if rank[low] > rank[high]]
    edges.sort(key=lambda edge: (rank[edge[0]], rank[edge[1]]))
    while True:
        exits = {}
        for low, high in edges:
            if peak[low] != peak[high]:
                exits.setdefault(peak[low], (peak[high], low))
                exits.setdefault(peak[high], (peak[low], low))
        pairs = [(delta[p] - delta[saddle], p, q) for p, (q, saddle) in exits.items() if rank[q] < rank[p]]
        if not pairs or min(pairs)[0] >= max(rho, 1e-300):
            return np.unique(rank[peak], return_inverse=True)[1]
        peak[peak == min(pairs)[1]] = min(pairs)[2]


@given(terrains)
def test_pairs_of_positive_persistence_equal_those_of_tomato(terrain):
    tomato = pytest.importorskip("gudhi.clustering.tomato")
    delta, graph = terrain
    oracle = tomato.Tomato(graph_type="manual", density_type="manual").fit(neighbours_of(graph), weights=delta)
    pairs = [(birth, death) for birth, death in oracle.diagram_ if birth > death]
    pairs += [(top, -np.inf) for top in oracle.max_weight_per_cc_]
    landscape = Landscape(delta, graph)
    assert sorted(map(tuple, -landscape.diagram)) == sorted(pairs)
    np.testing.assert_array_equal(delta[landscape.peaks], sorted(-landscape.diagram[:, 0], reverse=True))


@given(terrains, st.sampled_from([0, 0.125, 0.3, 2]), st.sampled_from([-1, 0.25]))
def test_clusters_equal_recursive_simplification(terrain, rho, delta_max):
    delta, graph = terrain
    expected = np.where(delta >= delta_max, simplified_step_by_step(delta, graph, rho), -1)
    np.testing.assert_array_equal(Landscape(delta, graph).clusters(delta_max=delta_max, rho=rho), expected)


@given(terrains, st.sampled_from([-1, 0, 0.25, 0.6, 2]))
def test_components_are_those_of_the_level_set(terrain, level):
    delta, graph = terrain
    labels, kept = Landscape(delta, graph).components(level), np.flatnonzero(delta >= level)
    count, expected = connected_components(adjacency(graph)[kept][:, kept])
    np.testing.assert_array_equal(np.flatnonzero(labels >= 0), kept)
    assert labels.max() + 1 == count == len(set(zip(labels[kept], expected, strict=True)))


@given(terrains)
def test_every_two_basins_that_touch_have_their_highest_edge_as_saddle(terrain):
    delta, graph = terrain
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(morse, "_ROWS_AT_ONCE", 17)
        built = Landscape(delta, graph).morse
    expected = {}
    for edge in np.transpose(adjacency(graph).nonzero()):
        if len(pair := frozenset(built.basins[edge])) == 2:
            expected[pair] = max(expected.get(pair, -np.inf), delta[edge].min())
    assert len(built.saddles) == len(expected)
    assert {frozenset(built.basins[edge]): delta[edge[0]] for edge in built.saddles} == expected


def test_figure_3_a_cancelled_basin_goes_to_the_adjacent_one():
    a, b, c, d, e = 1.0, 0.9, 0.4, 0.5, 0.3
    beside_a, beside_b = Landscape([c, e, a, d, b], path(5)), Landscape([a, d, b, e, c], path(5))
    np.testing.assert_array_equal(beside_a.diagram, beside_b.diagram)
    assert beside_a.clusters(delta_max=0, rho=0.2).tolist() == [0, 0, 0, 0, 1]
    assert beside_b.clusters(delta_max=0, rho=0.2).tolist() == [0, 0, 1, 1, 1]


def test_the_five_regions_of_the_diagram():
    landscape = Landscape([20, 16, 17, 11, 19, 8, 10, 2, 15, 0, 5], path(11))
    assert landscape.peaks.tolist() == [0, 4, 2, 8, 6, 10]
    assert landscape.diagram_regions(delta_max=9, rho=3).tolist() == [5, 4, 2, 5, 3, 1]


def test_a_plateau_is_one_peak_and_each_island_has_a_top():
    landscape = Landscape([1, 1, 1, 1, 0.5], [[3], [2], [3], [3], [4]])
    assert landscape.diagram.tolist() == [[-1, np.inf], [-0.5, np.inf]]
    assert landscape.clusters(rho=0).tolist() == [0, 0, 0, 0, 1]


def test_piles_of_copies_are_not_islands():
    points = np.random.default_rng(0).integers(3, size=(5000, 4))
    delta = points.sum(axis=1) / 8
    landscape = Landscape.of_points(delta, points, 8)
    assert delta[landscape.peaks].tolist() == [1]
    np.testing.assert_array_equal(landscape.clusters(delta_max=0.5), np.where(delta >= 0.5, 0, -1))
    assert Landscape.of_points([0.2, 0.7, 0.0], np.ones(3), 30).components(0.1).tolist() == [0, 0, -1]


def test_a_sparse_graph_and_a_stored_landscape_answer_alike(tmp_path):
    delta, graph = terrain(200, 4, 32)
    landscape = Landscape(delta, graph)
    store.write(tmp_path / "landscape.h5", landscape, parameters={}, seed=0)
    for other in (Landscape(delta, sparse.triu(adjacency(graph))), store.read(tmp_path / "landscape.h5").content):
        np.testing.assert_array_equal(other.diagram, landscape.diagram)
        np.testing.assert_array_equal(other.clusters(), landscape.clusters())


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda: Landscape([1, np.nan], path(2)), "NaN"),
        (lambda: Landscape([1, 2], path(3)), "each of the 2 heights"),
        (lambda: Landscape([1, 2], [[1], [-1]]), "from -1 to 1"),
        (lambda: Landscape([1, 2], [[1], [2]]), "run from 0 to 1"),
        (lambda: Landscape([1, 2], [[0.5], [0.5]]), "row numbers"),
        (lambda: Landscape([1, 2], [[1], [0, 1]]), "different lengths"),
        (lambda: Landscape([1, 2, 3], 1 - np.eye(3, dtype=int)), "dense adjacency"),
        (lambda: Landscape([1, 2], sparse.eye(3)), r"must be \(2, 2\)"),
        (lambda: Landscape([1, 2], path(2)).clusters(rho=-1), "rho must be at least 0"),
        (lambda: Landscape([1, 2], path(2)).clusters(delta_max=np.nan), "delta_max must be a number"),
        (lambda: Landscape.of_points([1, 2], np.eye(3), 1), "points has 3 rows"),
    ],
)
def test_bad_input_names_the_cause(job, cause):
    with pytest.raises(InputError, match=cause):
        job()
