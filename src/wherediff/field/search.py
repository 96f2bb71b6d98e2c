"""Outlines, strongest first. Each grows from the hotspot with the most evidence that no earlier outline explains."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from wherediff.field import candidates
from wherediff.field.boxes import Box
from wherediff.field.chooser import Choice, Chooser
from wherediff.field.geometry import Geometry
from wherediff.field.hotspots import Hotspot, Hotspots
from wherediff.field.labels import Excess, Labels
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
    seeks_shifts: bool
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
            if (
                choice is None
                and (share := model.share(hotspot.rows)) <= model.least
                and not (sketches and not self.outlines)
            ):
                # Under the floor it was no faint view of a region, so no more such are tried.
                passed[hotspot.contrast, model.side] |= hotspot.rows & (share > model.floor or not mild)
                mild &= share > model.floor
                continue
            choice = choice or _as_it_is(geometry, hotspot)
            if shift := self._shift(geometry, hotspot, choice) if self.seeks_shifts else None:
                choice, model = _moved_rows(geometry, shift), excess_of(hotspot.contrast, 1)
            outline = Outline(
                geometry,
                choice.shape,
                hotspot.contrast,
                model.side,
                hotspot.pvalue,
                hotspot.design_effect,
                choice.stability,
                choice.inside,
                choice.held_out & (model.weight > 0),
                shift,
            )
            free = choice.inside & (model.weight > 0)
            if free.any() and not (2 * choice.stability < 1 and self.outlines) and keeps(outline):
                self._add(outline, free)
            else:
                passed[hotspot.contrast, hotspot.excess.side] |= choice.inside | hotspot.rows

    def _add(self, outline: Outline, free: np.ndarray) -> None:
        self.outlines.insert(0 if self._claimed[free].mean() > 0.5 else len(self.outlines), outline)
        self._open_to[:, outline.inside] = [[outline.contrast], [-outline.side]] * ~self._claimed[outline.inside]
        self._claimed |= outline.inside
        if outline.shift:  # which also explains the hole that is left in its segment
            self._claimed |= (segment := outline.shift.segment.members(outline.geometry.terms))
            self._open_to[:, segment] = 0

    def _shift(self, geometry: Geometry, hotspot: Hotspot, choice: Choice) -> Shift | None:
        """Return the shift within a segment that explains more than the chosen shape, if there is one."""
        labels = hotspot.excess.labels
        found = (
            shift_of(
                geometry,
                labels,
                labels.weight * ~self._claimed,
                feature,
                choice.shape.box,
                hotspot.contrast,
                hotspot.pvalue,
            )
            for feature in {*hotspot.features, *choice.shape.box.features(geometry.terms)}.intersection(geometry.named)
        )
        best = max((each for each in found if each and each.segment.masks), key=lambda each: each.score, default=None)
        return best if best and best.score > max(choice.score, hotspot.excess.score(choice.inside)) else None


def _moved_rows(geometry: Geometry, shift: Shift) -> Choice:
    """Return the outline of the rows that have the new values."""
    shape = Shape(shift.segment.bounded(shift.feature, shift.moved))
    return Choice(shape, *[shape.contains(geometry)] * 2, np.nan, shift.score)


def _as_it_is(geometry: Geometry, hotspot: Hotspot) -> Choice:
    """No fold was kept from the hotspot itself, so it predicts nothing, and its stability is not known."""
    shape = candidates.itself(geometry, hotspot)
    return Choice(
        shape, shape.contains(geometry), np.zeros_like(hotspot.rows), np.nan, hotspot.excess.score(hotspot.rows)
    )
