from dataclasses import replace

import numpy as np
import pytest

from wherediff.cohort.tensors import compare_tensors
from wherediff.datasets.brains import phantom, write_cohort
from wherediff.experiments.mri import cohort_claims, false_alarms, level_claims, overlap
from wherediff.readers.sheet import read_sheet


def test_overlap_and_claims_follow_the_map(tmp_path):
    lesion = write_cohort(tmp_path, phantom(32), "trace", radius=12, trace_factor=2)
    result = compare_tensors(read_sheet(tmp_path / "sheet.csv", group="group"))
    inside = lesion.voxels[tuple(result.references.T)]

    def marking(marked):
        return replace(result, tests={"isotropic": replace(result.tests["isotropic"], pvalues=1.0 - marked)})

    assert overlap(marking(inside), "isotropic", lesion) == (1, 0)
    assert all(claim.holds for claim in cohort_claims("phantom", marking(inside), lesion))
    assert not any(claim.holds for claim in cohort_claims("phantom", result, replace(lesion, kind="none")))
    dice, strays = overlap(marking(np.ones_like(inside)), "isotropic", lesion)
    assert dice == pytest.approx(2 * inside.sum() / (inside.sum() + len(inside)))
    squares = np.square(result.references[:, None] - np.argwhere(lesion.voxels)).sum(axis=2)
    assert strays == np.sum(squares.min(axis=1) >= 25) > 0


def test_false_alarms_stay_at_the_level():
    counts = false_alarms(cohorts=120, size=16, seed=0)
    assert all(claim.holds for claim in level_claims(counts, 120))
    assert not any(claim.holds for claim in level_claims(dict.fromkeys(counts, 30), 120))
