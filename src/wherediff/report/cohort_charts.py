"""A cohort's charts with a dot a subject or a dot a cell."""

from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pandas as pd

from wherediff.report import charts, cohort_wording, style, wording
from wherediff.report.drawing import LETTER, Drawing, Panel
from wherediff.report.regions import Region
from wherediff.report.scales import Scale
from wherediff.report.subject_charts import Dots
from wherediff.results.cohort import CohortComparison

_SLICES = 3
_BINS = 10
_MOST_TYPES = 20


def group_colours(result: CohortComparison) -> dict[str, str]:
    """Return a colour for each value of `subjects["sample"]`, in order."""
    samples = cohort_wording.group_names(result)
    return dict(
        zip(samples, style.group_colours(len(samples), ordered=bool(result.settings.get("trend"))), strict=True)
    )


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

    width, foot = _dots(result).strips_size()
    drawing = Drawing(
        f"Region {number}", 75 + width + 235 * len(columns) + 250 * (len(columns) == 2), 215 + max(foot, 40)
    )
    _shares(
        Panel(drawing, 55, 28, width, 180), result, result.shares[number], f"Region {number}", f"% of {words.cell}s"
    )
    left, names = width + 85, wording.brief(region.names, 30) | {"region": f"region {number}"}
    colours = style.SIDE_COLOURS | _side_colours(result, region)
    for column in columns:
        chart = charts.column_chart(preview, column, number, rule)
        assert isinstance(chart, charts.Histograms)
        chart.draw(Panel(drawing, left, 28, 210, 180), names, colours)
        left += 235
    if len(columns) == 2:
        panel = Panel(drawing, left + 35, 28, 195, 180)
        panel.heading("The region, in solid dots")
        charts.pair_chart(preview, columns, number, rule).draw(panel, lambda sample, _: colours[sample])
    return drawing


def abundance_figure(result: CohortComparison) -> Drawing:
    """Each subject's share of each of the leading types."""
    types, (width, foot) = result.abundance[:_MOST_TYPES], _dots(result).strips_size(135)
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
    return _dots(result).embedding(f"The subjects, as the {kernel} kernel sees them", result.kernels[kernel].embedding)


def map_figure(result: CohortComparison) -> Drawing:
    """The cells on the user's own map, or on principal components: by region, and by which side is denser."""
    preview, own = result.preview, result.settings.get("map")
    cloud = charts.map_chart(preview, list(wording.column_kinds(result)), own)
    cloud = replace(cloud, labels=[label.replace("summary axis", "principal component") for label in cloud.labels])
    drawing = Drawing("Map", 1000 if len(result.regions) else 620, 480)
    panels = [Panel(drawing, left, 28, 425, 370) for left in (55, 560)[: 1 + bool(len(result.regions))]]
    if len(result.regions):
        panels[0].heading("Regions")
        cloud.draw(panels[0], lambda _, group: style.SLATE if group < 0 else style.region_colour(group))
    panels[-1].axes(cloud.scales, cloud.labels)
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
    return {"x": style.SLATE, "y": colours[list(cohort_wording.group_names(result).values()).index(region.names["y"])]}


def _witness(result: CohortComparison, kernel: str) -> np.ndarray:
    witness = result.kernels[kernel].witness
    return -witness / (np.abs(witness).max() or 1)


def _dots(result: CohortComparison) -> Dots:
    names, colours = cohort_wording.group_names(result), group_colours(result)
    return Dots(
        result.subjects["subject"].tolist(),
        result.subjects["sample"].map(list(names).index).to_numpy(int),
        pd.factorize(result.individuals)[0],
        list((wording.brief(names, 20) if len(names) == 2 else names).values()),
        list(colours.values()),
    )


def _shares(panel: Panel, result: CohortComparison, shares: pd.Series, title: str, label: str) -> None:
    percent, means = 100 * shares.to_numpy(), result.group_means(shares)
    panel.heading(title)
    heights = 100 * np.array([means[sample] for sample in group_colours(result)])
    _dots(result).strips(panel, Scale(0, 1.05 * percent.max() or 1, bins=1), percent, heights, label)
