"""A cohort's charts with a dot a subject or a dot a cell."""

from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from wherediff.report import charts, cohort_wording, style, wording
from wherediff.report.drawing import FAINT, LETTER, Drawing, Panel
from wherediff.report.regions import Region
from wherediff.report.scales import Scale
from wherediff.results.cohort import CohortComparison

_SLICES = 3
_BINS = 10
_MOST_TYPES = 20
_REGION, _THE_REST = "#39434f", "#8793a1"
#: For groups and regions: Okabe and Ito's colours without their yellow, and then Tol's.
_COLOURS = (*style.PALETTE[-2:], *style.PALETTE[1:4], "#E69F00", "#332288", "#999933", "#882255", "#44AA99", "#000000")


def group_colours(result: CohortComparison) -> dict[str, str]:
    """Return a colour for each value of `subjects["sample"]`, in order."""
    samples = list(cohort_wording.group_names(result))
    if len(samples) > 2 and result.settings.get("trend"):
        return dict(zip(samples, map(to_hex, colormaps["viridis"](np.linspace(0, 0.8, len(samples)))), strict=True))
    return {sample: _COLOURS[index % len(_COLOURS)] for index, sample in enumerate(samples)}


def share_places(result: CohortComparison, shares: pd.Series) -> tuple[Scale, np.ndarray]:
    """Place each subject in its group's strip, at the height of its share in percent."""
    subjects, percent, samples = result.subjects, 100 * shares.to_numpy(), list(group_colours(result))
    scale = Scale(0, 1.05 * percent.max() or 1, bins=1)
    # An individual has the same offset in every strip.
    offset = 0.25 + 0.5 * charts.jitter(pd.factorize(result.individuals)[0])
    across = (subjects["sample"].map(samples.index).to_numpy(float) + offset) / len(samples)
    return scale, np.column_stack([across, scale.place(percent)])


def slices(result: CohortComparison) -> list[tuple[str, str]]:
    """Return pairs of the columns of numbers: first the first rule's, then those that predict the witness best."""
    numbers, witness = result.preview.values.select_dtypes("number"), pd.Series(result.kernels["anisotropic"].witness)
    followed = {
        name: witness.groupby(np.ceil(_BINS * column.rank(pct=True))).transform("mean").var()
        for name, column in numbers.items()
    }
    named = result.rules[0].columns if result.rules else []
    ranked = sorted(followed, key=lambda name: (name not in named, -followed[name]))
    return list(islice(combinations(ranked, 2), _SLICES))


def region_figure(result: CohortComparison, region: Region) -> Drawing:
    """Each subject's share of a region, and the region in its two leading markers."""
    number, words = region.number, cohort_wording.nouns(result)
    preview, rule = result.preview.between(region.names["y"]), result.rules[number]
    own = result.signatures[result.signatures["region"] == number] if len(result.signatures) else None
    leading = [] if own is None else own.sort_values("shift_sd", key=np.abs, ascending=False)["feature"].tolist()
    numbers = set(preview.values.select_dtypes(["number", "datetime"]))
    columns = [name for name in dict.fromkeys([*rule.columns, *leading, *preview.values]) if name in numbers][:2]

    width, foot = _strips_size(result)
    drawing = Drawing(
        f"Region {number}", 75 + width + 235 * len(columns) + 250 * (len(columns) == 2), 215 + max(foot, 40)
    )
    _shares(
        Panel(drawing, 55, 28, width, 180), result, result.shares[number], f"Region {number}", f"% of {words.cell}s"
    )
    left, names = width + 85, wording.brief(region.names, 30) | {"region": f"region {number}"}
    colours = _side_colours(result, region) | {"region": _REGION}
    for column in columns:
        chart = charts.column_chart(preview, column, number, rule)
        assert isinstance(chart, charts.Histograms)
        _histograms(Panel(drawing, left, 28, 210, 180), chart, names, colours)
        left += 235
    if len(columns) == 2:
        cloud, panel = charts.pair_chart(preview, columns, number, rule), Panel(drawing, left + 35, 28, 195, 180)
        panel.axes(cloud.scales, columns)
        if cloud.box:
            panel.band(*cloud.box)
        inside = preview.region == number
        panel.dots(cloud.places[~inside][:1200], FAINT, 2.6)
        for rows in np.array_split(np.flatnonzero(inside)[:500], 4):
            for side in "xy":
                panel.dots(cloud.places[rows[preview.in_y[rows] == (side == "y")]], colours[side])
        panel.heading("The region, in colour")
    return drawing


def abundance_figure(result: CohortComparison) -> Drawing:
    """Each subject's share of each of the leading types."""
    types, (width, foot) = result.abundance[:_MOST_TYPES], _strips_size(result, 135)
    across = min(len(types), max(1, int(1000 // (width + 62))))
    drawing = Drawing("Abundance", 15 + across * (width + 62), 10 + -(-len(types) // across) * (165 + foot))
    for index, row in enumerate(types.itertuples()):
        panel = Panel(drawing, 55 + index % across * (width + 62), 42 + index // across * (165 + foot), width, 120)
        label = f"% of {cohort_wording.nouns(result).cell}s" * (index % across == 0)
        _shares(panel, result, result.type_shares[row.type], "", label)
        drawing.text(panel.left, panel.top - 22, row.type, "start", bold=True, most=int((width + 50) / LETTER))
        drawing.text(panel.left, panel.top - 8, f"p = {wording.pvalue(row.pvalue)}", "start")
    return drawing


def subjects_figure(result: CohortComparison, kernel: str = "anisotropic") -> Drawing:
    """The subjects by a kernel's embedding, with one unit on both axes."""
    names, colours = cohort_wording.group_names(result), group_colours(result)
    drawing = Drawing(f"The subjects, as the {kernel} kernel sees them", 600, max(350, 17 * len(names) + 30))
    panel = Panel(drawing, 30, 15, 305, 305)
    panel.axes([None, None], ["diffusion component 1", "diffusion component 2"])
    _subject_dots(panel, result, charts.embedding_places(result.kernels[kernel].embedding))
    drawing.keys(355, 28, {names[sample]: colour for sample, colour in colours.items()})
    return drawing


def map_figure(result: CohortComparison) -> Drawing:
    """The cells on the user's own map, or on principal components: by region, and by which side is denser."""
    preview, own = result.preview, result.settings.get("map")
    cloud = charts.map_chart(preview, ["", "", ""] if own else list(wording.column_kinds(result)))
    if own and np.isfinite(preview.coordinates).all():  # a map's far points are no outliers
        low, span = preview.coordinates.min(axis=0), np.ptp(preview.coordinates, axis=0).clip(1e-9)
        scales = [
            Scale(start - 0.03 * size, start + 1.03 * size, bins=1) for start, size in zip(low, span, strict=True)
        ]
        places = np.transpose([scale.place(each) for scale, each in zip(scales, preview.coordinates.T, strict=True)])
        rows = {number: np.abs(cloud.places - at).sum(axis=1).argmin() for number, *at in cloud.badges}
        badges = [(number, places[row, 0], places[row, 1]) for number, row in rows.items()]
        cloud = replace(cloud, scales=scales, places=places, badges=badges)
    labels = own or [label.replace("summary axis", "principal component") for label in cloud.labels]
    drawing = Drawing("Map", 1000 if len(result.regions) else 620, 480)
    panels = [Panel(drawing, left, 28, 425, 370) for left in (55, 560)[: 1 + bool(len(result.regions))]]
    for panel in panels:
        panel.axes(cloud.scales, labels)
    if len(result.regions):
        panels[0].heading("Regions")
        panels[0].dots(cloud.places[preview.region < 0], FAINT, 3.2, 0.6)
        for number in np.unique(preview.region[preview.region >= 0]):
            panels[0].dots(cloud.places[preview.region == number], _COLOURS[2 + number % (len(_COLOURS) - 2)], 3.2)
        for number, *place in cloud.badges:
            if np.isfinite(place).all():
                x, y = panels[0].at(*place)
                ring = _COLOURS[2 + number % (len(_COLOURS) - 2)]
                drawing.add("rect", x=x - 10, y=y - 10, width=20, height=20, rx=10, fill="#fff", stroke=ring)
                drawing.text(x, y + 4, str(number), bold=True)
    names, ratio = wording.brief(wording.names_of(result), 18), result.preview_log2_ratio
    panels[-1].heading("Which group is denser")
    reach = float(np.clip(np.ceil(np.quantile(np.abs(ratio), 0.95)), 1, 4)) if len(ratio) else 1
    panels[-1].shaded_dots(cloud.places, ratio / reach if len(ratio) else _witness(result, "anisotropic"), 3.2)
    label = f"log2({names['y']} / {names['x']})" if len(ratio) else f"witness; + is {names['y']}"
    drawing.colour_bar(panels[-1].left - 15, 445, reach, label)
    return drawing


def witness_figure(result: CohortComparison) -> Drawing:
    """Each kernel's witness on pairs of markers."""
    pairs = slices(result)
    drawing = Drawing("The witness", max(560, 20 + 300 * len(pairs)), 45 + 255 * len(result.kernels))
    for column, pair in enumerate(pairs):
        cloud = charts.pair_chart(result.preview, pair)
        shown = slice(None, None, len(cloud.places) // 1500 + 1)
        for row, kernel in enumerate(result.kernels):
            panel = Panel(drawing, 60 + 300 * column, 28 + 255 * row, 240, 190)
            panel.axes(cloud.scales, pair)
            panel.shaded_dots(cloud.places[shown], _witness(result, kernel)[shown])
            panel.heading(f"{kernel.capitalize()} kernel" * (column == 0))
    drawing.colour_bar(60, drawing.height - 35, 1, f"of its largest size; + is {wording.names_of(result)['y']}")
    return drawing


def _side_colours(result: CohortComparison, region: Region) -> dict[str, str]:
    """Colour the two sides of a region's contrast as their groups are."""
    colours = list(group_colours(result).values())
    if len(colours) == 2 or result.settings.get("trend"):
        return {"x": colours[0], "y": colours[-1]}
    return {"x": _THE_REST, "y": colours[list(cohort_wording.group_names(result).values()).index(region.names["y"])]}


def _witness(result: CohortComparison, kernel: str) -> np.ndarray:
    witness = result.kernels[kernel].witness
    return -witness / (np.abs(witness).max() or 1)


def _strip_names(result: CohortComparison) -> list[str]:
    names = cohort_wording.group_names(result)
    return list((wording.brief(names, 20) if len(names) == 2 else names).values())


def _strips_size(result: CohortComparison, least: int = 190) -> tuple[float, float]:
    """Return the width of a panel of shares, and the room below it for the groups' names, which may slant."""
    names = _strip_names(result)
    width, longest = max(least, min(36 * len(names), 700)), LETTER * min(20, max(map(len, names)))
    return width, 20 if longest < width / len(names) else 22 + 0.65 * longest


def _shares(panel: Panel, result: CohortComparison, shares: pd.Series, title: str, label: str) -> None:
    (scale, places), names, colours = share_places(result, shares), _strip_names(result), group_colours(result)
    drawing, slanted = panel.drawing, _strips_size(result, int(panel.width))[1] > 20
    panel.axes([None, scale], ["", label])
    panel.heading(title)
    means = result.group_means(shares)
    for index, (name, (sample, colour)) in enumerate(zip(names, colours.items(), strict=True)):
        height, (x, y) = float(scale.place(100 * means[sample])), panel.at((index + 0.5) / len(names), 0)
        start, end = (panel.at((index + end) / len(names), height) for end in (0.14, 0.86))
        drawing.line(start, end, colour, 2)
        drawing.text(x + 4 * slanted, y + 14, name, "end" if slanted else "middle", turn=-40 * slanted, most=20)
    _subject_dots(panel, result, places)


def _subject_dots(panel: Panel, result: CohortComparison, places: np.ndarray) -> None:
    """Draw a dot a sample. A line joins an individual's samples, in the order of the groups."""
    subjects, colours = result.subjects, group_colours(result)
    order = subjects["sample"].map(list(colours).index).to_numpy(int)
    for rows in subjects.groupby(result.individuals).indices.values():
        if len(set(order[rows])) > 1:
            path = np.transpose(panel.at(*places[rows[np.argsort(order[rows], kind="stable")]].T))
            panel.drawing.add(
                "polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in path), stroke=FAINT, fill="none"
            )
    radius = 4 if len(places) <= 80 else 2.5
    for name, sample, x, y in zip(subjects["subject"], subjects["sample"], *panel.at(*places.T), strict=True):
        panel.drawing.add(
            "circle", tip=name, cx=x, cy=y, r=radius, fill=colours[sample], fill_opacity=0.8, stroke="#fff"
        )


def _histograms(panel: Panel, chart: charts.Histograms, names: dict[str, str], colours: dict[str, str]) -> None:
    panel.axes([chart.scale, None], [chart.column, ""])
    if chart.band:
        panel.band(chart.band)
    step = panel.height / len(chart.outlines)
    for index, (group, outline) in enumerate(chart.outlines.items()):
        top = panel.top + step * index
        move = f"translate({panel.left} {top + 16:g}) scale({panel.width / 1000:g} {(step - 16) / 1000:g})"
        panel.drawing.add("path", d=outline, fill=colours[group], transform=move)
        gaps = f" ({wording.percent(chart.missing[group])} missing)" if chart.missing[group] else ""
        panel.drawing.text(panel.left + 4, top + 12, names[group] + gaps, "start", most=34)
