"""Random Gaussian mixtures whose components overlap by a chosen amount, after Melnykov, Chen and Maitra's MixSim."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wherediff.datasets.mixtures import Mixture, sample_pair, with_truth
from wherediff.datasets.overlap import overlaps
from wherediff.datasets.samples import Samples
from wherediff.plumbing.checks import InputError, as_count, as_level
from wherediff.seeds import Rng, as_seed, stream

TOLERANCE = 1e-6
_ATTEMPTS = 100
_LEAST_FACTOR, _GREATEST_FACTOR = 1e-12, 1e6


def generate(
    *,
    n_x: int = 2000,
    n_y: int = 2000,
    components: int = 4,
    dimension: int = 2,
    mean_overlap: float | None = 0.1,
    max_overlap: float | None = None,
    eccentricity: float = 0.9,
    rng: Rng = 0,
) -> Samples:
    """Return simulated samples of two random mixtures, that of x spherical as in the paper, with their truth."""
    seed = as_seed(rng)
    first, second = (
        mixsim(
            components,
            dimension,
            mean_overlap=mean_overlap,
            max_overlap=max_overlap,
            spherical=name == "x",
            eccentricity=eccentricity,
            rng=stream(seed, "model", name),
        )
        for name in "xy"
    )
    return with_truth(first, second, *sample_pair(first, second, n_x, n_y, rng=seed))


def mixsim(
    components: int,
    dimension: int,
    *,
    mean_overlap: float | None = None,
    max_overlap: float | None = None,
    spherical: bool = False,
    eccentricity: float = 0.9,
    min_weight: float | None = None,
    rng: Rng = 0,
) -> Mixture:
    """Draw a mixture with means in the unit cube, and scale its covariances until they overlap as asked.

    Parameters
    ----------
    components, dimension
        The number of Gaussians, and of coordinates.
    mean_overlap, max_overlap
        Targets for the mean and the largest of `overlap.overlaps`, met within `TOLERANCE`. Give one or both.
    spherical
        Whether each covariance is a multiple of the identity.
    eccentricity
        The most that sqrt(1 - least eigenvalue / greatest eigenvalue) may be.
    min_weight
        Weights are drawn at random above this. By default they are equal.
    rng
        A seed or a generator.
    """
    components, dimension = as_count(components, "components", least=2), as_count(dimension, "dimension")
    eccentricity = as_level(eccentricity, "eccentricity")
    _check_targets(mean_overlap, max_overlap, components * (components - 1) // 2)
    if min_weight is not None and as_level(min_weight, "min_weight") > 1 / components:
        raise InputError(f"min_weight is {min_weight}, but {components} weights must add up to 1")
    generator = stream(rng, "mixsim")
    floor = min_weight or 1 / components
    for _ in range(_ATTEMPTS):
        drawn = Mixture(
            floor + (1 - components * floor) * generator.dirichlet(np.ones(components)),
            generator.random((components, dimension)),
            np.stack([_covariance(dimension, spherical, eccentricity, generator) for _ in range(components)]),
        )
        if fitted := _fit(drawn, mean_overlap, max_overlap):
            return fitted
    raise InputError(
        f"none of {_ATTEMPTS} draws could reach mean_overlap={mean_overlap} and max_overlap={max_overlap} with "
        f"{components} components in {dimension} dimensions; ask for less overlap, or give only one target"
    )


def _check_targets(mean: float | None, most: float | None, pairs: int) -> None:
    if mean is None and most is None:
        raise InputError("give mean_overlap, max_overlap or both")
    for target, name in ((mean, "mean_overlap"), (most, "max_overlap")):
        if target is not None:
            as_level(target, name)
    if mean is not None and most is not None and not mean <= most <= mean * pairs:
        raise InputError(f"with mean_overlap {mean}, max_overlap must be from {mean} to {mean * pairs:g}, not {most}")


def _covariance(dimension: int, spherical: bool, eccentricity: float, generator: np.random.Generator) -> np.ndarray:
    if spherical:
        return generator.random() * np.eye(dimension)
    values, axes = np.linalg.eigh(np.atleast_2d(np.cov(generator.standard_normal((dimension, dimension + 1)))))
    least, greatest = values[[0, -1]]
    if 1 - least / greatest > eccentricity**2:
        values = greatest * (1 - eccentricity**2 * (greatest - values) / (greatest - least))
    return (axes * values) @ axes.T


def _fit(drawn: Mixture, mean: float | None, most: float | None) -> Mixture | None:
    """Return the mixture scaled to its targets, or None if this draw cannot reach them."""
    free = np.ones(len(drawn.weights), bool)
    if most is None:
        return _scale(drawn, free, lambda pairs: pairs.mean() - mean, _GREATEST_FACTOR)
    scaled = _scale(drawn, free, lambda pairs: pairs.max() - most, _GREATEST_FACTOR)
    if scaled is None or mean is None or abs(overlaps(scaled).mean() - mean) <= TOLERANCE:
        return scaled
    # The worst pair keeps its overlap while the others shrink.
    free[np.transpose(np.triu_indices(len(free), 1))[overlaps(scaled).argmax()]] = False
    shrunk = _scale(scaled, free, lambda pairs: pairs.mean() - mean, 1)
    return shrunk if shrunk and abs(overlaps(shrunk).max() - most) <= TOLERANCE else None


def _scale(mixture: Mixture, free: np.ndarray, excess: Callable[[np.ndarray], float], most: float) -> Mixture | None:
    """Multiply the `free` covariances by the factor, up to `most`, at which the overlaps have no excess."""
    from scipy.optimize import brentq

    def scaled(log_factor: float) -> Mixture:
        return replace(mixture, covariances=mixture.covariances * np.exp(log_factor * free)[:, None, None])

    def excess_at(log_factor: float) -> float:
        return excess(overlaps(scaled(log_factor)))

    low, high = np.log([_LEAST_FACTOR, most])
    if excess_at(high) < 0 or excess_at(low) > 0:
        return None
    return scaled(brentq(excess_at, low, high, xtol=TOLERANCE / 100))
