from wherediff import Landscape
from wherediff.datasets.samples import Samples
from wherediff.experiments.figures.panels import landscape_figure
from wherediff.experiments.jobs import job, load
from wherediff.report import style

with job(snakemake):
    samples: Samples = load(snakemake.input.data)
    landscape: Landscape = load(snakemake.input.landscape)
    rho, witness = snakemake.params.rho, load(snakemake.input.mmd)["witness"]
    clusters = {level: landscape.clusters(delta_max=level, rho=rho) for level in snakemake.params.delta_max}
    figure = landscape_figure(samples.points, samples.in_y, landscape.delta, witness, landscape.diagram, clusters, rho)
    style.save(figure, snakemake.output[0])
