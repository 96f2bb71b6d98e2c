import numpy as np
import pytest

from wherediff.datasets.brains import phantom, read_brain, write_cohort
from wherediff.readers.nifti import invert, read_tensors, read_volume


def test_subjects_differ_but_keep_every_tensor_valid():
    template = phantom(32)
    subject = template.subject(np.random.default_rng(0))
    assert np.array_equal(invert(subject.tensors().components)[2], template.inside)
    assert np.log(subject.diffusivity / template.diffusivity).std() == pytest.approx(np.hypot(0.03, 0.1), rel=0.1)


def test_each_lesion_changes_one_property_of_the_sick_within_its_ball(tmp_path):
    lesions, diffusivity, anisotropy = {}, {}, {}
    for kind in ("none", "anisotropy", "trace"):
        lesions[kind] = write_cohort(tmp_path / kind, phantom(24), kind, subjects=2, radius=6).voxels
        volume = read_tensors(tmp_path / kind / "sick1.nii.gz")
        diffusivity[kind], anisotropy[kind] = invert(volume.components)[1], volume.anisotropy()
        assert np.array_equal(*(read_volume(tmp_path / name / "healthy1.nii.gz")[0] for name in (kind, "none")))
    ball = lesions["trace"]
    assert not lesions["none"].any()
    assert ball.sum() == pytest.approx(4 / 3 * np.pi * 3**3, rel=0.15)
    np.testing.assert_allclose(diffusivity["anisotropy"], diffusivity["none"], rtol=1e-5)
    assert np.array_equal(anisotropy["anisotropy"] < anisotropy["none"], ball)
    np.testing.assert_allclose(diffusivity["trace"], diffusivity["none"] * np.where(ball, 1.3, 1), rtol=1e-5)
    np.testing.assert_allclose(anisotropy["trace"], anisotropy["none"], atol=1e-4)


def test_the_real_brain_keeps_its_anisotropy(real_data):
    files = [real_data / "dti_tractor" / f"dti_{name}.nii.gz" for name in ("FA", "MD", "eigvec1")]
    brain = read_brain(*files)
    assert np.linalg.det(brain.affine) < 0
    found = brain.tensors().anisotropy()
    measured = np.isfinite(found)
    assert measured.sum() > 115_000
    np.testing.assert_allclose(found[measured], read_volume(files[0])[0][measured], atol=1e-4)
