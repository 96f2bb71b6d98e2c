from pathlib import Path

from wherediff.cli.cohort import CohortFolder
from wherediff.experiments.jobs import job, load

with job(snakemake):
    study, plan = load(snakemake.input.plan)
    out = Path(snakemake.output[0]).parent
    folder = CohortFolder(out, study, export_cells=snakemake.params.export_cells, overwrite=True)
    folder.write(study.conclude(plan, [summary for batch in snakemake.input.summaries for summary in load(batch)]))
