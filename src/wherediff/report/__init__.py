"""Plots and pages, drawn from results alone."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wherediff.results.base import Result
    from wherediff.results.cohort import CohortComparison
    from wherediff.store import StrPath


def figures(result: CohortComparison) -> dict[str, str]:
    """Return each figure of a cohort's report as SVG text, by name."""
    from wherediff.report.cohort_figures import figures_of

    return {name: str(svg) for name, svg in figures_of(result).items()}


def write_report(result: Result, path: StrPath) -> None:
    """Write a result's report: one HTML page that needs no other file and no network.

    Parameters
    ----------
    result
        What a comparison returned, or `wherediff.load` read. If its `settings` hold two `names`, the page calls
        the samples by them.
    path
        The page. It is written whole or not at all.
    """
    from wherediff.report.pages import render
    from wherediff.store import replacing

    page = render(result)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
