"""The default test: local, kernel and moment evidence, pooled under shared permutations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherediff.checks import as_samples
from wherediff.kernels.anisotropic import AnisotropicKernel
from wherediff.permutations import FLOAT32_SLACK, pvalue
from wherediff.prepare import Grouping, Prepared, prepare
from wherediff.results.twosample import TwoSampleResult
from wherediff.runtime import progress
from wherediff.scan import Scan
from wherediff.scan.cells import MAX_CELLS, Cells
from wherediff.scan.grid import Grid
from wherediff.scan.neighbourhoods import views_of
from wherediff.scan.tallies import RowTally
from wherediff.seeds import Rng, as_seed, stream
from wherediff.twosample import anisotropic
from wherediff.twosample.auto_kernels import gaussian_statistics
from wherediff.twosample.auto_moments import Moments
from wherediff.twosample.auto_patches import patch_statistics
from wherediff.twosample.auto_pooling import pooled

#: The scan holds a count for each cell under each labelling.
_MAX_TOTALS = 1 << 27
#: The balls' size classes that make one statistic: a factor of four in size. The smallest and largest make none.
_CLASSES_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that the permutations showed. `compare` goes on from here to the regions."""

    cells: Cells
    grid: Grid
    scan: Scan
    moments: Moments
    parts: pd.DataFrame  # a row a statistic: family, statistic, pvalue
    statistics: np.ndarray
    pvalue: float


def gather(prepared: Prepared) -> Evidence:
    """Compute every statistic under every labelling, and pool them."""
    pool = prepared.pool
    progress.info("Finding neighbourhoods")
    cells = Cells.of(pool.points, most=min(MAX_CELLS, _MAX_TOTALS // pool.permutations.count))
    grid = Grid.of(prepared.values)
    progress.info("Counting labels under %d permutations", pool.permutations.count - 1)
    scan = Scan(views_of(cells, grid, stream(pool.seed, "boxes")), RowTally(pool.permutations), len(pool.points))
    progress.info("Comparing kernels and moments")
    moments = Moments.of(grid, pool.permutations, stream(pool.seed, "moments"))
    points = cells.project(pool.points)
    shaped = anisotropic.statistics(AnisotropicKernel.fit(points, rng=pool.seed), points, pool.permutations)

    families: dict[str, dict[str, np.ndarray]] = {
        "local": {"best neighbourhood": scan.statistics},
        **gaussian_statistics(points, pool.permutations),
        "adaptive": {
            f"balls of about {2 ** (first // 2 + 1)} rows": energy
            for first in range(_CLASSES_AT_ONCE, len(scan.energy) - _CLASSES_AT_ONCE, _CLASSES_AT_ONCE)
            if (energy := scan.energy[first : first + _CLASSES_AT_ONCE].sum(axis=0)).any()
        },
        "anisotropic": dict(zip(("L2", "spectral"), shaped, strict=True)),
        "location": {**_all_and_one(moments.locations), "whitened": moments.whitened},
        "spread": {**_all_and_one(moments.spreads), "common": moments.size},
        "correlation": _all_and_one(moments.correlations),
        **patch_statistics(points, pool.permutations),
    }
    votes = _votes(points.shape[1])
    members = [(family, name, values) for family, group in families.items() for name, values in group.items()]
    statistics = pooled(
        [values for *_, values in members], [votes.get(family, 1) / len(families[family]) for family, *_ in members]
    )
    parts = pd.DataFrame(
        [(family, name, pvalue(values, FLOAT32_SLACK)) for family, name, values in members],
        columns=["family", "statistic", "pvalue"],
    )
    return Evidence(cells, grid, scan, moments, parts, statistics, pvalue(statistics, FLOAT32_SLACK))


def test(
    x: Any, y: Any, *, scale: str, n_resamples: int, blocks: Grouping, strata: Grouping, rng: Rng
) -> TwoSampleResult:
    """Test two tables, which are prepared as for `compare`, or two arrays, which must be finite."""
    if not (hasattr(x, "columns") or hasattr(y, "columns")):
        as_samples(x, y)
    prepared = prepare(x, y, scale=scale, n_resamples=n_resamples, blocks=blocks, strata=strata, seed=as_seed(rng))
    evidence = gather(prepared)
    return TwoSampleResult(
        "auto",
        float(evidence.statistics[0]),
        evidence.pvalue,
        evidence.statistics[1:],
        len(prepared.input_columns),
        {"evidence": evidence.parts, "left_out": prepared.left_out},
    )


def _votes(d: int) -> dict[str, float]:
    """Each family has one vote, which its members share, but for those that others largely repeat.

    In a few features the kernels see all that the moments do, so the moments earn their vote as features are added.
    """
    return {"anisotropic": 0.5, "patch location": 0.5} | dict.fromkeys(
        ("location", "spread", "correlation"), min(1, d / 8)
    )


def _all_and_one(squares: np.ndarray) -> dict[str, np.ndarray]:
    """The sum sees a difference spread over many features, and the maximum one in a few."""
    return {"all": squares.sum(axis=0), "largest": squares.max(axis=0)} if len(squares) else {}
