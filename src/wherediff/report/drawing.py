"""How a page's charts are drawn: as SVG that stands alone, with its text as text, so that an editor can open it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from markupsafe import Markup, escape
from matplotlib.colors import to_hex, to_rgb

from wherediff.report.style import GRID, INK, SOFT, X_COLOUR, Y_COLOUR
from wherediff.report.text import printable, shortened

#: About the width of a letter of the usual size.
LETTER = 6.4
#: The colours at -1 and at 1. SIDES shows whether x or y has more, and LEVELS whether a marker is low or high.
SIDES, LEVELS = (X_COLOUR, Y_COLOUR), ("#1b7837", "#762a83")


class Axis(Protocol):
    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A place from 0 to 1 and a label for each."""


def diverging(value: float, ends: tuple[str, str] = SIDES) -> str:
    depth = min(abs(float(value)), 1)
    return to_hex(depth * np.array(to_rgb(ends[int(value > 0)])) + (1 - depth) * 0.945)


class Drawing:
    """Shapes in pixels, from the top left."""

    def __init__(self, title: str, width: float, height: float) -> None:
        self.title, self.width, self.height, self._shapes = title, width, height, list[str]()

    def add(self, tag: str, content: str = "", *, tip: str = "", **attributes: Any) -> None:
        spelt = "".join(
            f' {name.strip("_").replace("_", "-")}="{f"{value:.5g}" if isinstance(value, float) else value}"'
            for name, value in attributes.items()
        )
        inner = _safe(content) + (f"<title>{_safe(tip)}</title>" if tip else "")
        self._shapes.append(f"<{tag}{spelt}>{inner}</{tag}>" if inner else f"<{tag}{spelt}/>")

    @contextmanager
    def link(self, address: str, name: str) -> Iterator[None]:
        """Make the shapes that are added meanwhile a link, with this name for the page's styles."""
        self._shapes.append(f'<a href="{address}" class="{name}">')
        yield
        self._shapes.append("</a>")

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "middle",
        *,
        turn: int = 0,
        bold: bool = False,
        most: int = 80,
        colour: str = SOFT,
    ) -> None:
        style = f"font-size:11.5px;text-anchor:{anchor};fill:{INK if bold else colour}" + ";font-weight:600" * bold
        turned: dict[str, Any] = {"transform": f"rotate({turn} {x:.5g} {y:.5g})"} if turn else {}
        self.add("text", shortened(str(text), max(most, 3)), x=x, y=y, style=style, **turned)

    def line(self, start: Sequence[float], end: Sequence[float], colour: str, width: float = 1) -> None:
        self.add("line", x1=start[0], y1=start[1], x2=end[0], y2=end[1], stroke=colour, stroke_width=width)

    def keys(self, x: float, y: float, colours: Iterable[tuple[str, str]]) -> None:
        """List names beside their colours, downwards."""
        for line, (name, colour) in enumerate(colours):
            self.add("rect", x=x, y=y + 17 * line - 9, width=10, height=10, rx=5, fill=colour)
            self.text(x + 15, y + 17 * line, name, "start", most=int((self.width - x - 18) / LETTER))

    def colour_bar(self, x: float, y: float, reach: float, label: str, ends: tuple[str, str] = SIDES) -> None:
        """Explain `diverging`, in a strip 176 wide."""
        for step, value in enumerate(np.linspace(-1, 1, 11)):
            self.add("rect", x=x + 16 * step, y=y, width=16, height=10, fill=diverging(value, ends))
        for offset, text in ((8, f"\N{MINUS SIGN}{reach:g}"), (88, "0"), (168, f"+{reach:g}")):
            self.text(x + offset, y + 23, text)
        self.text(x + 186, y + 9, label, "start", most=int((self.width - x - 186) / LETTER))

    def svg(self) -> Markup:
        size = f'width="{self.width:.0f}" height="{self.height:.0f}" viewBox="0 0 {self.width:.0f} {self.height:.0f}"'
        return Markup(
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" aria-label="{_safe(self.title)}" '
            'font-family="Helvetica, Arial, sans-serif"><rect width="100%" height="100%" fill="#fff"/>\n'
            + "\n".join(self._shapes)
            + "</svg>\n"
        )

    __html__ = svg  # so that a template can print a drawing


@dataclass(frozen=True)
class Panel:
    """A rectangle of a drawing, in which places run from 0 to 1, rightwards and upwards."""

    drawing: Drawing
    left: float
    top: float
    width: float
    height: float

    def at(self, across: Any, up: Any) -> tuple[Any, Any]:
        return self.left + self.width * across, self.top + self.height * (1 - up)

    def heading(self, text: str) -> None:
        self.drawing.text(self.left, self.top - 9, text, "start", bold=True, most=int((self.width + 30) / LETTER))

    def axes(self, scales: Sequence[Axis | None], labels: Sequence[str]) -> None:
        """Draw the axes across and up. One without a scale has no ticks."""
        drawing, (across, up) = self.drawing, [*scales, None][:2]
        for place, label in across.ticks if across else ():
            drawing.line(self.at(place, 0), self.at(place, 1), GRID)
            drawing.text(self.at(place, 0)[0], self.top + self.height + 14, label)
        for place, label in up.ticks if up else ():
            drawing.line(self.at(0, place), self.at(1, place), GRID)
            drawing.text(self.left - 4, self.at(0, place)[1] + 4, label, "end")
        drawing.line(self.at(0, 0), self.at(1, 0), SOFT, 0.8)
        drawing.line(self.at(0, 0), self.at(0, 1), SOFT, 0.8)
        x, y = self.at(0.5, 0.5)
        widest = max((len(label) for _, label in up.ticks), default=0) if up else 0
        drawing.text(x, self.top + self.height + (30 if across else 16), labels[0], most=int(self.width / 5.6))
        drawing.text(self.left - min(10 + LETTER * widest, 46), y, labels[1], turn=-90, most=int(self.height / 5))

    def dots(self, places: np.ndarray, colour: str, size: float = 3, opacity: float = 0.7, **more: Any) -> None:
        """Draw many small dots as one path, which keeps the file small."""
        places = places[np.isfinite(places).all(axis=1)]
        if path := "".join(f"M{x:.1f} {y:.1f}h.1" for x, y in zip(*self.at(*places.T), strict=True)):
            self.drawing.add(
                "path", d=path, stroke=colour, stroke_width=size, stroke_linecap="round", opacity=opacity, **more
            )

    def shaded_dots(self, places: np.ndarray, values: np.ndarray, size: float = 3) -> None:
        """Colour dots by values from -1 to 1, the strongest on top."""
        step = np.round(5 * np.nan_to_num(values).clip(-1, 1))
        for each in sorted(np.unique(step), key=abs):
            self.dots(places[step == each], diverging(each / 5) if each else "#dcdfe3", size, 0.85)

    def box(self, across: Iterable[float], up: Iterable[float], **style: Any) -> None:
        (left, right), (bottom, top) = self.at(np.array(across, float), np.array(up, float))
        shape = {"x": left, "y": top, "width": max(right - left, 0), "height": max(bottom - top, 0)}
        self.drawing.add("rect", **shape, **style)

    def band(self, across: Iterable[float], up: Iterable[float] = (0, 1)) -> None:
        """Mark what a rule allows, or when an event took place."""
        self.box(across, up, fill="#f0e442", fill_opacity=0.2, stroke=INK, stroke_width=0.8, stroke_dasharray="4 3")


def _safe(text: str) -> str:
    return str(escape(printable(str(text))))
