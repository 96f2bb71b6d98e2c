"""A neighbourhood's centred count of y under each labelling, with rows or with subjects as the unit."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import rel_entr

from wherediff.design.matrix import ContrastMatrix, Resamples
from wherediff.design.permutations import Permutations
from wherediff.design.subjects import SubjectDesign


class Prior(NamedTuple):
    """The variance that is expected among subjects, and how many subjects that counts as, as in limma's moderated t.

    Among thousands of measures, a few subjects often agree closely by luck. The prior discounts that.
    """

    variance: np.ndarray | float
    degrees: int

    def lengths(self, residuals: np.ndarray) -> np.ndarray:
        """Return the length of each column of (units, m) residuals, with the prior's subjects added."""
        return np.sqrt(np.einsum("um,um->m", residuals, residuals) + self.degrees * self.variance)


#: Subjects' shares of a neighbourhood are expected to vary by this part of themselves, beyond sampling.
_SUBJECT_VARIATION = 0.2
SHARE_PRIOR = Prior((_SUBJECT_VARIATION / 2) ** 2, 12)
#: From this many degrees of freedom, the highest and the lowest subject are drawn in to the next.
_WINSORISED_FROM = 9
#: Beyond this share of the variance, a ratio grows linearly and so stays finite.
_NEARLY_ALL = 0.999


class Tally(Protocol):
    @property
    def resamples(self) -> Resamples: ...

    @property
    def fewest_rows(self) -> int:
        """The size of the smallest neighbourhood worth a look. A level may have one row less: many of them add up."""

    def totals(self, tile_of_row: np.ndarray, n_tiles: int) -> np.ndarray:
        """Return (tiles, c) amounts that add up over a neighbourhood's tiles."""

    def centred(self, sums: np.ndarray) -> np.ndarray:
        """Turn those sums into float32 counts, a column a labelling, centred but for the resamples' `means`."""

    def spreads(self, sizes: np.ndarray) -> np.ndarray:
        """Return each centred count's standard deviation about 0, or 0 to measure it and the mean on the labellings."""

    def log_likelihood_ratio(self, z: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Return about minus the log of the chance of a standardised count. It need only grow with |z|."""


@dataclass(frozen=True)
class RowTally:
    """The rows in y, less the number expected."""

    resamples: Resamples
    fewest_rows = 3

    def totals(self, tile_of_row: np.ndarray, n_tiles: int) -> np.ndarray:
        return self.resamples.totals(tile_of_row, n_tiles)

    def centred(self, sums: np.ndarray) -> np.ndarray:
        return sums

    def spreads(self, sizes: np.ndarray) -> np.ndarray:
        if plain := self._plain:
            return _hypergeometric_spread(sizes, plain)
        return np.zeros(len(sizes))

    def log_likelihood_ratio(self, z: np.ndarray, size: np.ndarray) -> np.ndarray:
        if not (plain := self._plain):
            degrees = self.resamples.degrees_of_freedom
            return student_ratio(z * z / degrees, degrees)
        n, rate = plain
        excess = z * _hypergeometric_spread(size, plain)
        return log_likelihood_ratio(size, size * rate + excess, rate) + log_likelihood_ratio(
            n - size, (n - size) * rate - excess, rate
        )

    @cached_property
    def _plain(self) -> tuple[int, float] | None:
        """The number of rows and the share of y, if every row can trade places with every other."""
        resamples = self.resamples
        if isinstance(resamples, Permutations) and resamples.unrestricted:
            return len(resamples.in_y), resamples.in_y.mean()
        return None


class SubjectTally:
    """A moderated correlation between the contrast and the subjects' shares of a neighbourhood."""

    def __init__(self, design: SubjectDesign, resamples: ContrastMatrix) -> None:
        assert resamples.unit is not None
        self.resamples, self._design, self._unit = resamples, design, resamples.unit
        self._rows = np.bincount(resamples.unit)
        self.fewest_rows = min(max(RowTally.fewest_rows, len(self._rows)), 30)
        self._degrees = resamples.degrees_of_freedom + SHARE_PRIOR.degrees

    def totals(self, tile_of_row: np.ndarray, n_tiles: int) -> np.ndarray:
        units = len(self._rows)
        counts = np.bincount(tile_of_row * units + self._unit, minlength=n_tiles * units)
        return np.divide(counts.reshape(n_tiles, -1), self._rows, dtype=np.float32)

    def centred(self, sums: np.ndarray) -> np.ndarray:
        residuals = share_residuals(self._design, sums.T, self._rows)
        return (residuals * (self._degrees**0.5 / SHARE_PRIOR.lengths(residuals))).T @ self.resamples.values

    def spreads(self, sizes: np.ndarray) -> np.ndarray:
        return np.ones(len(sizes))

    def log_likelihood_ratio(self, z: np.ndarray, size: np.ndarray) -> np.ndarray:
        return student_ratio(z * z / self._degrees, self._degrees)


def share_residuals(design: SubjectDesign, shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return what the sets and covariates leave of (units, m) shares of `sizes` rows.

    Shares are put on a scale that evens out their variance: a root for small counts, and a logit for large ones.
    """
    gain = np.float32(_SUBJECT_VARIATION**2 / np.mean(1 / sizes))
    inside, outside = (np.arcsinh(np.sqrt(gain * share.clip(0))) for share in (shares, 1 - shares))
    residuals = design.residuals(inside - outside)
    if design.degrees_of_freedom < _WINSORISED_FROM:
        return residuals
    return design.residuals(residuals.clip(*np.sort(residuals, axis=0)[[1, -2]]))


def log_likelihood_ratio(size: np.ndarray, hits: np.ndarray, rate: float) -> np.ndarray:
    """Return, in nats, how much better their own rate explains `hits` among `size` rows than `rate` does."""
    hits = np.clip(hits, 0, size)
    return rel_entr(hits, size * rate) + rel_entr(size - hits, size * (1 - rate))


def _hypergeometric_spread(sizes: np.ndarray, plain: tuple[int, float]) -> np.ndarray:
    n, rate = plain
    return np.sqrt(rate * (1 - rate) * sizes * (n - sizes) / (n - 1))


def student_ratio(explained: np.ndarray, degrees: int) -> np.ndarray:
    """Return the t-test's log-likelihood ratio, from the share of the variance that is explained."""
    return -degrees / 2 * np.log1p(-np.minimum(explained, _NEARLY_ALL)) + np.maximum(explained - _NEARLY_ALL, 0)
