"""What the subjects share, and the summary that each is reduced to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherediff.cohort.draws import Draws, some_rows
from wherediff.cohort.subjects import Subjects, exchangeable_sets
from wherediff.kernels.anisotropic import FIT_ROWS, AnisotropicKernel
from wherediff.permutations import Permutations
from wherediff.prepare.screening import LeftOut, left_out_table
from wherediff.prepare.transform import Transform
from wherediff.regions import find_regions, summary
from wherediff.regions.extent import Outliner
from wherediff.regions.labels import Labels
from wherediff.regions.preview import preview_of
from wherediff.results.atlas import Atlas
from wherediff.results.preview import Preview
from wherediff.results.rules import Rule
from wherediff.runtime import progress
from wherediff.scan import Scan
from wherediff.scan.cells import Cells
from wherediff.scan.grid import Grid
from wherediff.scan.neighbourhoods import views_of
from wherediff.scan.tallies import SubjectTally
from wherediff.seeds import stream
from wherediff.store import storable

#: A neighbourhood needs some rows of every subject, so finer cells would add nothing.
_MAX_CELLS = 1 << 14
_ROWS_A_CELL = 8
_PREVIEW_COLUMNS = 12


@storable
@dataclass(frozen=True, eq=False)
class SubjectSummary:
    """One subject's mean kernel values at the references, and its rows outside the regions and then in each."""

    anisotropic: np.ndarray
    isotropic: np.ndarray
    counts: np.ndarray


@storable
@dataclass(frozen=True, eq=False)
class CohortPlan:
    """The kernel, the regions and the evidence for them, all from an equal draw of every subject's rows."""

    settings: dict[str, Any]
    design: pd.DataFrame
    quotas: np.ndarray
    kernel: AnisotropicKernel
    atlas: Atlas
    local_statistics: np.ndarray
    sides: np.ndarray
    region_pvalues: np.ndarray
    rules: list[Rule]
    described: dict[str, np.ndarray]
    preview: Preview
    preview_points: np.ndarray
    left_out: pd.DataFrame

    @classmethod
    def of(cls, subjects: Subjects, design: pd.DataFrame, settings: dict[str, Any]) -> "CohortPlan":
        """`settings` holds alpha, scale, n_resamples, n_references and seed."""
        seed = settings["seed"]
        progress.info("Drawing rows from %d subjects", len(design))
        draws = Draws.of(subjects, design, seed)
        transform = Transform.fit(draws.table, settings["scale"])
        values = transform.values(draws.table)
        points = transform.points(values)
        # More references can resolve finer structure, so each is shaped to fewer points.
        near = max(10, round(min(len(points), FIT_ROWS) * min(0.25, 25 / settings["n_references"])))
        kernel = AnisotropicKernel.fit(
            points, references=settings["n_references"], n_neighbours=min(near, len(points)), rng=seed
        )

        progress.info("Counting each subject's rows in neighbourhoods")
        permutations, sets = permutations_of(design, settings), exchangeable_sets(design)
        cells = Cells.of(points, most=int(np.clip(len(points) // _ROWS_A_CELL, 1000, _MAX_CELLS)))
        grid = Grid.of(values)
        tally = SubjectTally(permutations, sets, draws.subject)
        scan = Scan(views_of(cells, grid, stream(seed, "boxes")), tally, len(points))

        progress.info("Outlining regions")
        in_y, weight = permutations.in_y[draws.subject], 1 / np.bincount(draws.subject)[draws.subject]
        labels = Labels.of(points, in_y, draws.subject, sets[draws.subject], weight)
        found = find_regions(scan, Outliner(points, cells, grid, labels), labels, settings["alpha"])
        region = summary.region_of_rows(found, len(points))
        rules, described = summary.descriptions(region, len(found), grid, transform, found)
        shown = [*(column for rule in rules for column in rule.columns), *transform.columns[:_PREVIEW_COLUMNS]]
        rows, preview = preview_of(draws.table, points, in_y, region, shown)
        notes, unread = subjects.notes
        left_out = [LeftOut("column", name, "both", 0, reason) for name, reason in unread.items()] + draws.left_out
        return cls(
            settings | {"notes": notes, "rows_drawn": len(points)},
            design,
            draws.quotas,
            kernel,
            summary.atlas_of(found, grid, transform, draws.input_columns),
            scan.statistics,
            np.array([each.side for each in found]),
            np.array([each.pvalue for each in found]),
            rules,
            described,
            preview,
            points[rows],
            left_out_table(left_out),
        )

    def summarise(self, index: int, table: pd.DataFrame) -> SubjectSummary:
        """Reduce one subject's rows to a summary whose size does not depend on them."""
        values = self.atlas.values(table)
        points = self.atlas.transform.points(values)
        counts = np.bincount(self.atlas.locate(values, points) + 1, minlength=len(self.sides) + 1)
        if self.quotas[index] < len(points):
            name = self.design["subject"].iloc[index]
            points = points[some_rows(len(points), self.quotas[index], self.settings["seed"], name)]
        return SubjectSummary(self.kernel.mean(points), self.kernel.isotropic().mean(points), counts)


def permutations_of(design: pd.DataFrame, settings: dict[str, Any]) -> Permutations:
    in_y = (design["sample"] == "y").to_numpy()
    return Permutations(in_y, settings["n_resamples"], strata=exchangeable_sets(design), rng=settings["seed"])
