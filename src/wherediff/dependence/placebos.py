"""Placebos: contrasts among the units of one sample, which no difference between the samples enters.

A count's mean square under them, over that of independent rows, is its design effect. For stretches they are the
slowest cosines (Müller, 2007), and for other units random signs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.dependence.units import Units
from wherediff.design.matrix import ContrastMatrix
from wherediff.seeds import stream

PLACEBOS = 64


@dataclass(frozen=True, eq=False)
class Placebos:
    """Contrasts among some `rows`, each of length 1 and centred in every `cell`.

    The `matrix` has a line for each *part*, which is a unit's rows in one cell. `sizes` are those of the parts.
    """

    rows: np.ndarray
    cell: np.ndarray
    matrix: ContrastMatrix
    sizes: np.ndarray

    @classmethod
    def of(cls, units: Units, rows: np.ndarray, cell: np.ndarray, trend: np.ndarray | None) -> Placebos | None:
        """Return None if the units are too few. A straight line along `trend` is taken out of stretches."""
        unit = np.unique(units.of_row[rows], return_inverse=True)[1]
        cell = pd.factorize((cell * (np.max(units.phase) + 1) + units.phase)[rows])[0]
        count = int(unit.max()) + 1
        parts, part = np.unique(cell * count + unit, return_inverse=True)
        sizes, in_cell = np.bincount(part), parts // count
        if (degrees := min(count, len(parts) - int(cell.max())) - 1 - (trend is not None)) < 2:
            return None

        def centred(values: np.ndarray) -> np.ndarray:
            sums = np.add.reduceat(values * sizes[:, None], np.unique(in_cell, return_index=True)[1])
            return values - (sums / np.bincount(cell)[:, None])[in_cell]

        if units.place is None:
            values = centred(
                stream(0, "placebos").choice(np.array([-1, 1], np.float32), (count, PLACEBOS))[parts % count]
            )
            values /= np.sqrt(np.mean(sizes @ values**2))
        else:
            middles = (np.bincount(unit).cumsum() - np.bincount(unit) / 2) / len(rows)
            waves = np.cos(np.pi * middles[:, None] * np.arange(1, min(degrees, PLACEBOS) + 1))[parts % count]
            line = [] if trend is None else [np.bincount(part, trend[rows]) / sizes]
            basis, triangle = np.linalg.qr(centred(np.column_stack([*line, waves])) * np.sqrt(sizes)[:, None])
            new = (np.abs(triangle.diagonal()) > 1e-3)[len(line) :]
            if (values := basis[:, len(line) :][:, new] / np.sqrt(sizes)[:, None]).shape[1] < 2:
                return None
        return cls(rows, cell, ContrastMatrix(np.ascontiguousarray(values, np.float32), part, degrees, 0), sizes)

    def sums(self, score: np.ndarray) -> np.ndarray:
        """Return each part's sum of a score that all rows have, in standard deviations within the cells."""
        own = score[self.rows]
        own = own - (np.bincount(self.cell, own) / np.bincount(self.cell))[self.cell]
        assert self.matrix.unit is not None
        return np.bincount(self.matrix.unit, own) * np.sqrt((len(own) - self.cell.max() - 1) / (own @ own + 1e-6))
