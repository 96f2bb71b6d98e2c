"""The share of a sweep's processor time that is not spent on its 1,000 small runs.

Those are timed again in one process that has already imported and loaded all that they need.
"""

import json
import resource
import tempfile
import time
from pathlib import Path

from interfaces import ROOT, run

from wherediff.experiments.sweeps.batch import run_batch
from wherediff.experiments.sweeps.plan import plan
from wherediff.plumbing.runtime import use_threads

SWEEP = {
    "method": "paper",
    "data": "mixtures",
    "settings": {"n_x": 3000, "n_y": 3000},
    "grid": {"exponent": [0.4, 0.45, 0.5, 0.55, 0.6, 0.62, 0.65, 0.67, 0.7, 0.75], "resamples": [6, 8, 10, 12, 14]},
    "replicates": 20,
    "batches": 4,
}


def runs_alone(scratch: Path) -> float:
    batches = plan(SWEEP, lambda *modules: "").batches
    with use_threads(1):
        run_batch(next(iter(batches.values()))[:1], 0, scratch / "warm" / "0-of-1.h5")
        started = time.process_time()
        for name, draws in batches.items():
            run_batch(draws, 0, scratch / f"{name}.h5")
    return time.process_time() - started


def whole_sweep(scratch: Path) -> float:
    (scratch / "sweep.yaml").write_text(json.dumps({"sweeps": {"small": SWEEP}}))
    options = ["--directory", scratch, "--cores", "all", "--configfile", scratch / "sweep.yaml"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run("snakemake", "--snakefile", ROOT / "Snakefile", *options)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        runs, whole = runs_alone(Path(folder)), whole_sweep(Path(folder))
    print(f"Runs: {runs:.1f} core-seconds. The sweep: {whole:.1f}. Overhead: {1 - runs / whole:.0%}.")
