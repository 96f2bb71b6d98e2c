from wherediff.experiments.claims import write_claims
from wherediff.experiments.cytometry_checks import run_check
from wherediff.experiments.jobs import job

with job(snakemake):
    claims = run_check(snakemake.wildcards.check, seed=snakemake.params.seed, **snakemake.params.sizes)
    write_claims(snakemake.output[0], claims)
