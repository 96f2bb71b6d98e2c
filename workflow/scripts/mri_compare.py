from pathlib import Path

from wherediff.cohort.tensors import compare_tensors
from wherediff.experiments.jobs import job, save
from wherediff.readers.sheet import read_sheet

with job(snakemake):
    params = snakemake.params
    result = compare_tensors(read_sheet(**params.sheet), rng=params.seed, **params.compare)
    save(snakemake, result)
    result.export(Path(snakemake.output[0]).parent)
