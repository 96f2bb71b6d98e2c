"""Oblique outlines: the rows on the inner side of a few planes, in whitened coordinates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from wherediff.field.labels import Excess
from wherediff.kernels.numerics import principal_axes

_MAX_AXES = 512
_FIT_ROWS = 20_000
#: Gates are fitted in this many leading axes, since each axis costs each gate half a nat of noise.
GATE_AXES = 40
#: The precision of the prior on a gate's slopes.
_RIDGE = 0.05


@dataclass(frozen=True, eq=False)
class Whitening:
    """`points @ basis - origin` has uncorrelated axes of about unit variance, those of most variance first."""

    basis: np.ndarray
    origin: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, used: np.ndarray) -> Whitening:
        sample = points[:_FIT_ROWS, used]
        if not used.any():
            return cls(np.zeros((points.shape[1], 1), np.float32), np.zeros(1, np.float32))
        mean = sample.mean(axis=0)
        sample = sample - mean
        if len(mean) > 2 * _MAX_AXES:
            axes = principal_axes(sample, min(_MAX_AXES, len(sample)), passes=1)
            variances = np.square(sample @ axes).mean(axis=0)
        else:
            variances, axes = (
                part[..., ::-1] for part in np.linalg.eigh((sample.T @ sample).astype(float) / len(sample))
            )
        basis = np.zeros((points.shape[1], min(len(variances), _MAX_AXES)), np.float32)
        basis[used] = (axes / np.sqrt(variances.clip(0) + 0.002 * variances.mean() + 1e-30))[:, :_MAX_AXES]
        return cls(basis, mean @ basis[used])

    def coordinates(self, points: np.ndarray, count: int = _MAX_AXES) -> np.ndarray:
        """Return the leading coordinates, after a column of ones."""
        whitened = points @ self.basis[:, :count] - self.origin[:count]
        return np.column_stack([np.ones(len(points), np.float32), whitened])

    def planes(self, gates: np.ndarray) -> np.ndarray:
        """Turn (planes, 1 + coordinates) intercepts and slopes into those of the points' own axes."""
        slopes = gates[:, 1:].astype(float)
        count = slopes.shape[1]
        return np.column_stack([gates[:, 0] - slopes @ self.origin[:count], slopes @ self.basis[:, :count].T])


def openness(z: np.ndarray, gates: np.ndarray) -> np.ndarray:
    """Return each row's chance of being inside: the product of some logistic gates."""
    return expit(gates.astype(np.float32) @ z.T).prod(axis=0)


def first_gate(z: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return a soft gate that faces these rows."""
    direction = z[inside, 1:].mean(axis=0)
    direction = direction / max(np.linalg.norm(direction), 1e-9)
    return 2 * np.append(-np.quantile(z[:_FIT_ROWS, 1:] @ direction, 1 - inside.mean()), direction)[None]


def split_gate(z: np.ndarray, gates: np.ndarray, excess: Excess, rate: float) -> np.ndarray:
    """Return one gate more: that gate is folded in two whose edge the residuals bend most."""
    each = expit(gates.astype(np.float32) @ z.T)
    inside = each.prod(axis=0)
    share = excess.background + (rate - excess.background) * inside
    pull = (excess.weight * (excess.own - share) / (share * (1 - share)) * inside).astype(np.float32)
    options = []
    for index, (gate, opened) in enumerate(zip(gates, each, strict=True)):
        edge = inside * (1 - opened)
        offsets = z - edge @ z / max(edge.sum(), 1e-9)
        curvatures, axes = np.linalg.eigh((offsets.T * (pull * (1 - opened))) @ offsets)
        bend = axes[:, 0] * np.linalg.norm(gate[1:]) / 2
        bend[0] = -bend[1:] @ (z[0] - offsets[0])[1:]
        loosened = gate + np.eye(len(gate))[0] * 1.5
        options.append((curvatures[0], np.vstack([np.delete(gates, index, 0), loosened + bend, loosened - bend])))
    return min(options, key=lambda option: option[0])[1]


def fit_gates(z: np.ndarray, gates: np.ndarray, excess: Excess, rate: float) -> tuple[np.ndarray, float, float]:
    """Return the gates and the share inside of greatest penalised likelihood, and its log ratio. By Fisher scoring."""
    weight, own, low = excess.weight.astype(np.float32), excess.own.astype(np.float32), np.float32(excess.background)
    ridge = np.append(np.tile(np.append(1e-3, np.full(z.shape[1] - 1, _RIDGE)), len(gates)), 0)
    axes, base = np.ascontiguousarray(z.T), np.abs(1 - own - low)
    highest = 1 - (1 - excess.background) / 500

    def evaluate(theta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        each = 1 / (1 + np.exp(-(theta[:-1].reshape(gates.shape).astype(np.float32) @ axes).clip(-30, 15)))
        share = low + (np.float32(theta[-1]) - low) * each.prod(axis=0)
        return float(weight @ np.log(np.abs(1 - own - share) / base)) - ridge @ theta**2 / 2, each, share

    theta, damping = np.append(gates, min(rate, highest)), 0.1
    best, each, share = evaluate(theta)
    for _ in range(25):
        rows = np.flatnonzero((share - low > 0.003 * (theta[-1] - low)) & (weight > 0))  # no others pull on the gates
        lift, root = share[rows] - low, np.sqrt(weight[rows] / (share[rows] * (1 - share[rows])))
        jacobian = np.empty((len(theta), len(rows)), np.float32)
        pulls = root * lift * (1 - each.take(rows, axis=1))
        np.multiply(pulls[:, None], axes.take(rows, axis=1), out=jacobian[:-1].reshape(*gates.shape, len(rows)))
        jacobian[-1] = root * lift / np.float32(theta[-1] - low)
        gradient = jacobian @ (root * (own[rows] - share[rows])) - ridge * theta
        information = jacobian @ jacobian.T + np.diag(ridge)
        for _ in range(5):
            step = np.linalg.solve(information + damping * np.diag(information.diagonal() + 1e-3), gradient)
            moved = theta + step
            moved[-1] = np.clip(moved[-1], min(excess.least, highest), highest)
            if (outcome := evaluate(moved))[0] > best:
                break
            damping = 8 * damping + 0.01
        else:
            break
        rise, theta, (best, each, share), damping = outcome[0] - best, moved, outcome, damping / 8
        if rise < 0.1 + 1e-3 * best:
            break
    return theta[:-1].reshape(gates.shape), float(theta[-1]), best


def discriminant(z: np.ndarray, excess: Excess) -> np.ndarray:
    """Return the gate between two Gaussian populations that these rows are a mixture of, one of them in excess.

    By expectation-maximisation from the labels. Unlike a gate fitted to the labels alone, it also learns from where
    the rows lie, which is what finds a small population in hundreds of axes.
    """
    z = z[:, 1:]
    centre = z.mean(axis=0)
    z = z - centre
    lengths = np.square(z).sum(axis=1)
    inside = np.where(excess.weight > 0, excess.own, np.average(excess.own, weights=excess.weight + 1e-30))
    for _ in range(15):
        parts = np.array([1 - inside, inside]) + 1e-6
        sizes = parts.sum(axis=1)
        contrast = parts[1] / sizes[1] - parts[0] / sizes[0]
        direction = contrast @ z
        along = z @ direction - lengths * contrast  # a row must not pull the direction towards itself
        means = parts @ along / sizes
        slope = abs(means[1] - means[0]) / (np.sum(parts * np.square(along - means[:, None])) / len(z) + 1e-30)
        intercept = np.log(sizes[1] / sizes[0]) - slope * means.mean()
        inside = expit(slope * along + intercept + excess.gains(excess.rate(inside)))
    return np.append(intercept - slope * direction @ centre, slope * direction)[None]
