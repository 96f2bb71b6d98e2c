"""A tensor volume's profile: around each reference voxel r, the mean over voxels x of a kernel shaped by D(x).

The kernel is exp(-(x - r)' D(x)^-1 (x - r) / (2 s^2)). Its isotropic twin has trace(D) / 3 in place of D.
"""

import itertools

import numpy as np

from wherediff.kernels.numerics import exp_in_place
from wherediff.plumbing.runtime import pieces
from wherediff.readers.nifti import COLUMNS, ROWS, TensorVolume, fractional_anisotropy, invert

KERNELS = ("anisotropic", "isotropic")
#: Fractional anisotropy and mean diffusivity, in which a difference is described.
MEASURES = ("fa", "md")
#: The kernel's standard deviation in tissue of the stated diffusivity, as a share of the step between references.
WIDTH = 0.4
_VOXELS_IN_CACHE = 1 << 14
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


def tensor_profile(volume: TensorVolume, *, step: int, diffusivity: float) -> np.ndarray:
    """Return (4, I, J, K): at every `step`-th voxel, the profile under each of `KERNELS` and the mean of `MEASURES`.

    The mean is over the measured voxels less than `step` voxels from the reference. It is NaN if they are fewer than
    half of the volume's voxels that near.
    """
    # The references cut the volume into cubes. Only a cube's eight corners are within a step of its voxels, and the
    # offsets to them are the same in every cube.
    offsets = np.indices((step,) * 3).reshape(3, -1, 1) - step * _CORNERS.T[:, None]
    near = (np.square(offsets).sum(axis=0) < step**2).astype(np.float32)
    unit = WIDTH * step * abs(np.linalg.det(volume.steps)) ** (1 / 3)
    lengths = np.tensordot(volume.steps, offsets, 1) / unit
    products = -diffusivity / 2 * np.moveaxis(lengths[ROWS] * lengths[COLUMNS], 0, 2)
    forms = (products * np.where(ROWS == COLUMNS, 1, 2)).astype(np.float32)
    round_forms = products[..., ROWS == COLUMNS].sum(axis=2, keepdims=True).astype(np.float32)

    shape = volume.components.shape[1:]
    grid = [-(-size // step) for size in shape]
    totals = np.zeros((6, *np.add(grid, 1)))
    for layer in range(grid[2]):
        slab = volume.components[..., layer * step : (layer + 1) * step]
        cubes, present = _cubes(slab, step), _cubes(np.ones((1, *slab.shape[1:]), np.float32), step)[0]
        sums = np.zeros((6, len(_CORNERS), cubes.shape[2]), np.float32)
        sums[5] = near.T @ present
        filled = np.flatnonzero((cubes[0] > 0).any(axis=0))
        for piece in pieces(len(filled), max(1, _VOXELS_IN_CACHE // step**3)):
            chosen = filled[piece]
            tensors = cubes.take(chosen, axis=2)
            inverses, mean, measured = invert(tensors)
            weights = near[..., None] * measured[:, None].astype(np.float32)
            for kernel, exponents in enumerate([forms @ inverses.swapaxes(0, 1), round_forms / mean[:, None]]):
                values = exp_in_place(exponents)
                sums[kernel][:, chosen] = np.einsum("vkc,vkc->kc", values, weights)
            plain = np.stack([fractional_anisotropy(tensors, mean), np.where(measured, mean, 0), measured])
            sums[2:5, :, chosen] = near.T @ plain
        for corner, (i, j, k) in enumerate(_CORNERS):
            totals[:, i : i + grid[0], j : j + grid[1], layer + k] += sums[:, corner].reshape(6, *grid[:2])
    *_, n_measured, n_near = totals = totals[:, :-1, :-1, :-1]
    return totals[:4] / np.where(2 * n_measured >= n_near, n_measured, np.nan)


def _cubes(slab: np.ndarray, step: int) -> np.ndarray:
    """Cut (C, X, Y, at most step) into cubes, padded with 0: (C, voxel of a cube, cube)."""
    channels, width, height, depth = slab.shape
    across, down = -(-width // step), -(-height // step)
    padded = np.zeros((channels, across * step, down * step, step), np.float32, order="F")
    padded[:, :width, :height, :depth] = slab
    cut = padded.reshape(channels, across, step, down, step, step).transpose(0, 2, 4, 5, 1, 3)
    return cut.reshape(channels, step**3, across * down)
