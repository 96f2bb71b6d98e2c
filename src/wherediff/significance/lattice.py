"""A local statistic for profiles whose references lie on a lattice, as those of registered volumes do.

It is the pseudo-t of Nichols and Holmes (2002): Student's t, with a variance that neighbouring references share. A few
subjects estimate one reference's variance so badly that the largest of a thousand plain t's is mostly luck. The
difference itself stays the reference's own, so a finding does not spread to its neighbours.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherediff.design.covariates import COLLINEAR
from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.rounding import ROUNDING, TINY
from wherediff.plumbing.runtime import batches, in_parallel

#: The neighbours' share of a reference's variance. More gains little, and hurts where the variance changes abruptly.
BORROWED = 0.5


@dataclass(frozen=True, eq=False)
class PseudoT:
    """The observed statistics, (questions, references), and each resample's largest in absolute value."""

    observed: np.ndarray
    maxima: np.ndarray

    @classmethod
    def of(cls, profiles: np.ndarray, places: np.ndarray, design: SubjectDesign) -> PseudoT:
        """`profiles` has a row a file, and `places` each reference's whole-numbered position on the lattice."""
        centred = np.ascontiguousarray(design.residuals(design.unit_means(profiles)).T)
        sharing = _sharing(places)
        shared_total = sharing @ np.square(centred).sum(axis=1, keepdims=True)
        least = np.maximum(COLLINEAR * shared_total, TINY)

        def squares(batch: slice) -> np.ndarray:
            """Return the (questions, references, resamples) squared statistics, over the degrees of freedom."""
            contrasts = design.contrasts[..., batch]
            parts = np.square(centred @ contrasts)
            # A difference among the other groups is no noise, so all the questions are taken out together.
            explained = parts[0] if len(parts) == 1 else np.square(centred @ _orthonormal(contrasts)).sum(axis=0)
            return parts / np.maximum(shared_total - sharing @ explained, least)

        first = design.contrasts[..., 0]
        degrees = max(1, design.degrees_of_freedom - np.linalg.matrix_rank(first, ROUNDING))
        observed = np.sign(first @ centred.T) * np.sqrt(degrees * squares(slice(1))[..., 0])
        some = batches(design.contrasts.shape[-1], len(centred) * len(first))
        return cls(
            observed,
            np.sqrt(degrees * np.concatenate(in_parallel(lambda batch: squares(batch).max(axis=(0, 1)), some))),
        )


def _orthonormal(contrasts: np.ndarray) -> np.ndarray:
    """Return (questions, units, resamples) vectors that span each resample's contrasts, and are 0 beyond their rank."""
    vectors, spreads, _ = np.linalg.svd(contrasts.T, full_matrices=False)
    return np.ascontiguousarray((vectors * (spreads[:, None] > ROUNDING)).T)


def touching(places: np.ndarray, *, corners: bool = False) -> Any:
    """Return the sparse matrix of which places share a face, or with `corners` any point."""
    from scipy.sparse import coo_array
    from scipy.spatial import KDTree

    pairs = KDTree(places).query_pairs(1, p=np.inf if corners else 1, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(places),) * 2)
    return (links + links.T).tocsr()


def _sharing(places: np.ndarray) -> Any:
    """Return the sparse matrix that mixes each reference's value with the mean of its neighbours', if it has any."""
    from scipy.sparse import diags_array

    links = touching(places)
    counts = links.sum(axis=1)
    return (diags_array(1 - BORROWED * (counts > 0)) + diags_array(BORROWED / counts.clip(1)) @ links).tocsr()
