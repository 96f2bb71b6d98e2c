"""The Field step: how much denser y is than x around each row, where that stands out, and the divergence that follows.

The Test decides what is significant. The Field fits a shape around each significant neighbourhood, and those shapes,
held out, are a part of its log density ratio. So the regions, the divergence and the rows' discrepancies agree.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherediff.dependence import Judgement
from wherediff.design import Design
from wherediff.field.geometry import Geometry
from wherediff.field.labels import Labels
from wherediff.field.linear import linear_scores
from wherediff.field.outlines import Outline, Outliner, further_outlines
from wherediff.field.ratio import Ratio, blended, boosted, discrepancy_of, smoothed_scores
from wherediff.field.relief import Relief
from wherediff.field.shifts import Shift, beyond, is_everywhere, shifts_of
from wherediff.field.tables import Crosstabs
from wherediff.field.terms import Terms
from wherediff.plumbing.runtime import progress
from wherediff.settings import Settings
from wherediff.significance import Test
from wherediff.significance.scan import Scan
from wherediff.space import Space

_BLENDED_PAIRS = 3
#: Of many contrasts, so many get every part of the ratio. The others get only their outlines.
_FULL_CONTRASTS = 3


@dataclass(frozen=True, eq=False)
class Field:
    """The ratios are fitted when they are first asked for.

    Attributes
    ----------
    labels
        For each of the design's contrasts.
    ranking
        The contrasts, the one with the strongest neighbourhood first.
    shifts
        The largest first, and one for a feature.
    outlines
        Disjoint, and each with a significant neighbourhood of its own. Those that were sought without the shifted
        features come first.
    usual
        Further outlines, which are significant only if the rows are taken as independent.
    """

    geometry: Geometry
    labels: list[Labels]
    ranking: list[int]
    shifts: list[Shift]
    outlines: list[Outline]
    usual: list[Outline]

    @cached_property
    def crosstabs(self) -> dict[int, Crosstabs]:
        """For each of the leading contrasts."""
        return {each: Crosstabs.of(self.geometry.space, self.labels[each]) for each in self.ranking[:_FULL_CONTRASTS]}

    @cached_property
    def ratios(self) -> dict[int, Ratio]:
        """For each contrast that leads or has an outline."""
        progress.info("Estimating the divergence")
        contrasts = dict.fromkeys([*self.crosstabs, *(outline.contrast for outline in self.outlines)])
        return {contrast: self._ratio(contrast) for contrast in contrasts}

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
        labels, geometry = self.labels[contrast], self.geometry
        lift = np.zeros(len(labels.in_y))
        for outline in self.outlines:
            if outline.contrast == contrast:
                lift[outline.lifted] += outline.lift
        if contrast not in self.crosstabs:
            return Ratio(labels, lift)
        scores = [
            *smoothed_scores(geometry.terrain(labels), labels),
            *linear_scores(geometry.space.points, labels).T,
            *(table.held_out(labels) for table in self.crosstabs[contrast].pairs[:_BLENDED_PAIRS]),
        ]
        return boosted(blended(labels, lift, scores), geometry.terms)


def fit_field(space: Space, design: Design, judgement: Judgement, settings: Settings) -> Field:
    """Nothing is outlined unless a test rejects."""
    terms, used = Terms.of(space), np.ones(len(space.transform.features), bool)
    geometry, test, alpha = Geometry(space, terms, used), judgement.test, settings.alpha
    labels = Labels.of_contrasts(space.points, design)
    ranking = np.argsort([-scan.best[:, 0].max() for scan in test.scans], kind="stable").tolist()
    if min(test.pvalue, judgement.of_rows.pvalue) > alpha:
        return Field(geometry, labels, ranking, [], [], [])

    progress.info("Outlining regions")
    if design.subjects:  # one subject with a great deal of a population must not hide the others' difference in it
        labels = [each.winsorised(geometry.communities[-2][space.tiling.of_row]) for each in labels]

    def contrasts(by: Test) -> list[tuple[int, Labels, Scan, float]]:
        return [(number, *each, alpha) for number, each in enumerate(zip(labels, by.scans, strict=True))]

    def search(by: Test, drawn_on: Geometry, outlines: list[Outline]) -> list[Outline]:
        # Of several groups, one is often short of a place only because another has much of it. So excesses go first.
        for side in ((1, 0) if len(labels) > 1 else (0,)) if by.pvalue <= alpha else ():
            outlines = further_outlines([Outliner(drawn_on, *each, side) for each in contrasts(by)], outlines)
        return outlines

    # A column whose difference is usual would draw the outline of any other finding towards itself.
    calm = Geometry(space, terms, ~wander) if (wander := judgement.usual_features(alpha)).any() else geometry
    moved = [shift for each in contrasts(test) for shift in shifts_of(space, *each) if test.pvalue <= alpha]
    shifts, unmoved = _shifts(calm, labels, moved)
    outlines = search(test, calm, beyond(search(test, unmoved, []), labels) if unmoved else [])
    outlines = outlines if calm is geometry else search(test, geometry, outlines)
    usual = [] if judgement.of_rows is test else search(judgement.of_rows, geometry, outlines)[len(outlines) :]
    return Field(geometry, labels, ranking, shifts, outlines, usual)


def _shifts(geometry: Geometry, labels: list[Labels], found: list[Shift]) -> tuple[list[Shift], Geometry | None]:
    """Return each feature's largest shift if it is one of everything; and the geometry beyond them, if there is one."""
    space, largest = geometry.space, dict[int, Shift]()
    for shift in sorted(found, key=lambda shift: -abs(shift.gap)):
        largest.setdefault(shift.feature, shift)
    shifts = list(largest.values())
    # If most numbers have moved, so has the sample as a whole, and nothing lies beyond that. Nor does much lie in
    # a single other feature.
    while 0 < len(shifts) < min(max(np.sum(space.grid.ordered & geometry.used) / 2, 2), geometry.used.sum() - 1):
        moved = np.isin(np.arange(len(geometry.used)), [shift.feature for shift in shifts])
        unmoved = Geometry(space, geometry.terms, geometry.used & ~moved)
        place = unmoved.communities[-1][unmoved.graph.tiling.of_row]
        even = [shift for shift in shifts if is_everywhere(shift, space, labels[shift.contrast], place)]
        if even == shifts:
            return shifts, unmoved
        shifts = even
    return shifts, None
