"""Plots and pages, drawn from results alone. This module loads with the package, so its imports are late."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wherediff.results.base import Result
    from wherediff.results.cohort import CohortComparison
    from wherediff.results.located import Located
    from wherediff.store import StrPath

_FRAME = "width: 100%; height: 42rem; border: 1px solid #dde2e8; resize: vertical"


def plot(result: Result) -> Figure:
    """Return one figure of a result's main findings."""
    from wherediff.report.overview import overview

    return overview(result)


def caveats(result: Located) -> list[str]:
    """Return what the p-value takes for granted and what was left out, as the report says them."""
    from wherediff.report import wording

    lines = [result.settings.get("dependence"), wording.approximation(result).replace("It is", "The p-value is", 1)]
    return [*filter(None, lines), *(f"Left out {what}: {why}." for what, why in wording.left_out(result))]


def shifts(result: Located) -> list[str]:
    """Return a sentence for each column that has moved."""
    from wherediff.report.regions import shifts

    return shifts(result)


def inline_report(result: Result) -> str:
    """Return a result's report for a notebook. A frame keeps its styles and the notebook's apart."""
    import html

    from wherediff.report.pages import render

    # Inside a frame, a link to an anchor would otherwise load the notebook's own address.
    page = html.escape(render(result).replace("<head>", '<head><base href="about:srcdoc">', 1))
    return f'<iframe sandbox="allow-downloads" srcdoc="{page}" title="wherediff report" style="{_FRAME}"></iframe>'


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
