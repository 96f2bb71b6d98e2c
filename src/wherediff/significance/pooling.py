"""Several statistics under the same labellings, pooled into one."""

from collections.abc import Mapping

import numpy as np

from wherediff.design.permutations import FLOAT32_SLACK, pvalues
from wherediff.plumbing.rounding import TINY

#: Each statistic under every resample, by family and name.
type Families = dict[str, dict[str, np.ndarray]]


def pooled(families: Families, weights: Mapping[str, float]) -> np.ndarray:
    """Return, for each labelling, minus the log of the weighted harmonic mean of the statistics' p-values.

    A family has a weight of 1 unless `weights` gives another, and its members share it.
    The mean follows the smallest p-value, and gains where several agree. It is only a statistic: its own
    permutation distribution calibrates it, so no dependence among the parts can spoil the level.
    """
    shares = {family: weights.get(family, 1) for family, members in families.items() if members}
    return np.logaddexp.reduce(
        [
            _minus_log_pvalues(values) + np.log(share / sum(shares.values()) / len(families[family]))
            for family, share in shares.items()
            for values in families[family].values()
        ]
    )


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
    tail_scale = max(tail[1:].mean() - tail[0], others.std() / 2, FLOAT32_SLACK * np.abs(values).max(), TINY)
    return minus_log + np.maximum(values - others[-1], 0) / tail_scale
