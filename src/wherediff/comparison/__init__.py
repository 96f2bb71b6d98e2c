"""`compare`: whether, how much, where and in which features two samples differ."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from wherediff.checks import as_level
from wherediff.comparison import paper
from wherediff.comparison.divergence import lower_bound
from wherediff.comparison.features import ranked_features
from wherediff.neighbours import search
from wherediff.permutations import MAX_RESAMPLES
from wherediff.prepare import Grouping, Prepared, prepare
from wherediff.regions import find_regions, summary
from wherediff.regions.extent import Outliner
from wherediff.regions.labels import Labels
from wherediff.regions.preview import preview_of
from wherediff.regions.search import Found
from wherediff.results.atlas import Atlas
from wherediff.results.comparison import Comparison
from wherediff.runtime import progress, use_threads
from wherediff.scan.cells import Cells
from wherediff.seeds import Rng, as_seed
from wherediff.twosample.auto import gather

_PAPER_DEFAULTS: dict[str, Any] = {"k": None, "graph_k": 30, "delta_max": 0.1, "rho": 0.1}
_PREVIEW_COLUMNS = 8


def compare(
    x: Any,
    y: Any,
    *,
    alpha: float = 0.05,
    columns: Sequence[str] | None = None,
    scale: str | None = None,
    blocks: Grouping = None,
    strata: Grouping = None,
    n_resamples: int | None = None,
    k: int | None = None,
    graph_k: int | None = None,
    delta_max: float | None = None,
    rho: float | None = None,
    rng: Rng = 0,
    threads: int | None = None,
) -> Comparison:
    """Find whether, how much, where and in which features two samples differ.

    Parameters
    ----------
    x, y
        Arrays or DataFrames with a row an observation. Columns are matched by name, and text columns are categories.
    alpha
        If x and y come from one distribution, the chance of a significant p-value or of any region is at most this.
    columns
        The columns to compare, even if they look like identifiers. The default is all that the samples share, but for
        identifiers, file names, timestamps, and columns that are constant in each sample.
    scale
        "robust", the default, puts the columns on one scale. "none" keeps their units, for embeddings and pixels.
    blocks
        Rows that belong together, such as one user's, and are permuted together. A block with rows in both samples is
        a pair. Give a column's name, a value for each row of x and then of y, or a tuple of x's values and y's.
    strata
        Batches within which rows are permuted, given like `blocks`.
    n_resamples
        The number of permutations. The smallest p-value is 1 / (n_resamples + 1). The default is 999, or 5 / alpha
        if that is more.
    k, graph_k, delta_max, rho
        Giving any of these makes the regions the clusters of Cazals and Lhéritier, on unscaled data. They are reported
        if the test rejects, whatever their own p-values. The others default to n^(2/3), 30, 0.1 and 0.1.
    rng
        A seed or a generator. None draws a fresh seed.
    threads
        The default is every core allowed to the process. It never changes the result.
    """
    alpha, seed = as_level(alpha), as_seed(rng)
    n_resamples = min(max(999, math.ceil(5 / alpha) - 1), MAX_RESAMPLES) if n_resamples is None else n_resamples
    offered = {"k": k, "graph_k": graph_k, "delta_max": delta_max, "rho": rho}
    given = {name: value for name, value in offered.items() if value is not None}
    scale = scale or ("none" if given else "robust")
    settings = {
        "alpha": alpha,
        "scale": scale,
        "n_resamples": n_resamples,
        "blocks": blocks if blocks is None or isinstance(blocks, str) else "given",
        "strata": strata if strata is None or isinstance(strata, str) else "given",
        "procedure": "paper" if given else "scan",
        **(_PAPER_DEFAULTS | given),
        "seed": seed,
    }
    with use_threads(threads):
        progress.info("Preparing the columns")
        prepared = prepare(
            x, y, columns=columns, scale=scale, n_resamples=n_resamples, blocks=blocks, strata=strata, seed=seed
        )
        return _compare(prepared, settings)


def _compare(prepared: Prepared, settings: dict[str, Any]) -> Comparison:
    pool, transform, by_paper = prepared.pool, prepared.transform, settings["procedure"] == "paper"
    evidence = gather(prepared)
    labels = Labels.of(pool.points, pool.in_y, pool.blocks, pool.strata)
    outliner = Outliner(pool.points, evidence.cells, evidence.grid, labels)
    differ = evidence.pvalue <= settings["alpha"]

    progress.info("Estimating the divergence")
    smoothed = [field.held_out for field in outliner.space()[1][::2]]
    jsd, interval = lower_bound(pool.points, evidence.grid.bins, labels, smoothed, pool.seed)
    space = _exact_points(prepared) if by_paper else evidence.cells.project(pool.points)
    discrepancy = paper.Discrepancy.of(space, pool, k=settings["k"], graph_k=settings["graph_k"], thinned=not by_paper)

    progress.info("Outlining regions")
    found: list[Found] = []
    if by_paper:
        region = discrepancy.clusters(settings["delta_max"] if differ else np.inf, settings["rho"])
        sides = paper.cluster_sides(region, labels)
        pvalues = evidence.scan.pvalues_within([region == number for number in range(len(sides))], sides)
        atlas = Atlas(transform, prepared.input_columns, {}, [paper.cluster_mosaic(pool.points, region)])
    else:
        found = find_regions(evidence.scan, outliner, labels, settings["alpha"]) if differ else []
        region = summary.region_of_rows(found, len(pool.points))
        sides, pvalues = np.array([each.side for each in found]), np.array([each.pvalue for each in found])
        atlas = summary.atlas_of(found, evidence.grid, transform, prepared.input_columns)

    rules, described = summary.descriptions(region, len(sides), evidence.grid, transform, found)
    peak, life = discrepancy.peaks(region, len(sides))
    features = ranked_features(transform.features, evidence, labels)
    shown = [*features["feature"][:_PREVIEW_COLUMNS], *(column for rule in rules for column in rule.columns)]
    preview_rows, preview = preview_of(prepared.table, pool.points, pool.in_y, region, shown)
    points = _points(prepared, evidence.cells, atlas, discrepancy.delta, region)
    counts = _amounts(points["region"].to_numpy(), points["sample"].cat.codes.to_numpy(), points["discrepancy"].notna())
    effects = summary.effects(sides, counts.astype(int), counts, _amounts(region, pool.in_y, labels.weight))
    return Comparison(
        settings=settings | {"rows_tested": len(pool.points)},
        pvalue=evidence.pvalue,
        smallest_pvalue=pool.permutations.smallest_pvalue,
        jsd=jsd,
        jsd_interval=interval,
        jsd_knn=discrepancy.jsd,
        n_x=int(counts[0].sum()),
        n_y=int(counts[1].sum()),
        regions=effects.assign(
            # The regions' own bits are a second lower bound, so their shares add up to at most 1.
            jsd_share=effects["jsd_bits"] / max(jsd, effects["jsd_bits"].sum(), 1e-300),
            # A region claims that the samples differ, so it can be no surer than the test.
            pvalue=np.maximum(pvalues, evidence.pvalue),
            **described,
            peak=pool.order[peak],
            birth=life[:, 0],
            death=life[:, 1],
        ),
        points=points,
        features=features,
        evidence=evidence.parts,
        left_out=prepared.left_out,
        rules=rules,
        diagram=discrepancy.landscape.diagram,
        preview=preview,
        preview_rows=pool.order[preview_rows],
        atlas=atlas,
    )


def _amounts(region: np.ndarray, in_y: np.ndarray, weight: Any) -> np.ndarray:
    """Return the weight of x and of y, outside the regions and then in each."""
    return np.bincount(2 * (region + 1) + in_y, weight, 2 * (region.max() + 2)).reshape(-1, 2).T


def _exact_points(prepared: Prepared) -> np.ndarray:
    """Plain numbers go to the paper's estimator as they came, since rounding would move its ties."""
    plain = all(feature.kind == "number" for feature in prepared.transform.features)
    return prepared.values if plain and not prepared.transform.bounded else prepared.pool.points


def _points(prepared: Prepared, cells: Cells, atlas: Atlas, delta: np.ndarray, region: np.ndarray) -> pd.DataFrame:
    sizes = prepared.input_sizes
    discrepancy, regions = np.full(sum(sizes), np.nan), np.full(sum(sizes), -1)
    discrepancy[prepared.pool.order], regions[prepared.pool.order] = delta, region
    if len(prepared.spare_rows):
        spare = prepared.transform.points(prepared.spare_values)
        of_cell = delta[np.unique(cells.of_row, return_index=True)[1]]
        discrepancy[prepared.spare_rows] = of_cell[search(cells.centres, cells.project(spare), 1)[0][:, 0]]
        regions[prepared.spare_rows] = atlas.locate(prepared.spare_values, spare)
    return pd.DataFrame(
        {
            "sample": pd.Categorical.from_codes(np.repeat([0, 1], sizes), ["x", "y"]),
            "row": np.concatenate([np.arange(size) for size in sizes]),
            "discrepancy": discrepancy,
            "region": regions,
        }
    )
