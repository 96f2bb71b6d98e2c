"""What the jobs return, and how a saved result comes back."""

from typing import Any

from wherediff import store
from wherediff.plumbing.checks import InputError
from wherediff.results.base import Result


def load(path: store.StrPath) -> Any:
    """Return the result that `result.save(path)` stored.

    Parameters
    ----------
    path
        A file of this release or of any earlier one.

    Returns
    -------
    Result
        Of the type that was saved.

    Examples
    --------
    >>> import numpy as np, wherediff as wd
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))  # simulated
    >>> wd.compare(x, y + 1).save("result.h5")
    >>> wd.load("result.h5").pvalue
    0.001
    """
    content = store.read(path).content
    if not isinstance(content, Result):
        raise InputError(f"{path} holds a stage of the workflow, not a result; open it with wherediff.store.read")
    return content
