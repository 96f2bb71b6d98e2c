"""A local statistic for profiles whose references lie on a lattice, as those of registered volumes do.

It is the pseudo-t of Nichols and Holmes (2002): Student's t, with a variance that neighbouring references share. A few
subjects estimate one reference's variance so badly that the largest of a thousand plain t's is mostly luck. The
difference itself stays the reference's own, so a finding does not spread to its neighbours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.runtime import in_parallel, pieces

#: The neighbours' share of a reference's variance. More gains little, and hurts where the variance changes abruptly.
BORROWED = 0.5
#: A residual sum of squares below this share of the total is rounding.
_LEAST_RESIDUAL = 1e-9
#: Contrasts have length 1, so a singular value below this is rounding.
_LEAST_SPREAD = 1e-6
_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True, eq=False)
class PseudoT:
    """The observed statistics, (questions, references), and each resample's largest in absolute value."""

    observed: np.ndarray
    maxima: np.ndarray

    @classmethod
    def of(cls, profiles: np.ndarray, places: np.ndarray, design: SubjectDesign) -> PseudoT:
        """`profiles` has a row a file, and `places` each reference's whole-numbered position on the lattice."""
        centred = np.ascontiguousarray(design.residuals(design.unit_means(profiles)).T, float)
        sharing, total = _sharing(places), np.square(centred).sum(axis=1, keepdims=True)
        shared_total = sharing @ total
        least = np.maximum(_LEAST_RESIDUAL * shared_total, np.finfo(float).tiny)

        def squares(batch: slice) -> Iterator[np.ndarray]:
            """Yield each question's (references, resamples) squared statistics, over the degrees of freedom."""
            contrasts = design.contrasts[..., batch]
            # Squared products with orthonormal vectors are the parts of the total that these explain. A difference
            # among the other groups is no noise, so all the questions are taken out together.
            explained = reduce(np.add, (np.square(centred @ each) for each in _orthonormal(contrasts)))
            residual = np.maximum(shared_total - sharing @ explained, least)
            for each in contrasts:
                yield (explained if len(contrasts) == 1 else np.square(centred @ each)) / residual

        def largest(batch: slice) -> np.ndarray:
            return np.max([each.max(axis=0) for each in squares(batch)], axis=0)

        first = design.contrasts[..., 0]
        degrees = max(1, design.degrees_of_freedom - np.linalg.matrix_rank(first, _LEAST_SPREAD))
        observed = np.sign(first @ centred.T) * np.sqrt(degrees * np.hstack([*squares(slice(1))]).T)
        batches = pieces(design.contrasts.shape[-1], max(8, _VALUES_AT_ONCE // len(centred)))
        return cls(observed, np.sqrt(degrees * np.concatenate(in_parallel(largest, batches))))


def _orthonormal(contrasts: np.ndarray) -> np.ndarray:
    """Return (questions, units, resamples) vectors that span each resample's contrasts, and are 0 beyond their rank."""
    if len(contrasts) == 1:
        return contrasts
    vectors, spreads, _ = np.linalg.svd(contrasts.T, full_matrices=False)
    return np.ascontiguousarray((vectors * (spreads[:, None] > _LEAST_SPREAD)).T)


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
