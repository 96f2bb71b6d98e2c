"""Claims about the cytometry cohorts of Cheng's talk, and the equal draws on which the paper's chain runs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from wherediff.cohort.comparison import Cohort
from wherediff.cohort.summaries import Summariser
from wherediff.datasets.cytometry import SimulatedCohort
from wherediff.datasets.samples import Samples
from wherediff.experiments.claims import NOT_PUBLISHED, Claim, Experiment
from wherediff.experiments.paper import best_f1
from wherediff.plumbing.runtime import in_parallel
from wherediff.results.cohort import CohortComparison
from wherediff.seeds import stream

#: The F1 score from which a region or a cluster counts as the planted population.
AGREEMENT = 0.8
_SCORED_CELLS = 10_000


def equal_draws(cohort: Cohort, summariser: Summariser, cells: int, seed: int) -> Samples:
    """Return about `cells` rows, as many from each subject, on the common scale. `truth` has their subject and row."""
    subjects = cohort.design.sheet["subject"].to_numpy()

    def draw(index: int) -> pd.DataFrame:
        table = cohort.subjects.table(index)
        return table.take(stream(seed, subjects[index]).permutation(len(table))[: max(1, cells // len(subjects))])

    in_y = cohort.design.outcome.level == 1
    order = np.argsort(in_y, kind="stable")
    drawn = in_parallel(draw, order)
    each = min(map(len, drawn))
    table = pd.concat([table[:each] for table in drawn])
    atlas = summariser.atlas
    x, y = np.split(atlas.transform.points(atlas.values(table, summariser.settings)), [each * np.sum(~in_y)])
    return Samples(x, y, {"subject": subjects[order].repeat(each), "row": table.index.to_numpy()})


def blast_f1(result: CohortComparison, cohort: SimulatedCohort) -> float:
    """Return how well the best region matches the blasts, among the first cells of every subject."""
    regions, blasts = [], []
    for name in cohort.names:
        table, blast = cohort.subject(name)
        regions.append(result.assign(table[:_SCORED_CELLS]))
        blasts.append(blast[:_SCORED_CELLS])
    return best_f1(np.concatenate(regions), np.concatenate(blasts))


def region_claim(experiment: Experiment, result: CohortComparison, cohort: SimulatedCohort) -> Claim:
    return experiment.at_least("A region is the planted blasts: F1", NOT_PUBLISHED, blast_f1(result, cohort), AGREEMENT)


def chain_claims(
    experiment: Experiment, draws: Samples, clusters: Mapping[float, np.ndarray], cohort: SimulatedCohort
) -> list[Claim]:
    """Check the clusters of the drawn cells, by `delta_max`, against the planted blasts."""
    blast = np.zeros(len(draws.in_y), bool)
    for name in cohort.names:
        own = draws.truth["subject"] == f"{name}.fcs"
        blast[own] = cohort.subject(name)[1][draws.truth["row"][own]]
    claim = "At delta_max {:g}, a cluster of the paper's chain is the planted blasts: F1"
    return [
        experiment.at_least(claim.format(level), NOT_PUBLISHED, best_f1(labels, blast), AGREEMENT)
        for level, labels in clusters.items()
    ]


def group_claims(experiment: Experiment, result: CohortComparison) -> list[Claim]:
    """Check that the groups differ and that each kernel tells them apart, which the talk shows only in pictures."""
    alpha = result.settings["alpha"]
    claims = [experiment.at_most("The groups differ: p-value", NOT_PUBLISHED, result.pvalue, alpha)]
    guess = float(result.subjects["sample"].value_counts(normalize=True).max())
    for name, view in result.kernels.items():
        claim = f"The {name} kernel alone finds a difference: p-value"
        claims.append(experiment.at_most(claim, NOT_PUBLISHED, view.pvalue, alpha))
        claim = f"The {name} kernel's leave-one-out accuracy is above the larger group's share ({guess:.3g})"
        claims.append(experiment.claim(claim, NOT_PUBLISHED, f"{view.accuracy:.4g}", view.accuracy > guess))
    ours, plain = (result.kernels[name].accuracy for name in ("anisotropic", "isotropic"))
    claim = "The anisotropic kernel's leave-one-out accuracy is above the isotropic kernel's: the difference"
    return [*claims, experiment.claim(claim, "compared by eye", float(ours - plain), ours > plain)]
