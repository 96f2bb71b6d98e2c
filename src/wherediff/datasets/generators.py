"""The generators that a config can name."""

import inspect
from importlib import import_module
from typing import Any

from wherediff.checks import InputError, as_choice
from wherediff.datasets.samples import Samples
from wherediff.seeds import Rng

#: Each is a module of this package with a function `generate(*, ..., rng)`.
GENERATORS = ("crenels", "digits", "mixsim", "mixtures")


def generate(name: str, /, *, rng: Rng = 0, **settings: Any) -> Samples:
    """Return the samples of the generator that has this name."""
    generator = import_module(f"wherediff.datasets.{as_choice(name, 'generator', GENERATORS)}").generate
    known = [parameter for parameter in inspect.signature(generator).parameters if parameter != "rng"]
    for setting in settings:
        if setting not in known:
            raise InputError(f"{name} has no setting {setting!r}; it takes {', '.join(known)}")
    return generator(rng=rng, **settings)
