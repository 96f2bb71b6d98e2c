"""The isotropic Gaussian kernel, exp(-|a - b|^2 / (2 bandwidth^2)), and the median rule for its bandwidth."""

import numpy as np
from numpy.typing import DTypeLike

from wherediff.kernels.numerics import power_of_two
from wherediff.neighbours import distinct_rows

#: A product loses about eps * |z|^2 of the exponent, with z in bandwidths. These are the largest |z|^2 allowed.
_FLOAT32_REACH = 100.0
_FLOAT64_REACH = 1e5
_BANDWIDTH_ROWS = 256


class GaussianKernel:
    """The kernel between the rows of `a` and of `b`, prepared once and evaluated a block at a time.

    Where `dtype` is float32, values are right to about 1e-5; otherwise to about 1e-10. Points that lie too many
    bandwidths apart for that are handled in float64, or by plain differences.
    """

    def __init__(self, a: np.ndarray, b: np.ndarray, bandwidth: float, dtype: DTypeLike = np.float64) -> None:
        self._a, self._b, self._bandwidth, self.dtype = a, b, bandwidth, np.dtype(dtype)
        centre = b[:: max(1, len(b) // 64)].mean(axis=0, dtype=np.float64)
        with np.errstate(over="ignore"):
            left = _lifted(a, centre, bandwidth)
            right = left if b is a else _lifted(b, centre, bandwidth)
        #: The largest squared distance of a point from the centre, in bandwidths.
        self.reach = -2 * min(left[:, -1].min(), right[:, -1].min())
        #: About the largest error of a float64 exponent, or of a float64 value.
        self.rounding = 2.0**-49 * min(self.reach, _FLOAT64_REACH)
        self._factors = None
        if self.reach <= _FLOAT64_REACH:
            working = self.dtype if self.reach <= _FLOAT32_REACH else np.dtype(np.float64)
            left, right = left.astype(working, copy=False), right.astype(working)
            right[:, -2:] = right[:, :-3:-1]
            self._factors = left, right

    def exponents(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """Return the logarithm of a block."""
        if self._factors is not None:
            return self._factors[0][rows] @ self._factors[1][columns].T
        from scipy.spatial.distance import cdist

        unit = power_of_two(self._bandwidth)
        a, b = (np.divide(points, unit, dtype=np.float64) for points in (self._a[rows], self._b[columns]))
        return np.minimum(cdist(a, b, "sqeuclidean"), 1e30) * (-0.5 * (unit / self._bandwidth) ** 2)

    def block(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """Return the kernel between some rows of `a` and some of `b`."""
        values = self.exponents(rows, columns).astype(self.dtype, copy=False)
        if self.reach > 20:  # subnormal numbers would slow every product that follows
            np.maximum(values, -44 if self.dtype == np.float32 else -354, out=values)
        return np.exp(values, out=values)


def gaussian_kernel(a: np.ndarray, b: np.ndarray, bandwidth: float, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Return the (len(a), len(b)) kernel matrix."""
    return GaussianKernel(a, b, bandwidth, dtype).block()


def median_bandwidth(points: np.ndarray) -> float:
    """Return the median distance between unequal points among the first rows of a shuffled pool.

    If all points are equal, every bandwidth gives the same kernel, and the answer is 1.
    """
    from scipy.spatial.distance import pdist

    sample = points[:_BANDWIDTH_ROWS]
    if (sample == sample[0]).all():
        sample = points[distinct_rows(points)[0][:_BANDWIDTH_ROWS]]
    steps = np.abs(np.diff(sample, axis=0)).max(axis=1)
    if not steps.any():
        return 1.0
    unit = power_of_two(np.median(steps[steps > 0]))  # so that squares neither overflow nor vanish
    distances = np.sort(pdist(sample / unit))  # vectorised, and so quicker than the selection in np.median
    distances = distances[distances > 0]
    return float(unit * distances[[(len(distances) - 1) // 2, len(distances) // 2]].mean())


def _lifted(points: np.ndarray, centre: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return rows (z, 1, -|z|^2 / 2). With the last two swapped on one side, their products are the exponents."""
    lifted = np.ones((len(points), points.shape[1] + 2))
    z = lifted[:, :-2]
    np.subtract(points, centre, out=z)
    z /= bandwidth
    lifted[:, -1] = -0.5 * np.einsum("ij,ij->i", z, z)
    return lifted
