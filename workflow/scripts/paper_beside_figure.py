from wherediff.experiments.figures.beside_paper import side_by_side_figure
from wherediff.experiments.jobs import job, load
from wherediff.report import style

with job(snakemake):
    style.save(side_by_side_figure(load(snakemake.input[0])), snakemake.output[0])
