"""The five plots of section 4.2 of Cazals and Lhéritier, and the witness, each drawn from arrays on a given Axes.

`positions` is (n, 2), as from `embedding.embed`, or (n, 3) on 3D axes. Of a large group of points, a random
`MOST_POINTS` are drawn, so that plots stay quick and a small group stays visible.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D

from wherediff.discrepancy.divergence import row_weights
from wherediff.report.style import GREY, INK, X_COLOUR, Y_COLOUR, colour, marker
from wherediff.report.text import printable, shortened

MOST_POINTS = 5000
_MOST_NAMED = 12
_HEAT = LinearSegmentedColormap.from_list(
    "heat", [(0, (1, 1, 1, 0)), (0.12, (1, 0.85, 0.1, 0.6)), (0.5, (0.96, 0.45, 0, 0.9)), (1, (0.75, 0, 0, 1))]
)
_Y_TO_X = LinearSegmentedColormap.from_list("y to x", [Y_COLOUR, "#E8E8E8", X_COLOUR])


def plot_samples(
    axes: Axes, positions: np.ndarray, in_y: np.ndarray, names: Sequence[str] = ("x", "y"), **legend: Any
) -> None:
    """Draw the raw data, x in blue and y in red, mixed so that neither hides the other. `legend` may place the key."""
    shown = _thinned(in_y)
    _scatter(axes, positions[shown], c=np.where(in_y[shown], Y_COLOUR, X_COLOUR), alpha=0.55)
    _legend(axes, [(names[0], X_COLOUR, "o"), (names[1], Y_COLOUR, "o")], **legend)
    axes.set_title("Raw data")


def plot_backdrop(axes: Axes, positions: np.ndarray, size: float = 8) -> None:
    """Draw points in grey, for others to stand out against."""
    _scatter(axes, positions, size, color=GREY, alpha=0.5)


def plot_discrepancy(axes: Axes, positions: np.ndarray, delta: np.ndarray) -> None:
    """Shade each point from transparent white at 0, through yellow, to red at 1."""
    shown = _thinned(np.floor(delta * 10))
    shown = shown[np.argsort(delta[shown], kind="stable")]
    shading = _scatter(axes, positions[shown], c=delta[shown], cmap=_HEAT, vmin=0, vmax=1)
    _colour_bar(axes, shading, "bits")
    axes.set_title("Discrepancy")


def plot_witness(axes: Axes, positions: np.ndarray, witness: np.ndarray, names: Sequence[str] = ("x", "y")) -> None:
    """Shade each point by a test's witness function, which is positive where x is denser."""
    shown = _thinned(witness > 0)
    shading = _scatter(axes, positions[shown], c=witness[shown], cmap=_Y_TO_X, norm=CenteredNorm())
    _colour_bar(axes, shading, f"more {names[1]}  to  more {names[0]}")
    axes.set_title("Witness")


def plot_clusters(axes: Axes, positions: np.ndarray, labels: np.ndarray, names: Sequence[str] | None = None) -> None:
    """Give each cluster a colour and a shape, and the points labelled -1 grey. `names[i]` is cluster i's name."""
    shown, keys = _thinned(labels), []
    plot_backdrop(axes, positions[shown[labels[shown] < 0]])
    for label in np.unique(labels[labels >= 0]):
        members = shown[labels[shown] == label]
        _scatter(axes, positions[members], color=colour(label), marker=marker(label), s=11)
        keys.append((str(label) if names is None else names[label], colour(label), marker(label)))
    _legend(axes, [*keys[:_MOST_NAMED], ("none", GREY, "o")])
    axes.set_title("Clusters")


def plot_diagram(axes: Axes, diagram: np.ndarray, *, delta_max: float | None = None, rho: float | None = None) -> None:
    """Draw a `Landscape.diagram`, and with both thresholds the regions R1 to R5 into which they cut it."""
    depth = 1.12 * max(-diagram[:, 0].min(initial=0), delta_max or 0, 0.01)
    never, dies = depth / 14, np.isfinite(diagram[:, 1])
    axes.plot([-depth, 0], [-depth, 0], color=INK, linewidth=0.8)
    axes.axhline(never, color=GREY, linewidth=0.8)
    axes.plot(*diagram[dies].T, "x", color=Y_COLOUR, markersize=5, rasterized=True)
    axes.plot(diagram[~dies, 0], np.full(np.sum(~dies), never), "^", color=Y_COLOUR)
    if delta_max is not None:
        axes.plot([-depth, -delta_max, -delta_max], [-delta_max, -delta_max, never], "--", color=INK, linewidth=0.8)
    if rho is not None and rho < depth:
        axes.plot([-depth, -rho], [rho - depth, 0], ":", color=INK, linewidth=1)
    if delta_max is not None and rho is not None:
        _name_regions(axes, depth, delta_max, rho)
    axes.set(xlim=(-depth, depth / 40), ylim=(-depth, 2 * never), title="Persistence diagram")
    axes.set(xlabel="birth (negative discrepancy)", ylabel="death")
    ticks = [tick for tick in axes.get_yticks() if -depth <= tick <= 1e-12]
    axes.set_yticks(
        [*ticks, never], [*(f"{round(tick, 9) + 0:g}".replace("-", "\N{MINUS SIGN}") for tick in ticks), "never"]
    )


def plot_decomposition(
    axes: Axes,
    delta: np.ndarray,
    in_y: np.ndarray,
    labels: np.ndarray,
    names: Sequence[str] | None = None,
    *,
    name_x: str = "x",
) -> None:
    """Draw a bar for each cluster, and a last one for the rest, whose area is its part of the divergence.

    A bar is as wide as its share of the points, with the two samples weighted alike, and is coloured by how much
    of that share is x's. The area under the dashed line is the whole divergence.
    """
    weights, rest = row_weights(in_y), labels.max() + 1
    bar = np.where(labels < 0, rest, labels)
    present = np.unique(bar)
    width, area, from_x = (np.bincount(bar, weights * values)[present] for values in (1, delta, ~in_y))
    left, height = np.cumsum(width) - width, area / width
    axes.bar(left, height, width, align="edge", color=_Y_TO_X(from_x / width), edgecolor=INK, linewidth=0.6)
    last_named = -1.0
    for label, middle, top in zip(present, left + width / 2, height, strict=True):
        if middle - last_named > 0.035:
            name = "rest" if label == rest else str(label) if names is None else names[label]
            clear = area.sum() if 0 < area.sum() - top < 0.07 else top  # of the dashed line
            axes.text(middle, clear + 0.01, name, ha="center", va="bottom", fontsize="small", parse_math=False)
            last_named = middle
    axes.axhline(1, color=INK, linewidth=0.8)
    axes.axhline(area.sum(), color=INK, linewidth=0.8, linestyle="--", label=f"JSD = {area.sum():.3g} bits")
    axes.legend(loc="upper right", bbox_to_anchor=(1, 0.92), frameon=False, fontsize="small")
    _colour_bar(axes, ScalarMappable(Normalize(0, 1), _Y_TO_X), f"share from {name_x}")
    axes.set(xlim=(0, 1), ylim=(0, 1.08), xlabel="share of the points", ylabel="mean discrepancy (bits)")
    axes.set_title("Divergence by cluster")


def label_axes(axes: Axes, labels: Sequence[str], ticks: Sequence[Sequence[tuple[float, str]]]) -> None:
    """Give the axes the users' names, and ticks as places with labels. An axis may have none."""
    for axis, label, own in zip((axes.xaxis, axes.yaxis), labels, [*ticks, ()], strict=False):
        axis.set_label_text(shortened(printable(label), 36), parse_math=False)
        axis.set_ticks([place for place, _ in own], [text for _, text in own])


def _name_regions(axes: Axes, depth: float, delta_max: float, rho: float) -> None:
    birth, death = np.meshgrid(*[np.linspace(-depth, 0, 80)] * 2)
    region = np.where(birth > -delta_max, 1, 2 + 2 * (death - birth >= rho) + (death > -delta_max))
    for number in range(1, 6):
        inside = (region == number) & (death > birth)
        if inside.mean() > 0.012:  # room for the name
            place = birth[inside].mean(), death[inside].mean()
            axes.text(*place, f"R{number}", color="#666666", ha="center", va="center", fontsize="small")


def _thinned(groups: np.ndarray) -> np.ndarray:
    """Return rows in a seeded random order, at most `MOST_POINTS` of each group."""
    order = np.random.default_rng(0).permutation(len(groups))
    by_group = np.argsort(groups[order], kind="stable")
    ranked = groups[order][by_group]
    return order[np.sort(by_group[np.arange(len(order)) - np.searchsorted(ranked, ranked) < MOST_POINTS])]


def _scatter(axes: Axes, positions: np.ndarray, s: float = 8, **style: Any) -> Any:
    style.update(s=s, linewidths=0, rasterized=True)
    return axes.scatter(*positions.T, **style)


def _legend(axes: Axes, keys: Sequence[tuple[str, str, str]], **place: Any) -> None:
    handles = [Line2D([], [], linestyle="", color=shade, marker=shape) for _, shade, shape in keys]
    place = place or {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend = axes.legend(handles, [""] * len(keys), frameon=False, handletextpad=0.1, **place)
    for text, (name, *_) in zip(legend.get_texts(), keys, strict=True):  # a name is shown as it is written
        text.set(text=name, parse_math=False, fontsize="small")


def _colour_bar(axes: Axes, shading: ScalarMappable, label: str) -> None:
    bar = axes.figure.colorbar(shading, cax=axes.inset_axes((1.04, 0, 0.04, 1)))
    bar.set_label(label, parse_math=False)
