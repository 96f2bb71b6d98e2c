"""NIfTI volumes of diffusion tensors, through nibabel."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wherediff.plumbing.checks import InputError, as_choice
from wherediff.readers.table import existing_file, reading
from wherediff.store import StrPath, replacing

#: Where a file of each order keeps xx, xy, xz, yy, yz and zz.
ORDERS = {"fsl": [0, 1, 2, 3, 4, 5], "mrtrix": [0, 3, 4, 1, 5, 2], "lower": [0, 1, 3, 2, 4, 5]}
#: The row and the column of each of those six components.
ROWS, COLUMNS = np.triu_indices(3)
MAX_VOXELS = 100_000_000
#: Below this determinant, at mean diffusivity 1, float32 cannot invert a tensor.
_SINGULAR = 1e-4
_VOXELS_SAMPLED = 20_000


@dataclass(frozen=True, eq=False)
class TensorVolume:
    """A diffusion tensor at each voxel.

    Attributes
    ----------
    components
        (6, X, Y, Z) float32: xx, xy, xz, yy, yz and zz. A tensor that is not finite and positive definite, such as
        the zeros or NaN outside a brain, counts as not measured.
    steps
        (3, 3) Each column is a step of one voxel along an axis, in the tensors' own frame.
    """

    components: np.ndarray
    steps: np.ndarray

    def typical_diffusivity(self) -> float:
        """Return the median of the mean diffusivity, over an even sample of the measured voxels."""
        _, diffusivity, measured = invert(_sample(self.components))
        return float(np.median(diffusivity[measured]))

    def anisotropy(self) -> np.ndarray:
        """Return each voxel's fractional anisotropy, or NaN where it is not measured."""
        anisotropy = np.empty(self.components.shape[1:], np.float32)
        for layer in range(self.components.shape[3]):  # inverting takes several times the tensors' memory
            tensors = self.components[..., layer]
            _, diffusivity, measured = invert(tensors)
            anisotropy[..., layer] = np.where(measured, fractional_anisotropy(tensors, diffusivity), np.nan)
        return anisotropy


def fractional_anisotropy(components: np.ndarray, diffusivity: np.ndarray) -> np.ndarray:
    """Return that of (6, ...) tensors, given their mean diffusivities from `invert`, or 0 where not measured."""
    with np.errstate(all="ignore"):
        xx, xy, xz, yy, yz, zz = components / diffusivity
        deviation = (xx - 1) ** 2 + (yy - 1) ** 2 + (zz - 1) ** 2 + 2 * (xy**2 + xz**2 + yz**2)
        return np.where(np.isfinite(diffusivity), np.sqrt(1.5 * deviation / (deviation + 3)), 0)


def invert(components: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the inverses of (6, ...) tensors, their mean diffusivities, and which of them are measured.

    The others' inverses are 0 and their diffusivities infinite.
    """
    with np.errstate(all="ignore"):
        diffusivity = (components[0] + components[3] + components[5]) / 3
        xx, xy, xz, yy, yz, zz = components / diffusivity
        adjugate = np.stack(
            [yy * zz - yz**2, xz * yz - xy * zz, xy * yz - xz * yy, xx * zz - xz**2, xy * xz - xx * yz, xx * yy - xy**2]
        )
        determinant = xx * adjugate[0] + xy * adjugate[1] + xz * adjugate[2]
        measured = (diffusivity > 1e-25) & (xx > 0) & (adjugate[5] > 0) & (determinant > _SINGULAR)
        adjugate /= determinant * diffusivity
    return np.where(measured, adjugate, 0), np.where(measured, diffusivity, np.inf), measured


def read_tensors(path: StrPath, *, order: str | None = None) -> TensorVolume:
    """Read a volume of diffusion tensors.

    Parameters
    ----------
    path : path
        A NIfTI file with six values a voxel.
    order : {"fsl", "mrtrix", "lower"}, optional
        Their order: xx xy xz yy yz zz in FSL's frame; xx yy zz xy xz yz in the scanner's; or xx xy yy xz yz zz along
        the voxel axes. The default is "lower" if the header's intent is a symmetric matrix, and else "fsl".

    Returns
    -------
    TensorVolume

    Raises
    ------
    InputError
        If the file is damaged, too large or holds no tensors, or if another order makes more of them valid.
    """
    with _opened(path) as image:
        _check_tensor_shape(path, image.shape)
        stated = "lower" if image.header.get_intent()[0] == "symmetric matrix" else "fsl"
        order = stated if order is None else as_choice(order, "order", ORDERS)
        stored = np.moveaxis(_values(image).reshape(*image.shape[:3], 6), 3, 0)
    sample = _sample(stored)
    valid = {name: invert(sample[places])[2].sum() for name, places in ORDERS.items()}
    best = max(valid, key=valid.__getitem__)
    if not valid[best]:
        raise InputError(f"{path} holds no positive definite tensors")
    if valid[best] > valid[order]:
        raise InputError(
            f"{path} is not in the order {order!r}, in which {valid[order] / sample.shape[1]:.0%} of its tensors are "
            f"positive definite; set order to {best!r}, in which {valid[best] / sample.shape[1]:.0%} are"
        )
    axes = image.affine[:3, :3]
    steps = axes if order == "mrtrix" else np.diag(np.linalg.norm(axes, axis=0))
    if order == "fsl" and np.linalg.det(axes) > 0:  # FSL's frame is always left-handed
        steps[0] *= -1
    return TensorVolume(stored if order == "fsl" else stored[ORDERS[order]], steps)


def shared_grid(tensors: Sequence[StrPath], mask: StrPath | None = None) -> tuple[tuple[int, ...], np.ndarray]:
    """Return the shape and the voxel-to-world matrix that the files share, from their headers alone."""
    grids: list[tuple[tuple[int, ...], np.ndarray]] = []
    for path in [*tensors, mask] if mask else tensors:
        with _opened(path) as image:
            if len(grids) < len(tensors):
                _check_tensor_shape(path, image.shape)
            elif math.prod(image.shape[3:]) > 1:
                raise InputError(f"{path} has the shape {image.shape}, but a mask has one value a voxel")
            grids.append((image.shape[:3], image.affine))
        (shape, affine), (own_shape, own_affine) = grids[0], grids[-1]
        advice = "register and resample all volumes to one template first"
        if own_shape != shape:
            raise InputError(f"{path} has {own_shape} voxels, but {tensors[0]} has {shape}; {advice}")
        drift = np.abs(own_affine - affine) @ [*shape, 1]
        if drift.max() > 0.05 * np.linalg.norm(affine[:3, :3], axis=0).min():
            raise InputError(f"{path} and {tensors[0]} differ in voxel size, orientation or origin; {advice}")
    return grids[0]


def read_volume(path: StrPath) -> tuple[np.ndarray, np.ndarray]:
    """Return a NIfTI file's values, as float32, and its voxel-to-world matrix."""
    with _opened(path) as image:
        return _values(image), image.affine


def space_of(path: StrPath) -> dict[str, Any]:
    """Return what a viewer needs from a header, beside the voxel-to-world matrix, to lay other volumes over it."""
    with _opened(path) as image:
        header = image.header
        codes = {name: int(header[name]) for name in ("qform_code", "sform_code")}
        qform = header.get_qform() if codes["qform_code"] else image.affine
        return {**codes, "qform": qform.ravel().tolist(), "unit": int(header["xyzt_units"]) % 8}


def write_volume(
    path: StrPath, values: np.ndarray, affine: np.ndarray, space: Mapping[str, Any] | None = None, step: int = 1
) -> None:
    """Write a NIfTI file of float32 values, whole or not at all.

    It has a value for every `step` voxels of the volume that `affine` and `space`, from `space_of`, describe.
    """
    from nibabel import Nifti1Image

    stride = [step, step, step, 1]
    image = Nifti1Image(values.astype(np.float32, copy=False), affine * stride)
    if space:
        image.set_qform(np.reshape(space["qform"], (4, 4)) * stride, space["qform_code"])
        image.set_sform(affine * stride, space["sform_code"])
        image.header["xyzt_units"] = space["unit"]
    with replacing(path) as scratch:
        image.to_filename(scratch)


@contextmanager
def _opened(path: StrPath) -> Iterator[Any]:
    from nibabel import Nifti1Pair, filebasedimages, load, spatialimages

    complaints = filebasedimages.ImageFileError, spatialimages.HeaderDataError, zlib.error
    with reading(path, "a NIfTI volume", *complaints):
        image = load(existing_file(Path(path)))
        if not isinstance(image, Nifti1Pair) or image.get_data_dtype().kind not in "iuf":
            raise InputError(f"{path} is not a NIfTI volume of real numbers")
        if math.prod(image.shape[:3]) > MAX_VOXELS:
            raise InputError(f"{path} has {image.shape[:3]} voxels; the limit is {MAX_VOXELS:,} in all")
        if not (np.isfinite(image.affine).all() and np.linalg.det(image.affine)):
            raise InputError(f"{path} has a header that gives its voxels no size")
        yield image


def _values(image: Any) -> np.ndarray:
    """Read on to the file's end, where gzip keeps its checksum: nibabel stops short of it, and misses damage."""
    proxy = image.dataobj
    layout = proxy.shape, proxy.dtype, proxy.offset, proxy.slope, proxy.inter
    with image.file_map["image"].get_prepare_fileobj() as stream, np.errstate(all="ignore"):  # R writes signalling NaN
        values = np.asarray(type(proxy)(stream, layout, mmap=False), np.float32)
        stream.read(1)
    return values


def _check_tensor_shape(path: StrPath, shape: tuple[int, ...]) -> None:
    if shape[3:] not in ((6,), (1, 6)):
        raise InputError(
            f"{path} has the shape {shape}, but tensors need (X, Y, Z, 6) or (X, Y, Z, 1, 6); "
            "fit them first, as with dtifit --save_tensor or dwi2tensor"
        )


def _sample(components: np.ndarray) -> np.ndarray:
    """Return (6, n): evenly spread voxels that are not blank."""
    filled = np.flatnonzero((np.abs(components[0]) > 0).T)
    z, y, x = np.unravel_index(filled[:: 1 + len(filled) // _VOXELS_SAMPLED], components.shape[:0:-1])
    return components[:, x, y, z]
