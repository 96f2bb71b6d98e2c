"""The generators that a config can name."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from wherediff.datasets.samples import Samples
from wherediff.plumbing.checks import InputError, as_choice
from wherediff.seeds import Rng

#: Each one's module in this package, and its function there, which takes its settings and `rng` by keyword.
GENERATORS = {
    **{name: (name, "generate") for name in ("crenels", "digits", "mixsim", "mixtures")},
    **{name: ("talk", name) for name in ("arc", "bump", "needles")},
}


def generate(name: str, /, *, rng: Rng = 0, **settings: Any) -> Samples:
    """Return the samples of the generator that has this name."""
    known = defaults(name)
    for setting in settings:
        if setting not in known:
            raise InputError(f"{name} has no setting {setting!r}; it takes {', '.join(known)}")
    return generator_of(name)(rng=rng, **settings)


def defaults(name: str) -> dict[str, Any]:
    """Return a generator's settings, with their default values."""
    parameters = inspect.signature(generator_of(name)).parameters
    return {setting: parameter.default for setting, parameter in parameters.items() if setting != "rng"}


def generator_of(name: str) -> Callable[..., Samples]:
    module, function = GENERATORS[as_choice(name, "generator", GENERATORS)]
    return getattr(import_module(f"wherediff.datasets.{module}"), function)
