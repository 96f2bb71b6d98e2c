from wherediff.datasets.scenes import read_taizhou
from wherediff.experiments.jobs import job, save

with job(snakemake):
    save(snakemake, read_taizhou(**snakemake.input))
