from pathlib import Path

from wherediff.cli.jobs import compare_pictures, compare_tables
from wherediff.experiments.jobs import job

with job(snakemake):
    options = dict(snakemake.params.options)
    compare, key = (compare_pictures, "images") if "images" in options else (compare_tables, "files")
    compare(options.pop(key), Path(snakemake.output[0]).parent, overwrite=True, **options)
