from wherediff.datasets.scenes import simulate
from wherediff.experiments.jobs import job, save

with job(snakemake):
    save(snakemake, simulate(rng=snakemake.params.seed, **snakemake.params.data))
