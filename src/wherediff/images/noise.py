"""Which areas of a map of change are more than the pair's own noise makes: a test on each area's mass."""

import numpy as np
from scipy import ndimage

from wherediff.results.images import CHANGED_SCORE, numbered_areas

#: The share of unchanged pairs in which any area may remain. benchmarks/image_noise.py measures it.
_FALSE_ALARMS = 0.05
#: A pixel speaks for its area by what its misfit has beyond this many standard deviations.
_ORDINARY = 2.5
#: The side of the square over which the noise's correlations are summed. It spans a block of JPEG.
_WINDOW = 9


def without_noise(scores: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """Return the scores, with those of areas that noise could have made lowered to just under `CHANGED_SCORE`.

    `misfit` is the length of each pixel's residuals. The noise is measured on the pixels outside all areas. An area's
    mass has about an exponential tail, so the largest of n independent places rarely exceeds log(n / rate).
    """
    area = numbered_areas(scores)
    quiet = scores < CHANGED_SCORE
    excess, spread = misfit - misfit[quiet].mean(), misfit[quiet].std()
    as_one = _pixels_as_one(excess * quiet)
    needed = spread * as_one * np.log(np.isfinite(scores).sum() / as_one / _FALSE_ALARMS)
    inside = area > 0
    number = area[inside]
    is_real = (np.bincount(number, excess[inside] - _ORDINARY * spread) > needed) & (np.bincount(number) > 1)
    lowered = scores.copy()
    # The lowered pixels keep their order, and stay above nearly all others, for those who rank by the score.
    lowered[inside] = np.where(is_real[number], scores[inside], CHANGED_SCORE - (1 - scores[inside]) / 100)
    return lowered


def _pixels_as_one(noise: np.ndarray) -> float:
    """Return how many pixels count as one independent value: the sum of the centred noise's autocorrelations."""
    around = _WINDOW**2 * ndimage.uniform_filter(noise, _WINDOW, mode="constant")
    return max(1, float(np.sum(noise * around) / (np.sum(noise**2) or 1)))
