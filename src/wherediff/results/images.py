"""The result of comparing two images."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wherediff.results.base import Result

if TYPE_CHECKING:
    import pandas as pd

#: The discrepancy from which a block counts as marked: its pixel of the overlay is more red than grey.
MARKED_BITS = 0.5
#: The score from which a pixel counts as changed.
CHANGED_SCORE = 0.5
#: An orange that stands out from white, grey and black.
OUTLINE = (1.0, 0.6, 0.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImageComparison(Result):
    """Which blocks of each image are of a kind that the other image has more or less of, and which places changed.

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
    change
        (rows, columns) For a registered pair, how much each pixel's two dates look like those of unrelated places,
        from 0 to 1. It counts as changed from 0.5, and an area that noise could have made lies just under that.
        NaN where either image is missing. None for any other pair.
    """

    map_a: np.ndarray
    map_b: np.ndarray
    grey_a: np.ndarray
    grey_b: np.ndarray
    jsd: float
    change: np.ndarray | None = None

    @property
    def changed_share(self) -> float | None:
        """The share of the compared pixels that count as changed, or None if the pair is not registered."""
        if self.change is None:
            return None
        return np.count_nonzero(self.change >= CHANGED_SCORE) / np.count_nonzero(np.isfinite(self.change))

    @cached_property
    def areas(self) -> pd.DataFrame | None:
        """A row for each connected area of changed pixels, largest first, or None if the pair is not registered.

        The columns are `area` (its number, from 0), `pixels`, its bounding box (`top`, `left`, `height`, `width`),
        and its mean `change`.
        """
        return None if self.change is None else _areas(self.change)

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
        changed = "" if self.change is None else f"registered, {self.changed_share:.1%} of pixels changed, "
        return "ImageComparison({}{:,} and {:,} blocks, jsd={:.3g} bits)".format(changed, *self.n_blocks, self.jsd)


def outlined(image: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Return a grey or RGB image with values from 0 to 1 as RGB, with a line just outside each changed area."""
    from scipy import ndimage

    changed = change >= CHANGED_SCORE
    line = ndimage.binary_dilation(changed) & ~changed
    return np.where(line[..., None], np.array(OUTLINE, np.float32), np.atleast_3d(image))


def numbered_areas(change: np.ndarray) -> np.ndarray:
    """Return each pixel's connected area of changed pixels, numbered from 1, or 0."""
    from scipy import ndimage

    return ndimage.label(change >= CHANGED_SCORE, np.ones((3, 3)))[0]  # a diagonal road is one area


def _areas(change: np.ndarray) -> pd.DataFrame:
    import pandas as pd

    labels = numbered_areas(change)
    rows, columns = np.nonzero(labels)
    pixels = pd.DataFrame({"row": rows, "column": columns, "change": change[rows, columns].astype(float)})
    grouped = pixels.groupby(labels[rows, columns])
    first, last = grouped.min(), grouped.max()
    areas = pd.DataFrame(
        {
            "pixels": grouped.size(),
            "top": first["row"],
            "left": first["column"],
            "height": last["row"] - first["row"] + 1,
            "width": last["column"] - first["column"] + 1,
            "change": grouped["change"].mean(),
        }
    )
    return areas.sort_values("pixels", ascending=False, kind="stable", ignore_index=True).reset_index(names="area")


def _overlay(grey: np.ndarray, discrepancy: np.ndarray) -> np.ndarray:
    """Equation 14 of Cazals and Lhéritier."""
    delta = np.nan_to_num(discrepancy)
    dimmed = (1 - delta) * grey
    return np.stack([np.minimum(dimmed + delta, 1), dimmed, dimmed], axis=-1)
