"""Colours that colour-blind readers can tell apart, and figures that need no pyplot and no display."""

from typing import TYPE_CHECKING, Any

from wherediff.store import StrPath, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

X_COLOUR = "#0072B2"
Y_COLOUR = "#D55E00"
GREY = "#BBBBBB"
INK = "#222222"
SOFT, SLATE, FAINT, GRID = "#566270", "#8793a1", "#c9cfd6", "#edf0f3"
#: The two sides of a contrast, and a region.
SIDE_COLOURS = {"x": X_COLOUR, "y": Y_COLOUR, "region": "#39434f"}
#: Okabe and Ito's colours, those of the two samples last, for clusters, regions and methods.
PALETTE = ("#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#000000", "#F0E442", X_COLOUR, Y_COLOUR)
#: Seven shapes against eight colours tell 56 series apart.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
#: For a page's groups and regions: those colours without their yellow, and then Tol's.
_GROUPS = (X_COLOUR, Y_COLOUR, *PALETTE[1:4], PALETTE[0], "#332288", "#999933", "#882255", "#44AA99", "#000000")
DPI = 130


def colour(index: int) -> str:
    """Return the colour of a cluster, region or method."""
    return PALETTE[index % len(PALETTE)]


def group_colours(count: int, *, ordered: bool) -> list[str]:
    """Return a colour for each group. The levels of a trend go from dark to light."""
    from matplotlib import colormaps, colors

    if count > 2 and ordered:
        return [colors.to_hex(colormaps["viridis"](0.8 * index / (count - 1))) for index in range(count)]
    return [_GROUPS[index % len(_GROUPS)] for index in range(count)]


def region_colour(number: int) -> str:
    """Return a region's colour on a page, which is neither x's nor y's."""
    return _GROUPS[2 + number % (len(_GROUPS) - 2)]


def marker(index: int) -> str:
    """Return the shape that goes with `colour(index)`."""
    return MARKERS[index % len(MARKERS)]


def new_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    panel: tuple[float, float] = (4.4, 3.6),
    kind: type[Figure] | None = None,
    **options: Any,
) -> tuple[Figure, Any]:
    """Return a figure and its axes, as `Figure.subplots(rows, columns, **options)` does. `panel` is in inches."""
    from matplotlib.figure import Figure

    figure = (kind or Figure)(figsize=(panel[0] * columns, panel[1] * rows), dpi=DPI, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure: Figure, path: StrPath) -> None:
    """Write a figure, whole or not at all, in the format that its suffix names."""
    with replacing(path) as scratch:
        figure.savefig(scratch)
