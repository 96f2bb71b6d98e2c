"""The same job by us and by each peer. The peers come with the extra `peers`."""

from functools import partial

import numpy as np
from features import on_cohort, on_samples
from registry import add, cohort, label, samples

import wherediff as wd


def pooled(size: tuple) -> tuple[np.ndarray, np.ndarray]:
    x, y = samples(*size)
    return np.vstack([x, y]).astype(np.float32), np.arange(len(x) + len(y)) >= len(x)


def faiss_search(points: np.ndarray, k: int) -> np.ndarray:
    import faiss

    return faiss.knn(points, points, k)[1]


def sklearn_search(points: np.ndarray, k: int) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k, n_jobs=-1).fit(points).kneighbors(points, return_distance=False)


def votes(search, size: tuple, _):
    points, in_y = pooled(size)
    return lambda: in_y[search(points, int(len(points) ** (2 / 3)))].mean(axis=1)


def graph(search, size: tuple, _):
    return partial(search, pooled(size)[0], 30)


SEARCHES = {"faiss": faiss_search, "scikit-learn": sklearn_search}
for size in [(2000, 2000, 3), (1500, 1500, 600), (20_000, 20_000, 10, "clustered")]:
    name = f"ten resamples, {label(*size)}"
    add("The estimator and its peers", name, on_samples("estimate_discrepancy", size))
    for peer, search in SEARCHES.items():
        add("The estimator and its peers", name, partial(votes, search, size), f"{peer}, one search x 10", times=10)
for size in [(50_000, 50_000, 3), (20_000, 20_000, 30, "clustered"), (5000, 5000, 2000)]:
    for peer, search in {"": wd.nearest_neighbours, **SEARCHES}.items():
        add("The neighbour search and its peers", f"30 neighbours, {label(*size)}", partial(graph, search, size), peer)


def landscape(by_gudhi: bool, _):
    points = pooled((500_000, 500_000, 2))[0]
    neighbours = wd.nearest_neighbours(points, 30)
    height = np.sin(3 * points).sum(axis=1) + np.random.default_rng(0).random(len(points))
    if by_gudhi:
        from gudhi.clustering.tomato import Tomato

        model = Tomato(graph_type="manual", density_type="manual")
        return partial(model.fit, neighbours, weights=height)
    return lambda: wd.Landscape(height, neighbours).clusters(delta_max=0.1, rho=0.1)


for peer in ["", "GUDHI ToMATo"]:
    add("The landscape and its peer", "1,000,000 points", partial(landscape, bool(peer)), peer)


def hyppo_mmd(size: tuple, _):
    from hyppo.ksample import MMD

    return partial(MMD().test, *samples(*size), reps=999, workers=-1, auto=False, random_state=0)


def compress_then_test(size: tuple, _):
    from goodpoints import ctt

    return partial(ctt.ctt, *samples(*size), 4, B=999, lam=np.sqrt(4 * size[2]), null_seed=0, statistic_seed=1)


for method, size, peer, build in [
    ("gaussian", (150, 150, 10), "hyppo", hyppo_mmd),
    ("spectral", (65_536, 65_536, 8), "goodpoints, Compress-Then-Test with g = 4", compress_then_test),
]:
    name = f"{method} MMD, {label(*size)}"
    add("The tests and their peers", name, on_samples("two_sample_test", size, method=method))
    add("The tests and their peers", name, partial(build, size), peer)


def meld_density(size: tuple, _):
    import meld

    points, in_y = pooled(size)
    return lambda: meld.MELD(n_jobs=-1, verbose=0).fit_transform(points, np.where(in_y, "y", "x"))


def milo(subjects: int, cells: int, _):
    import anndata
    import pandas as pd
    from milopy import core

    simulated = cohort(subjects, cells)
    points = pd.concat(simulated.tables()).to_numpy(np.float32)
    design = pd.DataFrame({"group": simulated.groups}, index=simulated.names)

    def job() -> None:
        data = anndata.AnnData(points, obs={"subject": np.repeat(simulated.names, cells)}, obsm={"X_pca": points})
        core.build_graph(data, d=points.shape[1], transformer="sklearn")
        core.make_nhoods(data, d=points.shape[1], random_state=0)
        core.count_cells(data, "subject")
        core.test_nhoods(data, "~ group", design)

    return job


for size in [(1000, 1000, 8), (10_000, 10_000, 20, "clustered"), (50_000, 50_000, 8)]:
    add("Localisation and its peers", f"compare, {label(*size)}", on_samples("compare", size))
    add("Localisation and its peers", f"compare, {label(*size)}", partial(meld_density, size), "MELD, with no p-value")
for peer, build in [("", on_cohort), ("milopy", milo)]:
    add("Localisation and its peers", "compare_cohort, 12 subjects of 3,000 cells", partial(build, 12, 3000), peer)
