"""The steps that rows and subjects share, once the Table is read and the Design is known."""

from dataclasses import dataclass, replace

from wherediff.dependence import Judgement, beside_rows, judge
from wherediff.design import Design
from wherediff.field import Field, fit_field
from wherediff.plumbing.runtime import together
from wherediff.regions import Regions, find_regions
from wherediff.settings import Settings
from wherediff.significance import Test, run_test
from wherediff.significance.scan import Scan, joined
from wherediff.significance.tallies import RowTally
from wherediff.space import Space, space_of
from wherediff.table import Table


@dataclass(frozen=True, eq=False)
class Analysis:
    """`usual` has the places where the rows differ, but by no more than their units do."""

    table: Table
    design: Design
    space: Space
    judgement: Judgement
    field: Field
    regions: Regions
    usual: Regions

    @property
    def test(self) -> Test:
        return self.judgement.test


def space_for(table: Table, design: Design, settings: Settings) -> Space:
    """The Space is given the shuffled rows, and nothing of the outcome."""
    return space_of(
        table.with_covariates.take(design.rows),
        settings,
        most_tiles=design.most_tiles,
        clustered=design.subjects is not None,
        embeddings=table.embeddings,
        covariates=[] if table.covariates is None else list(table.covariates),
    )


def examine(table: Table, design: Design, settings: Settings) -> tuple[Space, Judgement]:
    """Run the steps up to the p-value."""
    space = space_for(table, design, settings)
    return space, judge(table, design, space, run_test(space, design, settings))


def analyse(table: Table, design: Design, settings: Settings, tested: tuple[Space, Test] | None = None) -> Analysis:
    """Run the steps after the Design. A cohort comes already `tested`, since that takes all its subjects' rows."""
    space, judgement = (tested[0], judge(table, design, *tested)) if tested else examine(table, design, settings)
    if design.of_rows and not design.subjects:
        judgement = beside_rows(judgement, run_test(space, design.of_rows(), settings), "given blocks")
    if design.of_rows and design.subjects:  # the scan alone
        scans = [
            Scan.of(space.views, RowTally(each.resamples), len(design.rows)) for each in design.of_rows().contrasts
        ]
        judgement = replace(judgement, of_rows=Test(joined(scans), judgement.test.moments, [], {}), units="subjects")
    field = fit_field(space, design, judgement, settings)
    # Describing regions is mostly Python's work and fitting ratios mostly not, so the two overlap well.
    (regions, usual), _ = together(
        lambda: find_regions(table, design, space, judgement.test, field),
        lambda: None if design.subjects else field.ratios,  # a cohort seldom needs them
    )
    return Analysis(table, design, space, judgement, field, regions, usual)
