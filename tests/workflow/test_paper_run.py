"""A small real run of the workflow, and what it then does and does not repeat."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from wherediff import store
from wherediff.experiments.claims import read_claims

ROOT = Path(__file__).parents[2]
SMALL = {
    "paper": {
        "mmd": {"n_resamples": 199},
        "models": {"mixtures": None, "mixsim": None, "digits": None},
        "scenes": {"simulated": {"data": {"size": 64}}},
    }
}


def snakemake(folder, config, *arguments, root=ROOT, library=None):
    """Return the exit status and the output."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "-s", root / "Snakefile", "-c1", "--configfile=config.yaml"]
    environment = os.environ | ({"PYTHONPATH": str(library)} if library else {})
    done = subprocess.run([*command, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def planned(folder, config=SMALL, **options):
    """Return the rules that a run would start."""
    status, output = snakemake(folder, config, "--dry-run", **options)
    assert status == 0, output
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    status, output = snakemake(folder, SMALL)
    assert status == 0, output
    return folder


def test_the_run_ends_in_claims_and_a_page_whose_figures_exist(finished):
    claims = read_claims(finished / "results/claims.csv")
    assert {claim.experiment for claim in claims} == {"crenels", "simulated scene"}
    assert all(claim.holds for claim in claims)
    figures = re.findall(r'<img src="(.+?)"', (finished / "results/index.html").read_text())
    assert [(finished / "results" / figure).read_bytes()[1:4] for figure in figures] == [b"PNG"] * 2


def test_a_stage_records_what_made_it(finished):
    stored = store.read(finished / "results/paper/crenels/mmd.h5")
    assert stored.parameters["mmd"] == {"n_resamples": 199}
    assert stored.seed == stored.parameters["seed"] != store.read(finished / "results/paper/crenels/data.h5").seed
    assert len(stored.content["null_distribution"]) == 199


def test_a_second_run_does_nothing(finished):
    assert planned(finished) == set()


def test_a_new_threshold_reuses_the_landscape(finished):
    config = {"paper": SMALL["paper"] | {"models": SMALL["paper"]["models"] | {"crenels": {"rho": 0.05}}}}
    assert planned(finished, config) == {"paper_claims", "paper_figure", "gather_claims", "gather_index"}


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        (["report/plots.py", "twosample/classifier.py", "datasets/digits.py"], {"paper_figure", "gather_index"}),
        (["twosample/gaussian.py"], {"paper_mmd", "paper_claims", "paper_figure", "gather_claims", "gather_index"}),
    ],
)
def test_an_edit_to_the_library_reruns_only_what_depends_on_it(finished, tmp_path, modules, expected):
    shutil.copytree(ROOT / "src/wherediff", tmp_path / "wherediff", ignore=shutil.ignore_patterns("__pycache__"))
    for module in modules:
        with (tmp_path / "wherediff" / module).open("a") as file:
            file.write("EDITED = True\n")
    assert planned(finished, library=tmp_path) == expected


def test_snakemakes_report_has_the_captions(finished):
    status, output = snakemake(finished, SMALL, "--report", "report.html")
    assert status == 0, output
    assert "cut by delta_max (dashed)" in (finished / "report.html").read_text()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"papr": {}}, "Unknown config key 'papr'"),
        ({"paper": {"models": {"digits": {"graphk": 5}}}}, "'paper.models.digits'.*'graphk' was unexpected"),
    ],
)
def test_a_misspelt_key_is_named(tmp_path, config, message):
    status, output = snakemake(tmp_path, config, "--dry-run")
    assert status != 0
    assert re.search(message, output)


def test_every_rule_hashes_the_script_that_it_runs():
    for rules in (ROOT / "workflow/rules").glob("*.smk"):
        for rule in re.split(r"^ *(?:rule|checkpoint) ", rules.read_text(), flags=re.MULTILINE)[1:]:
            for script in re.findall(r'"\.\./scripts/(.+?)"', rule):
                assert re.search(rf'code\(\s*"{script}"', rule), f"{rules.name}: {rule.split(':')[0]}"


def test_the_manuals_new_part_runs_alone_beside_a_broken_one(tmp_path):
    root = tmp_path / "copy"
    for name in ("workflow", "config"):
        shutil.copytree(ROOT / name, root / name)
    for path in (ROOT / "Snakefile", *ROOT.glob("environment.yml")):
        shutil.copy(path, root)
    (root / "workflow/rules/paper.smk").write_text("raise ValueError")
    manual = (ROOT / "docs/workflow.md").read_text()
    for path, text in re.findall(r"`(workflow/\S*demo\S*)`[^`]*?\n```\w+\n(.*?)```", manual, re.DOTALL):
        (root / path).write_text(text)
    status, output = snakemake(tmp_path, {"demo": {"n": 2000}}, root=root)
    assert status == 0, output
    assert [(claim.experiment, claim.holds) for claim in read_claims(tmp_path / "results/claims.csv")] == [
        ("demo", True)
    ]
