"""The densities of Cheng's talk as generators: x is drawn from p, and y from the q that departs from it by `delta`."""

from numbers import Real

from wherediff.datasets import departures
from wherediff.datasets.departures import Density
from wherediff.datasets.samples import Samples
from wherediff.plumbing.checks import InputError, as_count
from wherediff.seeds import Rng, as_seed, stream


def arc(*, n_x: int = 200, n_y: int = 200, delta: float = 0.02, rng: Rng = 0) -> Samples:
    """Return simulated points near two quarter circles, whose radii differ by `delta`."""
    return _pair(departures.arc, n_x, n_y, delta, rng)


def needles(*, n_x: int = 200, n_y: int = 200, delta: float = 0.02, rng: Rng = 0) -> Samples:
    """Return simulated points of three thin Gaussians, which in y are moved sideways by `delta`."""
    return _pair(departures.needles, n_x, n_y, delta, rng)


def bump(*, n_x: int = 200, n_y: int = 200, delta: float = 0.08, rng: Rng = 0) -> Samples:
    """Return simulated standard normal points, but for a share `delta` of y in a narrow bump."""
    return _pair(departures.bump, n_x, n_y, delta, rng)


def _pair(density: Density, n_x: int, n_y: int, delta: float, rng: Rng) -> Samples:
    if not isinstance(delta, Real) or not 0 <= float(delta) <= 1:
        raise InputError(f"delta must be a number from 0 to 1, not {delta!r}")
    seed = as_seed(rng)
    x = density(as_count(n_x, "n_x"), 0, stream(seed, "x"))
    return Samples(x, density(as_count(n_y, "n_y"), delta, stream(seed, "y")), {})
