"""Comparisons declared in YAML."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from wherediff.cli import main
from wherediff.cli.arguments import build_parser

ROOT = Path(__file__).parents[2]
EXAMPLE = yaml.safe_load((ROOT / "config/study.example.yaml").read_text())


@pytest.fixture(scope="module")
def study(workflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, pixels in zip("ab", np.random.default_rng(0).integers(0, 255, (2, 20, 20), np.uint8), strict=True):
        Image.fromarray(pixels).save(folder / f"{name}.png")
    config = EXAMPLE | {"comparisons": EXAMPLE["comparisons"] | {"scene": {"images": ["a.png", "b.png"]}}}
    workflow.run(folder, config)
    return folder, config


def test_the_example_runs_alone_and_agrees_with_the_command(study, monkeypatch):
    monkeypatch.chdir(study[0])
    assert {path.name for path in Path("results").iterdir() if path.is_dir()} == {"comparisons"}
    assert 'href="comparisons/high_dose/report.html"' in Path("results/index.html").read_text()
    assert Path("results/comparisons/scene/overlay_b.png").exists()
    for name in EXAMPLE["comparisons"]:
        first = json.loads(Path(f"results/comparisons/{name}/summary.json").read_text())["regions"][0]
        assert (first["enriched"], "CD69 >" in first["description"]) == ("y", True)
    main(["compare", *EXAMPLE["comparisons"]["before_after"]["files"], "--out", "by_hand"])
    assert Path("by_hand/summary.json").read_text() == Path("results/comparisons/before_after/summary.json").read_text()


def test_a_change_reruns_one_comparison_and_a_bad_one_keeps_its_result(workflow, study):
    folder, config = study
    earlier = {path: path.read_bytes() for path in folder.glob("results/comparisons/*/*")}
    changed = config["comparisons"] | {"high_dose": config["comparisons"]["high_dose"] | {"group": "arms"}}
    output = workflow.run(folder, config | {"comparisons": changed}, fails=True)
    assert "Did you mean 'arm'?" in output
    assert re.search(r"comparisons_tables +1\n", output)
    assert {path: path.read_bytes() for path in earlier} == earlier


def test_a_misspelt_key_is_named(workflow, tmp_path):
    config = {"comparisons": {"mine": {"files": ["a.csv"], "gruop": "arm"}}}
    output = workflow.run(tmp_path, config, "--dry-run", fails=True)
    assert re.search("comparisons.mine.*gruop", output)


@pytest.mark.parametrize(("command", "branch"), [("compare", "else"), ("images", "then")])
def test_the_schema_has_the_commands_options(command, branch, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    flags = {flag.replace("-", "_") for flag in re.findall(r"^  --([\w-]+)", capsys.readouterr().out, re.MULTILINE)}
    schema = yaml.safe_load((ROOT / "workflow/schemas/comparisons.schema.yaml").read_text())
    keys = set(schema["additionalProperties"][branch]["properties"])
    assert keys - {"files", "images"} == flags - {"overwrite", "threads", "fail_above", "fail_share"}
