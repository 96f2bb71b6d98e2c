"""A small real run of the workflow, and what it then does and does not repeat."""

import re
import shutil
from pathlib import Path

import pytest

from wherediff import store
from wherediff.experiments.claims import read_claims

ROOT = Path(__file__).parents[2]
DRAWN = {"paper_figure", "paper_beside_figure", "gather_index"}
CLAIMED = {"paper_claims", "paper_beside", "gather_claims"}
SMALL = {
    "seeds": 2,
    "paper": {
        "mmd": {"n_resamples": 199},
        "models": {"mixtures": None, "mixsim": None, "digits": None},
        "scenes": {"simulated": {"data": {"size": 64}}},
    },
}


@pytest.fixture(scope="module")
def finished(workflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    workflow.run(folder, SMALL)
    return folder


def test_the_run_ends_in_claims_and_a_page_whose_figures_exist(finished):
    claims = read_claims(finished / "results/claims.csv")
    assert {claim.experiment for claim in claims} == {"crenels", "simulated scene"}
    assert all(claim.holds for claim in claims if "the paper's procedure" not in claim.claim)
    figures = re.findall(r'<img src="(.+?)"', (finished / "results/index.html").read_text())
    assert [(finished / "results" / figure).read_bytes()[1:4] for figure in figures] == [b"PNG"] * 3


def test_a_stage_records_what_made_it(finished):
    stored = store.read(finished / "results/paper/crenels/mmd.h5")
    assert stored.parameters["mmd"] == {"n_resamples": 199}
    assert stored.seed == stored.parameters["seed"] != store.read(finished / "results/paper/crenels/data.h5").seed
    assert len(stored.content["null_distribution"]) == 199


def test_a_second_run_does_nothing(workflow, finished):
    assert workflow.planned(finished, SMALL) == set()


def test_a_new_threshold_reuses_the_landscape(workflow, finished):
    config = SMALL | {"paper": SMALL["paper"] | {"models": SMALL["paper"]["models"] | {"crenels": {"rho": 0.05}}}}
    assert workflow.planned(finished, config) == CLAIMED | DRAWN


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        (["report/style.py", "twosample/classifier.py", "datasets/digits.py"], {"paper_scene_figure", *DRAWN}),
        (["twosample/gaussian.py"], {"paper_mmd", *CLAIMED, *DRAWN}),
    ],
)
def test_an_edit_to_the_library_reruns_only_what_depends_on_it(workflow, finished, tmp_path, modules, expected):
    assert workflow.planned(finished, SMALL, library=workflow.edited_library(tmp_path, *modules)) == expected


def test_snakemakes_report_has_the_captions(workflow, finished):
    workflow.run(finished, SMALL, "--report", "report.html")
    assert "cut by delta_max (dashed)" in (finished / "report.html").read_text()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"papr": {}}, "Unknown config key 'papr'"),
        ({"paper": {"models": {"digits": {"graphk": 5}}}}, "'paper.models.digits'.*'graphk' was unexpected"),
    ],
)
def test_a_misspelt_key_is_named(workflow, tmp_path, config, message):
    assert re.search(message, workflow.run(tmp_path, config, "--dry-run", fails=True))


def test_every_rule_hashes_the_script_that_it_runs():
    for path in (ROOT / "workflow/rules").rglob("*.smk"):
        preamble, *rules = re.split(r"^ *(?:rule|checkpoint)\b", path.read_text(), flags=re.MULTILINE)
        for rule in rules:
            # A download is fixed by its checksum, and no edit or upgrade should repeat it.
            for script in set(re.findall(r'/scripts/(.+?)"', rule)) - {"fetch_files.py"}:
                assert re.search(rf'code[(,]\s*"{script}"', preamble + rule), f"{path.name}: {script}"


def test_the_manuals_new_part_runs_alone_beside_a_broken_one(workflow, tmp_path):
    root = tmp_path / "copy"
    for name in ("workflow", "config"):
        shutil.copytree(ROOT / name, root / name)
    for path in (ROOT / "Snakefile", ROOT / "environment.yml"):
        shutil.copy(path, root)
    (root / "workflow/rules/paper.smk").write_text("raise ValueError")
    manual = (ROOT / "docs/workflow.md").read_text()
    for path, text in re.findall(r"`(workflow/\S*demo\S*)`[^`]*?\n```\w+\n(.*?)```", manual, re.DOTALL):
        (root / path).write_text(text)
    workflow.run(tmp_path, {"demo": {"n": 2000}}, root=root)
    assert [(claim.experiment, claim.holds) for claim in read_claims(tmp_path / "results/claims.csv")] == [
        ("demo", True)
    ]
