"""What the jobs return, and how a saved result comes back."""

import pkgutil
from importlib import import_module
from typing import Any

from wherediff import store
from wherediff.checks import InputError
from wherediff.results.base import Result


def load(path: store.StrPath) -> Any:
    """Return the result that `result.save(path)` stored."""
    for module in pkgutil.iter_modules(__path__):  # importing a result type makes it readable
        import_module(f"{__name__}.{module.name}")
    content = store.read(path).content
    if not isinstance(content, Result):
        raise InputError(f"{path} holds a stage of the workflow, not a result; open it with wherediff.store.read")
    return content
