"""Several statistics under the same labellings, pooled into one."""

from collections.abc import Sequence

import numpy as np

from wherediff.design.permutations import FLOAT32_SLACK, pvalue, pvalues


def pooled(statistics: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """Return, for each labelling, minus the log of the weighted harmonic mean of the statistics' p-values.

    The mean follows the smallest p-value, and gains where several agree. It is only a statistic: its own
    permutation distribution calibrates it, so no dependence among the parts can spoil the level.
    """
    shares = np.log(np.divide(weights, np.sum(weights)))
    return np.logaddexp.reduce(
        [_minus_log_pvalues(values) + share for values, share in zip(statistics, shares, strict=True)]
    )


def pooled_pvalue(statistics: Sequence[np.ndarray], weights: Sequence[float]) -> float:
    return pvalue(pooled(statistics, weights), FLOAT32_SLACK)


def _minus_log_pvalues(values: np.ndarray) -> np.ndarray:
    """Return minus the log of each labelling's p-value, with an exponential tail beyond the third best.

    By ranks alone, the best labellings of m statistics would tie, and the pooled p-value could not go below m / count.
    The tail starts at the third because, among all splits of equal samples, the best ties with its mirror image.
    """
    minus_log = -np.log(pvalues(values, values, FLOAT32_SLACK))
    if len(values) < 4:
        return minus_log
    others = np.sort(values)[:-2]
    tail = others[-max(2, len(others) // 10) :]
    # Discrete statistics can have a flat tail, which must not make a small lead look huge.
    tail_scale = max(tail[1:].mean() - tail[0], others.std() / 2, FLOAT32_SLACK * np.abs(values).max(), 1e-300)
    return minus_log + np.maximum(values - others[-1], 0) / tail_scale
