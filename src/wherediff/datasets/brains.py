"""Synthetic subjects for diffusion MRI, made from a simulated phantom or from one real brain."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from wherediff.plumbing.checks import as_choice, as_count
from wherediff.readers.nifti import COLUMNS, ROWS, TensorVolume, read_volume, write_volume
from wherediff.seeds import Rng, as_seed, stream
from wherediff.store import StrPath, replacing

LESIONS = ("anisotropy", "trace", "none")
#: Standard deviations between subjects, of the logarithms of diffusivity and elongation and of the fibres' direction.
_REGIONAL_NOISE, _VOXEL_NOISE = 0.03, 0.1
_REGION_VOXELS = 4
_MOST_ELONGATION = 0.9


@dataclass(frozen=True, eq=False)
class Lesion:
    """One of `LESIONS`, and the (X, Y, Z) voxels that it changes."""

    kind: str
    voxels: np.ndarray


@dataclass(frozen=True, eq=False)
class Brain:
    """Axially symmetric tensors, with the eigenvalue md (1 + 2a) along the fibres and md (1 - a) across them.

    Attributes
    ----------
    inside
        (X, Y, Z) The n voxels that have a tensor.
    diffusivity, elongation
        (n,) md in mm^2/s, and a.
    direction
        (3, n) Unit vectors along the voxel axes.
    affine
        The voxel-to-world matrix in mm. It is left-handed, so those axes are FSL's frame too.
    """

    inside: np.ndarray
    diffusivity: np.ndarray
    elongation: np.ndarray
    direction: np.ndarray
    affine: np.ndarray

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def tensors(self) -> TensorVolume:
        """Return the volume, with zeros outside."""
        identity = (ROWS == COLUMNS)[:, None]
        along = self.direction[ROWS] * self.direction[COLUMNS]
        components = np.zeros((6, *self.inside.shape), np.float32)
        components[:, self.inside] = self.diffusivity * (identity * (1 - self.elongation) + 3 * self.elongation * along)
        return TensorVolume(components, np.diag(self.spacing))

    def subject(self, generator: np.random.Generator) -> Brain:
        """Return a copy with smooth regional variation and independent noise in each voxel."""
        regional: np.ndarray = generator.standard_normal((2, *self.inside.shape), np.float32)
        for size in self.inside.shape:  # each pass smooths the first axis of space, and moves it last
            bumps = np.exp(-0.5 * np.square(np.subtract(*np.ogrid[:size, :size]) / _REGION_VOXELS), dtype=np.float32)
            regional = np.tensordot(regional, bumps / np.linalg.norm(bumps, axis=0), (1, 0))
        noise = _VOXEL_NOISE * generator.standard_normal((5, len(self.diffusivity)), np.float32)
        gains = np.exp(_REGIONAL_NOISE * regional[:, self.inside] + noise[:2])
        direction = self.direction + noise[2:]
        return replace(
            self,
            diffusivity=self.diffusivity * gains[0],
            elongation=np.minimum(self.elongation * gains[1], _MOST_ELONGATION),
            direction=direction / np.linalg.norm(direction, axis=0),
        )

    def scaled(self, voxels: np.ndarray, *, elongation: float = 1, trace: float = 1) -> Brain:
        """Return a copy whose tensors in (X, Y, Z) `voxels` have their elongation and trace multiplied."""
        within = voxels[self.inside]
        return replace(
            self,
            diffusivity=np.where(within, trace * self.diffusivity, self.diffusivity),
            elongation=np.where(within, elongation * self.elongation, self.elongation),
        )

    def ball_in_white_matter(self, radius: float) -> np.ndarray:
        """Return the voxels within `radius` mm of the place where the smoothed elongation is highest."""
        elongation = np.zeros(self.inside.shape)
        elongation[self.inside] = self.elongation
        smooth = gaussian_filter(elongation, radius / 2 / self.spacing, mode="constant")
        offsets = np.moveaxis(np.indices(smooth.shape), 0, 3) - np.unravel_index(smooth.argmax(), smooth.shape)
        return self.inside & (np.linalg.norm(offsets * self.spacing, axis=3) <= radius)


def phantom(size: int = 64) -> Brain:
    """Return a simulated ellipsoid of grey matter, `size` voxels of 2 mm across, with a ventricle and three bundles."""
    size = as_count(size, "size", least=16, most=256)
    shape = (size, size, 2 * size // 3)
    x, y, z = (np.indices(shape).T - np.subtract(shape, 1) / 2).T / (size / 2)
    inside = x**2 + y**2 + (1.5 * z) ** 2 <= 1
    x, y, z = x[inside], y[inside], z[inside]
    zero, one = np.zeros_like(x), np.ones_like(x)
    diffusivity, anisotropy, direction = 0.0009 * one, 0.12 * one, np.array([one, one, one])
    ventricle = (x / 0.1) ** 2 + ((y + 0.1) / 0.25) ** 2 + (z / 0.15) ** 2 <= 1
    diffusivity[ventricle], anisotropy[ventricle] = 0.003, 0.05
    bundles = [
        ((np.hypot(np.hypot(x, y + 0.1) - 0.6, z) <= 0.22) & (y > -0.1), [y + 0.1, -x, zero]),
        (np.hypot(y + 0.62, z) <= 0.14, [one, zero, zero]),
        (np.hypot(np.abs(x) - 0.4, y + 0.3) <= 0.12, [zero, zero, one]),
    ]
    for within, tangent in bundles:
        diffusivity[within], anisotropy[within], direction[:, within] = 0.00075, 0.7, np.array(tangent)[:, within]
    return _brain(inside, diffusivity, anisotropy, direction, np.diag([-2.0, 2, 2, 1]))


def read_brain(anisotropy: StrPath, diffusivity: StrPath, direction: StrPath) -> Brain:
    """Read FSL's maps of FA, MD and the first eigenvector, and leave out the voxels whose fit is impossible."""
    (fa, affine), (md, _), (vectors, _) = map(read_volume, (anisotropy, diffusivity, direction))
    inside = (md > 0) & (fa < 1)
    return _brain(inside, md[inside], fa[inside], vectors[inside].T, affine)


def _brain(inside: np.ndarray, md: np.ndarray, fa: np.ndarray, vectors: np.ndarray, affine: np.ndarray) -> Brain:
    elongation, direction = fa / np.sqrt(3 - 2 * fa**2), vectors / np.linalg.norm(vectors, axis=0)
    return Brain(inside, md.astype(np.float32), elongation.astype(np.float32), direction.astype(np.float32), affine)


def write_cohort(
    folder: StrPath,
    template: Brain,
    lesion: str,
    *,
    subjects: int = 5,
    radius: float = 16,
    elongation_factor: float = 0.25,
    trace_factor: float = 1.3,
    rng: Rng = 0,
) -> Lesion:
    """Write `subjects` healthy and as many sick subjects as NIfTI files, and sheet.csv, which lists them.

    In a ball of `radius` mm, the "anisotropy" lesion makes the sick subjects' tensors rounder at equal trace, and the
    "trace" lesion makes them larger at equal shape.
    """
    seed, kind = as_seed(rng), as_choice(lesion, "lesion", LESIONS)
    voxels = template.ball_in_white_matter(radius) & (kind != "none")
    factors = {"elongation": elongation_factor} if kind == "anisotropy" else {"trace": trace_factor}
    rows = ["file,group\n"]
    for group in ("healthy", "sick"):
        for number in range(1, as_count(subjects, "subjects", least=2) + 1):
            brain = template.subject(stream(seed, group, number))
            if group == "sick":
                brain = brain.scaled(voxels, **factors)
            name = f"{group}{number}.nii.gz"
            write_volume(Path(folder, name), np.moveaxis(brain.tensors().components, 0, 3), brain.affine)
            rows.append(f"{name},{group}\n")
    with replacing(Path(folder, "sheet.csv")) as scratch:
        scratch.write_text("".join(rows), encoding="utf-8")
    return Lesion(kind, voxels)
