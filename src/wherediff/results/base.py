"""What every saved result can do."""

from dataclasses import dataclass
from typing import Any

from wherediff import store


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
