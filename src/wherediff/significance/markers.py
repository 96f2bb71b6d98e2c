"""Tests across subjects of many measures at once: their markers' means, and their shares of cell types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import stdtrit

from wherediff.design.covariates import orthonormal
from wherediff.design.matrix import ContrastMatrix
from wherediff.design.permutations import FLOAT32_SLACK, pvalues
from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.runtime import pieces
from wherediff.significance.tallies import SubjectTally

#: Subjects' means are expected to vary by this part of the cells' standard deviation, beyond sampling.
_SUBJECT_VARIATION = 0.1
#: That expectation counts as much as this many subjects. Without it, a gene that few cells have wins by luck.
_PRIOR_DEGREES = 2
_VALUES_AT_ONCE = 1 << 22


class Measures(Protocol):
    @property
    def observed(self) -> np.ndarray:
        """Each measure's log-likelihood ratio."""

    def resampled(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield some of the measures, and (measures, resamples) of their ratios."""


@dataclass(frozen=True, eq=False)
class Shares:
    """(units, types) counts of cells, judged as the scan judges a neighbourhood. `sizes` are the units' totals."""

    design: SubjectDesign
    counts: np.ndarray
    sizes: np.ndarray

    @property
    def by_question(self) -> np.ndarray:
        """(questions, types) The observed statistics, with the sign of the effect."""
        return self._statistics[0][..., 0]

    @property
    def observed(self) -> np.ndarray:
        return self._statistics[1][:, 0]

    def resampled(self) -> Iterator[tuple[slice, np.ndarray]]:
        yield slice(0, self.counts.shape[1]), self._statistics[1]

    @cached_property
    def _statistics(self) -> tuple[np.ndarray, np.ndarray]:
        design, unit = self.design, np.repeat(np.arange(len(self.sizes)), self.sizes)
        tallies = [
            SubjectTally(design, ContrastMatrix(values, unit, design.degrees_of_freedom, 0))
            for values in design.contrasts
        ]
        z = np.array([tally.centred(self.counts.T / self.sizes) for tally in tallies])
        return z, tallies[0].log_likelihood_ratio(np.sqrt(_explained(design, z)), self.sizes)


@dataclass(frozen=True, eq=False)
class Means:
    """(units, markers) means over `sizes` cells each, judged by a moderated partial correlation with the contrast.

    A unit of size 0 takes no part. `variances` are those of single cells.
    """

    design: SubjectDesign
    means: np.ndarray
    sizes: np.ndarray
    variances: np.ndarray

    @cached_property
    def by_question(self) -> np.ndarray:
        """(questions, markers) The observed correlations."""
        return self._contrasts(slice(0, 1))[..., 0] @ self._standardised()

    @cached_property
    def observed(self) -> np.ndarray:
        return self._ratio(self.by_question)

    def resampled(self) -> Iterator[tuple[slice, np.ndarray]]:
        contrasts, values = self._contrasts(slice(None)).astype(np.float32), self._standardised().astype(np.float32)
        for some in pieces(values.shape[1], max(1, _VALUES_AT_ONCE // contrasts[:, 0].size)):
            yield some, self._ratio(values[:, some].T @ contrasts)

    def shifts(self, question: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each marker's change over the range of its question's scores, and half its 95% interval.

        They are those of least squares, with the sets and the covariates in the model. Either may be NaN.
        """
        design, residuals = self.design, self._residuals(self.means)
        given = np.transpose(
            [design.unit_means(each.scores[design.outcome.codes]) for each in design.outcome.questions]
        )
        scores = self._residuals(given)
        squares = np.einsum("uq,uq->q", scores, scores)
        squares = np.where(squares > 1e-12, squares, np.nan)[question]
        slopes = np.einsum("um,um->m", scores[:, question], residuals) / squares
        basis = orthonormal(scores[:, np.linalg.norm(scores, axis=0) > 1e-6]) if np.isfinite(squares).any() else scores
        degrees = self._degrees - basis.shape[1]
        variances = np.square(residuals - basis @ (basis.T @ residuals)).sum(axis=0) / max(degrees, 1)
        span = np.ptp(given, axis=0)[question]
        return span * slopes, span * stdtrit(degrees, 0.975) * np.sqrt(variances / squares)

    def _ratio(self, correlations: np.ndarray) -> np.ndarray:
        explained = _explained(self.design, correlations).clip(max=0.9999)
        return -(max(self._degrees, 0) + _PRIOR_DEGREES) / 2 * np.log1p(-explained)

    def _standardised(self) -> np.ndarray:
        residuals = self._residuals(self.means)
        expected = self.variances * (self._noise.sum() / max(np.count_nonzero(self.sizes), 1) + _SUBJECT_VARIATION**2)
        lengths = np.sqrt(np.einsum("um,um->m", residuals, residuals) + _PRIOR_DEGREES * expected)
        return residuals / np.where(lengths > 1e-12 * np.abs(self.means).max(axis=0), lengths, np.inf)

    def _contrasts(self, copies: slice) -> np.ndarray:
        """Return contrasts of length 1, or shorter where they rest on units with few cells, as in Welch's test."""
        contrasts = self.design.contrasts[..., copies]
        contrasts = contrasts - self._absent @ (self._absent.T @ contrasts)
        squares, usual = np.square(contrasts), self._noise.sum() / max(np.count_nonzero(self.sizes), 1)
        lengths = np.sqrt(np.maximum(squares.sum(axis=1), self._noise @ squares / (usual or 1)))
        return contrasts / np.where(lengths > 1e-6, lengths, np.inf)[:, None]

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        residuals = self.design.residuals(values.astype(float))
        return residuals - self._absent @ (self._absent.T @ residuals)

    @property
    def _noise(self) -> np.ndarray:
        return (self.sizes > 0) / self.sizes.clip(1)

    @property
    def _degrees(self) -> int:
        return self.design.degrees_of_freedom - self._absent.shape[1]

    @cached_property
    def _absent(self) -> np.ndarray:
        """A basis with an indicator for each unit that has no cells. Projecting it out leaves those units out."""
        marks = np.equal.outer(np.arange(len(self.sizes)), np.flatnonzero(self.sizes == 0)).astype(float)
        marks = self.design.residuals(marks) if marks.size else marks
        marks = marks[:, np.linalg.norm(marks, axis=0) > 1e-6]
        return orthonormal(marks) if marks.size else marks


def _explained(design: SubjectDesign, correlations: np.ndarray) -> np.ndarray:
    """Sum the squared correlations over the questions. For several groups this is an ANOVA's R².

    The largest alone would miss two groups that are high against two that are low.
    """
    if len(correlations) == 1:
        return np.square(correlations[0])
    others = [1 - design.unit_means(design.outcome.sides(k).astype(float)).mean() for k in range(len(correlations))]
    return np.tensordot(np.array(others, correlations.dtype), np.square(correlations), 1)


def stepped_down(parts: Sequence[Sequence[Measures]], count: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each subset's p-values, adjusted for all measures, and the best score under each of `count` resamples.

    This is the step-down maximum of Westfall and Young (1993). Each part has about an equal share of alpha, however
    many measures it has. Only the leading measures are stepped through, which bounds the memory.
    """
    subsets = [(subset, np.log(sum(len(each.observed) for each in part))) for part in parts for subset in part]
    starts = np.cumsum([0, *(len(subset.observed) for subset, _ in subsets)])
    guide = np.concatenate([np.zeros(0), *(subset.observed - penalty for subset, penalty in subsets)])
    leading = np.argsort(-guide, kind="stable")[: max(1, _VALUES_AT_ONCE // count)]
    step = np.full(len(guide), len(leading))
    step[leading] = np.arange(len(leading))
    scores, maxima = np.zeros(len(guide)), np.full((len(leading) + 1, count), -np.log(len(guide) + 1))
    for (subset, penalty), start in zip(subsets, starts, strict=False):
        for some, ratios in subset.resampled():
            own = start + np.arange(some.start, some.stop)
            scores[own], leads = ratios[:, 0] - penalty, step[own] < len(leading)
            maxima[step[own[leads]]] = ratios[leads] - penalty
            maxima[-1] = np.maximum(maxima[-1], ratios[~leads].max(axis=0, initial=-np.inf) - penalty)
    maxima = np.maximum.accumulate(maxima[::-1])[::-1]
    adjusted = pvalues(scores, maxima[-1], FLOAT32_SLACK)
    steps = [pvalues(scores[measure], null, FLOAT32_SLACK) for measure, null in zip(leading, maxima, strict=False)]
    adjusted = adjusted.clip(np.max(steps, initial=0))
    adjusted[leading] = np.maximum.accumulate(steps)
    return np.split(adjusted, starts[1:-1])[: len(subsets)], maxima[0]
