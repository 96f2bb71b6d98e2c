from wherediff.experiments.jobs import job, load
from wherediff.experiments.sweeps.table import tables
from wherediff.jobs.folder import write_csv
from wherediff.plumbing.scratch import replacing

with job(snakemake):
    joined = tables(snakemake.params.grid, snakemake.params.scenarios, map(load, snakemake.input))
    for table, path in zip(joined, (snakemake.output.results, snakemake.output.summary), strict=True):
        with replacing(path) as scratch:
            write_csv(table, scratch)
