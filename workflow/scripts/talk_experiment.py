from importlib import import_module

from wherediff.experiments.claims import write_claims
from wherediff.experiments.jobs import job, save

with job(snakemake):
    experiment = import_module(f"wherediff.experiments.talk.{snakemake.wildcards.experiment}")
    result = experiment.run(seed=snakemake.params.seed, **snakemake.params.settings)
    save(snakemake, result, snakemake.output.data)
    write_claims(snakemake.output.claims, experiment.claims(result))
