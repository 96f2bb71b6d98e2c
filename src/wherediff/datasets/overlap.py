"""The overlap of Gaussian components, as Maitra and Melnykov define it for MixSim."""

import numpy as np

from wherediff.datasets.mixtures import Mixture

_STEP = 0.06
_LOG_RADII = np.arange(-24, 40, _STEP)
_ANGLES = np.array([3, 5]) * np.pi / 8
_ROUNDING = 1e-13


def misclassification(mixture: Mixture) -> np.ndarray:
    """Return (K, K): the chance that a draw from component i is likelier, weights included, under j than under i.

    The diagonal is 1.
    """
    chances = np.eye(len(mixture.weights))
    i, j = np.nonzero(chances == 0)
    roots = np.linalg.cholesky(mixture.covariances)
    whiten = np.linalg.inv(roots)
    # Along these axes a draw from i has independent coordinates under both components.
    axes, spreads, _ = np.linalg.svd(whiten[j] @ roots[i])
    shifts = np.einsum("pab,pac,pc->pb", axes, whiten[j], mixture.means[i] - mixture.means[j])
    bound = 2 * np.log(mixture.weights[j] / mixture.weights[i]) + (2 * np.log(spreads) - shifts**2).sum(axis=1)
    chances[i, j] = _quadratic_form_below(spreads**2 - 1, 2 * spreads * shifts, bound)
    return chances


def overlaps(mixture: Mixture) -> np.ndarray:
    """Return the sum of each pair's two misclassification chances, in the order of `numpy.triu_indices(K, 1)`."""
    chances = misclassification(mixture)
    return (chances + chances.T)[np.triu_indices(len(chances), 1)]


def _quadratic_form_below(square: np.ndarray, linear: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Return, for each row, P[sum(square * z**2 + linear * z) < bound] with z standard normal.

    The moment generating function is inverted along a ray from the origin. On the imaginary axis the integrand
    oscillates and decays slowly; on a ray tilted to one side or the other it dies out fast, so that the trapezoid
    rule in the logarithm of the radius converges geometrically. Both rays are tried.
    """
    spread = np.sqrt((2 * square**2 + linear**2).sum(axis=1))
    constant = spread < 1e-12  # two components of one shape and place
    s = np.exp(_LOG_RADII + 1j * _ANGLES[:, None]) / np.where(constant, 1, spread)[:, None, None]
    # Complex logarithms and exponentials are taken in their real parts, which NumPy does several times faster.
    exponent = -s * bound[:, None, None]
    for a, b in zip(square.T[..., None, None], linear.T[..., None, None], strict=True):
        pole = 1 - 2 * a * s
        size = pole.real**2 + pole.imag**2
        exponent += (b * s) ** 2 * pole.conj() * (0.5 / size)
        exponent.real -= np.log(size) / 4
        exponent.imag -= np.angle(pole) / 2
    modulus = np.exp(exponent.real.clip(-700, 100))
    # Stop on the ray, and at the radius, where what is left out and what was lost to rounding are least.
    error = modulus + _ROUNDING * modulus.cumsum(axis=2)
    ray, stop = np.divmod(error.reshape(len(bound), -1).argmin(axis=1), len(_LOG_RADII))
    chosen, reached = (np.arange(len(bound)), ray), np.arange(len(_LOG_RADII)) <= stop[:, None]
    above = (_ANGLES[ray] + _STEP * (modulus[chosen] * np.sin(exponent.imag[chosen] * reached)).sum(axis=1)) / np.pi
    return np.where(constant, np.heaviside(bound.round(9), 0.5), np.clip(1 - above, 0, 1))
