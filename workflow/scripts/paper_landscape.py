from wherediff import Landscape
from wherediff.datasets.samples import Samples
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    samples: Samples = load(snakemake.input.data)
    save(snakemake, Landscape.of_points(load(snakemake.input.discrepancy), samples.points, snakemake.params.graph_k))
