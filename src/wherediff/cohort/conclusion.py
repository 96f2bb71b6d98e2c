"""From the subjects' summaries to the cohort's result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wherediff.cohort.markers import MarkerTests, design_effects, effects
from wherediff.cohort.plan import CohortPlan, SubjectSummary
from wherediff.plumbing.runtime import progress
from wherediff.results.cohort import CohortComparison, KernelView
from wherediff.significance.pooling import pooled_pvalue
from wherediff.significance.profiles import ProfileTest

#: Each statistic's weight in the p-value. The kernel and the scan see most of what the markers' means do.
_WEIGHTS = {"anisotropic": 1, "local": 1, "features": 0.25, "types": 1}


def conclude(plan: CohortPlan, summaries: Sequence[SubjectSummary]) -> CohortComparison:
    """Test the groups by permuting subjects. `summaries` are in the order of the plan's design."""
    progress.info("Testing across %d subjects", len(summaries))
    design, account = plan.design, plan.account

    def gathered(part: str) -> np.ndarray:
        return np.array([getattr(summary, part) for summary in summaries])

    kernels, statistics = {}, {"local": plan.local_statistics}
    for name, kernel in (("anisotropic", plan.kernel), ("isotropic", plan.kernel.isotropic())):
        test = ProfileTest.of(gathered(name), design, plan.contrasts[0] if len(plan.contrasts) else 0)
        witness = kernel.combine(plan.preview_points, test.witness / len(test.witness))
        statistics[name] = test.statistics
        kernels[name] = KernelView(
            float(test.statistics[0]), test.pvalue, test.accuracy, test.distances, test.embedding, witness
        )
    types, moments = gathered("type_counts"), [summary.moments for summary in summaries]
    tests = MarkerTests.of(design, account.markers, plan.types, moments, types, plan.settings.get("within"))
    # Rotations assume normality, which real subjects' marker means lack. So with rotations the markers are not pooled.
    statistics |= {} if design.method == "rotations" else tests.statistics
    used = [name for name in _WEIGHTS if name in statistics]
    overall = pooled_pvalue([statistics[name] for name in used], [_WEIGHTS[name] for name in used])

    # Each finding implies that the groups differ, so its p-value is at least the overall one.
    def bounded(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(pvalue=table["pvalue"].clip(overall)) if len(table) else table

    counts, files = gathered("counts"), design.sheet["subject"].to_numpy()
    sizes, ruled, alpha = counts.sum(axis=1), gathered("rule_counts"), plan.settings["alpha"]
    outlined = account.table.assign(contrast=plan.contrasts, side=plan.sides, pvalue=plan.region_pvalues)
    places = pd.concat([outlined, plan.usual.table], ignore_index=True).infer_objects()

    def measured(places: pd.DataFrame) -> pd.DataFrame:
        """Return the table of some places, which are indexed by their number among all."""
        contrasts, own, met = places["contrast"].to_numpy(), counts[:, places.index + 1], ruled[:, places.index]
        in_y = np.array([design.outcome.sides(contrast) for contrast in contrasts], bool).reshape(met.T.shape).T
        own = np.column_stack([sizes - own.sum(axis=1), own])
        told = places.drop(columns=["contrast", "side"]).reset_index(drop=True)
        table = effects(design, contrasts, places["side"].to_numpy(), own).assign(pvalue=told["pvalue"]).assign(**told)
        table = table.assign(design_effect=design_effects(design, counts, places))
        return table.assign(rule_n_x=(met * ~in_y).sum(axis=0), rule_n_y=(met * in_y).sum(axis=0))

    # Where the pooled test finds nothing, the regions that the scan outlined are usual differences too.
    differ, places = overall <= alpha, bounded(places)
    count = len(outlined) * differ
    usual = places[(places["pvalue"] > alpha) & (places.index >= count) & (plan.rows_pvalue <= alpha)]
    return CohortComparison(
        settings=plan.settings,
        pvalue=overall,
        # The design counts a split's mirror image as a tie, but among random splits the scan can rank the two apart.
        smallest_pvalue=min(design.smallest_pvalue, overall),
        exhaustive=design.exhaustive,
        subjects=design.sheet.assign(group=design.sheet["group"].to_numpy(), n_rows=sizes),
        regions=measured(bounded(outlined[:count])),
        usual=measured(usual),
        rows_pvalue=plan.rows_pvalue,
        shares=pd.DataFrame(counts[:, 1 : count + 1] / sizes[:, None], index=files),
        kernels=kernels,
        features=bounded(tests.features),
        abundance=bounded(tests.abundance),
        state=bounded(tests.state),
        type_shares=pd.DataFrame(types[:, 0, 1:] / sizes[:, None], index=files, columns=plan.types),
        signatures=account.signatures[: None if count else 0],
        left_out=plan.left_out,
        column_changes=plan.column_changes,
        rules=account.rules[:count],
        preview=plan.preview if count else replace(plan.preview, region=np.full(len(plan.preview.region), -1)),
        preview_log2_ratio=plan.preview_log2_ratio,
        atlas=plan.atlas if count else replace(plan.atlas, areas=[], mosaics=[]),
        shifts=bounded(plan.shifts[: None if differ else 0]),
        makeup=plan.makeup[: None if count else 0],
        example_rows=plan.example_rows[: None if count else 0],
    )
