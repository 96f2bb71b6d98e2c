"""Outlines, strongest first. Each grows from the hotspot with the most evidence that no earlier outline explains."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from wherediff.field import candidates
from wherediff.field.boxes import Box
from wherediff.field.candidates import Candidate
from wherediff.field.chooser import Choice, Chooser
from wherediff.field.geometry import Geometry
from wherediff.field.hotspots import Hotspot, Hotspots
from wherediff.field.labels import FOLDS, Excess, Labels
from wherediff.field.shapes import Shape
from wherediff.field.shifts import Shift, shift_of
from wherediff.significance import Test


@dataclass(frozen=True, eq=False)
class Outline:
    """
    Attributes
    ----------
    inside
        The rows in the shape. An earlier outline may hold some of them.
    held_out
        The free rows that would be inside, had the shape been fitted without their fold.
    shift
        The shift within a segment whose new values the outline holds, if that is what it is.
    """

    geometry: Geometry
    shape: Shape
    contrast: int
    side: int
    pvalue: float
    design_effect: float
    stability: float
    inside: np.ndarray
    held_out: np.ndarray
    shift: Shift | None


@dataclass(eq=False)
class Search:
    """The outlines that have been found, and the rows that they explain."""

    labels: list[Labels]
    alpha: float
    settled: np.ndarray  # the features that take no part in a shift within a segment
    outlines: list[Outline] = field(default_factory=list)

    def __post_init__(self) -> None:
        # A claimed row stays open to the other side of its outline's contrast, so that a box keeps such rows out by
        # its own conditions, and a wide outline swallows no small one of the other sample.
        self._claimed = np.zeros(len(self.labels[0].in_y), bool)
        self._open_to = np.zeros((2, len(self._claimed)), np.int8)

    def run(self, test: Test, geometry: Geometry, keeps: Callable[[Outline], bool] = bool, sketches: int = 0) -> None:
        """Outline a test's hotspots until none is left. With a number of `sketches`, take so many as they are."""
        hotspots, mild = Hotspots(test.scans, self.labels, self.alpha, geometry.used), True
        passed: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros_like(self._claimed))
        most = len(self.outlines) + (sketches or np.inf)

        def excess_of(contrast: int, side: int) -> Excess:
            free = ~self._claimed | ((self._open_to[0] == contrast) & (self._open_to[1] == side))
            return Excess.of(self.labels[contrast], side, free & ~passed[contrast, side], ~self._claimed)

        while len(self.outlines) < most and (hotspot := hotspots.best(cache(excess_of), mild=mild)):
            model, choice = hotspot.excess, None if sketches else Chooser(geometry, hotspot).choose()
            share, spent = model.share(hotspot.rows), passed[hotspot.contrast, model.side]
            if choice or share > model.least or (sketches and not self.outlines):
                outline = self._outline(geometry, hotspot, choice or _as_it_is(geometry, hotspot))
                free = outline.inside & (excess_of(hotspot.contrast, outline.side).hits > 0)
                if free.any() and keeps(outline):
                    self._add(outline, free)
                else:
                    spent |= outline.inside | hotspot.rows
            elif mild and share <= model.floor:
                mild = False  # it was no faint view of a region, so no more such are tried
            else:
                spent |= hotspot.rows

    def _add(self, outline: Outline, free: np.ndarray) -> None:
        self.outlines.insert(0 if self._claimed[free].mean() > 0.5 else len(self.outlines), outline)
        self._open_to[:, outline.inside] = [[outline.contrast], [-outline.side]] * ~self._claimed[outline.inside]
        self._claimed |= outline.inside
        if outline.shift:  # which also explains the hole that is left in its segment
            self._claimed |= (segment := outline.shift.segment.members(outline.geometry.terms))
            self._open_to[:, segment] = 0

    def _outline(self, geometry: Geometry, hotspot: Hotspot, choice: Choice) -> Outline:
        """Return the chosen shape; or, if a shift within a segment explains more, the rows with the new values."""
        rest = Excess.of(hotspot.excess.labels, 1, ~self._claimed, ~self._claimed)
        calm = geometry.without(self.settled)

        def shift_in(feature: int, start: Box, excess: Excess = rest) -> Shift | None:
            return shift_of(calm, excess.own, excess.weight, feature, start, hotspot.contrast, hotspot.pvalue)

        features = {*hotspot.features, *choice.shape.box.features(geometry.terms)}.intersection(calm.named)
        found = [shift_in(feature, choice.shape.box) for feature in sorted(features)]
        least = max(choice.score, hotspot.excess.score(choice.inside))
        shifts = [each for each in found if each and each.segment.masks and each.score > least]
        if shift := max(shifts, key=lambda each: each.score, default=None):
            hotspot, shape = replace(hotspot, excess=rest), Shape(shift.box)

            def refit(excess: Excess) -> Shape:
                return Shape(again.box if (again := shift_in(shift.feature, shift.segment, excess)) else shift.segment)

            choice = Chooser(geometry, hotspot).refitted(Candidate(shape, refit, 0), shape.contains(geometry))
        facts = hotspot.contrast, hotspot.excess.side, hotspot.pvalue, hotspot.design_effect, choice.stability
        return Outline(
            geometry, choice.shape, *facts, choice.inside, choice.held_out & (hotspot.excess.weight > 0), shift
        )


def _as_it_is(geometry: Geometry, hotspot: Hotspot) -> Choice:
    """No fold was kept from the hotspot itself, so it predicts nothing. It recurs if it does without each."""
    shape, excess = candidates.itself(geometry, hotspot), hotspot.excess
    stability = float(np.mean([excess.without(fold).share(hotspot.rows) > excess.floor for fold in range(FOLDS)]))
    return Choice(shape, shape.contains(geometry), np.zeros_like(hotspot.rows), stability, excess.score(hotspot.rows))
