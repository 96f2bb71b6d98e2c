from wherediff import Landscape
from wherediff.datasets.cytometry import SimulatedCohort
from wherediff.experiments.claims import write_claims
from wherediff.experiments.cytometry import chain_claims, group_claims, region_claim
from wherediff.experiments.jobs import job, load

with job(snakemake):
    name, params, result = f"cohort: {snakemake.wildcards.cytometry}", snakemake.params, load(snakemake.input.result)
    claims = group_claims(name, result)
    if params.recipe:
        cohort = SimulatedCohort(seed=params.seed, **params.recipe)
        claims.append(region_claim(name, result, cohort))
    if snakemake.input.chain:
        landscape: Landscape = load(snakemake.input.chain[1])
        clusters = {level: landscape.clusters(delta_max=level, rho=params.rho) for level in params.delta_max}
        claims += chain_claims(name, load(snakemake.input.chain[0]), clusters, cohort)
    write_claims(snakemake.output[0], claims)
