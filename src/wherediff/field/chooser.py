"""The one chooser: of the shapes that could outline a hotspot, the one that best explains unseen labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from wherediff.field import candidates
from wherediff.field.boxes import Box, price_of
from wherediff.field.candidates import Candidate
from wherediff.field.geometry import Geometry
from wherediff.field.homes import Home
from wherediff.field.hotspots import Hotspot
from wherediff.field.labels import FOLDS
from wherediff.field.shapes import Shape
from wherediff.plumbing.runtime import in_parallel

#: A shape with less stability does not recur.
_RECURS = 0.6


@dataclass(frozen=True, eq=False)
class Choice:
    """
    Attributes
    ----------
    held_out
        The rows that would be inside, had the shape been fitted without their fold.
    stability
        The mean overlap (Jaccard's index) between those refits.
    score
        Their log-likelihood ratio as far as it recurs, less the price of the shape's description.
    """

    shape: Shape
    inside: np.ndarray
    held_out: np.ndarray
    stability: float
    score: float


class Chooser:
    """The best candidate so far for one hotspot."""

    def __init__(self, geometry: Geometry, hotspot: Hotspot) -> None:
        self._geometry, self._hotspot, self._excess = geometry, hotspot, hotspot.excess
        self._best: Choice | None = None
        self._strength = hotspot.excess  # the model that scores shapes

    def choose(self) -> Choice | None:
        given = geometry, hotspot = self._geometry, self._hotspot
        if self._excess.floor < self._excess.share(hotspot.rows) < self._excess.least:
            return self._consider(
                self._populations(candidates.population(*given))
            )  # else it is a shortfall that earlier outlines leave
        start = candidates.itself(*given).box if hotspot.features else candidates.box_like(*given, hotspot.rows)
        first = candidates.box(*given, start)
        best = self._consider([first, candidates.box(*given, Box({}))])
        # Levels have no geometry that another shape could follow better.
        if best and best.shape.box.has_levels(geometry.terms):
            return best
        homes, spaces = candidates.population(*given), [geometry]
        if len(features := first.shape.box.features(geometry.terms)) == 2:  # a curve in them is lost among the others
            spaces = [*dict.fromkeys([geometry, geometry.within(tuple(features))])]
        best = self._consider(
            [
                *self._populations(homes),
                *(candidates.box(*given, Box({}), home) for home in homes),
                *(candidates.subpopulation(*given, home) for home in homes),
                *(basin for space in spaces for basin in candidates.basins(space, hotspot)),
            ]
        )
        if best:  # a broad tilt around it must not swallow it, so later shapes are held to its strength
            self._strength = replace(self._excess, least=self._excess.rate(best.held_out))
        best = self._consider(candidates.corners(*given, best.inside if best else hotspot.rows))
        if best and best.shape is not first.shape:  # the box may have stuck where a rival shows the way
            self._consider([candidates.box(*given, candidates.box_like(*given, best.inside))])
        return self._best

    def _populations(self, offered: list[Candidate]) -> list[Candidate]:
        """Add the hotspot's home, if the rest of it lies in distinct populations."""
        is_spread = 2 * self._home.foregone(0) @ self._hotspot.rows > self._excess.score(self._hotspot.rows)
        return offered + [candidates.fixed(self._geometry, self._home.tiles)] * bool(is_spread)

    def _consider(self, offered: Iterable[Candidate]) -> Choice | None:
        """No shape does better on labels that it has not seen than on all, so most need no refits."""
        admitted, excess, hotspot = [], self._excess, self._hotspot
        ample = np.inf if hotspot.is_novel else 2 * self._geometry.terms.cost * hotspot.design_effect
        for each in offered:
            inside = each.shape.contains(self._geometry)
            # A hotspot may span many populations. One of them stands for it only on ample evidence of its own.
            is_ample = not each.is_drawn and excess.score(inside & hotspot.rows) > ample
            if excess.share(inside) > (excess.least if each.is_drawn else excess.floor) and (
                is_ample or hotspot.speaks_for(inside)
            ):
                admitted.append((self._score(each, inside, 1), each, inside))
        for bound, each, inside in sorted(admitted, key=lambda entry: -entry[0]):
            if self._best is None or bound > self._best.score:
                choice = self.refitted(each, inside)
                if choice.stability > _RECURS and (self._best is None or choice.score > self._best.score):
                    self._best = choice
        return self._best

    def refitted(self, candidate: Candidate, inside: np.ndarray) -> Choice:
        excess = self._excess
        refits = in_parallel(lambda fold: candidate.refit(excess.without(fold)).contains(self._geometry), range(FOLDS))
        overlaps = [excess.weight @ (a & b) / (excess.weight @ (a | b) or 1) for a, b in combinations(refits, 2)]
        held_out, stability = np.choose(excess.labels.fold, refits), float(np.mean(overlaps))
        return Choice(candidate.shape, inside, held_out, stability, self._score(candidate, held_out, stability))

    def _score(self, candidate: Candidate, inside: np.ndarray, stability: float) -> float:
        ratio, terms = self._strength.score(inside), self._geometry.terms
        # Only a rule says of several populations at once what they have in common, and so saves their prices.
        is_rule = candidate.shape.tiles is None and candidate.shape.planes is None
        foregone = (
            0 if candidate.shape.box.has_levels(terms) else self._home.foregone(is_rule * terms.cost / 2) @ inside
        )
        return float(min(ratio, ratio * stability) - foregone - candidate.length * price_of(ratio, terms.cost / 2))

    @cached_property
    def _home(self) -> Home:
        return Home(self._geometry.graph, self._hotspot)
