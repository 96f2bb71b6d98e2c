"""Outlines, strongest first. Each grows from the seed with the most evidence that no earlier outline explains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import logit, softmax

from wherediff.field.geometry import WIDE, Geometry
from wherediff.field.labels import FOLDS, Excess, Labels
from wherediff.field.likeness import Likeness
from wherediff.field.places import communities_apart, separate_parts, whole_populations
from wherediff.field.seeds import Seed, Seeds
from wherediff.field.shapes import Candidate, Shape, Shapes
from wherediff.significance.scan import NO_SCORE, Scan

#: A box is a rule that a person can apply, so another shape must beat it by this share.
_BOX_BONUS = 0.05
#: Of two shapes that explain about as much, the larger is less of one thing. Merits are divided by this power of size.
_SIZE_PENALTY = 0.1
#: A shape that no rule describes gives way to one with this share of its merit.
_FAIR_PART = 3 / 4
#: An outline with this share of the rows may be only the shortfall that an excess elsewhere leaves.
_LARGE = 0.15
_PLACES_TRIED = 4
#: Stands for the side of an outline that belongs to another contrast.
_OTHER_CONTRAST = 2


@dataclass(frozen=True, eq=False)
class Outline:
    """
    Attributes
    ----------
    rows
        The rows inside the shape that no earlier outline holds.
    held_out
        Those that would be inside, had the shape been fitted without their fold.
    lifted, lift
        The rows to whose held-out log density ratio the outline adds, and how much.
    """

    geometry: Geometry
    shape: Shape
    contrast: int
    side: int
    pvalue: float
    design_effect: float
    rows: np.ndarray
    held_out: np.ndarray
    lifted: np.ndarray
    lift: np.ndarray


class Outliner:
    """The search in one contrast and one geometry."""

    def __init__(
        self, geometry: Geometry, contrast: int, labels: Labels, scan: Scan, alpha: float, side: int = 0
    ) -> None:
        self._geometry, self.contrast, self._labels = geometry, contrast, labels
        self.seeds = Seeds(scan, labels, alpha, geometry.used, side)
        # A seed under the floor may be a faint view of a region in more features. Once one is not, no more are tried.
        self._mild = True

    def next_outline(self, earlier: Sequence[Outline], rival: float) -> Outline | None:
        """Return the outline of the best seed; or None if it has none, or scores less than a `rival`."""
        taken = np.zeros(len(self._labels.in_y), np.int8)
        for each in earlier:
            taken[each.rows] = each.side if each.contrast == self.contrast else _OTHER_CONTRAST
        seed = self.seeds.best(taken, mild=self._mild)
        if seed is None or seed.score < rival:
            return None
        if not (candidates := self._candidates(seed)):
            self._mild = False
            return None
        if not np.any(taken == -seed.excess.side) and candidates[0].inside.mean() > _LARGE:
            seed, candidates = self._cause(seed, candidates)
        seed, candidates = self._enclosed(seed, candidates[0]) or (seed, candidates)
        seed, candidates = self._one_thing(seed, candidates)
        return self._outline(seed, self._nameable(seed, candidates))

    def _candidates(self, seed: Seed, *, subspaces: bool = True) -> list[Candidate]:
        """Return the shapes that hold much of the seed's excess and reach the floor, the best first."""
        shapes = Shapes(self._geometry, seed)
        faithful = [each for each in shapes.candidates(subspaces=subspaces) if seed.admits(each.inside)]
        if not faithful and (seed.excess.reaches_floor(seed.rows) or not self._mild):
            return [shapes.seed_itself()]

        def worth(each: Candidate) -> float:
            size = seed.excess.counts(each.inside)[0]
            return float(each.merit * (1 + _BOX_BONUS * each.shape.is_box) / size**_SIZE_PENALTY)

        return sorted(faithful, key=worth, reverse=True)

    def _cause(self, seed: Seed, candidates: list[Candidate]) -> tuple[Seed, list[Candidate]]:
        """Of an excess and the shortfall that it leaves elsewhere, return the cause: the one that explains more."""
        other = self.seeds.best(seed.taken, mild=True, side=-seed.excess.side)
        options = [(seed, candidates), *([(other, rivals)] if other and (rivals := self._candidates(other)) else [])]
        return max(options, key=lambda option: option[1][0].merit)

    def _enclosed(self, seed: Seed, outline: Candidate) -> tuple[Seed, list[Candidate]] | None:
        """Return a seed of the other side that an outline would swallow, and its candidates, which then go first."""
        other = self.seeds.best(seed.taken, mild=False, within=outline.inside, side=-seed.excess.side)
        if other is None:
            return None
        other = replace(other, excess=Excess.of(self._labels, other.excess.side, seed.taken).like(other.rows))
        return (other, candidates) if (candidates := self._candidates(other)) else None

    def _nameable(self, seed: Seed, candidates: list[Candidate]) -> list[Candidate]:
        """Pass over the shapes that no rule describes, if one that a rule does explains nearly as much."""
        free = seed.taken == 0
        for place, each in enumerate(candidates if len(self._geometry.named) <= WIDE else ()):
            if each.merit < _FAIR_PART * candidates[0].merit:
                break
            if each.shape.is_box or self._geometry.description(
                Likeness(each.inside & free, seed.excess.own, ~free), each.shape.box
            ):
                return candidates[place:]
        # Among subjects, a wide gate that no rule describes is a tilt of all populations, and hides each one's change.
        best = candidates[0]
        tilt = self._labels.blocked and best.shape.planes is not None and best.inside.mean() > _LARGE
        boxes = [each for each in candidates if each.shape.is_box and each.merit > 0]
        return boxes if tilt and boxes and 0 < len(self._geometry.named) <= WIDE else candidates

    def _one_thing(self, seed: Seed, candidates: list[Candidate]) -> tuple[Seed, list[Candidate]]:
        """Start again in a smaller place with a seed of its own, if the best candidate is more than one thing."""
        excess, best, geometry = seed.excess, candidates[0], self._geometry
        if best.shape.box.has_levels(geometry.terms):
            return seed, candidates
        # A box in one term is one thing, however many populations lie in it.
        simple = best.shape.is_box and len(best.shape.box.masks) <= 1
        signs = [communities_apart] if simple else [whole_populations, separate_parts, communities_apart]
        places = (tiles for sign in signs for tiles in sign(geometry, excess, best))
        for tiles in islice(places, _PLACES_TRIED):
            # What is left must be clear and significant by itself too, or it would be lost.
            elsewhere = ~tiles[geometry.graph.tiling.of_row]
            if (
                excess.score((best.held_out > 0.5) & elsewhere) > 2 * geometry.terms.cost
                and self.seeds.best(seed.taken, mild=False, within=best.inside & elsewhere, side=excess.side)
                and (local := self._within(seed, tiles))
            ):
                return local
        return seed, candidates

    def _within(self, seed: Seed, tiles: np.ndarray) -> tuple[Seed, list[Candidate]] | None:
        """Return the best seed of the same side in some tiles, if one is significant, and its candidates there."""
        tiling = self._geometry.graph.tiling
        rows = tiles[tiling.of_row]
        own = self.seeds.best(seed.taken, mild=False, within=rows, side=seed.excess.side)
        narrowed = [
            replace(each, shape=each.shape.narrowed(tiling, tiles), inside=each.inside & rows)
            for each in (self._candidates(own, subspaces=False) if own else ())
            if each.shape.tiling in (None, tiling)
        ]
        return (own, narrowed) if own and narrowed else None

    def _outline(self, seed: Seed, candidates: list[Candidate]) -> Outline:
        excess, best, free = seed.excess, candidates[0], seed.excess.weight > 0
        # The Field takes the mean over the shapes that explain the labels about as well.
        merits = np.array([each.merit for each in candidates])
        chance = (
            softmax(merits / (3 + 0.03 * abs(best.merit))) @ np.array([each.held_out for each in candidates]) * free
        )
        lifted = np.flatnonzero(chance > 0.01)
        chance, model = chance[lifted], excess.among(lifted)
        rates = np.array([model.without(fold).rate(chance * (chance > 0.5)) for fold in range(FOLDS)])
        share = excess.background + (rates[excess.labels.fold[lifted]] - excess.background) * chance
        return Outline(
            self._geometry,
            best.shape,
            self.contrast,
            excess.side,
            seed.pvalue,
            seed.design_effect,
            np.flatnonzero(best.inside & (seed.taken == 0)),
            np.flatnonzero((best.held_out > 0.5) & free),
            lifted,
            excess.side * (logit(share) - logit(excess.background)),
        )


def further_outlines(outliners: Sequence[Outliner], earlier: Sequence[Outline] = ()) -> list[Outline]:
    """Return the earlier outlines and more, all disjoint, until no contrast has a significant neighbourhood left."""
    found = list(earlier)
    while True:
        first, *others = sorted(outliners, key=lambda each: -each.seeds.bound)
        if first.seeds.bound == NO_SCORE:
            return found
        if outline := first.next_outline(found, others[0].seeds.bound if others else NO_SCORE):
            found.append(outline)
