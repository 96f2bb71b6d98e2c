"""What every saved result can do."""

import html
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wherediff import store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FRAME = "width: 100%; height: 42rem; border: 1px solid #dde2e8; resize: vertical"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A job's answer. `settings` holds the options that made it, the seed among them."""

    settings: dict[str, Any]

    def save(self, path: store.StrPath) -> None:
        """Write the whole result to an HDF5 file, which `wherediff.load` opens."""
        store.write(path, self, parameters=self.settings, seed=self.settings.get("seed"))

    def report(self, path: store.StrPath) -> None:
        """Write one self-contained HTML page."""
        from wherediff.report import write_report

        write_report(self, path)

    def plot(self) -> Figure:
        """Return a matplotlib figure of the main findings. It needs neither pyplot nor a display."""
        from wherediff.report.overview import overview

        return overview(self)

    def _repr_html_(self) -> str:
        """Show the report in a notebook. A frame keeps its styles and the notebook's apart."""
        from wherediff.report.pages import render

        # Inside a frame, a link to an anchor would otherwise load the notebook's own address.
        page = html.escape(render(self).replace("<head>", '<head><base href="about:srcdoc">', 1))
        return f'<iframe sandbox="allow-downloads" srcdoc="{page}" title="wherediff report" style="{_FRAME}"></iframe>'
