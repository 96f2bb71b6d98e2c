"""The result of `compare_tensors`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherediff.readers.nifti import write_volume
from wherediff.results.tested import Tested
from wherediff.store import StrPath, replacing


@dataclass(frozen=True, eq=False)
class TensorTest:
    """The comparison under one kernel. Its level holds for it alone.

    Attributes
    ----------
    pvalue
        Of the hypothesis that the groups differ nowhere. It pools the witness's mean square with the best reference.
    witness
        (references,) The mean profile of x less that of y, beyond strata, pairs and covariates. It is negative where
        y's tensors are larger or rounder. In a trend y is the higher end, and of several groups it is the largest.
    pvalues
        (references,) Adjusted for the whole map.
    distances, embedding
        (files, files) and (files, 2), made without the labels.
    accuracy
        The share of files whose nearest file of another subject is of their group.
    """

    pvalue: float
    witness: np.ndarray
    pvalues: np.ndarray
    distances: np.ndarray
    embedding: np.ndarray
    accuracy: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TensorComparison(Tested):
    """Whether and where groups of subjects' diffusion tensors differ.

    Attributes
    ----------
    pvalue
        Of the hypothesis that the groups differ nowhere. It allows for trying both kernels.
    n_labellings, smallest_pvalue
        How many resamples were used, the observed one among them, and the least p-value that they allow.
    references
        (references, 3) Voxel indices.
    pvalues, region
        (references,) Each one's p-value, adjusted for both kernels' whole maps, and its region or -1.
    regions
        A row for each set of touching references that differ in the same way, clearest first: region, contrast (the
        group that stands out, or "higher"), n_references, pvalue, the clearest reference's voxel (i, j, k) and place in
        mm (x, y, z), and fa_shift and md_shift. These are how much higher the fractional anisotropy and the mean
        diffusivity are in that group than in the rest, or at a trend's higher end than at its lower.
    measures
        A row for each region and file: region, subject, and the mean fa and md around the region's references.
    tests
        By kernel: "anisotropic" and "isotropic".
    subjects
        A row a file: subject, group, sample, individual, pair, stratum, and level, its position among `levels`.
    n_left_out
        References that some subjects' measured voxels cover but others' do not, and that are not tested.
    anatomy, affine
        The fractional anisotropy of the first level's first file, to draw on, and the voxel-to-world matrix.
    """

    n_labellings: int
    references: np.ndarray
    pvalues: np.ndarray
    region: np.ndarray
    measures: pd.DataFrame
    tests: dict[str, TensorTest]
    subjects: pd.DataFrame
    levels: tuple[str, ...]
    n_left_out: int
    anatomy: np.ndarray
    affine: np.ndarray

    _UNITS = "subjects"

    def _difference(self) -> str:
        found = "The tensors follow the trend" if self.settings.get("trend") else "The groups differ"
        return f"{found} (p = {self.pvalue:.2g})"

    def significant(self, kernel: str | None = None) -> np.ndarray:
        """Return which references differ at the family-wise level alpha, over both kernels or under one alone."""
        return (self.pvalues if kernel is None else self.tests[kernel].pvalues) <= self.settings["alpha"]

    def on_grid(self, values: np.ndarray) -> np.ndarray:
        """Return a value a reference as a volume with a voxel a step, which is NaN where nothing was tested."""
        step = self.settings["step"]
        volume = np.full([-(-size // step) for size in self.anatomy.shape], np.nan)
        volume[tuple(self.references.T // step)] = values
        return volume

    def export(self, folder: StrPath) -> None:
        """Write references.csv, and each of its columns of results as a NIfTI map that overlays the volumes."""
        for name, write in self.exports().items():
            with replacing(Path(folder, name)) as scratch:
                write(scratch)

    def exports(self) -> dict[str, Callable[[Path], Any]]:
        """Return the name of each file of `export`, and what writes it."""
        columns = {"region": self.region, "pvalue": self.pvalues}
        for kernel, test in self.tests.items():
            columns |= {f"{kernel}_witness": test.witness, f"{kernel}_pvalue": test.pvalues}
        grid = {"affine": self.affine, "space": self.settings.get("space"), "step": self.settings["step"]}
        return {
            "references.csv": partial(positions(self.references, self.affine).assign(**columns).to_csv, index=False),
            **{
                f"{name}.nii.gz": partial(write_volume, values=self.on_grid(values), **grid)
                for name, values in columns.items()
            },
        }

    def __repr__(self) -> str:
        return f"TensorComparison({self.summary})"


def positions(voxels: np.ndarray, affine: np.ndarray) -> pd.DataFrame:
    """Return (n, 3) voxels' indices i, j and k, and their places x, y and z in mm."""
    from nibabel.affines import apply_affine

    table = pd.DataFrame(voxels, columns=["i", "j", "k"])
    table[["x", "y", "z"]] = apply_affine(affine, voxels)
    return table
