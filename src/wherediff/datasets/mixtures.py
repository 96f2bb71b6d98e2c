"""Gaussian mixtures: sampling, densities, the true Jensen-Shannon divergence, and the paper's two models."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from wherediff.datasets.samples import Samples
from wherediff.plumbing.checks import InputError, as_count, as_points
from wherediff.seeds import Rng, as_seed, stream

_QUADRATURE_POINTS_LOG2 = 15


@dataclass(frozen=True, eq=False)
class Mixture:
    """A mixture of Gaussians.

    Attributes
    ----------
    weights
        (K,) Positive, with sum 1.
    means
        (K, d)
    covariances
        (K, d, d)
    """

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def sample(self, n: int, *, rng: Rng = 0) -> np.ndarray:
        """Return (n, d) independent draws."""
        generator = stream(rng, "mixture")
        component = generator.choice(len(self.weights), as_count(n, "n"), p=self.weights)
        points = generator.standard_normal((n, self.means.shape[1]))
        for index, (mean, root) in enumerate(zip(self.means, np.linalg.cholesky(self.covariances), strict=True)):
            points[component == index] = mean + points[component == index] @ root.T
        return points

    def log_density(self, points: ArrayLike) -> np.ndarray:
        """Return the natural logarithm of the density at each of (n, d) points."""
        points = as_points(points, "points")
        if points.shape[1] != self.means.shape[1]:
            raise InputError(f"points has {points.shape[1]} columns, but the mixture has {self.means.shape[1]}")
        total = np.full(len(points), -np.inf)
        for weight, mean, root in zip(self.weights, self.means, np.linalg.cholesky(self.covariances), strict=True):
            whitened = (points - mean) @ np.linalg.inv(root).T
            scale = np.log(weight) - np.log(np.sqrt(2 * np.pi) * np.diag(root)).sum()
            total = np.logaddexp(total, scale - np.einsum("ij,ij->i", whitened, whitened) / 2)
        return total


#: The two mixtures that Cazals and Lhéritier print in section 8.2. Their sigmas are covariances.
PRINTED_X = Mixture(
    np.full(4, 0.25),
    np.array([[0.9556715, 0.3617815], [0.6207539, 0.8498296], [0.3077166, 0.2886823], [0.1496965, 0.9773699]]),
    np.multiply.outer([0.04771839, 0.02111844, 0.03342965, 0.07551961], np.eye(2)),
)
PRINTED_Y = Mixture(
    np.full(4, 0.25),
    np.array([[0.00677118, 0.07022882], [0.21864233, 0.46602229], [0.99020950, 0.20540745], [0.29765334, 0.80943535]]),
    np.array(
        [
            [[0.1522406, -0.1031709], [-0.1031709, 0.1509098]],
            [[0.006279164, -0.001738228], [-0.001738228, 0.032324880]],
            [[0.05161954, 0.02275865], [0.02275865, 0.25600142]],
            [[0.11359079, 0.02248852], [0.02248852, 0.02819918]],
        ]
    ),
)


def generate(*, n_x: int = 2000, n_y: int = 2000, rng: Rng = 0) -> Samples:
    """Return simulated samples of the paper's printed mixtures, with the truth about them."""
    return with_truth(PRINTED_X, PRINTED_Y, *printed_mixtures(n_x, n_y, rng=rng))


def with_truth(first: Mixture, second: Mixture, x: np.ndarray, y: np.ndarray) -> Samples:
    """Return samples of two mixtures with their true `jsd`, each row's true `discrepancy`, and their `parameters`."""
    points = np.concatenate([x, y])
    truth = {
        "jsd": true_jsd(first, second),
        "discrepancy": true_discrepancy(first, second, points),
        "denser_in_y": second.log_density(points) > first.log_density(points),
        "parameters": {"x": asdict(first), "y": asdict(second)},
    }
    return Samples(x, y, truth)


def printed_mixtures(n_x: int = 2000, n_y: int = 2000, *, rng: Rng = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return a simulated sample of each of the paper's printed mixtures."""
    return sample_pair(PRINTED_X, PRINTED_Y, n_x, n_y, rng=rng)


def sample_pair(first: Mixture, second: Mixture, n_x: int, n_y: int, *, rng: Rng = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return independent samples of two mixtures."""
    seed, n_x, n_y = as_seed(rng), as_count(n_x, "n_x"), as_count(n_y, "n_y")
    return first.sample(n_x, rng=stream(seed, "x")), second.sample(n_y, rng=stream(seed, "y"))


def true_discrepancy(first: Mixture, second: Mixture, points: ArrayLike) -> np.ndarray:
    """Return, in bits, the discrepancy (equation 6) that the two densities have at each point."""
    logs = np.stack([first.log_density(points), second.log_density(points)])
    log_posterior = logs - np.logaddexp(*logs)
    return 1 + (np.exp(log_posterior) * log_posterior).sum(axis=0) / np.log(2)


@lru_cache(maxsize=1)  # every draw of the printed mixtures asks for it
def true_jsd(first: Mixture, second: Mixture) -> float:
    """Return the Jensen-Shannon divergence in bits, by Richtmyer's quasi-Monte Carlo rule over each component."""
    from scipy.special import ndtri

    primes = (number for number in count(2) if all(number % factor for factor in range(2, number)))
    steps = np.sqrt(np.fromiter(primes, float, first.means.shape[1]))
    nodes = ndtri(np.outer(1 + np.arange(1 << _QUADRATURE_POINTS_LOG2), steps) % 1)
    return float(
        sum(
            weight / 2 * true_discrepancy(first, second, mean + nodes @ root.T).mean()
            for mixture in (first, second)
            for weight, mean, root in zip(
                mixture.weights, mixture.means, np.linalg.cholesky(mixture.covariances), strict=True
            )
        )
    )
