import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wherediff.plumbing.checks import InputError
from wherediff.readers.nifti import invert, read_tensors, shared_grid, space_of, write_volume

SHAPE, SPACING = (7, 6, 5), np.array([1.0, 2, 3])
FACTORS = np.random.default_rng(0).normal(size=(*SHAPE, 3, 8))
MATRICES = FACTORS @ FACTORS.swapaxes(3, 4) / 8000  # along the voxel axes
LEFT_HANDED = np.diag([-1.0, 2, 3, 1])


def packed(matrices, names="xx xy xz yy yz zz"):
    return np.stack([matrices[..., "xyz".index(a), "xyz".index(b)] for a, b in names.split()], axis=-1)


def saved(path, values, affine=LEFT_HANDED, intent="none"):
    image = nibabel.Nifti1Image(values, affine)
    image.header.set_intent(intent)
    image.to_filename(path)
    return path


def assert_same_tensors(volume):
    """Whatever the frame, each pair of voxel steps must have the same product under each tensor."""
    matrices = np.moveaxis(volume.components[[[0, 1, 2], [1, 3, 4], [2, 4, 5]]], (0, 1), (3, 4))
    expected = MATRICES * np.outer(SPACING, SPACING)
    np.testing.assert_allclose(volume.steps.T @ matrices @ volume.steps, expected, atol=1e-8)


@pytest.mark.parametrize("handedness", [-1, 1])
def test_every_layout_gives_the_same_tensors(tmp_path, handedness):
    turn = Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix() * [handedness, 1, 1]
    affine = nibabel.affines.from_matvec(turn * SPACING, [5, 6, 7])
    flip = np.array([-handedness, 1, 1])
    fsl, lower = packed(MATRICES * np.outer(flip, flip)), packed(MATRICES, "xx xy yy xz yz zz")
    mrtrix = packed(turn @ MATRICES @ turn.T, "xx yy zz xy xz yz")
    assert_same_tensors(read_tensors(saved(tmp_path / "a.nii.gz", fsl, affine)))
    assert_same_tensors(read_tensors(saved(tmp_path / "b.nii", lower[..., None, :], affine, "symmetric matrix")))
    assert_same_tensors(read_tensors(saved(tmp_path / "c.nii", lower, affine), order="lower"))
    assert_same_tensors(read_tensors(saved(tmp_path / "d.nii", mrtrix, affine), order="mrtrix"))


@pytest.mark.parametrize("codes", [(1, 4), (1, 0), (0, 2), (0, 0)])
def test_an_output_keeps_both_forms_of_its_input_and_their_codes(tmp_path, codes):
    image = nibabel.Nifti1Image(packed(MATRICES), None)
    image.set_qform(np.diag([1.0, 2, 3, 1]) + 7 * np.eye(4, k=3), codes[0])
    image.set_sform(LEFT_HANDED, codes[1])
    image.header.set_xyzt_units("micron", "sec")
    image.to_filename(path := tmp_path / "in.nii")
    write_volume(tmp_path / "out.nii", np.ones((4, 3, 3)), shared_grid([path])[1], space_of(path), step=2)
    header = nibabel.load(tmp_path / "out.nii").header
    assert (header["qform_code"], header["sform_code"], header.get_xyzt_units()[0]) == (*codes, "micron")
    assert header.get_zooms() == (2, 4, 6)
    for form, code in zip(("get_qform", "get_sform"), codes, strict=True):
        if code:
            np.testing.assert_allclose(getattr(header, form)(), getattr(image, form)() * [2, 2, 2, 1])


def test_scaled_integers_are_rescaled(tmp_path):
    image = nibabel.Nifti1Image(packed(MATRICES), LEFT_HANDED, dtype=">i2")
    image.to_filename(tmp_path / "a.nii")
    np.testing.assert_allclose(read_tensors(tmp_path / "a.nii").components[1], MATRICES[..., 0, 1], atol=1e-7)


@pytest.mark.parametrize(("names", "order"), [("xx yy zz xy xz yz", "mrtrix"), ("xx xy yy xz yz zz", "lower")])
def test_the_wrong_order_is_refused_and_the_right_one_named(tmp_path, names, order):
    with pytest.raises(InputError, match=f"set order to '{order}'"):
        read_tensors(saved(tmp_path / "a.nii", packed(MATRICES, names)))


def test_only_finite_positive_definite_tensors_are_measured():
    noise = np.random.default_rng(1).normal(size=(2000, 3, 3))
    matrices = noise + noise.swapaxes(1, 2) + 3 * np.eye(3)
    inverses, _, measured = invert(packed(matrices).T.astype(np.float32))
    assert np.array_equal(measured, np.linalg.eigvalsh(matrices)[:, 0] > 0)
    np.testing.assert_allclose(inverses.T[measured], packed(np.linalg.inv(matrices[measured])), rtol=1e-2, atol=1e-4)
    odd = np.array([0 * np.eye(3), -np.eye(3), np.diag([1, 1, np.inf]), np.diag([1, np.nan, 1]), np.diag([5, -1, -1])])
    inverses, _, measured = invert(packed(odd).T.astype(np.float32))
    assert not measured.any()
    assert not inverses.any()


def test_anisotropy_and_diffusivity_follow_from_the_eigenvalues(tmp_path):
    values = packed(MATRICES)
    values[0], values[1] = np.nan, 0
    volume, eigenvalues = read_tensors(saved(tmp_path / "a.nii", values)), np.linalg.eigvalsh(MATRICES[2:])
    expected = np.sqrt(1.5 * eigenvalues.var(axis=3) / np.mean(eigenvalues**2, axis=3))
    np.testing.assert_allclose(volume.anisotropy()[2:], expected, atol=1e-5)
    assert np.isnan(volume.anisotropy()[:2]).all()
    assert volume.typical_diffusivity() == pytest.approx(np.median(eigenvalues.mean(axis=3)))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones(SHAPE), "tensors need"),
        (np.ones((*SHAPE, 32)), "tensors need"),
        (np.zeros((*SHAPE, 6)), "no positive definite"),
        (np.ones((*SHAPE, 6), np.complex64), "real numbers"),
    ],
)
def test_other_volumes_are_refused(tmp_path, values, message):
    with pytest.raises(InputError, match=message):
        read_tensors(saved(tmp_path / "a.nii", values))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"subject,group\n",
        lambda data: data[:-500] + bytes([data[-500] ^ 1]) + data[-499:],
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage):
    path = saved(tmp_path / "a.nii.gz", packed(MATRICES))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"a\.nii\.gz cannot be read"):
        read_tensors(path)


def test_a_huge_volume_is_refused_from_its_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((1000, 1000, 1000, 6))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(InputError, match="the limit is"):
        read_tensors(tmp_path / "a.nii")


def test_grids_must_agree_but_for_rounding(tmp_path):
    first, other, values = saved(tmp_path / "a.nii", packed(MATRICES)), tmp_path / "b.nii", packed(MATRICES)
    write_volume(other, values, LEFT_HANDED * [1 + 1e-6, 1, 1, 1])
    assert shared_grid([first, other])[0] == SHAPE
    with pytest.raises(InputError, match="a mask has one value"):
        shared_grid([first], other)
    for affine in (np.abs(LEFT_HANDED), LEFT_HANDED * [1, 1.02, 1, 1], LEFT_HANDED + np.eye(4, k=3)):
        with pytest.raises(InputError, match="voxel size, orientation or origin"):
            shared_grid([first, saved(other, values, affine)])
    with pytest.raises(InputError, match=r"b\.nii has \(6, 6, 5\) voxels"):
        shared_grid([first, saved(other, values[1:])])
