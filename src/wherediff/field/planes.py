"""Oblique outlines: the rows on the inner side of a few soft planes, in whitened coordinates."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wherediff.field.labels import Excess
from wherediff.kernels.numerics import principal_axes

_MOST_AXES = 512
_STEPS = 15
#: The precision of the prior on a plane's slopes.
_RIDGE = 0.05


class Whitening:
    """The `used` axes of some points, turned and scaled to be uncorrelated, those of most variance first."""

    def __init__(self, points: np.ndarray, used: np.ndarray) -> None:
        self._points, self._mean = points, points.mean(axis=0)
        sample = (points[: _MOST_AXES * 40] - self._mean) * used
        axes = principal_axes(sample, min(_MOST_AXES, *sample.shape), passes=1)
        variances, turn = np.linalg.eigh(np.atleast_2d(np.cov((sample @ axes).T)))
        scales = np.sqrt(variances + variances.mean() / _MOST_AXES + np.finfo(np.float32).eps)
        self._basis = (axes @ (turn / scales))[:, ::-1].astype(np.float32) * used[:, None]

    def coordinates(self, rows: np.ndarray, count: int = _MOST_AXES) -> np.ndarray:
        """Return the leading coordinates of some rows, after a column of ones."""
        return np.pad((self._points[rows] - self._mean) @ self._basis[:, :count], ((0, 0), (1, 0)), constant_values=1)

    def unwhitened(self, planes: np.ndarray) -> np.ndarray:
        """Turn (planes, 1 + coordinates) intercepts and slopes into those of the points' own axes."""
        slopes = planes[:, 1:].astype(float) @ self._basis[:, : planes.shape[1] - 1].T
        return np.column_stack([planes[:, 0] - slopes @ self._mean, slopes])


def facing(z: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return one soft plane that faces these rows."""
    direction = z[inside, 1:].mean(axis=0)
    direction /= np.linalg.norm(direction) or 1
    return 2 * np.append(-np.quantile(z[:, 1:] @ direction, 1 - inside.mean()), direction)[None]


def folded(z: np.ndarray, plane: np.ndarray, excess: Excess) -> np.ndarray:
    """Return two planes in place of one, folded along the axis in which the residuals at its edge curve most."""
    inside = expit(z @ plane[0])
    edge = inside * (1 - inside)
    centre = edge @ z / edge.sum()
    residuals = excess.weight * (excess.own - excess.background - (excess.rate(inside) - excess.background) * inside)
    bend = (
        np.linalg.eigh(((z - centre).T * residuals * edge) @ (z - centre))[1][:, 0] * np.linalg.norm(plane[0, 1:]) / 2
    )
    bend[0] = -bend[1:] @ centre[1:]
    return plane + np.eye(1, len(bend)) + [bend, -bend]


def likeliest(z: np.ndarray, planes: np.ndarray, excess: Excess) -> np.ndarray:
    """Return the planes of greatest penalised likelihood. A row's chance of being inside is a product of logistics."""
    low, ridge = excess.background, _RIDGE * (np.arange(z.shape[1]) > 0)
    weight, sign, other = (each.astype(np.float32) for each in (excess.weight, 2 * excess.own - 1, ~excess.own))

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, lift = theta[1:].reshape(planes.shape), np.float32(theta[0] / scale - low)
        each = expit(slopes.astype(np.float32) @ z.T)
        chance = other + sign * (low + lift * (inside := each.prod(axis=0)))
        pull = weight * sign * inside / chance
        gradient = np.append(-pull.sum() / scale, ridge * slopes - (lift * pull * (1 - each)) @ z)
        return np.sum(ridge * slopes**2) / 2 - np.sum(weight * np.log(chance), dtype=float), gradient

    # The share inside is far better determined than a slope, so it is scaled to match.
    scale, highest = z.shape[1] + _STEPS, 1 - (1 - low) / _MOST_AXES
    bounds = [(scale * min(excess.least, highest), scale * highest), *[(None, None)] * planes.size]
    start = np.append(scale * min(excess.rate(expit(planes @ z.T).prod(axis=0) > 0.5), highest), planes)
    return minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 2 * _STEPS}).x[1:].reshape(planes.shape)


def discriminant(z: np.ndarray, excess: Excess) -> np.ndarray:
    """Return the plane between two Gaussian populations that these rows are a mixture of, one of them in excess.

    By expectation-maximisation from the labels. Unlike a plane fitted to the labels alone, it also learns from where
    the rows lie, which is what finds a small population in hundreds of axes.
    """
    centre = z[:, 1:].mean(axis=0)
    z = z[:, 1:] - centre
    lengths = np.square(z).sum(axis=1)
    inside = np.where(excess.weight > 0, excess.own, excess.background)
    for _ in range(_STEPS):
        parts = np.array([1 - inside, inside]) + 1e-6
        sizes = parts.sum(axis=1)
        contrast = parts[1] / sizes[1] - parts[0] / sizes[0]
        direction = contrast @ z
        along = z @ direction - lengths * contrast  # a row must not pull the direction towards itself
        means = parts @ along / sizes
        slope = abs(means[1] - means[0]) / (np.sum(parts * np.square(along - means[:, None])) / len(z) or 1)
        intercept = np.log(sizes[1] / sizes[0]) - slope * means.mean()
        inside = expit(slope * along + intercept + excess.gains(excess.rate(inside)))
    return np.append(intercept - slope * direction @ centre, slope * direction)[None]
