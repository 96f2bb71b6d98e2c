"""A result's regions, applied to new files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from wherediff.jobs.folder import Folder, write_csv
from wherediff.jobs.outputs import SUMMARY
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import in_parallel, progress
from wherediff.results import load
from wherediff.results.located import Located
from wherediff.store import StrPath


@dataclass(frozen=True, eq=False)
class Applied:
    """`shares` has a row a file: file, n_rows (those that pass the filters) and share_0, share_1 and so on."""

    result: Located
    shares: pd.DataFrame


def apply_result(result: str, files: Sequence[str], out: StrPath, *, overwrite: bool = False) -> Applied:
    """Write each file's share in each region of a stored result to the folder `out`."""
    located = load(result)
    if not isinstance(located, Located):
        raise InputError(f"{result} holds a {type(located).__name__}; apply takes a result of compare or cohort")
    if not (count := len(located.regions)):
        raise InputError(f"{result} has no region to apply")
    folder = Folder(out, [SUMMARY, "shares.csv"], [result, *files], overwrite=overwrite)

    def counts(file: str) -> np.ndarray:
        progress.info("Reading %s", file)
        region, kept = located.place(file)
        return np.bincount(region[kept] + 1, minlength=count + 1)

    table = pd.DataFrame(in_parallel(counts, files), columns=[f"share_{number}" for number in range(-1, count)])
    sizes = table.sum(axis=1)
    shares = pd.DataFrame({"file": files, "n_rows": sizes}).join(table.iloc[:, 1:].div(sizes, axis=0))
    summary = {"result": result, "regions": located.regions[["region", "enriched", "description"]], "shares": shares}
    folder.write_files(summary, {"shares.csv": partial(write_csv, shares)})
    return Applied(located, shares)
