"""From the subjects' summaries to the cohort's result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wherediff.cohort import profiles
from wherediff.cohort.plan import CohortPlan, SubjectSummary, permutations_of
from wherediff.cohort.subjects import exchangeable_sets
from wherediff.permutations import FLOAT32_SLACK, pvalue
from wherediff.regions.labels import balanced
from wherediff.regions.summary import effects
from wherediff.results.cohort import CohortComparison, KernelView
from wherediff.twosample.auto_pooling import pooled


def conclude(plan: CohortPlan, summaries: Sequence[SubjectSummary]) -> CohortComparison:
    """Test the groups by permuting subjects. `summaries` are in the order of the plan's design."""
    design, permutations = plan.design, permutations_of(plan.design, plan.settings)
    in_y, pairs = permutations.in_y, design["pair"] if design["pair"].notna().any() else None
    kernels, statistics = {}, {}
    for name, kernel in (("anisotropic", plan.kernel), ("isotropic", plan.kernel.isotropic())):
        means = np.array([getattr(summary, name) for summary in summaries])
        distances = profiles.subject_distances(means)
        statistics[name] = profiles.group_statistics(_within(means, exchangeable_sets(design)), permutations)
        kernels[name] = KernelView(
            statistic=float(statistics[name][0]),
            pvalue=pvalue(statistics[name]),
            accuracy=profiles.leave_one_out_accuracy(distances, in_y, pairs),
            distances=distances,
            embedding=profiles.spectral_embedding(distances),
            witness=kernel.combine(plan.preview_points, profiles.witness(means, in_y) / means.shape[1]),
        )
    overall = pvalue(pooled([statistics["anisotropic"], plan.local_statistics], [1, 1]), FLOAT32_SLACK)

    counts = np.array([summary.counts for summary in summaries])
    shares = counts / counts.sum(axis=1, keepdims=True)
    weight = balanced(in_y, np.ones(len(in_y)), exchangeable_sets(design))
    plain = np.array([shares[side].mean(axis=0) for side in (~in_y, in_y)])
    weighted = np.array([weight[side] @ shares[side] for side in (~in_y, in_y)])
    regions = effects(plan.sides, np.array([counts[~in_y].sum(axis=0), counts[in_y].sum(axis=0)]), plain, weighted)
    regions = regions.assign(
        share_x=plain[0, 1:], share_y=plain[1, 1:], pvalue=np.maximum(plan.region_pvalues, overall), **plan.described
    )
    # A region claims that the groups differ, so none is reported unless the test agrees.
    count = len(regions) if overall <= plan.settings["alpha"] else 0
    return CohortComparison(
        settings=plan.settings,
        pvalue=overall,
        smallest_pvalue=permutations.smallest_pvalue,
        exhaustive=permutations.exhaustive,
        subjects=design.assign(n_rows=counts.sum(axis=1)),
        regions=regions[:count],
        shares=pd.DataFrame(shares[:, 1 : count + 1], index=design["subject"].to_numpy()),
        kernels=kernels,
        left_out=plan.left_out,
        rules=plan.rules[:count],
        preview=plan.preview if count else replace(plan.preview, region=np.full(len(plan.preview.region), -1)),
        atlas=plan.atlas if count else replace(plan.atlas, rules={}, mosaics=[]),
    )


def _within(means: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Take off each pair's or batch's mean, so that a batch with more of one group does not pass for that group."""
    return means - pd.DataFrame(means).groupby(sets).transform("mean").to_numpy()
