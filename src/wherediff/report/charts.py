"""The geometry of the charts that templates/charts.html draws as inline SVG.

A page can have a hundred of them. Drawn by the browser they cost no time, fit any screen, and show any script.
Places run from 0 to 1, and paths are in a square of side 1000.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wherediff.report import wording
from wherediff.report.scales import Scale
from wherediff.results.comparison import Comparison
from wherediff.results.preview import Preview
from wherediff.results.rules import Rule
from wherediff.seeds import stream
from wherediff.space.transform import DAY, EPOCH

_MOST_LEVELS = 6
_LAYERS = 4


@dataclass(frozen=True)
class Histograms:
    """A column of numbers in "x", in "y" and perhaps in a "region", each at its own height."""

    column: str
    scale: Scale
    outlines: dict[str, str]
    missing: dict[str, float]
    band: tuple[float, float] | None  # what the rule allows
    kind = "histograms"


@dataclass(frozen=True)
class Bars:
    """A column of categories: each level's share of "x", of "y" and perhaps of a "region"."""

    column: str
    shares: dict[str, dict[str, float]]
    kind = "bars"


@dataclass(frozen=True)
class Cloud:
    """Rows as dots. A layer has a sample, a group (-1 for the faint rest) and a path."""

    labels: Sequence[str]
    scales: Sequence[Scale]  # across, and up unless height means nothing
    places: np.ndarray
    layers: list[tuple[str, int, str]]
    box: Sequence[tuple[float, float]] | None = None
    badges: list[tuple[int, float, float]] = field(default_factory=list)
    kind = "cloud"


@dataclass(frozen=True)
class Levels:
    """A region's share of each level, as columns from left to right. Only some of many levels are labelled."""

    shares: dict[str, float]
    labelled: list[bool]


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


def level_chart(result: Comparison, region: int) -> Levels:
    names, shares = wording.level_names(result), result.shares[region]
    step = -(-len(shares) // _MOST_LEVELS) if len(shares) > 2 * _MOST_LEVELS else 1
    labelled = [place % step == step // 2 for place in range(len(shares))]
    return Levels({names[level]: share for level, share in shares.items()}, labelled)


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


def map_chart(preview: Preview, columns: Sequence[str]) -> Cloud:
    """Return all the data on two axes, with every region standing out under its number."""
    if len(columns) <= 2 and set(columns) <= set(preview.values.select_dtypes("number").dropna(axis=1)):
        labels, values = list(columns), preview.values[list(columns)].to_numpy(float)
    else:
        values = preview.coordinates.astype(float)
        labels = [f"summary axis {number + 1}" for number in range(values.shape[1])]
    regions = np.unique(preview.region[preview.region >= 0])
    groups = [*_groups(preview, None).values(), *(preview.weight * (preview.region == each) for each in regions)]
    scales = [Scale.of(each, groups) for each in values.T]
    places = np.transpose([scale.place(each) for scale, each in zip(scales, values.T, strict=True)])
    if len(scales) == 1:  # each sample gets a strip, through which its rows are spread at random
        spread = stream(0, "strips").uniform(0.04, 0.46, len(places))
        places, labels = np.column_stack([places, spread + 0.5 * ~preview.in_y]), [labels[0], ""]
    badges: list[tuple[int, float, float]] = []
    for region in regions:
        # A badge goes where its region is densest, since the middle of a region in two parts is empty.
        own = places[preview.region == region][:200]
        density = np.exp(-np.square(own[:, None] - own).sum(axis=2) / 0.01).mean(axis=1)
        for _, *taken in badges:
            density -= np.hypot(*(own - taken).T) < 0.05
        across, up = own[density.argmax()]
        badges.append((int(region), across, up))
    marked = preview.region if len(regions) else np.zeros(len(places), int)
    return Cloud(labels, scales, places, list(_layers(preview, places, marked, 3000, 3000)), badges=badges)


def embedding_places(embedding: np.ndarray) -> np.ndarray:
    """Centre (n, 2) points in the unit square, with one unit on both axes."""
    middle = (embedding.max(axis=0) + embedding.min(axis=0)) / 2
    return 0.5 + 0.9 * (embedding - middle) / (np.ptp(embedding, axis=0).max() or 1)


def jitter(numbers: np.ndarray) -> np.ndarray:
    """Spread whole numbers evenly from 0 to 1, with neighbours far apart: steps of the golden ratio do both."""
    return numbers * ((5**0.5 - 1) / 2) % 1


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
) -> Iterator[tuple[str, int, str]]:
    """Thin each marked group and the rest so that dots follow the samples' shares, and interleave the samples."""
    share = preview.weight / np.bincount(preview.in_y, preview.weight)[preview.in_y.astype(int)]
    most = np.where(marked < 0, most_faint, most_marked / (marked.max() + 1 or 1))
    chance = most * share / np.bincount(marked + 1, share)[marked + 1]
    shown = (stream(0, "thinning").random(len(share)) < chance) & np.isfinite(places).all(axis=1)
    for group in np.unique(marked):
        for layer in range(2 * _LAYERS):
            rows = np.flatnonzero(shown & (marked == group) & (preview.in_y == layer % 2))[layer // 2 :: _LAYERS]
            if len(rows):
                dots = (f"M{1000 * across:.0f} {1000 * (1 - up):.0f}h.1" for across, up in places[rows])
                yield "xy"[layer % 2], int(group), "".join(dots)
