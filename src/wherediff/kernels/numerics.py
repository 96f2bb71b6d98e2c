"""Numerical steps that the kernels and the scan share."""

import numpy as np

#: Smaller values would turn subnormal, and slow, in the float32 products that follow.
_LEAST_EXPONENT = -40.0


def exp_in_place(exponents: np.ndarray) -> np.ndarray:
    """Turn a kernel's exponents into its values, none above 1 and none quite 0."""
    return np.exp(exponents.clip(_LEAST_EXPONENT, 0, out=exponents), out=exponents)


def power_of_two(near: float) -> float:
    """Return the largest power of two up to a positive number. Dividing by it keeps every digit."""
    return 2.0 ** (int(np.frexp(near)[1]) - 1)


def principal_axes(points: np.ndarray, count: int, *, rows: int = 5000, spare: int = 10, passes: int = 4) -> np.ndarray:
    """Return (d, count) leading principal axes of the first `rows`, nearly, by subspace iteration from those rows.

    `spare` more axes are carried along, which makes the wanted ones settle in fewer `passes`.
    """
    sample = points[:rows] - points[:rows].mean(axis=0)
    axes = sample[: count + spare].T
    for _ in range(passes):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return np.ascontiguousarray(axes @ np.linalg.svd(sample @ axes, full_matrices=False)[2][:count].T)
