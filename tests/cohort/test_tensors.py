from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.cohort.tensors import compare_tensors
from wherediff.datasets.brains import phantom, write_cohort
from wherediff.experiments.figures.mri import tensor_figure
from wherediff.plumbing.checks import InputError
from wherediff.readers.nifti import read_volume, write_volume
from wherediff.readers.sheet import read_sheet
from wherediff.report.style import save


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    lesion = write_cohort(folder, phantom(40), "anisotropy", elongation_factor=0)
    sheet = read_sheet(folder / "sheet.csv", group="group")
    return sheet, lesion, compare_tensors(sheet, threads=1)


def with_last_changed(sheet, path, change):
    values, affine = read_volume(sheet.files[-1])
    write_volume(path, change(values), affine)
    return replace(sheet, files=(*sheet.files[:-1], path))


def test_only_the_anisotropic_kernel_sees_rounder_tensors(cohort):
    _, lesion, result = cohort
    assert (result.n_labellings, result.smallest_pvalue) == (252, 2 / 252)
    strongest = result.tests["anisotropic"].witness.argmin()
    assert lesion.voxels[tuple(result.references[strongest])]
    assert result.significant("anisotropic")[strongest]
    assert not result.significant("isotropic").any()


def test_threads_and_storage_change_nothing(cohort, tmp_path):
    sheet, _, result = cohort
    compare_tensors(sheet, threads=2).save(tmp_path / "r.h5")
    loaded = wd.load(tmp_path / "r.h5")
    assert (loaded.verdict, loaded.summary, loaded.settings) == ("localised", result.summary, result.settings)
    for table in ("regions", "measures", "subjects"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(result, table), check_dtype=False)
    for kernel, test in loaded.tests.items():
        np.testing.assert_equal(vars(test), vars(result.tests[kernel]))


def test_exported_maps_lie_where_the_table_says(cohort, tmp_path):
    result = cohort[2]
    result.export(tmp_path)
    table = pd.read_csv(tmp_path / "references.csv")
    values, affine = read_volume(tmp_path / "anisotropic_pvalue.nii.gz")
    voxels = np.linalg.solve(affine, table.assign(one=1)[["x", "y", "z", "one"]].T)[:3].round().astype(int)
    np.testing.assert_allclose(values[tuple(voxels)], result.tests["anisotropic"].pvalues, rtol=1e-6)
    assert np.isfinite(values).sum() == len(table)
    assert np.array_equal(table[["x", "y", "z"]], table[["i", "j", "k"]] * [-2, 2, 2])


def test_a_mask_limits_the_references(cohort, tmp_path):
    sheet, _, result = cohort
    write_volume(tmp_path / "mask.nii", np.indices(result.anatomy.shape)[1] >= 18, result.affine)
    assert compare_tensors(sheet, mask=tmp_path / "mask.nii").references[:, 1].min() == 20
    write_volume(tmp_path / "mask.nii", np.zeros(result.anatomy.shape), result.affine)
    with pytest.raises(InputError, match="no reference"):
        compare_tensors(sheet, mask=tmp_path / "mask.nii")


def test_what_one_subject_lacks_is_left_out_and_the_figure_says_so(cohort, tmp_path):
    sheet, _, whole = cohort
    sheet = with_last_changed(sheet, tmp_path / "a.nii", lambda v: np.where(np.arange(26)[:, None] < 13, np.nan, v))
    result = compare_tensors(sheet)
    assert result.n_left_out == len(whole.references) - len(result.references) > 0
    figure = tensor_figure(replace(result, settings=result.settings | {"names": ["_a", r"$\b$"]}), r"$\c$")
    assert figure.get_suptitle().endswith(f"not measured in all: {result.n_left_out}")
    assert [text.get_text() for text in figure.axes[2].get_legend().get_texts()] == ["_a", r"$\b$"]
    save(figure, tmp_path / "maps.png")


def test_a_volume_in_another_unit_is_named(cohort, tmp_path):
    with pytest.raises(InputError, match=r"a\.nii has a typical diffusivity of 0\.\d+, far from 0\.001"):
        compare_tensors(with_last_changed(cohort[0], tmp_path / "a.nii", lambda values: 1000 * values))


@pytest.mark.parametrize("option", [{"step": 1}, {"diffusivity": 0}, {"alpha": 1}, {"order": "ants"}])
def test_a_bad_option_is_named(cohort, option):
    with pytest.raises(InputError, match=f"{next(iter(option))} must"):
        compare_tensors(cohort[0], **option)


def test_a_stage_file_of_format_1_opens_as_a_result(tmp_path):
    path = Path(__file__).parents[1] / "formats/1/tensors.h5"
    result = wd.load(path)
    assert [test.pvalue for test in result.tests.values()] == [2 / 252] * 2
    assert (result.verdict, result.pvalue) == ("localised", 4 / 252)
    assert result.subjects["group"].tolist() == ["healthy"] * 5 + ["sick"] * 5
    assert result.regions["n_references"].sum() == result.significant().sum() > 0
    assert phantom(24).ball_in_white_matter(10)[tuple(result.regions.loc[0, ["i", "j", "k"]])]
    result.report(tmp_path / "report.html")
    assert "healthy and sick differ in 1 region" in (tmp_path / "report.html").read_text()
    result.save(tmp_path / "again.h5")
    assert wd.load(tmp_path / "again.h5").summary == result.summary
