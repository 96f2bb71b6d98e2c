"""Charts of rows: a column's distribution, a cloud of dots, a region's share of each level. Places run from 0 to 1."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wherediff.report import wording
from wherediff.report.drawing import LETTER, Drawing, Panel
from wherediff.report.scales import Scale
from wherediff.report.style import INK, SIDE_COLOURS
from wherediff.report.text import shortened
from wherediff.results.comparison import Comparison
from wherediff.results.preview import Preview
from wherediff.results.rules import Rule
from wherediff.seeds import stream
from wherediff.space.transform import DAY, EPOCH

_MOST_LEVELS = 6
_LAYERS = 4
_HEIGHT = 165
#: The width of the text on a page, in pixels.
PAGE_WIDTH = 1000


@dataclass(frozen=True)
class Histograms:
    """A column of numbers in "x", in "y" and perhaps in a "region", each at its own height."""

    column: str
    scale: Scale
    outlines: dict[str, str]
    missing: dict[str, float]
    band: tuple[float, float] | None  # what the rule allows

    def draw(self, panel: Panel, names: dict[str, str], colours: dict[str, str] = SIDE_COLOURS) -> None:
        panel.heading(self.column)
        panel.axes([self.scale, None], ["log-like axis" if self.scale.knee else "", ""])
        if self.band:
            panel.band(self.band)
        step, most = panel.height / len(self.outlines), int(panel.width / LETTER)
        for index, (group, outline) in enumerate(self.outlines.items()):
            top = panel.top + step * index
            move = f"translate({panel.left:g} {top + 16:g}) scale({panel.width / 1000:g} {(step - 16) / 1000:g})"
            panel.drawing.add("path", d=outline, fill=colours[group], transform=move)
            gaps = f" ({wording.percent(self.missing[group])} missing)" if self.missing[group] else ""
            name = shortened(names[group], max(8, most - len(gaps)))
            panel.drawing.text(panel.left + 4, top + 12, name + gaps, "start")

    def figure(self, names: dict[str, str], width: float) -> Drawing:
        drawing = Drawing(f"Histograms of {self.column}", width, _HEIGHT + 62)
        self.draw(Panel(drawing, 16, 24, width - 36, _HEIGHT), wording.brief(names, 32))
        return drawing


@dataclass(frozen=True)
class Bars:
    """A column of categories: each level's share of "x", of "y" and perhaps of a "region"."""

    column: str
    shares: dict[str, dict[str, float]]

    def figure(self, names: dict[str, str], width: float) -> Drawing:
        most, step = int(min(0.45 * width / LETTER, max(map(len, self.shares)))), 12 * len(names) + 7
        left, height = 12 + LETTER * most, step * len(self.shares)
        drawing = Drawing(f"Shares of the levels of {self.column}", width, height + 17 * len(names) + 36)
        Panel(drawing, 4, 24, width - 34, height).heading(self.column)
        for index, (level, shares) in enumerate(self.shares.items()):
            drawing.text(left - 6, 24 + step * (index + 0.5), level, "end", most=most)
            for line, (group, share) in enumerate(shares.items()):
                bar = Panel(drawing, left, 24 + step * index + 12 * line, width - left - 48, 10)
                bar.box((0, share), (0, 1), fill=SIDE_COLOURS[group], tip=f"{level}, in {names[group]}")
                drawing.text(bar.at(share, 0)[0] + 4, bar.top + 9, wording.percent(share), "start")
        drawing.keys(4, height + 40, ((name, SIDE_COLOURS[group]) for group, name in wording.brief(names, 32).items()))
        return drawing


@dataclass(frozen=True)
class Cloud:
    """Rows as dots. A layer has a sample, a group (-1 for the faint rest) and some of the rows."""

    labels: Sequence[str]
    scales: Sequence[Scale]  # across, and up unless height means nothing
    places: np.ndarray
    layers: list[tuple[str, int, np.ndarray]]
    box: Sequence[tuple[float, float]] | None = None
    badges: list[tuple[int, float, float]] = field(default_factory=list)

    def draw(self, panel: Panel, colour: Callable[[str, int], str], size: float = 3.4) -> None:
        """`colour` gives that of a sample in a group."""
        panel.axes(self.scales, self.labels)
        if self.box:
            panel.band(*self.box)
        for sample, group, rows in self.layers:
            panel.dots(self.places[rows], colour(sample, group), size, 0.2 if group < 0 else 0.7, class_=f"r{group}")
        for number, *place in self.badges:
            x, y = panel.at(*place)
            with panel.drawing.link(f"#region-{number}", f"r{number}"):
                panel.drawing.add("rect", x=x - 11, y=y - 11, width=22, height=22, rx=11, fill="#fff", stroke=INK)
                panel.drawing.text(x, y + 4, str(number), bold=True)

    def figure(self, names: dict[str, str], width: float) -> Drawing:
        drawing = Drawing(f"Rows by {' and '.join(self.labels)}", width, _HEIGHT + 62)
        panel = Panel(drawing, 58, 24, width - 72, _HEIGHT)
        panel.heading("The region, in solid dots" if "region" in names else "A changed link")
        self.draw(panel, lambda sample, _: SIDE_COLOURS[sample])
        return drawing


type Chart = Histograms | Bars | Cloud


def column_chart(preview: Preview, column: str, region: int | None = None, rule: Rule | None = None) -> Chart:
    """Return a column's distribution in both samples, and in a region if one is given."""
    values, groups = preview.values[column], _groups(preview, region)
    if values.dtype == "category":
        return _bars(values, groups)
    dated = values.dtype.kind == "M"
    numbers = (values.to_numpy() - EPOCH) / DAY if dated else values.to_numpy(float)
    scale, known = Scale.of(numbers, list(groups.values())), np.isfinite(numbers)
    scale = replace(scale, dated=dated)
    places = scale.place(numbers[known])
    counts = {name: np.histogram(places, scale.bins, (0, 1), weights=each[known])[0] for name, each in groups.items()}
    shares = {name: counts[name] / (each.sum() or 1) for name, each in groups.items()}
    samples_top = max(shares["x"].max(), shares["y"].max())
    outlines = {name: _outline(each, each.max() if name == "region" else samples_top) for name, each in shares.items()}
    missing = {name: each[~known].sum() / (each.sum() or 1) for name, each in groups.items()}
    return Histograms(column, scale, outlines, missing, _band(scale, column, rule))


def side_by_side(charts: Sequence[Chart], names: dict[str, str]) -> list[Drawing]:
    """Return charts as wide as makes full lines of them on a page."""
    return [chart.figure(names, 238 if len(charts) == 4 else 322) for chart in charts]


def level_shares(result: Comparison, region: int) -> dict[str, float]:
    names = wording.level_names(result)
    return {names[level]: share for level, share in result.shares[region].items()}


def levels_figure(result: Comparison, region: int, side: str) -> Drawing:
    """Return a region's share of each level, as columns. Only some of many levels are labelled."""
    shares, drawing = level_shares(result, region), Drawing("The region's share of each level", PAGE_WIDTH, 160)
    panel, count, top = Panel(drawing, 4, 24, PAGE_WIDTH - 8, 114), len(shares), max(shares.values()) or 1
    panel.heading(f"Share of rows in the region (highest: {wording.percent(top)})")
    panel.axes([None, None], ["", ""])
    step = -(-count // _MOST_LEVELS) if count > 2 * _MOST_LEVELS else 1
    for index, (level, share) in enumerate(shares.items()):
        across, height, text = (index + np.array([0.1, 0.9])) / count, 0.85 * share / top, wording.percent(share)
        panel.box(across, (0, height), fill=SIDE_COLOURS[side], tip=f"{level}: {text}")
        x, y = panel.at(across.mean(), height)
        if step == 1:
            drawing.text(x, y - 4, text)
        if index % step == step // 2:
            drawing.text(x, 153, level.removeprefix("week of "), most=int(step * panel.width / count / LETTER))
    return drawing


def pair_chart(preview: Preview, columns: Sequence[str], region: int | None = None, rule: Rule | None = None) -> Cloud:
    """Return two columns of numbers against each other, with a region's rows standing out."""
    values = preview.values[list(columns)].to_numpy(float)
    scales = [Scale.of(each, list(_groups(preview, region).values())) for each in values.T]
    places = np.transpose([scale.place(each) for scale, each in zip(scales, values.T, strict=True)])
    bands = [_band(scale, column, rule) for scale, column in zip(scales, columns, strict=True)]
    box = [band or (0, 1) for band in bands] if any(bands) else None
    marked = np.zeros(len(values), int) if region is None else np.where(preview.region == region, 0, -1)
    return Cloud(
        columns, scales, places, list(_layers(preview, places, marked, 800, 800 if region is None else 400)), box
    )


def map_chart(preview: Preview, columns: Sequence[str], own: Sequence[str] | None = None) -> Cloud:
    """Return all the data on two axes, with every region standing out under its number.

    `own` names the axes of a map that the user gave, whose far points are no outliers.
    """
    if not own and len(columns) <= 2 and set(columns) <= set(preview.values.select_dtypes("number").dropna(axis=1)):
        labels, values = list(columns), preview.values[list(columns)].to_numpy(float)
    else:
        values = preview.coordinates.astype(float)
        labels = list(own or ()) or [f"summary axis {number + 1}" for number in range(values.shape[1])]
    regions = np.unique(preview.region[preview.region >= 0])
    groups = [*_groups(preview, None).values(), *(preview.weight * (preview.region == each) for each in regions)]
    scales = [Scale.around(each) if own and np.isfinite(each).all() else Scale.of(each, groups) for each in values.T]
    places = np.transpose([scale.place(each) for scale, each in zip(scales, values.T, strict=True)])
    if len(scales) == 1:  # each sample gets a strip, through which its rows are spread at random
        spread = stream(0, "strips").uniform(0.04, 0.46, len(places))
        places, labels = np.column_stack([places, spread + 0.5 * ~preview.in_y]), [labels[0], ""]
    badges: list[tuple[int, float, float]] = []
    for region in regions:
        # A badge goes where its region is densest, since the middle of a region in two parts is empty.
        dots = places[(preview.region == region) & np.isfinite(places).all(axis=1)][:200]
        if not len(dots):
            continue
        density = np.exp(-np.square(dots[:, None] - dots).sum(axis=2) / 0.01).mean(axis=1)
        for _, *taken in badges:
            density -= np.hypot(*(dots - taken).T) < 0.05
        across, up = dots[density.argmax()]
        badges.append((int(region), across, up))
    marked = preview.region if len(regions) else np.zeros(len(places), int)
    return Cloud(labels, scales, places, list(_layers(preview, places, marked, 3000, 3000)), badges=badges)


def map_figure(chart: Cloud) -> Drawing:
    drawing = Drawing("Map of the rows", PAGE_WIDTH, 520)
    chart.draw(Panel(drawing, 58, 14, PAGE_WIDTH - 74, 470), lambda sample, _: SIDE_COLOURS[sample], 5)
    return drawing


def _groups(preview: Preview, region: int | None) -> dict[str, np.ndarray]:
    groups = {"x": preview.weight * ~preview.in_y, "y": preview.weight * preview.in_y}
    return groups if region is None else groups | {"region": preview.weight * (preview.region == region)}


def _bars(values: pd.Series, groups: dict[str, np.ndarray]) -> Bars:
    levels, codes = ["(missing)", *values.cat.categories], values.cat.codes.to_numpy(int) + 1
    shares = np.array([np.bincount(codes, each, len(levels)) / (each.sum() or 1) for each in groups.values()])
    telling = np.lexsort((-shares.max(axis=0), -np.ptp(shares, axis=0)))[:_MOST_LEVELS]
    shown = [code for code in sorted(telling) if shares[:, code].any()]
    table = {levels[code]: dict(zip(groups, shares[:, code], strict=True)) for code in shown}
    if (others := np.delete(shares, shown, axis=1)).any():
        table["(others)"] = dict(zip(groups, others.sum(axis=1), strict=True))
    return Bars(str(values.name), table)


def _outline(shares: np.ndarray, top: float) -> str:
    """Return a histogram as a path in a square of side 1000."""
    # A bin with any row in it stays visible, or a rare population would seem absent from both samples.
    heights = np.where(shares > 0, np.maximum(1000 * shares / (top or 1), 25), 0)
    edges = np.linspace(0, 1000, len(shares) + 1)[1:]
    return (
        "M0 1000" + "".join(f"V{1000 - up:.0f}H{edge:.0f}" for up, edge in zip(heights, edges, strict=True)) + "V1000z"
    )


def _band(scale: Scale, column: str, rule: Rule | None) -> tuple[float, float] | None:
    bounds = np.array(rule.bounds(column) if rule else (-np.inf, np.inf))
    if np.isinf(bounds).all():
        return None
    # On whole numbers, a line at the cut itself would run through the middle of that value's bar.
    if scale.whole:
        bounds = np.floor(bounds) + np.array([-0.5 if bounds[0] == bounds[1] else 0.5, 0.5])
    low, high = (float(scale.place(cut)) if np.isfinite(cut) else float(cut > 0) for cut in bounds)
    return max(low, 0), min(high, 1)


def _layers(
    preview: Preview, places: np.ndarray, marked: np.ndarray, most_faint: int, most_marked: int
) -> Iterator[tuple[str, int, np.ndarray]]:
    """Thin each marked group and the rest so that dots follow the samples' shares, and interleave the samples."""
    share = preview.weight / np.bincount(preview.in_y, preview.weight)[preview.in_y.astype(int)]
    most = np.where(marked < 0, most_faint, most_marked / (marked.max() + 1 or 1))
    chance = most * share / np.bincount(marked + 1, share)[marked + 1]
    shown = (stream(0, "thinning").random(len(share)) < chance) & np.isfinite(places).all(axis=1)
    for group in np.unique(marked):
        for layer in range(2 * _LAYERS):
            rows = np.flatnonzero(shown & (marked == group) & (preview.in_y == layer % 2))[layer // 2 :: _LAYERS]
            if len(rows):
                yield "xy"[layer % 2], int(group), rows
