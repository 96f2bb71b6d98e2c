"""Tests and maps of subjects by their profiles. A profile is a subject's mean kernel value at each reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherediff.design.permutations import FLOAT64_SLACK, pvalue
from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.rounding import ROUNDING
from wherediff.plumbing.runtime import batches
from wherediff.results.cohort import KernelView


@dataclass(frozen=True, eq=False)
class Profiles:
    """(files, references) values under one kernel."""

    design: SubjectDesign
    values: np.ndarray

    @cached_property
    def residuals(self) -> np.ndarray:
        """(units, references)"""
        return self.design.residuals(self.design.unit_means(self.values))

    @cached_property
    def statistics(self) -> np.ndarray:
        """For each resample, the mean over references of the squared products with its contrasts."""
        gram, contrasts = self.residuals @ self.residuals.T / self.values.shape[1], self.design.contrasts
        some = (contrasts[..., batch] for batch in batches(contrasts.shape[-1], contrasts[..., 0].size))
        return np.concatenate([np.einsum("qub,qub->b", each, gram @ each) for each in some]).clip(0)

    def view(self, shown: int = 0) -> KernelView:
        """The witness is at the references. It and the accuracy are those of the `shown` question."""
        design, distances = self.design, subject_distances(self.values)
        observed, scores = design.contrasts[shown, :, 0], design.outcome.scores[shown]
        # On this scale, two plain groups give the difference of their means.
        scale = np.abs(observed).sum() / 2
        group = scores > scores.mean() if design.trend else design.outcome.codes
        return KernelView(
            float(self.statistics[0] / scale**2),
            pvalue(self.statistics),
            leave_one_out_accuracy(distances, group, design.individual),
            distances,
            spectral_embedding(distances),
            -observed @ self.residuals / scale,
        )


def subject_distances(profiles: np.ndarray) -> np.ndarray:
    """Return (subjects, subjects): the root mean squared difference between two profiles."""
    from scipy.spatial.distance import pdist, squareform

    return squareform(pdist(profiles)) / np.sqrt(profiles.shape[1])


def subject_affinities(distances: np.ndarray) -> np.ndarray:
    """Return the subject graph's weights: a Gaussian of the distance, which is 1/e at the median distance."""
    apart = distances[distances > 0]
    return np.exp(-np.square(distances / (np.median(apart) if apart.size else 1)))


def spectral_embedding(distances: np.ndarray) -> np.ndarray:
    """Return (subjects, 2): the diffusion map of the subject graph, made without the labels.

    Equal subjects get equal coordinates, an axis that the graph lacks is 0, and each axis points towards the
    first of the subjects that lie farthest along it.
    """
    weights = subject_affinities(distances)
    root_degree = np.sqrt(weights.sum(axis=1))
    stationary = root_degree / np.linalg.norm(root_degree)
    # The constant mode is subtracted. Dropping the top eigenvector would not do: an isolated subject's has value 1 too.
    values, vectors = np.linalg.eigh(weights / np.outer(root_degree, root_degree) - np.outer(stationary, stationary))
    embedding = np.zeros((len(distances), 2))
    for axis, value, vector in zip(embedding.T, values[::-1], vectors.T[::-1], strict=False):
        if value > FLOAT64_SLACK:
            axis[:] = value * vector / stationary
            axis *= np.sign(axis[np.argmax(np.abs(axis) >= (1 - ROUNDING) * np.abs(axis).max())])
    return embedding


def leave_one_out_accuracy(distances: np.ndarray, group: np.ndarray, individual: np.ndarray) -> float:
    """Return the share of subjects whose nearest other subject is of their group.

    Equally near subjects share the vote. Those of one `individual` are left out together.
    """
    others = np.where(individual[:, None] == individual, np.inf, distances)
    nearest = others <= (1 + FLOAT64_SLACK) * others.min(axis=1, keepdims=True)
    return float(np.mean((nearest & (group[:, None] == group)).sum(axis=1) / nearest.sum(axis=1)))
