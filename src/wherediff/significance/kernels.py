"""Gaussian kernels at several bandwidths, through a few reference points, so that the cost is linear in n."""

import numpy as np

from wherediff.design.matrix import Resamples
from wherediff.kernels.gaussian import GaussianKernel, median_bandwidth
from wherediff.kernels.numerics import exp_in_place
from wherediff.kernels.spectrum import spectral_features
from wherediff.space.fitting import FIT_ROWS, RIDGE

#: In multiples of the median distance, with the number of modes that a whitened statistic keeps, if there is one.
#: Whitening lifts the finer modes, which the plain MMD all but ignores.
_BANDWIDTHS = {0.125: None, 0.25: 48, 0.5: 16, 1.0: None}
_REFERENCES = 160


def gaussian_statistics(points: np.ndarray, resamples: Resamples) -> dict[str, dict[str, np.ndarray]]:
    """Return statistics by family and name, for the points of a shuffled pool."""
    widest = GaussianKernel(points, points[:_REFERENCES], median_bandwidth(points), np.float32)
    sharpness = np.array(list(_BANDWIDTHS), np.float32)[:, None] ** -2

    def features(rows: slice) -> np.ndarray:
        exponents = widest.exponents(rows).astype(np.float32, copy=False)[:, None, :] * sharpness
        return exp_in_place(exponents).reshape(len(exponents), -1)

    differences = np.split(resamples.mean_differences(features), len(_BANDWIDTHS))
    samples = np.split(features(slice(FIT_ROWS)), len(_BANDWIDTHS), axis=1)
    plain, whitened = {}, {}
    for (multiple, modes), difference, sample in zip(_BANDWIDTHS.items(), differences, samples, strict=True):
        name = f"{multiple:g} x the median distance"
        # Nystrom's approximation of the MMD. The ridge keeps rounding in the weakest modes from growing.
        among_references = sample[:_REFERENCES].astype(float) + RIDGE * np.eye(len(difference))
        plain[name] = np.einsum("rb,rb->b", difference, np.linalg.inv(among_references) @ difference)
        if modes:
            whitened[name] = np.square(spectral_features(sample, modes).T @ difference).sum(axis=0)
    return {"gaussian": plain, "whitened gaussian": whitened}
