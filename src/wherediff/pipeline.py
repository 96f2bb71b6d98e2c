"""The steps that rows and subjects share, once the Table is read and the Design is known."""

from dataclasses import dataclass

from wherediff.design import Design
from wherediff.field import Field, fit_field
from wherediff.regions import Regions, find_regions
from wherediff.runtime import together
from wherediff.settings import Settings
from wherediff.significance import Test, run_test
from wherediff.space import Space, space_of
from wherediff.table import Table


@dataclass(frozen=True, eq=False)
class Analysis:
    table: Table
    design: Design
    space: Space
    test: Test
    field: Field
    regions: Regions


def examine(table: Table, design: Design, settings: Settings) -> tuple[Space, Test]:
    """Run the steps up to the p-value. The Space is given the shuffled rows, and nothing of the outcome."""
    space = space_of(
        table.with_covariates.take(design.rows),
        settings,
        most_tiles=design.most_tiles,
        clustered=design.subjects is not None,
        embeddings=table.embeddings,
        covariates=[] if table.covariates is None else list(table.covariates),
    )
    return space, run_test(space, design, settings)


def analyse(table: Table, design: Design, settings: Settings) -> Analysis:
    space, test = examine(table, design, settings)
    field = fit_field(space, design, test, settings)
    # Describing regions is mostly Python's work and fitting ratios mostly not, so the two overlap well.
    regions, _ = together(
        lambda: find_regions(table, design, space, test, field),
        lambda: None if design.subjects else field.ratios,  # a cohort seldom needs them
    )
    return Analysis(table, design, space, test, field, regions)
