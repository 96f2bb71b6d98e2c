"""A cohort given as an AnnData. All simulated."""

import shutil
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import wherediff as wd
from wherediff.cli import main
from wherediff.datasets.genes import simulated_anndata
from wherediff.table.long import LongTable

anndata = pytest.importorskip("anndata")
compared = partial(wd.compare_cohort, groups="condition", subject="donor", n_references=50, n_resamples=199)


@pytest.fixture(scope="module")
def data():
    return simulated_anndata(subjects=12, cells=300, genes=600, components=10)


@pytest.fixture(scope="module")
def result(data):
    return compared(data, within="cell_type")


def test_the_expanded_type_is_found_in_the_components_and_told_in_its_genes(data, result):
    obs, region = data.obs.join(result.points), result.regions.iloc[0]
    assert np.mean((obs["region"] == 0) == (obs["cell_type"] == "type 0")) > 0.98
    assert region["enriched"] == "y"
    assert region["markers"].startswith("high T0-")
    assert "T0-" in region["description"]
    assert "X_pca" not in "".join(result.regions["description"])
    assert result.clear(result.abundance)["type"][0] == "type 0"
    assert result.clear(result.state)[["type", "feature"]].to_numpy().tolist() == [["type 1", "INDUCED"]]
    assert np.array_equal(result.assign(data), obs["region"])


def test_a_genes_shift_is_that_of_the_donors_means(data, result):
    means = data[:, "T0-0"].to_df()["T0-0"].groupby(data.obs["donor"], observed=True).mean()
    expected = means[6:].mean() - means[:6].mean()
    assert result.features.set_index("feature")["shift"]["T0-0"] == pytest.approx(expected, rel=1e-4)


def test_the_report_draws_on_the_umap(data, result):
    assert ">UMAP 1</text>" in result.figures()["map"]
    assert np.isin(result.preview.coordinates, data.obsm["X_umap"]).all()


def test_a_file_a_backed_object_and_a_dense_one_agree(data, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.write_h5ad("cells.h5ad")
    options = ["--group", "condition", "--subject", "donor", "--references", "50", "--permutations", "199"]
    assert main(["cohort", "cells.h5ad", *options, "--within", "cell_type", "--out", "out"]) == 0
    points = pd.read_csv("out/points.csv", index_col="cell")
    pd.testing.assert_frame_equal(points, result.points, check_names=False, check_index_type=False)
    dense = anndata.AnnData(data.X.toarray(), data.obs, data.var, obsm=data.obsm)
    for other in (anndata.read_h5ad("cells.h5ad", backed="r"), dense):
        pd.testing.assert_frame_equal(compared(other, within="cell_type").regions, result.regions)
    assert main(["apply", "out/result.h5", "cells.h5ad", "--out", "applied"]) == 0
    assert pd.read_csv("applied/shares.csv")["share_0"][0] == pytest.approx(np.mean(points["region"] == 0))


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_matrix.toarray, None])
def test_every_store_gives_the_same_cells_and_the_genes_of_raw(data, tmp_path, layout):
    whole = anndata.AnnData((layout or sparse.csr_matrix)(data.X[:40]), data.obs[:40], data.var)
    few = anndata.AnnData(layout and layout(-data.X[:40, :5]), whole.obs, data.var[:5], raw=whole)
    few.obsm["X_pca"] = data.obsm["X_pca"][:40]
    few.write_h5ad(path := tmp_path / "x.h5ad")
    few.write_zarr(tmp_path / "x.zarr")
    zipped = shutil.make_archive(tmp_path / "x.zarr", "zip", tmp_path / "x.zarr")
    backed = anndata.read_h5ad(path, backed="r")
    for source in few, path, f"{tmp_path}/x.zarr/", zipped, backed, backed[:40]:
        table = LongTable.of(source, None)
        assert (table.markers.names, table.notes) == (list(data.var_names), ("genes are taken from raw, not from X",))
        np.testing.assert_array_equal(table.markers.frame(), data.X[:40].toarray())
        np.testing.assert_array_equal(table.searched.frame(), few.obsm["X_pca"])
        if layout:
            np.testing.assert_array_equal(LongTable.of(source, "X").searched.frame(), -data.X[:40, :5].toarray())


def test_the_command_reads_a_zarr_store(data, result, tmp_path):
    data.write_zarr(store := tmp_path / "cells.zarr")
    options = ["--group", "condition", "--subject", "donor", "--references", "50", "--permutations", "199"]
    assert main(["cohort", str(store), *options, "--within", "cell_type", "--out", str(tmp_path / "out")]) == 0
    assert pd.read_csv(tmp_path / "out/points.csv")["region"].tolist() == result.points["region"].tolist()
    (tmp_path / "empty.zarr").mkdir()
    with pytest.raises(wd.InputError, match=r"empty\.zarr cannot be read as AnnData"):
        compared(tmp_path / "empty.zarr")


def test_a_sparse_matrix_is_never_dense(data):
    empty = sparse.csr_matrix((data.n_obs, 30_000), dtype=np.float32)
    wide = anndata.AnnData(sparse.hstack([data.X, empty], format="csc"), data.obs, obsm=data.obsm)
    tracemalloc.start()
    compared(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * wide.n_obs * wide.n_vars / 2


def test_deeper_counts_are_no_shift(data):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.where(data.obs["condition"] == "control", 2, 4)[:, None] * np.ones(600))
    result = compared(anndata.AnnData(sparse.csr_matrix(counts), data.obs, obsm=data.obsm))
    assert result.clear(result.features).empty
    assert "X holds counts" in result.settings["notes"][0]


def test_without_components_a_narrow_x_is_searched_and_a_wide_one_refused(data):
    bare = anndata.AnnData(data.X, data.obs, data.var)
    with pytest.raises(wd.InputError, match="has 600 columns, and at most 500"):
        compared(bare)
    result = compared(bare[:, :20], exclude="T0-1", keep="T1-0 < 9")
    assert result.atlas.transform.columns == [name for name in data.var_names[:20] if name != "T0-1"]
    with pytest.raises(wd.InputError, match=r"use must be one of .*'X_pca'"):
        compared(data, use="X_scvi")


def test_a_file_cut_short_is_named(data, tmp_path):
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(wd.InputError, match=r"cells\.h5ad cannot be read as AnnData"):
        compared(path)
