"""The paper's five plots, as pictures for a comparison's page."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes

from wherediff.report import plots
from wherediff.report.charts import Cloud
from wherediff.report.pictures import address
from wherediff.report.style import INK, colour, marker, new_figure
from wherediff.report.text import printable
from wherediff.results.comparison import Comparison

#: The browser draws the text, so names in any script show; and the same result gives the same bytes.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "wherediff", "font.size": 10}


def five_plots(result: Comparison, name_x: str, chart: Cloud) -> dict[str, str]:
    """Return the plots of section 4.2 of Cazals and Lhéritier, with the result's regions as the clusters."""
    preview, points = result.preview, result.points
    delta, region = points["discrepancy"].to_numpy(), points["region"].to_numpy()
    if "sides" in result.settings:  # only the preview says which side of the leading contrast a row is on
        used, in_y = result.preview_rows, preview.in_y
    else:
        used = np.flatnonzero(np.isfinite(delta))
        in_y = points["sample"].to_numpy()[used] == points["sample"].dropna().sort_values().iloc[-1]
    thresholds = ("delta_max", "rho") if result.settings["procedure"] == "paper" else ()

    def diagram(axes: Axes) -> None:
        plots.plot_diagram(axes, result.diagram, **{name: result.settings[name] for name in thresholds})
        axes.locator_params("x", nbins=4)
        axes.set_position((0.23, 0.16, 0.72, 0.8))  # it has longer numbers, and nothing on its right
        never = axes.get_yticks()[-1]
        for row in result.regions.dropna(subset="birth").itertuples():
            place = row.birth, min(row.death, never)
            axes.plot(*place, marker(row.region), color=colour(row.region), markersize=8, markeredgecolor=INK)
            axes.annotate(str(row.region), place, xytext=(7, -10), textcoords="offset points")

    def decomposition(axes: Axes) -> None:
        plots.plot_decomposition(axes, delta[used], in_y, region[used], name_x=printable(name_x))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")  # clear of tall bars

    def samples(axes: Axes, *arguments: Any) -> None:
        plots.plot_samples(axes, *arguments)
        axes.legend_ = None  # the page has the key, with room for long names

    def discrepancy(axes: Axes, positions: np.ndarray) -> None:
        plots.plot_backdrop(axes, positions, 4)  # or a discrepancy of 0 would be blank
        plots.plot_discrepancy(axes, positions, delta[result.preview_rows])

    def on_map(draw: Callable[..., None], *arguments: Any) -> Callable[[Axes], None]:
        def labelled(axes: Axes) -> None:
            axes.set_position((0.07, 0.08, 0.73, 0.88))
            draw(axes, chart.places, *arguments)
            plots.label_axes(axes, chart.labels, [(), ()])

        return labelled

    return {
        "samples": _svg(on_map(samples, preview.in_y)),
        "discrepancy": _svg(on_map(discrepancy)),
        "diagram": _svg(diagram),
        "clusters": _svg(on_map(plots.plot_clusters, preview.region)),
        "decomposition": _svg(decomposition),
    }


def _svg(draw: Callable[[Axes], None]) -> str:
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, axes = new_figure(panel=(3.9, 3.1))
        figure.set_layout_engine(None)  # fitting the margins would draw each plot twice
        figure.subplots_adjust(left=0.18, right=0.81, bottom=0.15, top=0.9)
        draw(axes)
        axes.set_title("")  # the page has its own
        figure.savefig(buffer, format="svg", dpi=180, metadata={"Date": None, "Creator": None})
    return address("svg+xml", buffer.getvalue())
