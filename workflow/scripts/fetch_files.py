from pathlib import Path

from wherediff.datasets.fetch import fetch
from wherediff.experiments.jobs import job

with job(snakemake):
    address, sha256 = snakemake.params.address, snakemake.params.sha256
    for path in map(Path, snakemake.output):
        fetch(address + path.name, sha256[path.name], path, local=f"{path.parent.name}/{path.name}")
