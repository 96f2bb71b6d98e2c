"""The asymmetric kernel a(r, x) = exp(-(x - r)' S_r^-1 (x - r) / 2) between reference points and data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from wherediff.kernels import references as samplers
from wherediff.kernels.fields import as_covariances, default_neighbourhood, local_pca, typical_extent
from wherediff.kernels.numerics import exp_in_place
from wherediff.neighbours import distinct_rows
from wherediff.plumbing.checks import InputError, as_choice, as_count, as_points
from wherediff.plumbing.runtime import in_parallel, pieces
from wherediff.seeds import Rng, stream

#: Rows of a shuffled pool that `fit` looks at, which bounds its cost.
FIT_ROWS = 8192
MAX_REFERENCES = 4096
_VALUES_IN_CACHE = 1 << 17
#: Bumps much thinner than the data hold too few points.
_LEAST_FLATTENING = 0.25


@dataclass(frozen=True, eq=False)
class AnisotropicKernel:
    """Gaussian bumps of height 1, one at each reference point and each with its own covariance.

    A covariance is full within the span of `basis` and a multiple of the identity outside it.

    Attributes
    ----------
    references
        (n_references, d)
    basis
        (d, s) Orthonormal columns, shared by all references.
    covariances
        (n_references, s, s) Within the basis, in multiples of `unit` squared.
    residual_variances
        (n_references,) In each direction outside the basis, likewise. They play no part if s = d.
    unit
        A typical length, which keeps squares from overflowing at any scale of the data.
    """

    references: np.ndarray
    basis: np.ndarray
    covariances: np.ndarray
    residual_variances: np.ndarray
    unit: float = 1.0

    @classmethod
    def fit(
        cls,
        points: np.ndarray,
        *,
        references: int | ArrayLike = 100,
        sampler: str = "random",
        covariances: ArrayLike | None = None,
        n_neighbours: int | None = None,
        width: float = 1.0,
        rng: Rng = 0,
    ) -> AnisotropicKernel:
        """Shape a kernel to some unlabelled points.

        Parameters
        ----------
        points
            (n, d) Finite and in random order: only the first 8,192 are used.
        references
            How many reference points to choose at most, or the points themselves.
        sampler
            How to choose them: "random" follows the data's density, "equalising" spreads them evenly over where the
            data lie, and "qr" takes those whose bumps overlap least, by QR with pivoting.
        covariances
            (n_references, d, d), or one (d, d) matrix for all, to go with your own references. The default is the
            covariance of each reference's nearest points.
        n_neighbours
            How many nearest points. The default is a quarter of them.
        width
            Multiplies every bump's standard deviations.
        rng
            Seeds the "equalising" sampler.
        """
        as_choice(sampler, "sampler", samplers.SAMPLERS)
        if not isinstance(width, Real) or not 1e-6 <= float(width) <= 1e6:
            raise InputError(f"width must be a number between 1e-6 and 1e6, not {width!r}")
        points = np.asarray(points[:FIT_ROWS], dtype=np.float64)
        unit, low, high = typical_extent(points)
        points = points.clip(low, high)
        if isinstance(references, Real):
            count = as_count(references, "references", most=MAX_REFERENCES)
            if covariances is not None:
                raise InputError("covariances belong to particular points: give those as references")
            centres = points[distinct_rows(points)[0]]  # a repeated reference adds nothing
            if sampler == "equalising":
                centres = centres[samplers.equalising(centres / unit, count, stream(rng, "references"))]
            else:
                centres = centres[: count if sampler == "random" else max(2 * count, 500)]
        else:
            centres = as_points(references, "references")
            if centres.shape[1] != points.shape[1]:
                raise InputError(f"references has {centres.shape[1]} columns, but the samples have {points.shape[1]}")
            if sampler != "random":
                raise InputError(f"sampler {sampler!r} chooses references, so it cannot go with your own")
            count = as_count(len(centres), "the number of references", most=MAX_REFERENCES)

        if covariances is not None:
            if n_neighbours is not None:
                raise InputError("n_neighbours is for estimating covariances, so it cannot go with your own")
            return cls.of(centres, covariances).widened(width)
        rows, k = default_neighbourhood(len(points)) if n_neighbours is None else (len(points), n_neighbours)
        k = as_count(k, "n_neighbours", least=2, most=rows)
        centres = centres.clip(low, high)
        kernel = cls(centres, *local_pca(points[:rows] / unit, centres / unit, k), unit).widened(width)
        return kernel.take(samplers.pivots(kernel(points[:2048]), count)) if sampler == "qr" else kernel

    @classmethod
    def of(cls, references: np.ndarray, covariances: ArrayLike) -> AnisotropicKernel:
        """Return the kernel with these (n_references, d, d) covariances, or with one (d, d) matrix for all."""
        count, d = references.shape
        field = as_covariances(covariances, count, d)
        variance = float(np.median(field.diagonal(axis1=1, axis2=2)))
        return cls(references, np.eye(d), field / variance, np.ones(count), math.sqrt(variance))

    def widened(self, factor: float) -> AnisotropicKernel:
        """Return the kernel with every standard deviation multiplied by `factor`."""
        return replace(self, unit=self.unit * float(factor))

    def flattened(self) -> AnisotropicKernel:
        """Return the kernel whose bumps are thinner where they are already thin. A round bump stays as it is.

        Each principal variance is multiplied by the square root of its share of the largest, or by 1/4 if that is more.
        Directions outside the basis are left alone: narrowed, their noise would drown the rest.
        """
        variances, axes = np.linalg.eigh(self.covariances)
        factors = np.sqrt(np.maximum(variances / variances[:, -1:], _LEAST_FLATTENING**2))
        # Added to a multiple of the original, since `eigh` loses the least variances of columns in unlike units.
        rest = axes * (variances * (factors - _LEAST_FLATTENING))[:, None] @ axes.transpose(0, 2, 1)
        return replace(self, covariances=_LEAST_FLATTENING * self.covariances + rest)

    def take(self, chosen: np.ndarray) -> AnisotropicKernel:
        """Return the kernel on some of its references."""
        field = self.covariances[chosen], self.residual_variances[chosen]
        return AnisotropicKernel(self.references[chosen], self.basis, *field, self.unit)

    def isotropic(self) -> AnisotropicKernel:
        """Return the kernel whose bumps are round, each with the total variance that it has here."""
        d, s = self.basis.shape
        total = np.trace(self.covariances, axis1=1, axis2=2) + (d - s) * self.residual_variances
        varying = np.count_nonzero(np.ptp(self.references, axis=0)) or d  # constant columns must not dilute it
        return replace(
            self, basis=self.basis[:, :0], covariances=self.covariances[:, :0, :0], residual_variances=total / varying
        )

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return (len(points), n_references) float32 values."""
        values = np.empty((len(points), len(self.references)), np.float32)
        for rows, block in self._blocks(points):
            values[rows] = block
        return values

    def mean(self, points: np.ndarray) -> np.ndarray:
        """Return (n_references,): each bump's mean over the points, in memory that does not grow with them."""

        def total(shard: slice) -> np.ndarray:
            sums = np.zeros(len(self.references))
            for _, block in self._blocks(points[shard]):
                sums += np.ones(len(block), block.dtype) @ block
            return sums

        return np.sum(in_parallel(total, pieces(len(points), 1 << 15)), axis=0) / len(points)

    def combine(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return `self(points) @ weights`, without holding the first factor."""

        def combined(shard: slice) -> np.ndarray:
            return np.concatenate([block @ weights for _, block in self._blocks(points[shard])])

        return np.concatenate(in_parallel(combined, pieces(len(points), 1 << 15)))

    def _blocks(self, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield the values a few rows at a time, in one buffer that stays in the cache."""
        exponent = self._exponent
        n_terms, count = exponent.coefficients.shape
        step = int(np.clip(_VALUES_IN_CACHE // count, 32, 1024))
        buffer = np.empty((min(step, len(points)), count), exponent.coefficients.dtype)
        for batch in pieces(len(points), max(32, min(2048, 4 * _VALUES_IN_CACHE // n_terms))):
            terms = exponent.terms(points[batch])
            for rows in pieces(len(terms), step):
                block = np.matmul(terms[rows], exponent.coefficients, out=buffer[: rows.stop - rows.start])
                yield slice(batch.start + rows.start, batch.start + rows.stop), exp_in_place(block)

    @cached_property
    def _exponent(self) -> _Exponent:
        return _Exponent(self)


class _Exponent:
    """The exponents as quadratics in x, so that all references cost one matrix product."""

    def __init__(self, kernel: AnisotropicKernel) -> None:
        self.basis, self.unit = kernel.basis, kernel.unit
        d, s = self.basis.shape
        self.centre = np.median(kernel.references, axis=0)
        references = (kernel.references - self.centre) / self.unit
        outside = 1 / kernel.residual_variances if s < d else np.zeros(len(references))
        # The precision is `outside` times the identity, plus `inside` within the basis.
        inside = np.linalg.inv(kernel.covariances) - outside[:, None, None] * np.eye(s)
        projected = references @ self.basis
        linear = np.einsum("rij,rj->ri", inside, projected) @ self.basis.T + outside[:, None] * references
        first, second = np.triu_indices(s)
        quadratic = inside[:, first, second] * np.where(first == second, -0.5, -1)
        constant = -0.5 * np.einsum("ri,ri->r", linear, references)
        coefficients = np.column_stack([quadratic, linear, -0.5 * outside, constant]).T

        # Every bump has vanished outside this box, so outliers can be drawn in to it before they overflow.
        variances = np.einsum("ij,ij->i", self.basis @ kernel.covariances.sum(axis=0), self.basis)
        reach = np.abs(references).max(axis=0) + 10 * np.sqrt(variances + (s < d) * kernel.residual_variances.max())
        self.low, self.high = self.centre - reach * self.unit, self.centre + reach * self.unit

        # Near a reference, terms of this size cancel; float32 must leave the exponent right to about 0.001.
        size = np.einsum("ri,rij,rj->r", np.abs(projected), np.abs(inside), np.abs(projected))
        size += outside * np.einsum("ri,ri->r", references, references)
        single = size.max() < 1e4 and max(reach.max() ** 2, np.abs(coefficients).max()) < 1e15
        self.coefficients = np.ascontiguousarray(coefficients, dtype=np.float32 if single else np.float64)

    def terms(self, points: np.ndarray) -> np.ndarray:
        """Return (len(points), terms): products of coordinates in the basis, then x, its squared length and 1."""
        d, s = self.basis.shape
        terms = np.empty((len(self.coefficients), len(points)), self.coefficients.dtype)
        plain = terms[-2 - d : -2]
        plain[:] = ((points.clip(self.low, self.high) - self.centre) / self.unit).T
        projected = self.basis.T.astype(terms.dtype) @ plain
        start = 0
        for axis in range(s):
            np.multiply(projected[axis], projected[axis:], out=terms[start : start + s - axis])
            start += s - axis
        terms[-2] = np.einsum("ij,ij->j", plain, plain)
        terms[-1] = 1
        return terms.T
