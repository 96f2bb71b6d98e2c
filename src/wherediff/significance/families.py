"""The statistics that the test of rows pools, by family, and each family's weight."""

from collections.abc import Sequence

import numpy as np

from wherediff.design.matrix import Resamples
from wherediff.plumbing.runtime import together
from wherediff.significance.kernels import gaussian_statistics
from wherediff.significance.moments import Moments, standardised
from wherediff.significance.patches import patch_statistics
from wherediff.significance.pooling import Families
from wherediff.significance.scan import Scan


def scan_families(scan: Scan) -> Families:
    """Return the chi-squares that a scan has gathered on its way."""
    return {
        "levels": _level_statistics(scan, 1),
        "pairs of levels": _level_statistics(scan, 2),
    }


def kernel_families(points: np.ndarray, contrasts: Sequence[Resamples]) -> list[Families]:
    """Return each contrast's statistics of kernels and of patches."""
    patches, kernels = together(
        lambda: patch_statistics(points, contrasts),
        lambda: [gaussian_statistics(points, each) for each in contrasts],
    )
    return [first | second for first, second in zip(kernels, patches, strict=True)]


def moment_families(moments: Moments) -> Families:
    return {
        "location": {
            **_all_and_one(moments.locations),
            "whitened": moments.whitened,
            "common": moments.common_location,
        },
        "spread": {**_all_and_one(moments.spreads), "common": moments.common_spread},
        "correlation": _all_and_one(moments.correlations),
    }


def summed(contrasts: Sequence[Families]) -> Families:
    """Add each statistic up over several contrasts, each on its own scale, as an analysis of variance does."""
    if len(contrasts) < 2:
        return contrasts[0] if contrasts else {}
    return {
        family: {name: np.sum([_scaled(each[family][name]) for each in contrasts], axis=0) for name in group}
        for family, group in contrasts[0].items()
    }


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).mean() or 1)


def family_weights(d: int) -> dict[str, float]:
    """Each family has a weight of 1, which its members share, but for those that others largely repeat.

    In a few features the kernels see all that the moments do, so the moments earn their weight as features are added.
    """
    return {"patch location": 0.5} | dict.fromkeys(("location", "spread", "correlation"), min(1, d / 8))


def _level_statistics(scan: Scan, width: int) -> dict[str, np.ndarray]:
    """Chi-squares see many levels that each change a little, of one column or of two together."""
    chosen = [values for features, values in scan.chi_squares.items() if len(features) == width]
    return _all_and_one(standardised(np.array(chosen, float))) if chosen else {}


def _all_and_one(squares: np.ndarray) -> dict[str, np.ndarray]:
    """The sum sees a difference spread over many features, and the maximum one in a few."""
    return {"all": squares.sum(axis=0), "largest": squares.max(axis=0)} if len(squares) else {}
