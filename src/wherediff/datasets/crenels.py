"""Rotations of one small image, whose angles are over-represented in two ranges in y (section 6.1 of the paper)."""

from collections.abc import Sequence

import numpy as np

from wherediff.datasets.samples import Samples
from wherediff.plumbing.checks import InputError, as_count, as_level
from wherediff.seeds import Rng, as_seed, stream

# The paper does not give its image's pixels. This one has no symmetry, so that no two angles look alike.
_PICTURE = """
...........
...######..
...######..
...##......
...##......
...#####...
...#####...
...##......
...##......
...##......
...........
"""
IMAGE = np.array([[pixel == "#" for pixel in row] for row in _PICTURE.split()], dtype=np.float64)


def generate(
    *,
    n_x: int = 2000,
    n_y: int = 2000,
    angles: Sequence[float] = (-15, 15),
    crenels: Sequence[Sequence[float]] = ((-4, -2), (9, 10)),
    crenel_share: float = 0.3,
    rng: Rng = 0,
) -> Samples:
    """Return simulated samples of 121 pixels a row.

    The angles of x, in degrees, are uniform on `angles`. So are those of y, but for a share `crenel_share` that
    is split evenly between the `crenels`. The truth has each row's `angle`, and the `crenels`.
    """
    seed, share = as_seed(rng), as_level(crenel_share, "crenel_share")
    ranges = np.array([angles, *crenels], dtype=np.float64)
    if len(ranges) < 2 or not all(angles[0] <= low < high <= angles[1] for low, high in ranges):
        raise InputError(f"crenels must be one or more rising ranges within angles={angles}, not {crenels}")
    chances = np.array([1 - share] + [share / len(crenels)] * len(crenels))
    of_x = stream(seed, "x").uniform(angles[0], angles[1], as_count(n_x, "n_x"))
    generator = stream(seed, "y")
    picked = ranges[generator.choice(len(ranges), as_count(n_y, "n_y"), p=chances)]
    of_y = generator.uniform(picked[:, 0], picked[:, 1], n_y)

    def densities_at(at: np.ndarray) -> np.ndarray:
        uniforms = ((ranges[:, :1] <= at) & (at <= ranges[:, 1:])) / np.diff(ranges)
        return np.stack([uniforms[0], chances @ uniforms])

    def true_discrepancy(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the discrepancy at some angles, and the mean of the two densities there."""
        densities = densities_at(at)
        posterior = densities / densities.sum(axis=0)
        return 1 + (posterior * np.log2(posterior)).sum(axis=0), densities.mean(axis=0)

    angle, edges = np.concatenate([of_x, of_y]), np.unique(ranges)
    jsd = np.prod(true_discrepancy((edges[:-1] + edges[1:]) / 2), axis=0) @ np.diff(edges)
    truth = {"angle": angle, "crenels": ranges[1:], "discrepancy": true_discrepancy(angle)[0], "jsd": float(jsd)}
    truth["denser_in_y"] = np.less(*densities_at(angle))
    return Samples(rotate(IMAGE, of_x).reshape(n_x, -1), rotate(IMAGE, of_y).reshape(n_y, -1), truth)


def rotate(image: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return (n, m, m) bilinear rotations of an (m, m) image that is zero outside.

    The pivot is (m / 2, m / 2), half a pixel off the centre, as in the EBImage 4.4 that the paper used.
    """
    from scipy.ndimage import map_coordinates

    pivot = len(image) / 2
    first, second = np.indices(image.shape) - pivot
    radians = np.deg2rad(degrees)[:, None, None]
    cos, sin = np.cos(radians), np.sin(radians)
    sources = [pivot + first * cos + second * sin, pivot - first * sin + second * cos]
    return map_coordinates(image, sources, order=1, mode="grid-constant")
