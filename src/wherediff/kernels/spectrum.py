"""The modes of an anisotropic kernel, and the weights that the spectral statistic gives them."""

import numpy as np

#: Modes weaker than this share of the first are mostly float32 rounding.
_WEAKEST = 1e-3
DEFAULT_MODES = 16


def singular_modes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the singular values of an (n, n_references) kernel matrix over sqrt(n), and its modes.

    The modes are (n_references, K) coefficients: `kernel(x) @ modes` gives the singular functions at any x,
    each with mean square 1 over the n points.
    """
    values = values.astype(np.float64)
    squares, vectors = np.linalg.eigh(values.T @ values / len(values))
    kept = np.flatnonzero(squares >= _WEAKEST**2 * squares[-1])[::-1]
    strengths = np.sqrt(squares[kept])
    return strengths, vectors[:, kept] / strengths


def spectral_features(values: np.ndarray, modes: int = DEFAULT_MODES) -> np.ndarray:
    """Return F such that the spectral kernel is the inner product of the rows of `kernel(x) @ F`.

    Mode k has the weight 1 / (1 + exp(2 (k - modes))), which is under 1e-10 twelve modes later.
    """
    leading = singular_modes(values)[1][:, : modes + 11]
    return leading / np.sqrt(1 + np.exp(2.0 * (np.arange(1, leading.shape[1] + 1) - modes)))
