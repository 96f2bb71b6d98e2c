from wherediff import estimate_discrepancy
from wherediff.datasets.samples import Samples
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    samples: Samples = load(snakemake.input.data)
    save(snakemake, estimate_discrepancy(samples.x, samples.y, rng=snakemake.params.seed, **snakemake.params.estimator))
