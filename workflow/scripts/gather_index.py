from wherediff.experiments.claims import read_claims
from wherediff.experiments.jobs import job
from wherediff.report.index import write_index

with job(snakemake):
    sections = [section | {"claims": read_claims(*section["claims"])} for section in snakemake.params.sections]
    write_index(snakemake.output[0], sections)
