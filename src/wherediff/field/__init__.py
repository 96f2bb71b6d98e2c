"""The Field step: how much denser y is than x around each row, where that stands out, and the divergence that follows.

The Test decides what is significant. The Field fits a shape around each significant neighbourhood, and those shapes,
held out, are a part of its log density ratio. So the regions, the divergence and the rows' discrepancies agree.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, logit

from wherediff.dependence import Judgement
from wherediff.design import Design
from wherediff.field.boxes import Box
from wherediff.field.geometry import Geometry
from wherediff.field.labels import Labels
from wherediff.field.linear import linear_scores
from wherediff.field.ratio import Ratio, blended, boosted, discrepancy_of, lift_of
from wherediff.field.relief import Relief
from wherediff.field.search import Outline, Search
from wherediff.field.shifts import Shift, shift_of
from wherediff.plumbing.runtime import progress
from wherediff.settings import Settings
from wherediff.significance import Test
from wherediff.significance.scan import NO_SCORE
from wherediff.space import Space
from wherediff.space.neighbourhoods import INTERVAL

#: Of many contrasts, so many lead, and get every part of the ratio. The others get only their outlines.
_LEADING = 3
#: A cohort's rows nearly always differ somewhere, so only this many such places are named, and no shape is fitted.
_USUAL_IN_A_COHORT = 3


@dataclass(frozen=True, eq=False)
class Field:
    """The ratios are fitted when they are first asked for.

    Attributes
    ----------
    labels
        For each of the design's contrasts.
    leading
        The few contrasts with the strongest neighbourhoods, the strongest first.
    shifts
        Those of all rows, the largest first, and then those within segments.
    outlines
        Each with a significant neighbourhood of its own. A row belongs to the first that holds it.
    usual
        Further outlines, which are significant only if the rows are taken as independent.
    """

    geometry: Geometry
    labels: list[Labels]
    leading: list[int]
    shifts: list[Shift]
    outlines: list[Outline]
    usual: list[Outline]

    @cached_property
    def ratios(self) -> dict[int, Ratio]:
        """For each contrast that leads or has an outline."""
        progress.info("Estimating the divergence")
        return {
            each: self._ratio(each)
            for each in dict.fromkeys([*self.leading, *(each.contrast for each in self.outlines)])
        }

    @cached_property
    def divergence(self) -> tuple[float, tuple[float, float]]:
        """The bound in bits and its interval. Of several contrasts, the largest."""
        return max(ratio.divergence() for ratio in self.ratios.values())

    @cached_property
    def log_ratio(self) -> np.ndarray:
        """For each row, the natural log of the ratio in the contrast in which it stands out most."""
        log = np.zeros(len(self.labels[0].in_y))
        for ratio in self.ratios.values():
            log = np.where(np.abs(ratio.log) > np.abs(log), ratio.log, log)
        return log

    @cached_property
    def relief(self) -> Relief:
        return Relief.on(self.geometry.graph, discrepancy_of(self.log_ratio))

    def _ratio(self, contrast: int) -> Ratio:
        labels = self.labels[contrast]
        lift = lift_of(labels, [each.held_out for each in self.outlines if each.contrast == contrast])
        if contrast not in self.leading:
            return Ratio(labels, lift)
        return boosted(blended(labels, lift, linear_scores(self.geometry.space.points, labels)), self.geometry.terms)


def fit_field(space: Space, design: Design, judgement: Judgement, settings: Settings) -> Field:
    """Nothing is outlined unless a test rejects."""
    geometry, test, alpha = Geometry(space), judgement.test, settings.alpha
    labels = Labels.of_contrasts(space.points, design)
    leading = np.argsort([-scan.best[:, 0].max() for scan in test.scans], kind="stable")[:_LEADING].tolist()
    if design.subjects:  # one subject with a great deal of a population must not hide the others' difference in it
        labels = [each.winsorised(space.graph) for each in labels]
    search, shifts = Search(labels, alpha, geometry.used & bool(design.subjects)), []
    if test.pvalue <= alpha:
        progress.info("Outlining regions")
        # A column that has moved, or whose difference is usual, would draw every other outline towards itself. So
        # those are sought without it first, unless many numbers have moved, and with them the sample as a whole.
        calm = geometry.without(judgement.usual_features(alpha))
        shifts = _shifts_of_all_rows(calm, labels, test, alpha)
        moved = np.isin(np.arange(len(calm.used)), [shift.feature for shift in shifts])
        search.settled |= moved
        if 0 < len(shifts) < min(max(np.sum(space.grid.ordered & calm.used) / 3, 2), calm.used.sum() - 1):
            search.run(
                test, calm.without(moved), partial(_is_beyond, space.points[:, moved[space.transform.axes]], labels)
            )
        for each in dict.fromkeys([calm, geometry]):
            search.run(test, each)
    outlines = _standing(search.outlines, labels)
    if judgement.of_rows is not test and judgement.of_rows.pvalue <= alpha:
        search.run(judgement.of_rows, geometry, sketches=_USUAL_IN_A_COHORT * bool(design.subjects))
    usual = _standing(outlines + search.outlines, labels)[len(outlines) :]
    return Field(geometry, labels, leading, shifts + [each.shift for each in outlines if each.shift], outlines, usual)


def _standing(outlines: list[Outline], labels: list[Labels]) -> list[Outline]:
    """Return the outlines that earlier ones leave some rows of the sample in excess."""
    kept, free = [], np.ones(len(labels[0].in_y), bool)
    for each in outlines:
        if np.any(free & each.inside & (labels[each.contrast].in_y == (each.side > 0))):
            kept.append(each)
            free &= ~each.inside
    return kept


def _shifts_of_all_rows(geometry: Geometry, labels: list[Labels], test: Test, alpha: float) -> list[Shift]:
    """Return the largest shift of each number that has a significant interval, if it is confined to no segment."""
    largest: dict[int, Shift] = {}
    for contrast, (scan, own) in enumerate(zip(test.scans, labels, strict=True)):
        for observed in scan.observed:
            view = observed.view
            if view.kind == INTERVAL and not view.has_levels and (feature := view.features[0]) in geometry.named:
                pvalue = float(scan.pvalues(observed.score.max(initial=NO_SCORE, where=observed.novelty == 0)))
                shift = pvalue <= alpha and shift_of(geometry, own.in_y, own.weight, feature, Box({}), contrast, pvalue)
                if shift and not shift.segment.masks and shift.score >= largest.get(feature, shift).score:
                    largest[feature] = shift
    return sorted(largest.values(), key=lambda shift: -abs(shift.gap))


def _is_beyond(shifted: np.ndarray, labels: list[Labels], outline: Outline) -> bool:
    """Whether an outline still reaches the floor under weights that even out the `shifted` coordinates.

    Columns that go with a shifted one differ too, but no longer under those weights.
    """
    own = labels[outline.contrast]
    chance = expit(blended(own, 0 * own.weight, linear_scores(shifted, own)).log + logit(own.rate))
    even = Labels.of(own.in_y, own.weight * np.abs(own.in_y - chance), own.unit)
    size, hits = (outline.inside @ (even.weight * rows) for rows in (True, even.in_y == (outline.side > 0)))
    return bool(hits + np.sqrt(size) > even.floor(outline.side) * size)
