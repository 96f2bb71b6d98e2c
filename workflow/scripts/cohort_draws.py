from wherediff.cli.study import Study
from wherediff.experiments.cytometry import equal_draws
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    study, plan = load(snakemake.input.plan)
    cells, seed = snakemake.params.cells, snakemake.params.seed
    save(snakemake, equal_draws(plan, lambda index: Study.rows(study, index)[0], cells, seed))
