from wherediff.experiments.claims import write_claims
from wherediff.experiments.jobs import job, load
from wherediff.experiments.mri import cohort_claims

with job(snakemake):
    cohorts = zip(map(load, snakemake.input.results), map(load, snakemake.input.lesions), strict=True)
    claims = [claim for cohort in cohorts for claim in cohort_claims(snakemake.wildcards.template, *cohort)]
    write_claims(snakemake.output[0], claims)
