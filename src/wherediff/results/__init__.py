"""What the jobs return, and how a saved result comes back."""

from typing import Any

from wherediff import store
from wherediff.checks import InputError
from wherediff.results.base import Result


def load(path: store.StrPath) -> Any:
    """Return the result that `result.save(path)` stored."""
    content = store.read(path).content
    if not isinstance(content, Result):
        raise InputError(f"{path} holds a stage of the workflow, not a result; open it with wherediff.store.read")
    return content
