from wherediff.experiments.jobs import job, save
from wherediff.jobs.subjects import cohort_of

with job(snakemake):
    options = dict(snakemake.params.options)
    cohort = cohort_of(options.pop("sheet"), **options)
    save(snakemake, (cohort, cohort.summariser()))
