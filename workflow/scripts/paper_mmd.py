from wherediff import two_sample_test
from wherediff.datasets.samples import Samples
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    samples: Samples = load(snakemake.input.data)
    test = two_sample_test(samples.x, samples.y, method="gaussian", rng=snakemake.params.seed, **snakemake.params.mmd)
    outcome = {"statistic": test.statistic, "pvalue": test.pvalue, "null_distribution": test.null_distribution}
    save(snakemake, outcome | {"bandwidth": test.details["bandwidth"], "witness": test.witness(samples.points)})
