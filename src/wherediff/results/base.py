"""What every saved result can do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wherediff import store
from wherediff.plumbing import display

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A job's answer. `settings` holds the options that made it, the seed among them."""

    settings: dict[str, Any]

    def save(self, path: store.StrPath) -> None:
        """Write the whole result to an HDF5 file, which `wherediff.load` opens."""
        store.write(path, self, parameters=self.settings, seed=self.settings.get("seed"))

    def report(self, path: store.StrPath) -> None:
        """Write one self-contained HTML page."""
        display.backend.write_report(self, path)

    def plot(self) -> Figure:
        """Return a matplotlib figure of the main findings. It needs neither pyplot nor a display."""
        return display.backend.plot(self)

    def _repr_html_(self) -> str:
        return display.backend.inline_report(self)
