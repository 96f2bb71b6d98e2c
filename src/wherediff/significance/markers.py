"""Tests across subjects of many measures at once: their markers' means, and their shares of cell types."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from wherediff.design.covariates import orthonormal
from wherediff.design.permutations import FLOAT32_SLACK, pvalues
from wherediff.design.subjects import SubjectDesign
from wherediff.plumbing.rounding import ROUNDING, TINY
from wherediff.plumbing.runtime import batches
from wherediff.significance.tallies import SHARE_PRIOR, Prior, share_residuals, student_ratio

#: Subjects' means are expected to vary by this part of the cells' standard deviation, beyond sampling.
_SUBJECT_VARIATION = 0.1
#: That expectation counts as much as this many subjects. Without it, a gene that few cells have wins by luck.
_PRIOR_DEGREES = 2


@dataclass(frozen=True, eq=False)
class Measures:
    """(units, m) values, each judged by its partial correlation with the contrast, moderated by a `prior` variance.

    `noise` is each unit's sampling variance, up to a factor, or one for all. A unit whose noise is 0 takes no part.
    """

    design: SubjectDesign
    values: np.ndarray
    prior: Prior = SHARE_PRIOR
    noise: np.ndarray = field(default_factory=lambda: np.ones(1))

    @classmethod
    def of_means(cls, design: SubjectDesign, means: np.ndarray, sizes: np.ndarray, variances: np.ndarray) -> Measures:
        """Each unit's means are over `sizes` cells, which have these `variances`."""
        noise = (sizes > 0) / sizes.clip(1)
        return cls(design, means, Prior(variances * (_usual(noise) + _SUBJECT_VARIATION**2), _PRIOR_DEGREES), noise)

    @classmethod
    def of_shares(cls, design: SubjectDesign, counts: np.ndarray) -> Measures:
        """Judge types as the scan judges neighbourhoods. (units, 1 + types) `counts` start with the cells of none."""
        sizes = counts.sum(axis=1)
        return cls(design, share_residuals(design, counts[:, 1:] / sizes[:, None], sizes))

    @cached_property
    def correlations(self) -> np.ndarray:
        """(questions, m) As observed."""
        return self.contrasts(slice(1))[..., 0] @ self.standardised()

    @cached_property
    def observed(self) -> np.ndarray:
        return self.ratio(self.correlations)

    def ratio(self, correlations: np.ndarray) -> np.ndarray:
        """Return the log-likelihood ratio of (questions, ...) correlations.

        Of several groups it is that of an ANOVA's R². The largest alone would miss two high groups against two low.
        """
        weights = 1 - self.design.scores.mean(axis=0) * (len(correlations) > 1)
        explained = np.tensordot(weights.astype(correlations.dtype), np.square(correlations), 1)
        return student_ratio(explained, max(self._degrees, 0) + self.prior.degrees)

    def standardised(self) -> np.ndarray:
        residuals = self._residuals(self.values)
        lengths = self.prior.lengths(residuals)
        return residuals / np.where(lengths > ROUNDING**2 * np.abs(self.values).max(axis=0), lengths, np.inf)

    def contrasts(self, copies: slice = slice(None)) -> np.ndarray:
        """Return contrasts of length 1, or shorter where they rest on units with few cells, as in Welch's test."""
        contrasts = self._without_absent(self.design.contrasts[..., copies])
        squares = np.square(contrasts)
        lengths = np.sqrt(
            np.maximum(squares.sum(axis=1), (self.noise[:, None] * squares).sum(axis=1) / (_usual(self.noise) + TINY))
        )
        return contrasts / np.where(lengths > ROUNDING, lengths, np.inf)[:, None]

    def shifts(self, question: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each measure's change over the range of its question's scores, and half its 95% interval.

        They are those of least squares, with the sets and the covariates in the model. Either may be NaN.
        """
        residuals, scores = self._residuals(self.values), self._residuals(self.design.scores)
        lengths, basis = np.linalg.norm(scores, axis=0)[question], orthonormal(scores)
        lengths[lengths < ROUNDING] = np.nan
        slopes = np.einsum("um,um->m", scores[:, question], residuals) / lengths**2
        degrees = self._degrees - basis.shape[1]
        errors = np.linalg.norm(residuals - basis @ (basis.T @ residuals), axis=0) / np.sqrt(max(degrees, 1)) / lengths
        span = np.ptp(self.design.scores, axis=0)[question]
        return span * slopes, span * stdtrit(degrees, 0.975) * errors

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        return self._without_absent(self.design.residuals(values.astype(float)))

    def _without_absent(self, values: np.ndarray) -> np.ndarray:
        return values - self._absent @ (self._absent.T @ values)

    @property
    def _degrees(self) -> int:
        return self.design.degrees_of_freedom - self._absent.shape[1]

    @cached_property
    def _absent(self) -> np.ndarray:
        """A basis with an indicator for each unit that has no value. Projecting it out leaves those units out."""
        marks = np.equal.outer(np.arange(len(self.values)), np.flatnonzero(self.noise == 0))
        return orthonormal(self.design.residuals(marks.astype(float)))


def _usual(noise: np.ndarray) -> float:
    return noise.sum() / max(np.count_nonzero(noise), 1)


def stepped_down(
    design: SubjectDesign, parts: Sequence[Sequence[Measures]], most_values: int = 1 << 22
) -> tuple[np.ndarray, np.ndarray]:
    """Return all the measures' adjusted p-values in a row, and the best score under each resample.

    This is the step-down maximum of Westfall and Young (1993). Each part has about an equal share of alpha, however
    many measures it has. Only so many are stepped through that `most_values` are held, and the others share a step.
    """
    penalties = {subset: np.log(sum(len(each.observed) for each in part)) for part in parts for subset in part}
    scores = np.concatenate([np.zeros(0), *(subset.observed - penalty for subset, penalty in penalties.items())])
    order, count = np.argsort(-scores, kind="stable"), design.contrasts.shape[-1]
    last = min(len(scores), most_values // count)
    step, start = np.argsort(order).clip(max=last), 0
    maxima = np.full((last + 1, count), -np.log(len(scores) + 1))
    for subset, penalty in penalties.items():
        contrasts, values = subset.contrasts().astype(np.float32), subset.standardised().astype(np.float32)
        for some in batches(values.shape[1], contrasts[:, 0].size):
            ratios = subset.ratio(values[:, some].T @ contrasts) - penalty
            own = slice(start, start := start + len(ratios))
            # The observed score is taken again, so that it is rounded as the others are.
            scores[own], leads = ratios[:, 0], step[own] < last
            maxima[step[own][leads]] = ratios[leads]
            maxima[-1] = np.maximum(maxima[-1], ratios[~leads].max(axis=0, initial=-np.inf))
    maxima = np.maximum.accumulate(maxima[::-1])[::-1]
    steps = np.split(scores[order], np.arange(last) + 1)
    adjusted = np.concatenate([pvalues(own, null, FLOAT32_SLACK) for own, null in zip(steps, maxima, strict=True)])
    return np.maximum.accumulate(adjusted)[np.argsort(order)], maxima[0]
