from wherediff.datasets.brains import phantom, read_brain, write_cohort
from wherediff.experiments.jobs import job, save

with job(snakemake):
    params = snakemake.params
    template = phantom(**params.phantom) if params.phantom else read_brain(*snakemake.input)
    kind = snakemake.wildcards.lesion
    lesion = write_cohort(snakemake.output.volumes, template, kind, rng=params.seed, **params.cohort)
    save(snakemake, lesion, snakemake.output.lesion)
