"""The Test step: the p-value, and the significant neighbourhoods."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from wherediff.design import Design
from wherediff.design.matrix import ContrastMatrix, Resamples
from wherediff.design.permutations import FLOAT32_SLACK, pvalue
from wherediff.runtime import progress
from wherediff.seeds import stream
from wherediff.settings import Settings
from wherediff.significance.families import family_weights, scan_families, smooth_families, summed
from wherediff.significance.moments import Moments
from wherediff.significance.pooling import pooled
from wherediff.significance.scan import Scan, joined
from wherediff.significance.tallies import RowTally, SubjectTally, Tally
from wherediff.space import Space

#: Kernels and moments are compared for this many contrasts. The scan covers them all.
_LEADING_CONTRASTS = 6


@dataclass(frozen=True, eq=False)
class Test:
    """All that the resamples showed.

    Attributes
    ----------
    scans
        One for each of the design's contrasts. Their p-values allow for all the contrasts.
    moments
        Of the rows under a contrast, computed when first asked for.
    parts
        A row a pooled statistic: family, statistic, pvalue.
    statistics
        The pooled statistic under each resample, the observed one first.
    """

    scans: tuple[Scan, ...]
    moments: Callable[[int], Moments]
    parts: pd.DataFrame
    statistics: np.ndarray
    pvalue: float


def run_test(space: Space, design: Design, settings: Settings) -> Test:
    """Compute every statistic under every resample, and pool them.

    For a cohort this is the scan alone. Its other statistics need every subject's rows: see `cohort.conclusion`.
    """
    resamples = [contrast.resamples for contrast in design.contrasts]
    progress.info("Counting rows under %d resamples", resamples[0].count - 1)
    scans = joined([Scan.of(space.views, _tally(design, each), len(design.rows)) for each in resamples])
    best = scans[0].statistics

    @cache
    def moments(contrast: int) -> Moments:
        return Moments.of(space.grid, resamples[contrast], stream(settings.seed, "moments"), space.covariates)

    if design.subjects:
        return Test(scans, moments, pd.DataFrame(), best, pvalue(best, FLOAT32_SLACK))

    progress.info("Comparing kernels and moments")
    points = space.tiling.project(space.points)
    families = {
        "local": {"best neighbourhood": best},
        **summed([scan_families(scan) for scan in scans]),
        **summed(smooth_families(points, moments, resamples[:_LEADING_CONTRASTS])),
    }
    weights = family_weights(points.shape[1])
    members = [(family, name, values) for family, group in families.items() for name, values in group.items()]
    statistics = pooled(
        [values for *_, values in members], [weights.get(family, 1) / len(families[family]) for family, *_ in members]
    )
    parts = pd.DataFrame(
        [(family, name, pvalue(values, FLOAT32_SLACK)) for family, name, values in members],
        columns=["family", "statistic", "pvalue"],
    )
    return Test(scans, moments, parts, statistics, pvalue(statistics, FLOAT32_SLACK))


def _tally(design: Design, resamples: Resamples) -> Tally:
    if design.subjects and isinstance(resamples, ContrastMatrix):
        return SubjectTally(design.subjects, resamples)
    return RowTally(resamples)
