from wherediff.cohort.comparison import Cohort
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    cohort, summariser = load(snakemake.input.plan)
    subjects = range(int(snakemake.wildcards.first) - 1, int(snakemake.wildcards.last))
    save(snakemake, Cohort.summarise(cohort, summariser, subjects))
