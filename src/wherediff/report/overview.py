"""A result as one matplotlib figure, for a notebook or a slide."""

import io
import textwrap
from functools import singledispatch

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wherediff.plumbing.checks import InputError
from wherediff.report import charts, plots, usual, wording
from wherediff.report.regions import NO_RULE, Region, regions_of, usual_of
from wherediff.report.style import INK, SOFT, X_COLOUR, Y_COLOUR, new_figure
from wherediff.report.text import printable, shortened
from wherediff.results.base import Result
from wherediff.results.comparison import Comparison
from wherediff.results.images import ImageComparison, outlined
from wherediff.results.located import Located
from wherediff.results.tensors import TensorComparison

_MOST_REGIONS = 4


class Overview(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


@singledispatch
def overview(result: Result) -> Figure:
    raise InputError(f"a {type(result).__name__} has no figure")


@overview.register
def _located(result: Located) -> Figure:
    """Each leading region gets a row: where it lies, and how much of each sample it holds. Usual ones share a row."""
    regions, places = regions_of(result)[:_MOST_REGIONS], usual_of(result)[:_MOST_REGIONS]
    figure, grid = _figure(max(1, len(regions) + bool(places)), 2 if regions or places else 1, result.summary)
    if places or not regions:
        _dots(grid[-1, 0], result, None)
    if places:
        _usual(grid[-1, 1], result, places)
    for region, (where, shares) in zip(regions, grid, strict=False):
        _dots(where, result, region)
        _shares(shares, result, region)
    return figure


@overview.register
def _images(result: ImageComparison) -> Figure:
    names = wording.names_of(result, "ab")
    pictures = {names["x"]: result.overlay_a, names["y"]: result.overlay_b}
    if result.change is not None:
        pictures["Changed areas"] = outlined(result.grey_b, result.change)
    figure, grid = _figure(1, len(pictures), f"Red: kinds of block that one image has more of ({result.jsd:.2g} bits)")
    for axes, (title, picture) in zip(grid[0], pictures.items(), strict=True):
        axes.imshow(picture, interpolation="nearest")
        axes.set_title(_plain(title))
        axes.set_axis_off()
    return figure


@overview.register
def _tensors(result: TensorComparison) -> Figure:
    """Look through the whole volume along each axis, so that no region is hidden in another slice."""
    figure, grid = _figure(1, 3, result.summary)
    step = result.settings["step"]
    marked = result.references[result.significant()]
    for axis, axes in enumerate(grid[0]):
        axes.imshow(np.nan_to_num(result.anatomy).mean(axis=axis).T, cmap="gray", origin="lower")
        axes.scatter(*np.delete(marked, axis, axis=1).T, s=6 * step, color=Y_COLOUR, alpha=0.6, linewidths=0)
        axes.set(title=f"Along axis {axis}", xticks=[], yticks=[])
    return figure


def _figure(rows: int, columns: int, title: str) -> tuple[Figure, np.ndarray]:
    lines = textwrap.wrap(_plain(title, 600), max(64, 48 * columns))
    panel = max(6 / columns, 4.6), 3.6 + 0.2 * max(3, len(lines)) / rows
    figure, grid = new_figure(rows, columns, panel=panel, kind=Overview, squeeze=False)
    figure.suptitle("\n".join(lines), fontsize="medium")
    return figure, grid


def _dots(axes: Axes, result: Located, region: Region | None) -> None:
    preview, names = result.preview, wording.names_of(result)
    chart = charts.map_chart(preview, list(wording.column_kinds(result)))
    inside, title = np.ones(len(preview.region), bool), ""
    if region is not None:
        preview, names, inside = preview.between(region.names["y"]), region.names, preview.region == region.number
        numbers = list(preview.values.select_dtypes("number"))
        named = [name for name in result.rules[region.number].columns if name in numbers]
        if named and len(columns := list(dict.fromkeys(named + numbers))[:2]) == 2:
            chart = charts.pair_chart(preview, columns, region.number)
        title = f"Region {region.number}: {_plain(region.rule or NO_RULE, 110)}"
    plots.plot_backdrop(axes, chart.places[~inside])
    keys = [shortened(printable(names[side]), 30) for side in "xy"]
    below = {"ncols": 2, "loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}
    plots.plot_samples(axes, chart.places[inside], preview.in_y[inside], keys, **below)
    plots.label_axes(axes, chart.labels, [scale.ticks for scale in chart.scales])
    axes.set_title(textwrap.fill(title, 52), fontsize="small")


def _shares(axes: Axes, result: Located, region: Region) -> None:
    shares, colours = {region.names[side]: region.shares[side] for side in "xy"}, [X_COLOUR, Y_COLOUR]
    if isinstance(result, Comparison) and "sides" in result.settings:
        shares, colours = charts.level_shares(result, region.number), [INK]
    axes.bar(range(len(shares)), 100 * np.array(list(shares.values())), color=colours)
    shown = range(0, len(shares), -(-len(shares) // 4) if len(shares) > 6 else 1)
    axes.set_xticks(shown, [textwrap.fill(_plain(list(shares)[place], 30), 14) for place in shown], fontsize="small")
    axes.set_ylabel("% of rows in the region")
    interval = f" (95%: {region.interval})" if region.interval else ""
    axes.set_title(textwrap.fill(_plain(region.direction, 110) + interval, 52), fontsize="small")


def _usual(axes: Axes, result: Located, places: list[Region]) -> None:
    """Draw each place's two shares as hollow bars, where a finding's are solid."""
    for number, place in enumerate(places):
        shares = [100 * place.shares[side] for side in "xy"]
        bars = axes.barh([number, number + 0.25], shares, 0.2, fill=False, edgecolor=[X_COLOUR, Y_COLOUR], ls="--")
        axes.bar_label(bars, [_plain(place.names[side], 24) for side in "xy"], padding=3, size="x-small", color=SOFT)
        rule = _plain(place.rule or NO_RULE, 60)
        axes.annotate(rule, (0, number - 0.17), (3, 0), textcoords="offset points", size="x-small", color=SOFT)
    axes.margins(x=0.3)
    axes.set(yticks=[], ylim=(len(places) - 0.5, -0.5), xlabel="% of rows in the place")
    axes.set_title(usual.title(result), fontsize="small", color=SOFT)


def _plain(text: str, most: int = 40) -> str:
    """Return text that is safe for matplotlib, to which a dollar sign starts a formula."""
    return shortened(printable(text), most).replace("$", r"\$")
