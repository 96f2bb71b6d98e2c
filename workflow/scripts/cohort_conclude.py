from contextlib import suppress
from pathlib import Path

from wherediff.cohort.comparison import Cohort
from wherediff.experiments.jobs import job, load
from wherediff.jobs.folder import DrawingError
from wherediff.jobs.subjects import CohortFolder

with job(snakemake), suppress(DrawingError):  # `gather_report` meets it again, and fails in its place
    cohort, summariser = load(snakemake.input.plan)
    out = Path(snakemake.output[0]).parent
    folder = CohortFolder(out, cohort, export_cells=snakemake.params.export_cells, overwrite=True)
    summaries = [summary for batch in snakemake.input.summaries for summary in load(batch)]
    folder.write(Cohort.conclude(cohort, summariser, summaries))
