from wherediff.experiments.jobs import job, load
from wherediff.report import style
from wherediff.report.cytometry import kernels_figure

with job(snakemake):
    style.save(kernels_figure(load(snakemake.input[0])), snakemake.output[0])
