"""The Test step: the p-value, and the significant neighbourhoods."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd

from wherediff.design import Design
from wherediff.design.matrix import ContrastMatrix, Resamples
from wherediff.design.permutations import FLOAT32_SLACK, pvalue
from wherediff.plumbing.runtime import progress, together
from wherediff.seeds import stream
from wherediff.settings import Settings
from wherediff.significance.families import (
    family_weights,
    kernel_families,
    moment_families,
    scan_families,
    summed,
)
from wherediff.significance.moments import Moments
from wherediff.significance.pooling import Families, pooled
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
    kernels
        For each of the leading contrasts, the statistics that are in all the features at once. A cohort has none.
    weights
        The say that each family of statistics has, if not 1.
    of_subjects
        In a cohort, the statistics of its subjects' summaries, which come from all their rows.
    """

    scans: tuple[Scan, ...]
    moments: Callable[[int], Moments]
    kernels: list[Families]
    weights: dict[str, float]
    of_subjects: Families = field(default_factory=dict)

    @cached_property
    def statistics(self) -> np.ndarray:
        """The pooled statistic under each resample, the observed one first."""
        return pooled(self._families, self.weights)

    @cached_property
    def pvalue(self) -> float:
        return pvalue(self.statistics, FLOAT32_SLACK)

    @property
    def parts(self) -> pd.DataFrame:
        """A row a pooled statistic: family, statistic, pvalue."""
        lines = [
            (family, name, pvalue(values, FLOAT32_SLACK))
            for family, group in self._families.items()
            for name, values in group.items()
        ]
        return pd.DataFrame(lines, columns=["family", "statistic", "pvalue"])

    @cached_property
    def _families(self) -> Families:
        return {
            "local": {"best neighbourhood": self.scans[0].statistics},
            **self.of_subjects,
            **summed([scan_families(scan) for scan in self.scans if self.kernels]),
            **summed([each | moment_families(self.moments(number)) for number, each in enumerate(self.kernels)]),
        }


def run_test(space: Space, design: Design, settings: Settings) -> Test:
    """Compute every statistic under every resample, and pool them.

    For a cohort this is the scan alone. Its other statistics need every subject's rows: see `cohort.conclusion`.
    """
    resamples = [contrast.resamples for contrast in design.contrasts]
    progress.info("Counting rows under %d resamples", resamples[0].count - 1)
    scans = joined([Scan.of(space.views, _tally(design, each), len(design.rows)) for each in resamples])

    @cache
    def moments(contrast: int) -> Moments:
        return Moments.of(space.grid, resamples[contrast], stream(settings.seed, "moments"), space.covariates)

    if design.subjects:
        return Test(scans, moments, [], {})

    progress.info("Comparing kernels and moments")
    points = space.tiling.project(space.points)
    leading = resamples[:_LEADING_CONTRASTS]
    kernels, _ = together(lambda: kernel_families(points, leading), lambda: [*map(moments, range(len(leading)))])
    return Test(scans, moments, kernels, family_weights(points.shape[1]))


def _tally(design: Design, resamples: Resamples) -> Tally:
    if design.subjects and isinstance(resamples, ContrastMatrix):
        return SubjectTally(design.subjects, resamples)
    return RowTally(resamples)
