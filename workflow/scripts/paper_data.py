from wherediff.datasets.generators import generate
from wherediff.experiments.jobs import job, save

with job(snakemake):
    save(snakemake, generate(snakemake.wildcards.model, rng=snakemake.params.seed, **snakemake.params.data))
