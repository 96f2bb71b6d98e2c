"""The rows that a result keeps for its plots."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Preview:
    """A random sample of each region and of the rest, in random order.

    Attributes
    ----------
    values
        The leading columns and those that the rules name, in the user's units.
    coordinates
        (m, 2) The two leading principal components of the scaled features, which is classical MDS. With one or two
        features, those features.
    weight
        How many compared rows each of these stands for.
    sides
        With more than two levels, which rows are on the side y of each contrast, by that side's name. `in_y` is the
        first region's.
    """

    values: pd.DataFrame
    coordinates: np.ndarray
    in_y: np.ndarray
    region: np.ndarray
    weight: np.ndarray
    sides: dict[str, np.ndarray] = field(default_factory=dict)

    def between(self, side_y: str) -> Preview:
        """Return the same rows, with x and y the sides of another contrast."""
        return replace(self, in_y=self.sides.get(side_y, self.in_y))
