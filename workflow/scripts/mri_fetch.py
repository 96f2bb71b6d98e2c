from wherediff.datasets.fetch import fetch
from wherediff.experiments.jobs import job

with job(snakemake):
    local = f"dti_tractor/{snakemake.wildcards.file}"
    fetch(snakemake.params.address, snakemake.params.sha256, snakemake.output[0], local=local)
