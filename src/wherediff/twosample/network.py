"""A small ReLU network that tells x from y, trained with Adam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wherediff.plumbing.runtime import pieces

BATCH = 100
_LEARNING_RATE = 1e-3
_DECAY, _SQUARE_DECAY = 0.9, 0.999
#: Inputs are cut off at this many standard deviations, so that one wild row cannot decide a mean of logits.
_FARTHEST = 10

type Layers = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Network:
    """Each layer's weights and biases, after a shift and scaling of the columns."""

    centre: np.ndarray
    spread: np.ndarray
    layers: Layers

    @classmethod
    def train(
        cls, points: np.ndarray, in_y: np.ndarray, hidden: Sequence[int], epochs: int, generator: np.random.Generator
    ) -> Network:
        """Minimise the cross-entropy, with the two samples weighted alike whatever their sizes."""
        widths = [points.shape[1], *hidden, 2]
        bounds = np.concatenate([np.full((m + 1) * n, m**-0.5) for m, n in pairwise(widths)])
        parameters = generator.uniform(-bounds, bounds).astype(np.float32)
        gradient, mean, mean_square = np.zeros((3, len(parameters)), np.float32)
        network, slopes = cls(*_centre_and_spread(points), _as_layers(parameters, widths)), _as_layers(gradient, widths)
        inputs = network._standardised(points)
        weights = (0.5 / np.where(in_y, in_y.mean(), 1 - in_y.mean())).astype(np.float32)

        step = 0
        for _ in range(epochs):
            order = generator.permutation(len(points))
            for batch in pieces(len(points), BATCH):
                rows = order[batch]
                backpropagate(network.layers, inputs[rows], in_y[rows], weights[rows], slopes)
                step += 1
                gradient += np.float32(1e-15)  # or the averages of a dead unit decay into slow subnormal numbers
                mean += (1 - _DECAY) * (gradient - mean)
                mean_square += (1 - _SQUARE_DECAY) * (gradient * gradient - mean_square)
                size = np.sqrt(mean_square) / math.sqrt(1 - _SQUARE_DECAY**step) + 1e-8
                parameters -= _LEARNING_RATE / (1 - _DECAY**step) * mean / size
        return network

    def logit(self, points: np.ndarray) -> np.ndarray:
        """Return the estimate of log(p / q), for p the density of x and q that of y."""
        outputs = [
            _activations(self.layers, self._standardised(points[rows]))[-1] for rows in pieces(len(points), 2048)
        ]
        return np.subtract(*np.concatenate(outputs).T, dtype=np.float64)

    def _standardised(self, points: np.ndarray) -> np.ndarray:
        reach = _FARTHEST * self.spread
        return ((points - self.centre).clip(-reach, reach) / self.spread).astype(np.float32)


def backpropagate(layers: Layers, inputs: np.ndarray, in_y: np.ndarray, weights: np.ndarray, slopes: Layers) -> None:
    """Write the gradient of the weighted, summed cross-entropy into `slopes`."""
    *activations, outputs = _activations(layers, inputs)
    excess = weights * (0.5 + 0.5 * np.tanh(0.5 * (outputs[:, 1] - outputs[:, 0])) - in_y)
    error = np.column_stack([-excess, excess])
    for depth in reversed(range(len(layers))):
        np.matmul(activations[depth].T, error, out=slopes[depth][0])
        error.sum(axis=0, out=slopes[depth][1])
        if depth:
            error = (error @ layers[depth][0].T) * (activations[depth] > 0)


def _activations(layers: Layers, inputs: np.ndarray) -> list[np.ndarray]:
    values = [inputs]
    for depth, (weights, biases) in enumerate(layers, 1):
        sums = values[-1] @ weights + biases
        values.append(np.maximum(sums, 0, out=sums) if depth < len(layers) else sums)
    return values


def _as_layers(flat: np.ndarray, widths: list[int]) -> Layers:
    """Return views, so that one update of the flat vector moves every layer."""
    layers = []
    for m, n in pairwise(widths):
        table, flat = flat[: (m + 1) * n].reshape(m + 1, n), flat[(m + 1) * n :]
        layers.append((table[:-1], table[-1]))
    return layers


def _centre_and_spread(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's median, and a standard deviation that ignores its outer tenth, unless that is all it has."""
    centre = np.median(points[:8192], axis=0)
    deviations = np.abs(points[:8192] - centre)
    typical = np.quantile(deviations, 0.9, axis=0) / 1.645
    widest = np.maximum(points.max(axis=0) - centre, centre - points.min(axis=0))
    return centre, np.where(typical > 0, typical, np.where(widest > 0, widest, 1))
