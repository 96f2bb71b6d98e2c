"""From subjects' tensor profiles to the tests and the regions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.design.permutations import FLOAT32_SLACK, pvalues
from wherediff.design.subjects import SubjectDesign
from wherediff.results.tensors import TensorTest, positions
from wherediff.significance.lattice import PseudoT, touching
from wherediff.significance.pooling import pooled_pvalue
from wherediff.significance.profiles import ProfileTest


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
    shape = (anisotropic - isotropic) / (anisotropic + isotropic).clip(np.finfo(float).tiny)
    local = [PseudoT.of(profiles, places, design) for profiles in (anisotropic, shape, isotropic)]
    tests, mean_squares = {}, []
    for kernel, profiles, own in (("anisotropic", anisotropic, local[:2]), ("isotropic", isotropic, local[2:])):
        whole = ProfileTest.of(profiles, design)
        overall, each = _pvalues([whole.statistics], own)
        tests[kernel] = TensorTest(overall, whole.witness, each, whole.distances, whole.embedding, whole.accuracy)
        mean_squares.append(whole.statistics)
    overall, each = _pvalues(mean_squares, local)
    observed = np.concatenate([one.observed for one in local])
    best = np.abs(observed).argmax(axis=0)
    # A significant reference implies that the groups differ, so its p-value is at least the overall one.
    return Findings(
        tests, overall, each.clip(overall), observed[best, np.arange(len(best))], best % len(design.contrasts)
    )


def _pvalues(mean_squares: list[np.ndarray], local: list[PseudoT]) -> tuple[float, np.ndarray]:
    """Return the overall p-value, in which the best reference has half of the weight, and each reference's."""
    maxima = np.max([one.maxima for one in local], axis=0)
    strongest = np.abs([one.observed for one in local]).max(axis=(0, 1))
    whole = pooled_pvalue([*mean_squares, maxima], [1] * len(mean_squares) + [len(mean_squares)])
    return whole, pvalues(strongest, maxima, FLOAT32_SLACK)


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
    inside = np.flatnonzero(region >= 0)
    strengths = pd.Series(np.abs(findings.statistic[inside]), inside).groupby(region[inside])
    peaks, names = strengths.idxmax().to_numpy(int), design.sheet["subject"].to_numpy()
    question, outcome = findings.question[peaks], design.outcome
    contrasts = ["higher" if design.trend else outcome.levels[each.in_y.argmax()] for each in outcome.questions]
    means = {
        name: pd.DataFrame(each.T[inside]).groupby(region[inside]).mean().to_numpy() for name, each in measured.items()
    }
    regions = pd.DataFrame(
        {
            "region": np.arange(len(peaks)),
            "contrast": pd.Series([contrasts[index] for index in question], dtype=str),
            "n_references": strengths.size().to_numpy(),
            "pvalue": findings.pvalues[peaks],
            **positions(references[peaks], affine).to_dict("series"),
        }
    )
    for name, values in means.items():
        regions[f"{name}_shift"] = _shifts(values.T, design)[question, np.arange(len(peaks))]
    measures = pd.DataFrame({"region": np.arange(len(peaks)).repeat(len(names)), "subject": np.tile(names, len(peaks))})
    return regions, measures.assign(**{name: values.ravel() for name, values in means.items()})


def _shifts(values: np.ndarray, design: SubjectDesign) -> np.ndarray:
    """Return (questions, m): the least-squares change of (files, m) values from each question's low end to its high."""
    scores = design.unit_means(np.transpose([each.scores[design.outcome.codes] for each in design.outcome.questions]))
    observed = design.contrasts[..., 0]
    # A level that its strata or the covariates explain has no contrast, and no region asks for its shift.
    lengths = np.einsum("qu,uq->q", observed, scores).clip(1e-9)
    return observed @ design.unit_means(values) * (np.ptp(scores, axis=0) / lengths)[:, None]
