"""A small real sweep: what a change repeats, and what a fault leaves behind."""

import copy
import re
import shutil
import time

import psutil
import pytest

SWEEP = {
    "sweeps": {
        "small": {
            "data": "arc",
            "grid": {"bandwidth": [0.02, 0.1], "method": ["gaussian", "ks"]},
            "replicates": 3,
            "batches": 1,
        }
    }
}
TABLE = "results/sweeps/small/results.csv"
BATCH = "results/sweeps/small/batches/1-of-1.h5"

# Every Python that a run starts imports this. It halts the job that writes the batch, with half of the file on disk.
HALT = """
import os, pathlib, time

def halt(descriptor, fsync=os.fsync):
    if any(pathlib.Path("results/sweeps/small/batches").glob(".*")):
        os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
        pathlib.Path("halted").touch()
        time.sleep(120)
    fsync(descriptor)

os.fsync = halt
"""


def computed_and_reused(folder):
    log = (folder / "logs/sweeps/small/1-of-1.log").read_text()
    return tuple(map(int, re.search(r"Computed (\d+) rows.*reused (\d+)", log).groups()))


@pytest.fixture(scope="module")
def finished(workflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    workflow.run(folder, SWEEP)
    return folder


@pytest.fixture
def again(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "again")


def test_a_sweep_ends_in_a_table_and_a_plot_and_is_then_done(workflow, finished):
    lines = (finished / TABLE).read_text().replace('"', "").splitlines()
    assert lines[0] == "bandwidth,method,replicate,pvalue,rejected,statistic"
    scenarios = ["0.02,gaussian", ",ks", "0.1,gaussian"]
    assert [line.rsplit(",", 3)[0] for line in lines[1:]] == [
        f"{scenario},{n}" for scenario in scenarios for n in range(3)
    ]
    assert (finished / "results/sweeps/small/plot.png").read_bytes()[1:4] == b"PNG"
    assert workflow.planned(finished, SWEEP) == set()


def test_a_new_value_computes_only_its_scenarios_and_moves_no_number(workflow, finished, again):
    config = copy.deepcopy(SWEEP)
    config["sweeps"]["small"]["grid"]["bandwidth"].insert(0, 0.01)
    workflow.run(again, config, TABLE)
    assert computed_and_reused(again) == (3, 9)
    assert set((again / TABLE).read_text().splitlines()) > set((finished / TABLE).read_text().splitlines())


def test_editing_the_plot_or_an_unused_method_recomputes_nothing(workflow, finished, tmp_path):
    library = workflow.edited_library(
        tmp_path, "experiments/figures/sweeps.py", "twosample/classifier.py", "datasets/mixsim.py"
    )
    assert workflow.planned(finished, SWEEP, library=library) == {"sweeps_figure", "gather_index"}


def test_editing_a_method_recomputes_only_its_scenarios(workflow, again, tmp_path):
    workflow.run(again, SWEEP, BATCH, library=workflow.edited_library(tmp_path, "twosample/ks.py"))
    assert computed_and_reused(again) == (3, 6)


def test_a_run_killed_in_mid_write_resumes_to_the_same_table_on_two_cores(workflow, finished, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HALT)
    with workflow.start(tmp_path, SWEEP, cores=2, library=tmp_path, cold=True) as run:
        while run.poll() is None and not (tmp_path / "halted").exists():
            time.sleep(0.05)
        assert run.poll() is None, run.stdout.read()
        for process in [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]:
            process.kill()
    assert [".partial." in path.name for path in (tmp_path / BATCH).parent.iterdir()] == [True]

    workflow.run(tmp_path, SWEEP, "--unlock")
    workflow.run(tmp_path, SWEEP, TABLE, "--rerun-incomplete", cores=2)
    assert "threads=2" in (tmp_path / "logs/sweeps/small/1-of-1.log").read_text()
    assert computed_and_reused(tmp_path) == (0, 9)
    assert (tmp_path / TABLE).read_bytes() == (finished / TABLE).read_bytes()
    assert not list(tmp_path.rglob("*.partial.*"))


def test_a_truncated_stage_is_named(workflow, again):
    (again / BATCH).write_bytes((again / BATCH).read_bytes()[:2000])
    assert f"sweeps_table: {BATCH} is truncated" in workflow.run(again, SWEEP, TABLE, fails=True)


def test_a_misspelt_parameter_stops_the_run_before_any_job(workflow, tmp_path):
    config = {"sweeps": {"mine": {"data": "arc", "method": "gaussian", "grid": {"bandwith": [1]}}}}
    output = workflow.run(tmp_path, config, fails=True)
    assert re.search("sweep 'mine': unknown parameter 'bandwith'.*Did you mean 'bandwidth'", output)
    assert not (tmp_path / "logs").exists()


def test_a_bad_value_is_named_and_a_retry_asks_for_twice_as_much(workflow, tmp_path):
    config = {"sweeps": {"mine": {"data": "arc", "method": "ks", "grid": {"delta": [-1]}, "replicates": 1}}}
    output = workflow.run(tmp_path, config, "--retries=1", fails=True)
    assert "arc with {'delta': -1}: delta must be a number from 0 to 1" in output
    for resource in ("mem_mb", "runtime"):
        first, second = map(int, re.findall(rf"resources: .*\b{resource}=(\d+)", output))
        assert second == 2 * first


@pytest.mark.parametrize(("upgraded", "first"), [("numpy", "sweeps_batch"), ("matplotlib", "sweeps_figure")])
def test_an_upgrade_reruns_what_imports_the_library(workflow, finished, tmp_path, upgraded, first):
    (tmp_path / f"{upgraded}-99.dist-info").mkdir()
    (tmp_path / f"{upgraded}-99.dist-info/METADATA").write_text(f"Name: {upgraded}\nVersion: 99\n")
    stages = ["sweeps_batch", "sweeps_table", "sweeps_figure", "gather_index"]
    assert workflow.planned(finished, SWEEP, library=tmp_path) == {*stages[stages.index(first) :]}
