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
_DIAGONAL = ROWS == COLUMNS


def tensor_profile(volume: TensorVolume, *, step: int, diffusivity: float) -> np.ndarray:
    """Return (4, I, J, K): at every `step`-th voxel, the profile under each of `KERNELS` and the mean of `MEASURES`.

    The mean is over the measured voxels less than `step` voxels from the reference. It is NaN if they are fewer than
    half of the volume's voxels that near.
    """
    # The references cut the volume into cubes. Only a cube's eight corners are within a step of its voxels, and the
    # offsets to them are the same in every cube: (voxel, corner, axis).
    offsets = np.argwhere(np.ones((step, step, step)))[:, None] - step * _CORNERS
    near = (np.linalg.norm(offsets, axis=-1) < step).astype(np.float32)
    lengths = offsets @ volume.steps.T / (WIDTH * step * np.cbrt(abs(np.linalg.det(volume.steps))))
    # A kernel's exponent is the product of these with the distinct components of the inverse tensor.
    forms = (-diffusivity * lengths[..., ROWS] * lengths[..., COLUMNS] / (1 + _DIAGONAL)).astype(np.float32)
    round_forms = forms[..., _DIAGONAL].sum(axis=-1, keepdims=True)

    across, down, layers = grid = -(-np.array(volume.components.shape[1:]) // step)
    # Sums of each kernel and measure, and then counts of the measured voxels and of all.
    totals = np.zeros((len(KERNELS + MEASURES) + 2, *grid + 1))
    for layer in range(layers):
        slab = volume.components[..., layer * step : (layer + 1) * step]
        cubes = _cubes(slab, step)
        sums = np.zeros((len(totals), len(_CORNERS), across * down), np.float32)
        sums[-1] = near.T @ _cubes(np.ones_like(slab[:1]), step)[0]
        filled = np.flatnonzero((cubes[0] > 0).any(axis=0))
        for piece in pieces(len(filled), max(1, _VOXELS_IN_CACHE // len(near))):
            inverses, mean, measured = invert(tensors := cubes.take(filled[piece], axis=2))
            weights = near[..., None] * measured[:, None].astype(np.float32)
            exponents = forms @ inverses.swapaxes(0, 1), round_forms / mean[:, None]
            plain = fractional_anisotropy(tensors, mean), np.where(measured, mean, 0), measured
            kernels = [np.einsum("vkc,vkc->kc", exp_in_place(each), weights) for each in exponents]
            sums[:-1, :, filled[piece]] = [*kernels, *near.T @ np.stack(plain)]
        for corner, (i, j, k) in enumerate(_CORNERS):
            totals[:, i : i + across, j : j + down, layer + k] += sums[:, corner].reshape(-1, across, down)
    *values, n_measured, n_near = totals[:, :-1, :-1, :-1]
    return values / np.where(2 * n_measured >= n_near, n_measured, np.nan)


def _cubes(slab: np.ndarray, step: int) -> np.ndarray:
    """Cut (C, X, Y, at most step) into cubes, padded with 0: (C, voxel of a cube, cube)."""
    padded = np.pad(slab, [(0, 0), *((0, -size % step) for size in slab.shape[1:])])
    cut = padded.reshape(len(slab), len(padded[0]) // step, step, -1, step, step)
    return np.einsum("cxiyjk->cijkxy", cut).reshape(len(slab), step**3, -1)
