from pathlib import Path

from wherediff.experiments.jobs import job, save
from wherediff.experiments.sweeps.batch import run_batch

with job(snakemake):
    output = Path(snakemake.output[0])
    # Not an output of the rule, since Snakemake deletes those before a rerun.
    kept = output.parents[1] / "kept" / output.name
    save(snakemake, run_batch(snakemake.params.draws, snakemake.params.seed, kept))
