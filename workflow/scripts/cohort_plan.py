from wherediff.cli.study import Study
from wherediff.experiments.jobs import job, save

with job(snakemake):
    options = dict(snakemake.params.options)
    study = Study.of(options.pop("sheet"), **options)
    save(snakemake, (study, study.plan()))
