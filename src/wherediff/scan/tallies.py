"""How much a neighbourhood leans to y under each labelling, with rows or with subjects as the unit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from wherediff.permutations import Permutations


class Tally(Protocol):
    @property
    def permutations(self) -> Permutations: ...

    def totals(self, cell_of_row: np.ndarray, n_cells: int) -> np.ndarray:
        """Return (cells, c) float32 amounts that add up over a neighbourhood's cells."""

    def leans(self, sums: np.ndarray) -> np.ndarray:
        """Turn those sums into (neighbourhoods, labellings) float32, larger where y is in excess."""

    def spreads(self, sizes: np.ndarray) -> np.ndarray:
        """Return each lean's standard deviation about 0, or 0 to measure it and the mean on the labellings."""

    def surprise(self, z: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Return about minus the log of the chance of a standardised lean. It need only grow with |z|."""


@dataclass(frozen=True)
class RowTally:
    """The rows in y, less the number expected."""

    permutations: Permutations

    def totals(self, cell_of_row: np.ndarray, n_cells: int) -> np.ndarray:
        return self.permutations.excess(cell_of_row, n_cells)

    def leans(self, sums: np.ndarray) -> np.ndarray:
        return sums

    def spreads(self, sizes: np.ndarray) -> np.ndarray:
        return self._hypergeometric_spread(sizes) if self.permutations.unrestricted else np.zeros(len(sizes))

    def surprise(self, z: np.ndarray, size: np.ndarray) -> np.ndarray:
        if not self.permutations.unrestricted:
            return _gaussian_surprise(z, self.permutations)
        n, rate = len(self.permutations.in_y), self.permutations.in_y.mean()
        excess = z * self._hypergeometric_spread(size)
        return log_likelihood_ratio(size, size * rate + excess, rate) + log_likelihood_ratio(
            n - size, (n - size) * rate - excess, rate
        )

    def _hypergeometric_spread(self, sizes: np.ndarray) -> np.ndarray:
        n, rate = len(self.permutations.in_y), self.permutations.in_y.mean()
        return np.sqrt(rate * (1 - rate) * sizes * (n - sizes) / (n - 1))


class SubjectTally:
    """The correlation between the groups and the root of each subject's share of rows, within pairs or batches.

    The root evens out the variance, so that one subject with a large share does not decide.
    """

    def __init__(self, permutations: Permutations, sets: np.ndarray, subject_of_row: np.ndarray) -> None:
        self.permutations, self._subject_of_row = permutations, subject_of_row
        self._rows = np.bincount(subject_of_row)
        self._sets = sets
        self._averages = csr_array((1 / np.bincount(sets)[sets], (sets, np.arange(len(sets)))), dtype=np.float32)
        labels = self._within_sets(permutations.labels().T.astype(np.float32)).T
        self._to_y = labels * np.float32(
            np.sqrt(permutations.degrees_of_freedom / max(np.sum(labels[:, 0] ** 2), 1e-9))
        )

    def totals(self, cell_of_row: np.ndarray, n_cells: int) -> np.ndarray:
        subjects = len(self._rows)
        counts = np.bincount(cell_of_row * subjects + self._subject_of_row, minlength=n_cells * subjects)
        return np.divide(counts.reshape(n_cells, -1), self._rows, dtype=np.float32)

    def leans(self, sums: np.ndarray) -> np.ndarray:
        roots = self._within_sets(np.sqrt(sums))
        # Among thousands of neighbourhoods, a few subjects often agree closely by luck. So each is taken to vary at
        # least as sampling does, which is 1/4 for the root of a count, and by a further fifth of its share.
        least = np.mean(0.25 / self._rows) + (0.2 / 2) ** 2 * sums.mean(axis=1)
        roots /= np.sqrt(np.einsum("ij,ij->i", roots, roots) + least * self.permutations.degrees_of_freedom)[:, None]
        return roots @ self._to_y

    def spreads(self, sizes: np.ndarray) -> np.ndarray:
        return np.ones(len(sizes))

    def surprise(self, z: np.ndarray, size: np.ndarray) -> np.ndarray:
        return _gaussian_surprise(z, self.permutations)

    def _within_sets(self, values: np.ndarray) -> np.ndarray:
        return values - (self._averages @ values.T)[self._sets].T


def log_likelihood_ratio(size: np.ndarray, hits: np.ndarray, rate: float) -> np.ndarray:
    """Return, in nats, how much better their own rate explains `hits` among `size` rows than `rate` does."""
    hits = np.clip(hits, 0, size)
    return rel_entr(hits, size * rate) + rel_entr(size - hits, size * (1 - rate))


def _gaussian_surprise(z: np.ndarray, permutations: Permutations) -> np.ndarray:
    """With few units z has a ceiling. This is the likelihood ratio of the t-test that undoes it."""
    units = permutations.degrees_of_freedom
    explained = z * z / units
    return -units / 2 * np.log1p(-np.minimum(explained, 0.999)) + np.maximum(explained - 0.999, 0)
