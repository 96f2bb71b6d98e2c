"""What a kernel's spectrum says about its test: limiting distributions, power, and a bound on power.

The statistic T is the squared distance between two samples' mean features. The first sample comes from p, and the
second from p + tau (q - p).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wherediff.plumbing.checks import InputError, as_count, as_level
from wherediff.plumbing.runtime import pieces
from wherediff.seeds import stream

_DRAWS = 50_000
_LARGEST_SAMPLE = 10**18


@dataclass(frozen=True, eq=False)
class Departure:
    """How q departs from p, along the modes psi_k of a kernel centred under p.

    Attributes
    ----------
    eigenvalues
        (K,) lambda_k, largest first.
    contributions
        (K,) lambda_k c_k^2, where c_k is the mean of psi_k under q less that under p. They sum to the population T.
    witness_variances
        The variance of the witness function under p, and under q.
    height
        The largest value of the kernel K(x, x) that was seen.
    noise
        What sampling error adds to the sum of the contributions, on average.
    """

    eigenvalues: np.ndarray
    contributions: np.ndarray
    witness_variances: tuple[float, float]
    height: float
    noise: float

    @classmethod
    def of(cls, under_p: np.ndarray, under_q: np.ndarray, *, pooled: bool = False) -> Departure:
        """Decompose the kernel K(x, y) = f(x) . f(y), given the (n, m) features f of points from p and from q.

        `pooled` takes the modes under (p + q) / 2 instead. That is what a permutation test sees, and it matters
        once q is far from p.
        """
        samples = under_p.astype(np.float64), under_q.astype(np.float64)
        shift = samples[1].mean(axis=0) - samples[0].mean(axis=0)
        in_p, in_q = (np.atleast_2d(np.cov(sample, rowvar=False)) for sample in samples)
        eigenvalues, modes = np.linalg.eigh((in_p + in_q) / 2 + np.outer(shift, shift) / 4 if pooled else in_p)
        return cls(
            eigenvalues[::-1].clip(0),
            np.square(shift @ modes)[::-1],
            (float(shift @ in_p @ shift), float(shift @ in_q @ shift)),
            max(float(np.einsum("ij,ij->i", sample, sample).max()) for sample in samples),
            float(np.trace(in_p) / len(under_p) + np.trace(in_q) / len(under_q)),
        )

    @property
    def coefficients(self) -> np.ndarray:
        """c_k, for the leading modes that vary by more than rounding. A mode's sign is arbitrary, so c_k >= 0."""
        sound = self.eigenvalues > 1e-10 * self.eigenvalues[0]
        return np.sqrt(self.contributions[sound] / self.eigenvalues[sound])

    def debiased(self) -> Departure:
        """Return the departure shrunk by what sampling error adds, which would make power look too high."""
        total = float(self.contributions.sum())
        kept = 1 - self.noise / total if total > self.noise else 0.0
        in_p, in_q = self.witness_variances
        return replace(
            self, contributions=kept * self.contributions, witness_variances=(kept * in_p, kept * in_q), noise=0.0
        )

    def chi_square_limit(self, n_x: int, n_y: int, tau: float = 1.0) -> np.ndarray:
        """Return 50,000 draws of sum_k lambda_k (sqrt(1 / n_x + 1 / n_y) z_k - tau c_k)^2, for standard normal z_k.

        This is the limit of T when tau shrinks like n^(-1/2), and with tau = 0 its null distribution.
        """
        variance = 1 / as_count(n_x, "n_x") + 1 / as_count(n_y, "n_y")
        quadratic, linear = self._draws
        return variance * quadratic - 2 * tau * math.sqrt(variance) * linear + tau**2 * self.contributions.sum()

    def normal_limit(self, n_x: int, n_y: int, tau: float = 1.0) -> tuple[float, float]:
        """Return the mean and standard deviation of T's limit when tau is fixed, or shrinks slower than n^(-1/2)."""
        total = float(self.contributions.sum())
        in_p, in_q = self.witness_variances
        in_mixture = (1 - tau) * in_p + tau * in_q + tau * (1 - tau) * total**2
        mean = tau**2 * total + (1 / n_x + 1 / n_y) * float(self.eigenvalues.sum())
        return mean, 2 * tau * math.sqrt(in_p / n_x + in_mixture / n_y)

    def power(self, n_x: int, n_y: int, tau: float = 1.0, *, alpha: float = 0.05) -> float:
        """Return the chance of rejecting at level `alpha`, by the chi-square limit."""
        if as_level(alpha) * _DRAWS < 50:
            raise InputError(f"power can be predicted for alpha of at least {50 / _DRAWS}, not {alpha}")
        threshold = np.quantile(self.chi_square_limit(n_x, n_y, 0), 1 - alpha)
        return float(np.mean(self.chi_square_limit(n_x, n_y, tau) > threshold))

    def sample_size(self, tau: float = 1.0, *, power: float = 0.8, alpha: float = 0.05) -> int:
        """Return the points in each of two equal samples at which the predicted power reaches `power`."""
        power = as_level(power, "power")
        return least_size(lambda n: self.power(n, n, tau, alpha=alpha) >= power)

    def power_bound(self, n_x: int, n_y: int, tau: float = 1.0, *, alpha: float = 0.05) -> float:
        """Return the finite-sample lower bound on power of Cheng, Cloninger and Coifman, or 0 where it says nothing.

        The theorem needs K(x, x) <= 1, so the kernel is first divided by its height.
        """
        n = as_count(n_x, "n_x") + as_count(n_y, "n_y")
        share_x, share_y = n_x / n, n_y / n
        eigenvalues, contributions = self.eigenvalues / self.height, self.contributions / self.height
        c1 = 4 * (eigenvalues @ contributions / share_x + 16 / share_y)
        c2 = 128 * (share_x**-2 + share_y**-2)
        c3 = 32 / (share_x * share_y) ** 2
        c4 = eigenvalues.sum() / (share_x * share_y)
        margin = tau**2 * n * contributions.sum() - c4 - math.sqrt((c3 + 0.1) / as_level(alpha))
        if n <= 160 * (share_x**-3 + 4 * share_y**-3) or margin <= 0:
            return 0.0
        return max(0.0, float(1 - (tau**2 * n * c1 + tau * c2 + c3 + 0.1) / margin**2))

    def bound_onset(self, tau: float = 1.0, *, alpha: float = 0.05) -> int:
        """Return the points in each of two equal samples at which `power_bound` first exceeds 0."""
        return least_size(lambda n: self.power_bound(n, n, tau, alpha=alpha) > 0)

    @cached_property
    def _draws(self) -> tuple[np.ndarray, np.ndarray]:
        """The two random sums in the expanded square. One set serves every n and tau, so power is smooth in both."""
        generator, quadratic, linear = stream(0, "limit"), np.empty(_DRAWS), np.empty(_DRAWS)
        for rows in pieces(_DRAWS, 1000):
            z = generator.standard_normal((1000, len(self.eigenvalues)))
            quadratic[rows] = np.square(z) @ self.eigenvalues
            linear[rows] = z @ np.sqrt(self.eigenvalues * self.contributions)
        return quadratic, linear


def least_size(enough: Callable[[int], bool]) -> int:
    """Return the least sample size that is enough, by bisection."""
    if not enough(_LARGEST_SAMPLE):
        raise InputError("the kernel sees no departure, so no sample is large enough")
    too_few, sufficient = 0, _LARGEST_SAMPLE
    while sufficient - too_few > 1:
        middle = (too_few + sufficient) // 2
        too_few, sufficient = (too_few, middle) if enough(middle) else (middle, sufficient)
    return sufficient
