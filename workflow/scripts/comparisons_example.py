from wherediff.datasets.example import example_tables
from wherediff.experiments.jobs import job
from wherediff.plumbing.scratch import replacing

with job(snakemake), replacing(snakemake.output[0]) as scratch:
    example_tables()[snakemake.wildcards.table].to_csv(scratch, index=False)
