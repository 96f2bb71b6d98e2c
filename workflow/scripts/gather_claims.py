from wherediff.experiments.claims import read_claims, write_claims
from wherediff.experiments.jobs import job

with job(snakemake):
    write_claims(snakemake.output[0], read_claims(*snakemake.input))
