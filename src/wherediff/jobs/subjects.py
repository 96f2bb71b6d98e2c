"""The subjects of a sample sheet or of one table, compared into an output folder."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wherediff.cohort.comparison import Cohort
from wherediff.jobs.folder import Folder, write_csv
from wherediff.jobs.options import SHEET_COLUMNS, SHEET_READING, for_library, taken
from wherediff.jobs.outputs import COHORT_FILES
from wherediff.plumbing.runtime import progress
from wherediff.readers import check_options, read_sheet
from wherediff.readers.annotated import is_annotated
from wherediff.readers.options import READING
from wherediff.readers.sheet import holds_cells
from wherediff.report import cohort_figures, cohort_wording, wording
from wherediff.results.cohort import CohortComparison
from wherediff.settings import Settings
from wherediff.store import StrPath
from wherediff.table.roles import as_names

#: The summary lists so many of each kind. The tables have all.
_MOST_FINDINGS = 100
_TEST = ("alpha", "scale", "n_resamples", "rng")


def compare_subjects(
    sheet: str,
    out: StrPath,
    *,
    export_cells: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> CohortComparison:
    """Compare the groups of subjects that a sheet lists or a table holds, and write the results to the folder `out`."""
    cohort = cohort_of(sheet, **options)
    folder = CohortFolder(out, cohort, export_cells=export_cells, overwrite=overwrite)
    result = cohort.compare()
    folder.write(result)
    return result


def cohort_of(path: str, *, names: Sequence[str] | None = None, **options: Any) -> Cohort:
    """Check the options, and the sheet and its panels or the one table. docs/cohorts.md describes the options."""
    if holds_cells(path, **options):
        options = for_library(options, [] if is_annotated(path) else [path])
        settings, reading = Settings.of(**taken(options, _TEST)), taken(options, READING)
        if not is_annotated(path):
            check_options([path], **reading)
        pairs = options.pop("pair", None)
        cohort = Cohort.of_table(path, settings, pairs=pairs, reading=reading, **options)
        return cohort.noting({"table": path}).named(names)

    layout = for_library(taken(options, SHEET_COLUMNS), [path])
    sheet = read_sheet(path, **layout, **taken(dict(options), SHEET_READING))
    files = [str(file) for file in sheet.files]
    if "text" in options:  # a covariate of codes is a column of the sheet, which the files need not have
        options["text"] = [name for name in as_names(options["text"]) if name not in as_names(layout.get("adjust"))]
    options = for_library(options, files[:1])
    settings, reading = Settings.of(**taken(options, _TEST)), taken(options, READING)
    check_options([path, *files], **reading)
    cohort = Cohort.of_sheet(sheet, settings, reading=reading, **options)
    return cohort.noting({"sheet": path} | layout).named(names)


class CohortFolder:
    """The files that a cohort's result becomes, with their place checked before the work starts."""

    def __init__(self, out: StrPath, cohort: Cohort, *, export_cells: bool = False, overwrite: bool = False) -> None:
        self.subjects, table = cohort.subjects, cohort.settings.get("table")
        self.cell_files = _cell_files(cohort.subjects.ids) if export_cells and not table else []
        self.folder = Folder(
            out,
            [
                *COHORT_FILES,
                *self.cell_files,
                *["points.csv"] * bool(table),
                *["abundance.csv", "state.csv"] * bool(cohort.subjects.within),
                "signatures.csv",
                *(f"figure-{name}.svg" for name in cohort_figures.NAMES),
            ],
            [table] if table else [cohort.settings["sheet"], *cohort.subjects.samples],
            overwrite=overwrite,
        )

    def write(self, result: CohortComparison) -> None:
        named, sizes = wording.names_of(result), cohort_wording.sizes(result)
        regions, usual = (
            table.assign(enriched_name=table["enriched"].replace(cohort_wording.group_names(result)))
            for table in (result.regions, result.usual)
        )
        subjects = result.subjects.dropna(axis=1).assign(
            **{f"share_{region}": shares.to_numpy() for region, shares in result.shares.items()},
            **{f"share_of_{name}": shares.to_numpy() for name, shares in result.type_shares.items()},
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
            "explanation": " ".join(wording.explanation(cohort_wording.named(result), cohort_wording.gist(result))),
            "methods": cohort_wording.methods(result),
            "column_changes": result.column_changes,
            **named,
            **{name: getattr(result, name) for name in ("pvalue", "smallest_pvalue", "exhaustive")},
            **{name: getattr(result, name) for name in ("rows_pvalue", "is_usual")},
            **{f"n_subjects_{sample}": count for sample, count in sizes.items()},
            "kernels": {
                name: {"statistic": view.statistic, "pvalue": view.pvalue, "accuracy": view.accuracy}
                for name, view in result.kernels.items()
            },
            "n_regions": len(regions),
            "regions": regions,
            "usual": usual,
            **{
                name: result.clear(getattr(result, name))[:_MOST_FINDINGS]
                for name in ("features", "abundance", "state")
            },
            "left_out": result.left_out,
        }
        tables = {
            "regions": regions,
            "usual": usual,
            "subjects": subjects,
            "features": result.features,
            "signatures": result.signatures,
        }
        if "within" in result.settings:
            tables |= {"abundance": result.abundance, "state": result.state}
        if result.points is not None:
            tables["points"] = result.points.reset_index(names="cell" if result.settings.get("annotated") else "row")
        files: dict[str, Any] = {f"{name}.csv": partial(write_csv, table) for name, table in tables.items()}
        files |= {name: partial(self._write_cells, result, index) for index, name in enumerate(self.cell_files)}
        with suppress(Exception):  # if drawing fails, the report fails too, and raises once the result is saved
            files |= {
                f"figure-{name}.svg": partial(Path.write_text, data=svg, encoding="utf-8")
                for name, svg in result.figures().items()
            }
        self.folder.names = list(dict.fromkeys([*COHORT_FILES, *files]))
        self.folder.write(result, summary, files)

    def _write_cells(self, result: CohortComparison, index: int, path: Path) -> None:
        progress.info("Exporting subject %d of %d", index + 1, len(self.cell_files))
        table = self.subjects.table(index)
        region = result.atlas.locate(result.atlas.values(table, result.settings))
        write_csv(pd.DataFrame({"row": table.index, "region": region}), path)


def _cell_files(ids: Sequence[str]) -> list[str]:
    """Name each export after its subject's file. All are numbered too if two names would clash, ignoring case."""
    stems = [re.sub(r"[^\w.-]+", "_", Path(name).stem)[-50:] for name in ids]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number + 1}-{stem}" for number, stem in enumerate(stems)]
    return [f"cells-{stem}.csv" for stem in stems]
