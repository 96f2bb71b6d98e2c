"""The one chooser: of the shapes that could outline a hotspot, the one that best explains labels that it has not seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from wherediff.field import candidates
from wherediff.field.boxes import Box, price_of
from wherediff.field.candidates import Candidate
from wherediff.field.geometry import Geometry
from wherediff.field.hotspots import Hotspot
from wherediff.field.labels import FOLDS
from wherediff.field.shapes import Shape
from wherediff.plumbing.runtime import in_parallel

#: A population that recurs so closely is distinct from its neighbours.
_DISTINCT = 0.85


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

    def choose(self) -> Choice | None:
        given = geometry, hotspot = self._geometry, self._hotspot
        if self._excess.floor < self._excess.share(hotspot.rows) < self._excess.least:
            return self._consider(candidates.population(*given))  # else it is a shortfall that earlier outlines leave
        start = candidates.itself(*given).box if hotspot.features else candidates.box_like(*given, hotspot.rows)
        first = candidates.box(*given, start)
        # Levels have no geometry that another shape could follow better.
        if first.shape.box.has_levels(geometry.terms) and self._consider([first]):
            return self._best
        homes, smoothed = candidates.population(*given), geometry.smoothed(self._excess.labels, self._excess.side)
        best = self._consider(
            [
                first,
                *homes,
                *(candidates.box(*given, Box({}), home) for home in homes),
                *(candidates.subpopulation(*given, home) for home in homes),
                *(candidates.basin(*given, heights) for heights in smoothed),
            ]
        )
        best = self._consider(candidates.corners(*given, best.inside if best else hotspot.rows))
        if best and best.shape is not first.shape:  # the box may have stuck where a rival shows the way
            self._consider([candidates.box(*given, candidates.box_like(*given, best.inside))])
        return self._best

    def _consider(self, offered: Iterable[Candidate]) -> Choice | None:
        """No shape does better on labels that it has not seen than on all, so most need no refits."""
        admitted, excess = [], self._excess
        for each in offered:
            inside = each.shape.contains(self._geometry)
            if self._hotspot.speaks_for(inside) and excess.share(inside) > (
                excess.least if each.is_drawn else excess.floor
            ):
                admitted.append((self._score(each, inside, 1), each, inside))
        for bound, each, inside in sorted(admitted, key=lambda entry: -entry[0]):
            if self._best is None or bound > self._best.score:
                choice = self.refitted(each, inside)
                self._best = choice if self._best is None or choice.score > self._best.score else self._best
        return self._best

    def refitted(self, candidate: Candidate, inside: np.ndarray) -> Choice:
        excess = self._excess
        refits = in_parallel(lambda fold: candidate.refit(excess.without(fold)).contains(self._geometry), range(FOLDS))
        overlaps = [excess.weight @ (a & b) / (excess.weight @ (a | b) or 1) for a, b in combinations(refits, 2)]
        held_out, stability = np.choose(excess.labels.fold, refits), float(np.mean(overlaps))
        return Choice(candidate.shape, inside, held_out, stability, self._score(candidate, held_out, stability))

    def _score(self, candidate: Candidate, inside: np.ndarray, stability: float) -> float:
        ratio, terms = self._excess.score(inside), self._geometry.terms
        own = ratio if candidate.shape.box.has_levels(terms) else ratio - self._foregone @ inside
        return float(min(own, own * stability) - candidate.length * price_of(ratio, terms.cost / 2))

    @cached_property
    def _foregone(self) -> np.ndarray:
        """What each row would gain in a distinct population away from the hotspot, which a shape cannot claim.

        So populations that changed alike stay regions of their own, unless one shape explains more than they do.
        """
        graph, excess, populations = self._geometry.graph, self._excess, self._geometry.graph.populations
        size, hits, held = map(graph.totals, (excess.weight, excess.hits, self._hotspot.surplus))
        in_excess = hits > excess.floor * size
        home = populations.members[in_excess & (2 * held > self._hotspot.surplus.sum())].sum(axis=0) > 0
        away = in_excess & (populations.recurrence > _DISTINCT) & (populations.members @ home == 0)
        gains = excess.ratio(size, hits)[away].clip(0) / size[away]
        of_tile = (populations.members[away].toarray() * gains[:, None]).max(axis=0, initial=0)
        return of_tile[graph.tiling.of_row] * excess.weight
