from pathlib import Path

from wherediff.datasets.cytometry import SimulatedCohort
from wherediff.experiments.jobs import job

with job(snakemake):
    cohort = SimulatedCohort(seed=snakemake.params.seed, **snakemake.params.recipe)
    cohort.write_subjects(snakemake.output[0])
    cohort.write_sheet(Path(snakemake.output[0], "sheet.csv"))
