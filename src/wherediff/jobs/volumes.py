"""The tensor volumes that a sample sheet lists, compared into an output folder."""

from dataclasses import replace
from functools import partial
from typing import Any

from wherediff.cohort.tensors import compare_tensors
from wherediff.jobs.folder import Folder, write_csv
from wherediff.jobs.options import SHEET_COLUMNS, SHEET_READING, for_library, taken
from wherediff.jobs.outputs import TENSOR_FILES
from wherediff.readers import read_sheet
from wherediff.report import tensor_wording
from wherediff.results.tensors import TensorComparison
from wherediff.store import StrPath


def compare_volumes(sheet: str, out: StrPath, *, overwrite: bool = False, **options: Any) -> TensorComparison:
    """Compare the groups of volumes that a sheet lists, and write the results to the folder `out`."""
    options = for_library(options, [sheet])
    layout = taken(options, (*SHEET_COLUMNS, *SHEET_READING))
    listed = read_sheet(sheet, **layout)
    inputs: list[StrPath] = [sheet, *listed.files, *filter(None, [options.get("mask")])]
    folder = Folder(out, TENSOR_FILES, inputs, overwrite=overwrite)
    result = compare_tensors(listed, **options)
    result = replace(result, settings={"sheet": sheet} | result.settings | layout)
    summary = {
        "verdict": result.verdict,
        "summary": tensor_wording.headline(result),
        **{name: getattr(result, name) for name in ("pvalue", "smallest_pvalue")},
        "n_subjects": tensor_wording.sizes(result),
        "n_references": len(result.references),
        "n_references_left_out": result.n_left_out,
        "kernels": {name: {"pvalue": test.pvalue, "accuracy": test.accuracy} for name, test in result.tests.items()},
        "n_regions": len(result.regions),
        "regions": result.regions,
        "left_out": result.left_out,
    }
    measures = result.measures.merge(result.subjects[["subject", "group"]])
    tables = {"regions.csv": partial(write_csv, result.regions), "measures.csv": partial(write_csv, measures)}
    folder.write(result, summary, tables | result.exports())
    return result
