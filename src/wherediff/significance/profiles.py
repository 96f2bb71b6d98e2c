"""Tests and maps of subjects by their profiles. A profile is a subject's mean kernel value at each reference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wherediff.design.permutations import FLOAT64_SLACK, pvalue
from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.checks import group_codes
from wherediff.plumbing.runtime import pieces

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class ProfileTest:
    """The test of the profiles as a whole, and the subjects as the kernel sees them."""

    statistics: np.ndarray
    pvalue: float
    witness: np.ndarray
    distances: np.ndarray
    embedding: np.ndarray
    accuracy: float

    @classmethod
    def of(cls, profiles: np.ndarray, design: SubjectDesign, shown: int = 0) -> ProfileTest:
        """`profiles` has a row a file. The witness and the accuracy are those of the `shown` contrast."""
        centred, distances = design.residuals(design.unit_means(profiles)), subject_distances(profiles)
        statistics = sum(group_statistics(centred, contrasts) for contrasts in design.contrasts) + np.zeros(())
        observed, outcome = design.contrasts[shown, :, 0], design.outcome
        scores = outcome.questions[shown].scores[outcome.codes]
        # On this scale, two plain groups give the difference of their means.
        scale = np.abs(observed).sum() / 2
        return cls(
            statistics / scale**2,
            pvalue(statistics),
            -observed @ centred / scale,
            distances,
            spectral_embedding(distances),
            leave_one_out_accuracy(
                distances, scores > scores.mean() if design.trend else outcome.codes, design.individual
            ),
        )


def subject_distances(profiles: np.ndarray) -> np.ndarray:
    """Return (subjects, subjects): the root mean squared difference between two profiles."""
    from scipy.spatial.distance import pdist, squareform

    return squareform(pdist(profiles)) / np.sqrt(profiles.shape[1])


def subject_affinities(distances: np.ndarray) -> np.ndarray:
    """Return the subject graph's weights: a Gaussian of the distance, which is 1/e at the median distance."""
    apart = distances[distances > 0]
    return np.exp(-np.square(distances / (np.median(apart) if apart.size else 1)))


def spectral_embedding(distances: np.ndarray, dimensions: int = 2) -> np.ndarray:
    """Return (subjects, dimensions): the diffusion map of the subject graph, made without the labels.

    Equal subjects get equal coordinates, an axis that the graph lacks is 0, and each axis points towards the
    first of the subjects that lie farthest along it.
    """
    weights = subject_affinities(distances)
    root_degree = np.sqrt(weights.sum(axis=1))
    stationary = root_degree / np.linalg.norm(root_degree)
    # The constant mode is subtracted. Dropping the top eigenvector would not do: an isolated subject's has value 1 too.
    values, vectors = np.linalg.eigh(weights / np.outer(root_degree, root_degree) - np.outer(stationary, stationary))
    embedding = np.zeros((len(distances), dimensions))
    for axis, value, vector in zip(embedding.T, values[::-1], vectors.T[::-1], strict=False):
        if value > FLOAT64_SLACK:
            axis[:] = value * vector / stationary
            axis *= np.sign(axis[np.argmax(np.abs(axis) >= (1 - 1e-6) * np.abs(axis).max())])
    return embedding


def group_statistics(centred: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Return, for each column of `contrasts`, the mean over references of its squared product with the profiles."""
    gram = centred.astype(float) @ centred.T / centred.shape[1]
    batches = (contrasts[:, batch] for batch in pieces(contrasts.shape[1], max(1, _VALUES_AT_ONCE // len(gram))))
    return np.concatenate([np.einsum("sb,sb->b", batch, gram @ batch) for batch in batches]).clip(min=0)


def leave_one_out_accuracy(distances: np.ndarray, group: np.ndarray, pairs: ArrayLike | None = None) -> float:
    """Return the share of subjects whose nearest other subject is of their group.

    Equally near subjects share the vote. With `pairs`, a subject's partner is left out with it.
    """
    unit = np.arange(len(group)) if pairs is None else group_codes(pairs, len(group), "pairs")
    others = np.where(unit[:, None] == unit, np.inf, distances)
    nearest = others <= (1 + FLOAT64_SLACK) * others.min(axis=1, keepdims=True)
    return float(np.mean((nearest & (group[:, None] == group)).sum(axis=1) / nearest.sum(axis=1)))
