"""Two samples with what is known about them, and the generators that a config can name."""

import inspect
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from wherediff.checks import InputError, as_choice
from wherediff.seeds import Rng
from wherediff.store import storable

#: Each is a module of this package with a function `generate(*, ..., rng)`.
GENERATORS = ("crenels", "digits", "mixsim", "mixtures")


@storable
@dataclass(frozen=True, eq=False)
class Samples:
    """Two samples. `truth` holds what their generator knows; its arrays run over the rows of x, then of y.

    Where the densities are known, it has the true `jsd` and the true `discrepancy` of each row, in bits.
    """

    x: np.ndarray
    y: np.ndarray
    truth: dict[str, Any]

    @property
    def points(self) -> np.ndarray:
        return np.concatenate([self.x, self.y])

    @property
    def in_y(self) -> np.ndarray:
        return np.arange(len(self.x) + len(self.y)) >= len(self.x)


def generate(name: str, /, *, rng: Rng = 0, **settings: Any) -> Samples:
    """Return the samples of the generator that has this name."""
    generator = import_module(f"wherediff.datasets.{as_choice(name, 'generator', GENERATORS)}").generate
    for setting in settings:
        known = [parameter for parameter in inspect.signature(generator).parameters if parameter != "rng"]
        if setting not in known:
            raise InputError(f"{name} has no setting {setting!r}; it takes {', '.join(known)}")
    return generator(rng=rng, **settings)
