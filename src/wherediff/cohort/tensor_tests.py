"""From subjects' tensor profiles to the tests and the regions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.design.permutations import FLOAT32_SLACK, pvalue, pvalues
from wherediff.design.subjects import SubjectDesign
from wherediff.design.within import means_within
from wherediff.plumbing.rounding import TINY
from wherediff.results.tensors import TensorTest, positions
from wherediff.significance.lattice import PseudoT, touching
from wherediff.significance.markers import Measures
from wherediff.significance.pooling import pooled
from wherediff.significance.profiles import Profiles


@dataclass(frozen=True, eq=False)
class Findings:
    """Each kernel's test, and the test of both together.

    Attributes
    ----------
    pvalues, statistic, question
        (references,) The p-value over both kernels, the pseudo-t farthest from 0, and the question that it answers.
    """

    tests: dict[str, TensorTest]
    pvalue: float
    pvalues: np.ndarray
    statistic: np.ndarray
    question: np.ndarray


def compare_profiles(
    anisotropic: np.ndarray, isotropic: np.ndarray, places: np.ndarray, design: SubjectDesign
) -> Findings:
    """Test each kernel's (files, references) profiles. `places` are the references' voxels over the step."""
    # Subjects vary most in their tensors' size. Both kernels follow size alike, so this ratio is left with the shape.
    shape = (anisotropic - isotropic) / (anisotropic + isotropic).clip(TINY)
    local = [PseudoT.of(profiles, places, design) for profiles in (anisotropic, shape, isotropic)]
    whole, tests = {"anisotropic": Profiles(design, anisotropic), "isotropic": Profiles(design, isotropic)}, {}
    for (kernel, profiles), own in zip(whole.items(), (local[:2], local[2:]), strict=True):
        view, (overall, each) = profiles.view(), _pvalues({kernel: profiles}, own)
        tests[kernel] = TensorTest(overall, view.witness, each, view.distances, view.embedding, view.accuracy)
    overall, each = _pvalues(whole, local)
    observed = np.concatenate([one.observed for one in local])
    best = np.abs(observed).argmax(axis=0)
    # A significant reference implies that the groups differ, so its p-value is at least the overall one.
    return Findings(
        tests, overall, each.clip(overall), observed[best, np.arange(len(best))], best % len(design.contrasts)
    )


def _pvalues(whole: dict[str, Profiles], local: list[PseudoT]) -> tuple[float, np.ndarray]:
    """Return the overall p-value, in which the best reference has half of the weight, and each reference's."""
    maxima = np.max([one.maxima for one in local], axis=0)
    strongest = np.abs([one.observed for one in local]).max(axis=(0, 1))
    families = {"kernel": {name: each.statistics for name, each in whole.items()}, "local": {"best reference": maxima}}
    return pvalue(pooled(families, {}), FLOAT32_SLACK), pvalues(strongest, maxima, FLOAT32_SLACK)


def number_regions(marked: np.ndarray, statistic: np.ndarray, question: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return each reference's region or -1, numbered from the clearest.

    Each marked reference takes the question and the sign of the peak that it reaches by steepest ascent. Touching
    ones that agree in those form a region. So opposite changes stay apart, and a change keeps its faint rim.
    """
    from scipy.sparse.csgraph import connected_components

    chosen = np.flatnonzero(marked)
    chosen = chosen[np.argsort(-np.abs(statistic[chosen]), kind="stable")]
    links, kind = touching(places[chosen], corners=True).tocoo(), (2 * question + (statistic > 0))[chosen]
    uphill = np.arange(len(chosen))
    np.minimum.at(uphill, links.row, links.col)
    for mark, clearer in enumerate(uphill):
        kind[mark] = kind[clearer]
    links.data *= kind[links.row] == kind[links.col]
    links.eliminate_zeros()
    region = np.full(len(places), -1)
    region[chosen] = pd.factorize(connected_components(links)[1])[0]
    return region


def describe_regions(
    findings: Findings,
    region: np.ndarray,
    references: np.ndarray,
    affine: np.ndarray,
    measured: dict[str, np.ndarray],
    design: SubjectDesign,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a result's `regions` and `measures`. `measured` holds (files, references) values by name."""
    strengths = pd.Series(np.abs(findings.statistic))[region >= 0].groupby(region[region >= 0])
    peaks, names = strengths.idxmax().to_numpy(int), design.sheet["subject"].to_numpy()
    question, outcome = findings.question[peaks], design.outcome
    contrasts = ["higher" if design.trend else outcome.levels[each.in_y.argmax()] for each in outcome.questions]
    regions = pd.DataFrame(
        {
            "region": region[peaks],
            "contrast": pd.Series(np.take(contrasts, question), dtype=str),
            "n_references": strengths.size().to_numpy(),
            "pvalue": findings.pvalues[peaks],
        }
    ).join(positions(references[peaks], affine))
    measures = pd.DataFrame({"region": region[peaks].repeat(len(names)), "subject": np.tile(names, len(peaks))})
    for name, values in measured.items():
        means = means_within(values.T, region + 1)[1:]
        measures[name] = means.ravel()
        regions[f"{name}_shift"] = Measures(design, design.unit_means(means.T)).shifts(question)[0]
    return regions, measures
