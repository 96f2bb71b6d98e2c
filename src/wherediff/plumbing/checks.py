"""Argument checks shared by the public functions."""

from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

#: The largest table and the largest image. The readers refuse a larger file from its header.
MAX_VALUES = 1_000_000_000
MAX_PIXELS = 25_000_000


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the fix."""


def as_points(values: ArrayLike, name: str) -> np.ndarray:
    """Return a finite float64 matrix with a row a point. A flat array is one column."""
    if np.iscomplexobj(values):
        raise InputError(f"{name} holds complex numbers; give the real and imaginary parts as columns")
    try:
        points = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of numbers: {error}") from None
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2:
        raise InputError(f"{name} must have a row a point and a column a feature, but its shape is {points.shape}")
    if points.size == 0:
        raise InputError(f"{name} is empty: its shape is {points.shape}")
    finite = np.isfinite(points)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        raise InputError(f"{name} holds NaN or infinite values, the first in row {row}, column {column}")
    return np.ascontiguousarray(points)


def as_samples(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return two matrices of points with the same features. Named columns are matched by name."""
    first, second = as_points(x, "x"), as_points(y, "y")
    if first.shape[1] != second.shape[1]:
        raise InputError(f"x has {first.shape[1]} columns and y has {second.shape[1]}; they must have the same")
    names_x, names_y = list(getattr(x, "columns", ())), list(getattr(y, "columns", ()))
    if names_x and names_y and names_x != names_y:
        if set(names_x) != set(names_y) or len(set(names_x)) < len(names_x):
            raise InputError(f"x has the columns {names_x} and y has {names_y}; they must match by name")
        second = second[:, [names_y.index(name) for name in names_x]]
    return first, second


def as_count(value: object, name: str, *, least: int = 1, most: int | None = None) -> int:
    """Return a whole number within its bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {value}, but can be at most {most} here")
    return int(value)


def as_level(value: object, name: str = "alpha") -> float:
    """Return a probability strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}")
    return float(value)


def as_choice(value: object, name: str, choices: Collection[str]) -> str:
    """Return one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def as_sample_names(names: Sequence[str]) -> list[str]:
    """Return what to call the samples or groups."""
    if isinstance(names, str) or len(set(names)) < max(2, len(names)) or not all(str(name).strip() for name in names):
        raise InputError(f"the names option needs two different names, or one for each group, not {names!r}")
    return [str(name) for name in names]


def as_column(values: Any, n: int, name: str) -> Any:
    """Return an option's value for each of n rows as a Series. A tuple may hold x's values and then y's."""
    import pandas as pd

    if isinstance(values, tuple) and len(values) == 2 and np.ndim(values[0]) == np.ndim(values[1]) == 1:
        values = pd.concat(map(pd.Series, values))
    if (shape := np.shape(np.asarray(values, dtype=object) if isinstance(values, list) else values)) != (n,):
        raise InputError(f"{name} needs one value for each of the {n} rows, not shape {shape}")
    return pd.Series(values).reset_index(drop=True).rename(name)


def group_codes(values: Any, n: int, name: str) -> np.ndarray:
    """Number the distinct values of `blocks` or `strata` from 0."""
    codes = as_column(values, n, name).factorize()[0]
    if codes.min() < 0:
        raise InputError(f"{name} has a missing value, the first at position {codes.argmin()}")
    return codes.astype(np.int64)
