"""The simulated densities of Cheng's talk. In each, `delta` = 0 is p and any other value is a q."""

from collections.abc import Callable

import numpy as np

#: Draws n points that depart from p by delta.
type Density = Callable[[int, float, np.random.Generator], np.ndarray]
#: The standard deviation across the arc, and across each needle.
NOISE = 0.02


def arc(n: int, delta: float, generator: np.random.Generator) -> np.ndarray:
    """Return (n, 2) points near a quarter circle of radius 1 + delta."""
    angle = generator.uniform(0, np.pi / 2, n)
    return (1 + delta) * np.column_stack([np.cos(angle), np.sin(angle)]) + generator.normal(0, NOISE, (n, 2))


def needles(n: int, delta: float, generator: np.random.Generator) -> np.ndarray:
    """Return (n, 3) points from three thin Gaussians, one along each axis, each moved sideways by delta."""
    along = np.eye(3)[generator.integers(3, size=n)]
    return along + delta * np.roll(along, 1, axis=1) + generator.normal(0, np.where(along, 1 / 3, NOISE))


def bump(n: int, delta: float, generator: np.random.Generator) -> np.ndarray:
    """Return (n, 1) standard normal points, but for a fixed share delta from a narrow bump at 3."""
    in_bump = generator.permutation(n) < round(n * delta)
    return generator.normal(np.where(in_bump, 3, 0), np.where(in_bump, 0.25, 1))[:, None]
