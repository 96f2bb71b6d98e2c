from pathlib import Path

from wherediff.datasets.fetch import fetch
from wherediff.experiments.jobs import job

with job(snakemake):
    aml = snakemake.params.aml
    for path in map(Path, snakemake.output):
        fetch(aml["address"] + path.name, aml["sha256"][path.name], path, local=f"aml_cytodx/{path.name}")
