"""The truth, the paper's procedure and the default `compare`, a column each."""

from typing import Any

from matplotlib.figure import Figure

from wherediff.experiments.figures.embedding import embed
from wherediff.report import plots
from wherediff.report.style import new_figure


def side_by_side_figure(shown: dict[str, Any]) -> Figure:
    """Return the discrepancies above the regions, from `SideBySide.shown`."""
    points = shown["points"]
    positions, axis = embed(points, most=2), "feature" if points.shape[1] <= 2 else "MDS axis"
    figure, grid = new_figure(2, 3, panel=(4.5, 3.5))
    columns = [
        ("Truth", shown["truth"], "Rows where one sample is 1.5 times as dense", ["in x", "in y"]),
        ("The paper's procedure", shown["paper"], rf"Its clusters at $\delta_{{max}}$ = {shown['delta_max']:g}", None),
        ("The default compare", shown["ours"], "Its regions", None),
    ]
    for (above, below), (name, answer, regions, names) in zip(grid.T, columns, strict=True):
        plots.plot_discrepancy(above, positions, answer["discrepancy"])
        plots.plot_clusters(below, positions, answer["regions"], names)
        above.set_title(f"{name}: JSD {answer['jsd']:.3f} bits")
        below.set_title(regions)
    for axes in grid.ravel():
        axes.set(xlabel=f"{axis} 1", ylabel=f"{axis} 2")
    return figure
