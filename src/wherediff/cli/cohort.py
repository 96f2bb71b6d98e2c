"""The output folder of a cohort, which the command and the workflow both write."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from wherediff.cli.folder import Folder, write_csv
from wherediff.cli.outputs import COHORT_FILES
from wherediff.cli.study import Study
from wherediff.report import cohort_wording, wording
from wherediff.results.cohort import CohortComparison
from wherediff.runtime import progress
from wherediff.store import StrPath


class CohortFolder:
    """The files that a cohort's result becomes, with their place checked before the work starts."""

    def __init__(self, out: StrPath, study: Study, *, export_cells: bool = False, overwrite: bool = False) -> None:
        self.study = study
        self.cell_files = _cell_files(study.ids) if export_cells else []
        self.folder = Folder(
            out, [*COHORT_FILES, *self.cell_files], [study.settings["sheet"], *study.files], overwrite=overwrite
        )

    def write(self, result: CohortComparison) -> None:
        named, sizes = wording.names_of(result), cohort_wording.sizes(result)
        regions = result.regions.assign(enriched_name=result.regions["enriched"].map(named))
        subjects = result.subjects.dropna(axis=1).assign(
            **{f"share_{region}": shares.to_numpy() for region, shares in result.shares.items()},
            **{
                f"{name}_{axis + 1}": view.embedding[:, axis]
                for name, view in result.kernels.items()
                for axis in (0, 1)
            },
            **({"cells_file": self.cell_files} if self.cell_files else {}),
        )
        summary = {
            "verdict": result.verdict,
            "summary": wording.headline(result),
            **named,
            **{name: getattr(result, name) for name in ("pvalue", "smallest_pvalue", "exhaustive")},
            **{f"n_subjects_{sample}": count for sample, count in sizes.items()},
            "kernels": {
                name: {"statistic": view.statistic, "pvalue": view.pvalue, "accuracy": view.accuracy}
                for name, view in result.kernels.items()
            },
            "n_regions": len(regions),
            "regions": regions,
            "left_out": result.left_out,
        }
        tables = {"regions.csv": partial(write_csv, regions), "subjects.csv": partial(write_csv, subjects)}
        cells = {name: partial(self._write_cells, result, index) for index, name in enumerate(self.cell_files)}
        self.folder.write(result, summary, {**tables, **cells})

    def _write_cells(self, result: CohortComparison, index: int, path: Path) -> None:
        progress.info("Exporting subject %d of %d", index + 1, len(self.cell_files))
        table = self.study.rows(index)[0]
        write_csv(pd.DataFrame({"row": table.index, "region": result.assign(table)}), path)


def _cell_files(ids: Sequence[str]) -> list[str]:
    """Name a file after each subject's, with its number too if any two names would be one on some file system."""
    stems = [re.sub(r"[^\w.-]+", "_", Path(name).stem)[-50:] for name in ids]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number + 1}-{stem}" for number, stem in enumerate(stems)]
    return [f"cells-{stem}.csv" for stem in stems]
