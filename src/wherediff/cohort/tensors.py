"""Where groups of subjects' diffusion tensor volumes differ."""

import math
from collections.abc import Sequence
from numbers import Real
from pathlib import Path

import numpy as np

from wherediff.cohort.tensor_profiles import MEASURES, tensor_profile
from wherediff.cohort.tensor_tests import compare_profiles, describe_regions, number_regions
from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.checks import InputError, as_count
from wherediff.plumbing.notebook import showing_progress
from wherediff.plumbing.runtime import in_parallel, progress, use_threads
from wherediff.readers.nifti import TensorVolume, read_tensors, read_volume, shared_grid, space_of
from wherediff.readers.sheet import Sheet
from wherediff.results.tensors import TensorComparison
from wherediff.seeds import Rng
from wherediff.settings import Settings
from wherediff.store import StrPath
from wherediff.table.left_out import left_out_table

#: Roughly the brain's mean diffusivity, in mm^2/s.
DIFFUSIVITY = 0.001
STEP = 5
#: Units of diffusivity lie factors of 1,000 apart, so a volume this far from the stated value is in another.
_OTHER_UNIT = 30


@showing_progress()
def compare_tensors(
    sheet: Sheet,
    *,
    trend: bool = False,
    names: Sequence[str] | None = None,
    order: str | None = None,
    mask: StrPath | None = None,
    step: int = STEP,
    diffusivity: float = DIFFUSIVITY,
    alpha: float = 0.05,
    n_resamples: int = 9999,
    rng: Rng = 0,
    threads: int | None = None,
) -> TensorComparison:
    """Find whether and where groups of registered tensor volumes differ, with the subject as the unit.

    Parameters
    ----------
    sheet
        From `wherediff.readers.read_sheet`: NIfTI files on one grid, with their groups and any pairs, strata,
        subjects and covariates.
    trend
        Look for a steady change along the groups, which are numbers, or are in the order of the sheet's `levels`.
    names
        What to call the groups, in order.
    order
        The order of the six components, as for `read_tensors`.
    mask
        A NIfTI file on the same grid. Only voxels where it is positive are used.
    step
        Every `step`-th voxel of each axis is a reference.
    diffusivity
        A typical mean diffusivity, in the files' unit. At it, the kernel's standard deviation is 0.4 steps.
    alpha
        If the groups are alike, the chance of a significant p-value or of any region is at most this.
    n_resamples
        Random splits of the subjects. A design with no more than that is enumerated in full.
    rng, threads
        The seed of those splits, and how many volumes to work on at once.

    Returns
    -------
    TensorComparison
        With `verdict`, `pvalue`, `regions` and each kernel's `tests`, and `report`, `plot`, `save` and `export`.

    Notes
    -----
    docs/tensors.md gives the method and its limits.

    References
    ----------
    Cheng (2019), Anisotropic diffusion kernels to compare distributions, a talk at ICIAM.
    Nichols and Holmes (2002), Nonparametric permutation tests for functional neuroimaging, Human Brain Mapping 15.

    Examples
    --------
    >>> import wherediff as wd
    >>> from wherediff.datasets.brains import phantom, write_cohort
    >>> from wherediff.readers import read_sheet
    >>> lesion = write_cohort("scans", phantom(40), "anisotropy")  # simulated
    >>> wd.compare_tensors(read_sheet("scans/sheet.csv", group="group")).verdict
    'localised'
    """
    if not isinstance(sheet, Sheet):
        raise InputError(f"sheet must be what wherediff.readers.read_sheet returns, not a {type(sheet).__name__}")
    step = as_count(step, "step", least=2, most=20)
    if not isinstance(diffusivity, Real) or not 0 < float(diffusivity) < math.inf:
        raise InputError(f"diffusivity must be a positive number, not {diffusivity!r}")
    settings = Settings.of(alpha=alpha, n_resamples=n_resamples, rng=rng)
    design = SubjectDesign.of_sheet(sheet, settings, trend=trend).named(sheet.column, names)
    files = [sheet.files[index] for index in design.sheet.index]
    shape, affine = shared_grid(files, mask)
    inside = read_volume(mask)[0].reshape(shape) > 0 if mask else None

    def profile(file: Path) -> np.ndarray:
        progress.info("Summarising %s", file)
        volume = read_tensors(file, order=order)
        typical = volume.typical_diffusivity()
        if not 1 / _OTHER_UNIT < typical / diffusivity < _OTHER_UNIT:
            raise InputError(
                f"{file} has a typical diffusivity of {typical:.2g}, far from {diffusivity:g}; give all volumes in one "
                "unit, and set diffusivity to a typical value in it (0.001 for mm^2/s, 1 for um^2/ms)"
            )
        if inside is not None:
            volume = TensorVolume(np.where(inside, volume.components, 0), volume.steps)
        return tensor_profile(volume, step=step, diffusivity=diffusivity)

    with use_threads(threads):
        profiles = np.array(in_parallel(profile, files))
        covered = np.isfinite(profiles[:, 0])
        tested = covered.all(axis=0)
        if not tested.any():
            raise InputError(
                "no reference has half of the voxels around it measured in every subject "
                f"({files[np.argmin([each.sum() for each in covered])]} has the fewest such); "
                "check the registration and any mask, or lower step"
            )
        progress.info("Testing %d references", tested.sum())
        places, (anisotropic, isotropic, *means) = np.argwhere(tested), profiles[..., tested].swapaxes(0, 1)
        findings = compare_profiles(anisotropic, isotropic, places, design)
        region = number_regions(findings.pvalues <= settings.alpha, findings.statistic, findings.question, places)
        measured = dict(zip(MEASURES, means, strict=True))
        regions, measures = describe_regions(findings, region, step * places, affine, measured, design)
    return TensorComparison(
        pvalue=findings.pvalue,
        n_labellings=design.contrasts.shape[-1],
        smallest_pvalue=design.smallest_pvalue,
        references=step * places,
        pvalues=findings.pvalues,
        region=region,
        regions=regions,
        measures=measures,
        tests=findings.tests,
        subjects=design.files.assign(level=design.outcome.level),
        levels=design.outcome.levels,
        left_out=left_out_table(design.left_out),
        n_left_out=int(np.sum(covered.any(axis=0) & ~tested)),
        anatomy=read_tensors(files[design.outcome.level.argmin()], order=order).anisotropy(),
        affine=affine,
        settings={
            "group": sheet.column,
            "names": design.level_names,
            "step": step,
            "diffusivity": float(diffusivity),
            "alpha": settings.alpha,
            "n_resamples": settings.n_resamples,
            "seed": settings.seed,
            "method": design.method,
            "exhaustive": design.exhaustive,
            "trend": bool(trend),
            "adjust": list(design.covariates) or None,
            "order": order,
            "space": space_of(files[0]),
            "mask": str(mask) if mask else None,
            "notes": list(sheet.notes),
        },
    )
