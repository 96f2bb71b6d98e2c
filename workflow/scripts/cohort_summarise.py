from wherediff.cli.study import Study
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    study, plan = load(snakemake.input.plan)
    subjects = range(int(snakemake.wildcards.first) - 1, int(snakemake.wildcards.last))
    save(snakemake, Study.summarise(study, plan, subjects))
