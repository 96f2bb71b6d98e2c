from wherediff.cohort.comparison import Cohort
from wherediff.experiments.cytometry import equal_draws
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    cohort: Cohort
    cohort, summariser = load(snakemake.input.plan)
    cells, seed = snakemake.params.cells, snakemake.params.seed
    save(snakemake, equal_draws(cohort, summariser, cells, seed))
