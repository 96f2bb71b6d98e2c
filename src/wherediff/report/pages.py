"""A result's page. A new kind of result registers a function with `render`, and extends templates/page.html."""

import math
import platform
from collections.abc import Sequence
from functools import cache, singledispatch
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.colors import to_hex

from wherediff._version import __version__
from wherediff.plumbing.checks import InputError
from wherediff.report import (
    charts,
    cohort_charts,
    cohort_wording,
    events,
    image_wording,
    pictures,
    style,
    tensor_charts,
    tensor_wording,
    usual,
    wording,
)
from wherediff.report.cohort_figures import figures_of
from wherediff.report.drawing import Drawing
from wherediff.report.regions import MOST_CHARTED_REGIONS, NO_RULE, Region, regions_of, shifts, usual_of
from wherediff.report.text import printable, shortened
from wherediff.results.base import Result
from wherediff.results.cohort import CohortComparison
from wherediff.results.comparison import Comparison
from wherediff.results.images import MARKED_BITS, ImageComparison
from wherediff.results.preview import Preview
from wherediff.results.tensors import TensorComparison

_CHARTS_A_REGION = 3
_CHARTED_COLUMNS = 6
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "matplotlib")
#: The settings that a page tells in other ways, or that only steer its wording.
_UNLISTED = {
    *("names", "inputs", "sides", "dependence", "crowding", "units", "precision"),
    *("cofactors", "treatment", "notes", "noun", "annotated", "space"),
}


@singledispatch
def render(result: Result) -> str:
    """Return the HTML of a result's report."""
    raise InputError(f"a {type(result).__name__} has no report")


@render.register
def _comparison(result: Comparison) -> str:
    from wherediff.report.five_plots import five_plots  # no other page waits for matplotlib's figures

    preview, names, kinds = result.preview, wording.names_of(result), wording.column_kinds(result)
    regions = regions_of(result)
    charted = regions[:MOST_CHARTED_REGIONS]
    overview, settings = charts.map_chart(preview, list(kinds)), dict(result.settings)
    if settings["procedure"] == "scan":
        del settings["delta_max"], settings["rho"]  # which only the published procedure uses
    settings["k"] = settings["k"] or "n^(2/3)"
    return _fill(
        "comparison.html",
        result,
        settings,
        compared=wording.compared(result),
        left_out=wording.left_out(result),
        names=names,
        kinds=kinds,
        regions=regions,
        region_charts=[_region_charts(result, region) for region in charted],
        level_charts=[
            charts.levels_figure(result, each.number, each.enriched) for each in charted if "sides" in settings
        ],
        column_charts=charts.side_by_side(_column_charts(result), names),
        events=events,
        map=overview,
        map_figure=charts.map_figure(overview),
        plots=five_plots(result, wording.brief(names)["x"], overview),
    )


@render.register
def _cohort(result: CohortComparison) -> str:
    result = cohort_wording.named(result)
    regions = regions_of(result)
    return _fill(
        "cohort.html",
        result,
        result.settings,
        compared=cohort_wording.compared(result),
        left_out=wording.left_out(result),
        words=cohort_wording,
        names=wording.names_of(result),
        regions=regions,
        charted=min(len(regions), MOST_CHARTED_REGIONS),
        colours=cohort_charts.group_colours(result),
        figures=figures_of(result),
        svg_address=lambda svg: pictures.address("svg+xml", svg.encode()),
    )


@render.register
def _images(result: ImageComparison) -> str:
    return _fill(
        "images.html",
        result,
        result.settings | {"k": result.settings["k"] or "n^exponent"},
        words=image_wording,
        marked_bits=MARKED_BITS,
        names=wording.names_of(result, "ab"),
        views=pictures.image_views(result),
        change=pictures.change_views(result),
        heat=[to_hex(shade) for shade in pictures.heat(np.linspace(0, 1, 9))],
    )


@render.register
def _tensors(result: TensorComparison) -> str:
    peaks = result.regions[["i", "j", "k"]].to_numpy()[:MOST_CHARTED_REGIONS]
    return _fill(
        "tensors.html",
        result,
        result.settings,
        compared=tensor_wording.compared(result),
        left_out=tensor_wording.left_out(result),
        words=tensor_wording,
        colours=tensor_charts.level_colours(result),
        regions=tensor_wording.regions(result),
        views=[tensor_charts.slices(result, peak) for peak in peaks],
        measures=[tensor_charts.measure_figures(result, region) for region in range(len(peaks))],
        embeddings={kernel: tensor_charts.embedding_figure(result, kernel) for kernel in result.tests},
        tested=tensor_charts.slices(result, tensor_charts.middle_reference(result)),
    )


def _fill(template: str, result: Result, settings: dict[str, Any], **context: Any) -> str:
    """Render a template with what every page needs. `settings` are those to list."""
    versions = {"wherediff": __version__, "Python": platform.python_version()}
    return (
        _environment()
        .get_template(template)
        .render(
            result=result,
            settings={key: value for key, value in settings.items() if key not in _UNLISTED},
            versions=versions | {name: version(name) for name in _LIBRARIES},
            **context,
        )
    )


def _region_charts(result: Comparison, region: Region) -> list[Drawing]:
    """Chart two or three columns, the rule's first, and then two of them against each other."""
    preview, number, rule = result.preview.between(region.names["y"]), region.number, result.rules[region.number]
    columns = list(dict.fromkeys([*rule.columns, *preview.values]))[: np.clip(len(rule.columns), 2, _CHARTS_A_REGION)]
    drawn = [charts.column_chart(preview, column, number, rule) for column in columns]
    pair = _numeric(preview, columns)[:2]
    drawn += [charts.pair_chart(preview, pair, number, rule)] if len(pair) == 2 else []
    return charts.side_by_side(drawn, region.names | {"region": f"region {number}"})


def _column_charts(result: Comparison) -> list[charts.Chart]:
    """Chart the clearest columns, after any pair whose changed link is what makes a difference diffuse."""
    preview, clear = result.preview, result.clear_features
    linked = clear[(clear["pvalue"] > result.settings["alpha"]) & (result.verdict == "diffuse")]
    pairs = {frozenset(pair): pair for pair in zip(linked["feature"], linked["partner"], strict=True)}.values()
    drawn: list[charts.Chart] = [
        charts.pair_chart(preview, pair) for pair in pairs if len(_numeric(preview, pair)) == 2
    ]
    drawn = drawn[:2] + [
        charts.column_chart(preview, column) for column in result.features["feature"][:_CHARTED_COLUMNS]
    ]
    return drawn[:_CHARTED_COLUMNS]


def _numeric(preview: Preview, columns: Sequence[str]) -> list[str]:
    numeric = set(preview.values.select_dtypes("number"))
    return [column for column in columns if column in numeric]


def _entry(value: Any) -> str:
    return "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else shortened(str(value), 300)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("wherediff.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    environment.globals.update(wording=wording, shifts=shifts, no_rule=NO_RULE, style=style, isfinite=math.isfinite)
    environment.globals.update(usual=usual, usual_of=usual_of)
    environment.filters.update(
        shortened=shortened,
        entry=_entry,
        at=lambda place: f"{place:.2%}",
        number="{:,}".format,
        **{name: getattr(wording, name) for name in ("bits", "counted", "percent", "pvalue", "ratio")},
    )
    return environment
