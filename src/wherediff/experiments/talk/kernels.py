"""The kernels as the talk's authors set them up: from separate draws, and knowing the noise level."""

from collections.abc import Callable

import numpy as np

from wherediff.datasets.departures import NOISE, Density, arc, needles
from wherediff.kernels.anisotropic import AnisotropicKernel
from wherediff.kernels.fields import sample_covariances
from wherediff.kernels.gaussian import gaussian_kernel
from wherediff.kernels.references import equalising
from wherediff.neighbours import search

EXAMPLES: dict[str, Density] = {"arc": arc, "needles": needles}
#: The largest departure in the talk's figures.
DELTA = 0.02
_REFERENCES = 100


def unlabelled(density: Density, n: int, delta: float, generator: np.random.Generator) -> np.ndarray:
    """Return n points from p and n from q, shuffled together."""
    return generator.permutation(np.concatenate([density(n, 0, generator), density(n, delta, generator)]))


def estimated_kernel(density: Density, generator: np.random.Generator) -> AnisotropicKernel:
    """Return the kernel of the power curves: local PCA on 2,000 extra points, scaled to the noise across the data."""
    points = unlabelled(density, 1000, DELTA, generator)
    references = points[equalising(points, _REFERENCES, generator)]
    variances, axes = np.linalg.eigh(sample_covariances(points[search(points, references, 500)[0]]))
    variances = variances.clip((NOISE / 2) ** 2)
    variances *= NOISE**2 / np.median(variances[:, 0])
    return AnisotropicKernel.of(references, axes * variances[:, None] @ axes.transpose(0, 2, 1))


def prescribed_kernel(generator: np.random.Generator) -> AnisotropicKernel:
    """Return the kernel of the table of moments: ten times as long along the arc as across it."""
    points = unlabelled(arc, 4000, -DELTA, generator)
    references = points[equalising(points, _REFERENCES, generator)]
    radial = references / np.linalg.norm(references, axis=1, keepdims=True)
    across = radial[:, :, None] * radial[:, None, :]
    return AnisotropicKernel.of(references, NOISE**2 / 2 * (across + 100 * (np.eye(2) - across)))


def gaussian_features(landmarks: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return Nystrom features: near the landmarks, their inner products are the talk's Gaussian kernel."""
    values, vectors = np.linalg.eigh(gaussian_kernel(landmarks, landmarks, NOISE))
    kept = values > 1e-6 * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    return lambda points: gaussian_kernel(points, landmarks, NOISE) @ whitening
