"""The Design step: what is asked of the outcome, and what it would look like by chance."""

from typing import TYPE_CHECKING

from wherediff.design.outcome import Kind, Outcome
from wherediff.design.values import Contrast, Design
from wherediff.settings import Settings

if TYPE_CHECKING:
    from wherediff.design.subjects import SubjectDesign
    from wherediff.table import Table

__all__ = ["Contrast", "Design", "design_of", "outcome_of"]


def design_of(table: Table, settings: Settings, subjects: SubjectDesign | None = None) -> Design:
    """Return the design of a table's rows, or of the rows that were drawn from some subjects."""
    # These need pandas, which the tests of plain arrays, in `permutations`, start faster without.
    from wherediff.design.rows import row_design
    from wherediff.design.subjects import subject_design

    if subjects is not None:
        return subject_design(table, subjects, settings)
    return row_design(table, outcome_of(table), settings)


def outcome_of(table: Table) -> Outcome:
    """Return the outcome of all a table's rows, tested or not."""
    kind: Kind = "trend" if table.trend else "windows" if "every" in table.options else "groups"
    return Outcome.of(table.outcome, kind, table.names, dated=table.outcome.name in table.times)
