"""Charts with a dot a subject, for cohorts and for tensors."""

from dataclasses import dataclass

import numpy as np

from wherediff.report.drawing import LETTER, Drawing, Panel
from wherediff.report.scales import Scale
from wherediff.report.style import FAINT


@dataclass(frozen=True)
class Dots:
    """Each sample's name, group and individual, the last two as numbers; and each group's name and colour."""

    ids: list[str]
    group: np.ndarray
    individual: np.ndarray
    names: list[str]
    colours: list[str]

    def strips_size(self, least: float = 190) -> tuple[float, float]:
        """Return the width of a panel of strips, and the room below it for the groups' names, which may slant."""
        count = len(self.names)
        width, longest = max(least, min(36 * count, 700)), LETTER * min(20, max(map(len, self.names)))
        return width, 20 if longest < width / count else 22 + 0.65 * longest

    def strips(self, panel: Panel, scale: Scale, values: np.ndarray, means: np.ndarray, label: str) -> None:
        """Draw a strip for each group, with a dot at each sample's value and a bar at the group's mean."""
        count, slanted = len(self.names), self.strips_size(panel.width)[1] > 20
        panel.axes([None, scale], ["", label])
        for index, (name, colour, height) in enumerate(zip(self.names, self.colours, scale.place(means), strict=True)):
            start, end = (panel.at((index + edge) / count, height) for edge in (0.14, 0.86))
            panel.drawing.line(start, end, colour, 2)
            x, y = panel.at((index + 0.5) / count, 0)
            panel.drawing.text(
                x + 4 * slanted, y + 14, name, "end" if slanted else "middle", turn=-40 * slanted, most=20
            )
        # An individual has one offset in every strip. Steps of the golden ratio keep neighbours apart.
        offset = 0.25 + 0.5 * (self.individual * ((5**0.5 - 1) / 2) % 1)
        self._draw(panel, np.column_stack([(self.group + offset) / count, scale.place(values)]))

    def embedding(self, title: str, points: np.ndarray, width: float = 600) -> Drawing:
        """Return the samples at (n, 2) points, with one unit on both axes."""
        drawing = Drawing(title, width, max(350, 17 * len(self.names) + 30))
        panel, middle = Panel(drawing, 30, 15, 305, 305), (points.max(axis=0) + points.min(axis=0)) / 2
        panel.axes([None, None], ["diffusion component 1", "diffusion component 2"])
        self._draw(panel, 0.5 + 0.9 * (points - middle) / (np.ptp(points, axis=0).max() or 1))
        drawing.keys(355, 28, zip(self.names, self.colours, strict=True))
        return drawing

    def _draw(self, panel: Panel, places: np.ndarray) -> None:
        """A line joins an individual's samples, in the order of the groups."""
        pixels, order = np.transpose(panel.at(*places.T)), np.argsort(self.group, kind="stable")
        for individual in np.unique(self.individual):
            rows = order[self.individual[order] == individual]
            if np.ptp(self.group[rows]):
                path = " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels[rows])
                panel.drawing.add("polyline", points=path, stroke=FAINT, fill="none")
        radius = 4 if len(places) <= 80 else 2.5
        for name, group, (x, y) in zip(self.ids, self.group, pixels, strict=True):
            colour = self.colours[group]
            panel.drawing.add("circle", tip=name, cx=x, cy=y, r=radius, fill=colour, fill_opacity=0.8, stroke="#fff")
