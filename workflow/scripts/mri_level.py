from wherediff.experiments.claims import write_claims
from wherediff.experiments.jobs import job
from wherediff.experiments.mri import false_alarms, level_claims

with job(snakemake):
    counts = false_alarms(seed=snakemake.params.seed, **snakemake.params.level)
    write_claims(snakemake.output[0], level_claims(counts, snakemake.params.level["cohorts"]))
