from wherediff.experiments.beside_paper import SideBySide, claims_of
from wherediff.experiments.claims import write_claims
from wherediff.experiments.jobs import job, save

with job(snakemake):
    params, model = snakemake.params, snakemake.wildcards.model
    draws = [SideBySide.of(model, params.model, params.estimator, seed) for seed in params.seeds]
    write_claims(snakemake.output.claims, claims_of(model, draws))
    save(snakemake, draws[0].shown(), snakemake.output.shown)
