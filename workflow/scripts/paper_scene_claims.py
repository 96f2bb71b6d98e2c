from wherediff.experiments.claims import write_claims
from wherediff.experiments.jobs import job, load
from wherediff.experiments.satellite import simulated_claims, taizhou_claims

with job(snakemake):
    claims = {"simulated": simulated_claims, "taizhou": taizhou_claims}[snakemake.wildcards.scene]
    write_claims(snakemake.output[0], claims(load(snakemake.input.data), load(snakemake.input.result)))
