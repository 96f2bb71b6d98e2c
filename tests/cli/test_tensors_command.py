import re
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.datasets.brains import phantom
from wherediff.jobs.outputs import TENSOR_FILES
from wherediff.readers import read_sheet
from wherediff.readers.nifti import read_tensors, read_volume, write_volume
from wherediff.report.tensor_charts import slices

TEMPLATE = phantom(24)
LESION = TEMPLATE.ball_in_white_matter(9)
DOSES = np.arange(12) % 3


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Simulated: the tensors in a ball keep all of their elongation at dose 0, half at dose 1 and none at dose 2."""
    folder, generator = tmp_path_factory.mktemp("volumes"), np.random.default_rng(0)
    for number, dose in enumerate(DOSES):
        brain = TEMPLATE.subject(generator).scaled(LESION, elongation=1 - dose / 2)
        space = {"qform": brain.affine, "qform_code": 1, "sform_code": 4, "unit": 2}
        write_volume(folder / f"{number:02}.nii", np.moveaxis(brain.tensors().components, 0, 3), brain.affine, space)
    columns = {
        "file": [f"{number:02}.nii" for number in range(12)],
        "dose": 10**DOSES,
        "arm": np.take(["none", "low", "high"], DOSES),
        "odd": np.take(["=1+1", "<script>", ""], np.minimum(DOSES, 1) + (np.arange(12) == 11)),
        "person": np.arange(12) // 3,
        "twice": DOSES + 3 * (np.arange(12) // 6),
        "age": generator.normal(50, 9, 12).round(),
        "score": DOSES + np.arange(12) / 100,
        "half": np.arange(12) // 6,
    }
    pd.DataFrame(columns).to_csv(folder / "sheet.csv", index=False)
    return folder / "sheet.csv"


def test_the_folder_holds_what_the_volumes_give(run, sheet):
    done = run("tensors", sheet, "--group", "arm", "--levels", "none", "high")
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(TENSOR_FILES)
    assert done.summary["verdict"] == "localised" and done.summary["n_subjects"] == {"none": 4, "high": 4}
    assert done.summary["pvalue"] == wd.load("out/result.h5").pvalue == 2 / 70
    assert "All 70 ways" in done.out and "are in another group are left out: 4" in done.out

    references, region = pd.read_csv("out/references.csv").query("region == 0"), done.summary["regions"][0]
    assert LESION[region["i"], region["j"], region["k"]] and region["n_references"] == len(references)
    assert np.sum(read_volume("out/region.nii.gz")[0] == 0) == len(references)
    voxels = np.moveaxis(np.indices(LESION.shape), 0, 3)
    balls = [np.linalg.norm(voxels - place, axis=3) < 5 for place in references[["i", "j", "k"]].to_numpy()]
    measures = pd.read_csv("out/measures.csv").query("region == 0")
    for file in measures.itertuples():
        anisotropy = read_tensors(sheet.parent / file.subject).anisotropy()
        assert file.fa == pytest.approx(np.mean([np.nanmean(anisotropy[ball]) for ball in balls]), rel=1e-5)
    means = measures.groupby("group")["fa"].mean()
    assert region["fa_shift"] == pytest.approx(means["high"] - means["none"])
    assert f"high against none: FA \N{MINUS SIGN}{-region['fa_shift']:.3f}" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("arm", "high, low and none differ in"),
        ("arm --subject person", "shuffled within subjects"),
        ("arm --levels none low high --trend", "the highest arm against the lowest arm, FA \N{MINUS SIGN}"),
        ("dose --trend --adjust age", "Allowed for age"),
        ("dose --trend --subject twice", "2 of dose = 100"),
        ("dose --trend --strata half", "The tensors change with dose in 1 region"),
        ("score --trend", "1 of score = 0.03"),
        ("arm --pair person", "shuffled within pairs"),
    ],
)
def test_every_design_reaches_the_report(run, sheet, options, said):
    done = run("tensors", sheet, "--permutations", 999, "--group", *options.split())
    assert said in done.out
    assert done.summary["summary"] in Path("out/report.html").read_text()
    region = done.summary["regions"][0]
    assert LESION[region["i"], region["j"], region["k"]]


def test_too_few_subjects_are_not_called_alike(run, sheet):
    done = run("tensors", sheet, "--group", "arm", "--levels", "none", "high", "--subject", "twice")
    assert done.summary["verdict"] == "none" and done.summary["n_subjects"] == {"none": 2, "high": 2}
    assert "too few subjects" in done.out and "too few subjects" in Path("out/report.html").read_text()


def test_a_row_with_no_group_is_counted_and_names_stay_text(run, sheet):
    done = run("tensors", sheet, "--group", "odd")
    assert [(row["kind"], row["count"]) for row in done.summary["left_out"]] == [("subjects", 1)]
    page = Path("out/report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page and "<dt>1 volume</dt>" in page
    assert set(pd.read_csv("out/measures.csv")["group"]) == {"'=1+1", "<script>"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("arm --trend", "in the levels option"),
        ("arm --names a b", "2 names for 3 groups"),
        ("arm --mask absent.nii", "absent.nii"),
        ("arm --levels none high --subject half --adjust age", "age"),
        ("arm --strata dose", "strata"),
        ("arm --permutations 0", "permutations must"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, sheet, options, cause):
    done = run("tensors", sheet, "--group", *options.split())
    assert done.status == 2 and re.search(cause, done.errors[0]) and not Path("out").exists()


def test_slices_are_the_same_however_the_files_lay_out_their_axes(sheet):
    result = wd.compare_tensors(read_sheet(sheet, group="arm"), n_resamples=99)
    turned = nibabel.Nifti1Image(result.anatomy, result.affine).as_reoriented([[2, -1], [0, 1], [1, -1]])
    moved = np.rint(nibabel.affines.apply_affine(np.linalg.solve(turned.affine, result.affine), result.references))
    other = replace(result, anatomy=turned.get_fdata(dtype="f4"), affine=turned.affine, references=moved.astype(int))
    views = slices(result, result.references[7])
    assert views == slices(other, other.references[7])
    # The phantom's first axis runs from right to left, so voxel i is drawn that far from the right edge.
    shown = result.references[result.references[:, 2] == result.references[7, 2]]
    assert [left for _, left, _ in views[0].marks] == (2 * (23.5 - shown[:, 0])).tolist()
    assert [top for _, _, top in views[0].marks] == (2 * (23.5 - shown[:, 1])).tolist()


def test_the_maps_of_a_stored_result_are_in_the_volumes_space(sheet, tmp_path):
    wd.compare_tensors(read_sheet(sheet, group="arm"), n_resamples=19).save(tmp_path / "result.h5")
    wd.load(tmp_path / "result.h5").export(tmp_path)
    header = nibabel.load(tmp_path / "pvalue.nii.gz").header
    assert (header["qform_code"], header["sform_code"]) == (1, 4)
    np.testing.assert_allclose(header.get_qform(), header.get_sform(), atol=1e-5)
