"""A simulated flow cytometry cohort: normal blood, and in the affected subjects a population of blasts."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError, as_count
from wherediff.readers.fcs import COFACTORS, write_fcs
from wherediff.seeds import stream
from wherediff.store import StrPath, replacing

#: The groups x and y.
LEVELS = ("healthy", "affected")

_MARKERS = ("CD45", "CD34", "CD33", "CD3", "CD16", "CD19", "CD4")
#: Each population's usual share, and the start, the bend and the end of the curve that its cells lie near.
_POPULATIONS = {
    "granulocytes": (0.42, [[3.0, 0.6, 3.6, 0, 0.5, 0, 0], [3.0, 0, 3.2, 0, 3.6, 0, 0], [3.9, 0, 1.8, 0, 4.6, 0, 0]]),
    "monocytes": (0.12, [[4.0, 0, 4.8, 0, 0, 0, 1.6], [4.6, 0, 4.8, 0, 1.6, 0, 2.2], [4.8, 0, 3.4, 0, 3.2, 0, 1.8]]),
    "helper T": (0.22, [[4.4, 0, 0, 3.2, 0, 0, 3.4], [5.1, 0, 0, 3.6, 0, 0, 4.4], [5.0, 0, 0, 4.6, 0, 0, 4.3]]),
    "killer T and NK": (0.16, [[5.0, 0, 0, 4.3, 0, 0, 0], [5.0, 0, 0, 1.0, 0.5, 0, 0], [4.6, 0, 0, 0, 3.8, 0, 0]]),
    "B": (0.08, [[3.2, 1.2, 0, 0, 0, 2.6, 0], [3.8, 0, 0, 0, 0, 4.0, 0], [4.9, 0, 0, 0, 0, 3.8, 0]]),
    "blasts": (0.0, [[2.2, 4.2, 1.2, 0, 0, 0, 0], [2.3, 3.9, 2.8, 0, 0, 0, 0.4], [2.8, 2.6, 3.3, 0, 0, 0, 0.8]]),
}
#: Standard deviations between cells, on the arcsinh scale.
_NOISE, _BRIGHTNESS = 0.16, 0.04
#: Between subjects: the log of a population's share, a marker's staining, and a population's place.
_ABUNDANCE, _STAINING, _PLACE = 0.3, 0.1, 0.05
#: How much two samples of one donor differ, as a share of how much two donors do.
_WITHIN_DONOR = 0.3


@dataclass(frozen=True, kw_only=True)
class SimulatedCohort:
    """The recipe of a cohort. A subject's cells depend on its name, not on which other subjects there are.

    Attributes
    ----------
    healthy, affected
        The subjects in each group.
    cells, markers
        A subject's rows and columns. Markers past the seventh tell the populations apart at random.
    blast_share
        The affected subjects' mean share of blasts. At 0 the groups are alike.
    variation
        Multiplies every difference between subjects.
    paired
        Whether subjects with the same number are one donor.
    """

    healthy: int = 10
    affected: int = 10
    cells: int = 10_000
    markers: int = 7
    blast_share: float = 0.05
    variation: float = 1.0
    paired: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("healthy", "affected", "cells", "markers"):
            as_count(getattr(self, name), name)
        if not 0 <= self.blast_share < 1:
            raise InputError(f"blast_share must be from 0 to below 1, not {self.blast_share!r}")
        if not 0 <= self.variation <= 10:
            raise InputError(f"variation must be from 0 to 10, not {self.variation!r}")
        if self.paired and self.healthy != self.affected:
            raise InputError(f"a paired cohort needs groups of one size, not {self.healthy} and {self.affected}")

    @property
    def names(self) -> list[str]:
        """The subjects, such as "healthy-001"."""
        return [f"{group}-{number + 1:03}" for group in LEVELS for number in range(getattr(self, group))]

    @property
    def groups(self) -> list[str]:
        return [name.partition("-")[0] for name in self.names]

    @property
    def donors(self) -> list[str] | None:
        """Each subject's pair, if the cohort is paired."""
        return [name.partition("-")[2] for name in self.names] if self.paired else None

    def subject(self, name: str) -> tuple[pd.DataFrame, np.ndarray]:
        """Return a subject's cells, on the arcsinh scale, and which of them are blasts."""
        group, _, number = name.partition("-")
        if group not in LEVELS:
            raise InputError(f"a subject is named like 'healthy-001' or 'affected-001', not {name!r}")
        # A row a population and a last for all of them; a column a marker and a last for the abundance.
        shape = (len(_POPULATIONS) + 1, self.markers + 1)
        generator = stream(self.seed, "subject", name)
        traits = generator.standard_normal(shape)
        if self.paired:
            traits = stream(self.seed, "donor", number).standard_normal(shape) + _WITHIN_DONOR * traits
            traits /= np.hypot(1, _WITHIN_DONOR)
        traits *= self.variation

        abundance = np.exp(_ABUNDANCE * traits[:-1, -1] - (_ABUNDANCE * self.variation) ** 2 / 2)
        shares = abundance * [share for share, _ in _POPULATIONS.values()]
        odds = abundance[-1] * self.blast_share / (1 - self.blast_share)
        shares[-1] = odds * shares.sum() if group == "affected" else 0
        population = generator.choice(len(shares), self.cells, p=shares / shares.sum())

        curves = self._curves() + (_STAINING * traits[-1, :-1] + _PLACE * traits[:-1, :-1])[:, None]
        along = generator.beta(1.5, 1.5, self.cells)
        weights = np.column_stack([(1 - along) ** 2, 2 * along * (1 - along), along**2])
        weights *= generator.normal(1, _BRIGHTNESS, (self.cells, 1))
        values = generator.normal(0, _NOISE, (self.cells, self.markers))
        for index, curve in enumerate(curves):
            members = population == index
            values[members] += weights[members] @ curve
        columns = [*_MARKERS, *(f"M{index + 1}" for index in range(len(_MARKERS), self.markers))]
        return pd.DataFrame(values, columns=columns[: self.markers]), population == len(shares) - 1

    def tables(self) -> list[pd.DataFrame]:
        """Return every subject's cells, in the order of `names`."""
        return [self.subject(name)[0] for name in self.names]

    def write_subjects(self, folder: StrPath, names: Iterable[str] | None = None) -> None:
        """Write NAME.fcs for some subjects or all, on a linear scale that the reader's default undoes."""
        for name in self.names if names is None else names:
            write_fcs(Path(folder, f"{name}.fcs"), np.sinh(self.subject(name)[0]) * COFACTORS["fluorescence"])

    def write_sheet(self, path: StrPath) -> None:
        """Write the sheet of files that lie beside it, with the columns file, group and, if paired, donor."""
        sheet = pd.DataFrame({"file": [f"{name}.fcs" for name in self.names], "group": self.groups})
        with replacing(path) as scratch:
            (sheet.assign(donor=self.donors) if self.paired else sheet).to_csv(scratch, index=False)

    def _curves(self) -> np.ndarray:
        """Return (populations, 3, markers)."""
        named = np.array([curve for _, curve in _POPULATIONS.values()])
        further = [
            stream(0, "marker", index).choice([0, 3.5], (len(named), 1, 1)) * np.array([[0.7], [1.1], [1]])
            for index in range(len(_MARKERS), self.markers)
        ]
        return np.concatenate([named, *further], axis=2)[:, :, : self.markers]
