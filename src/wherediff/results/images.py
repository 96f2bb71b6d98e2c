"""The outcome of comparing two images."""

from dataclasses import dataclass

import numpy as np

from wherediff.results.base import Result
from wherediff.store import storable

#: The discrepancy from which a block counts as marked: its pixel of the overlay is more red than grey.
MARKED_BITS = 0.5


@storable
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImageComparison(Result):
    """Which blocks of each image are of a kind that the other image has more or less of.

    There is no p-value: overlapping blocks are not independent, so no test on them would be valid.

    Attributes
    ----------
    map_a, map_b
        (rows, columns) The discrepancy, from 0 to 1 bit, of the block whose upper left corner is at each pixel.
        NaN where no whole block fits, or where the block has a missing pixel.
    grey_a, grey_b
        (rows, columns) The mean of each pixel's bands, from 0 to 1.
    jsd
        The Jensen-Shannon divergence between the two images' blocks, in bits. The estimate runs low.
    """

    map_a: np.ndarray
    map_b: np.ndarray
    grey_a: np.ndarray
    grey_b: np.ndarray
    jsd: float

    @property
    def overlay_a(self) -> np.ndarray:
        """(rows, columns, 3) The first image in grey, turning red with the discrepancy. Values run from 0 to 1."""
        return _overlay(self.grey_a, self.map_a)

    @property
    def overlay_b(self) -> np.ndarray:
        """(rows, columns, 3) The same for the second image."""
        return _overlay(self.grey_b, self.map_b)

    @property
    def n_blocks(self) -> tuple[int, int]:
        """How many blocks of each image were assessed."""
        return int(np.isfinite(self.map_a).sum()), int(np.isfinite(self.map_b).sum())

    def __repr__(self) -> str:
        return "ImageComparison({:,} and {:,} blocks, jsd={:.3g} bits)".format(*self.n_blocks, self.jsd)


def _overlay(grey: np.ndarray, discrepancy: np.ndarray) -> np.ndarray:
    """Equation 14 of Cazals and Lhéritier."""
    delta = np.nan_to_num(discrepancy)
    dimmed = (1 - delta) * grey
    return np.stack([np.minimum(dimmed + delta, 1), dimmed, dimmed], axis=-1)
