"""What a sweep's sources and methods share, and how they are found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

type Settings = dict[str, Any]
type Measures = dict[str, float]
#: A generator's name, or the user's files.
type Data = str | list[str]

DEFAULT_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Draw:
    """One replicate's samples, as numbers and as the tables that they came from."""

    x: np.ndarray
    y: np.ndarray
    tables: tuple[Any, Any]
    truth: dict[str, Any] = field(default_factory=dict)
    design: Settings = field(default_factory=dict)  # blocks and strata, for the rows of x and y
    roles: Settings = field(default_factory=dict)  # columns, blocks and strata, as the tables name them

    def against_truth(self, jsd: float) -> Measures:
        """Return an estimate of the divergence, with its error where the truth is known."""
        if "jsd" not in self.truth:
            return {"jsd": jsd}
        return {"jsd": jsd, "true_jsd": self.truth["jsd"], "jsd_error": jsd - self.truth["jsd"]}


def source_of(data: Data) -> ModuleType:
    module = "generated" if isinstance(data, str) else "files"
    return import_module(f"wherediff.experiments.sweeps.sources.{module}")


def method_of(method: str) -> ModuleType:
    module = {"paper": "chain", "compare": "comparison"}.get(method, "tests")
    return import_module(f"wherediff.experiments.sweeps.methods.{module}")


def only(settings: Settings, names: Iterable[str]) -> Settings:
    return {name: settings[name] for name in sorted(names) if name in settings}
