"""The kinds of shape that an outline may take. Each is a `Candidate`, so all are judged alike."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from wherediff.field import planes
from wherediff.field.boxes import Box, climb, price_of
from wherediff.field.geometry import Geometry
from wherediff.field.hotspots import Hotspot
from wherediff.field.labels import Excess
from wherediff.field.likeness import Likeness
from wherediff.field.shapes import Shape

#: Shapes are fitted to a sample of this many rows, or to as many more as put the second number inside.
_FIT_ROWS, _FIT_ROWS_INSIDE = 16_000, 2000
#: Each axis costs a plane half a nat of noise, so it has only the leading ones.
_PLANE_AXES = 40
#: No rule states a set of tiles or a plane, and they count as this many conditions.
_TILES, _PLANE = 2, 3


class Candidate(NamedTuple):
    """A shape, what fits it again to other labels, and the length of its description in plain conditions."""

    shape: Shape
    refit: Callable[[Excess], Shape]
    length: float
    is_drawn: bool = True  # to fit the labels, which a population was not


def box(geometry: Geometry, hotspot: Hotspot, start: Box, parent: Candidate | None = None) -> Candidate:
    """Conditions on a few terms, by themselves or to narrow a `parent`."""
    shape, terms = parent.shape if parent else Shape(), geometry.terms
    rows = _sample(hotspot.excess, hotspot.rows, shape.contains(geometry))
    sample, own, cost = terms.among(rows), hotspot.among(rows), terms.cost

    def fit(start: Box, excess: Excess, allowed: np.ndarray) -> Box:
        choice_cost = np.sqrt(cost / terms.cost)
        return climb(sample, start, excess, cost=cost, choice_cost=choice_cost, allowed=allowed, admits=own.speaks_for)

    found = fit(start, own.excess, geometry.allowed)
    if (cost := price_of(own.excess.score(found.members(sample)), cost)) > terms.cost:  # which only a fit could show
        found = fit(found, own.excess, geometry.allowed)
    # In a refit the bounds move and may go. The choice of terms is paid for in the length.
    return Candidate(
        replace(shape, box=found),
        lambda excess: replace(shape, box=fit(found, excess.among(rows), geometry.allowed[:0])),
        found.price(terms, 1, 1 / terms.cost)
        + _TILES * (not found.masks.keys() <= set(geometry.named))
        + (parent.length if parent else 0),
    )


def population(geometry: Geometry, hotspot: Hotspot) -> list[Candidate]:
    """The population of the hotspot that explains most, and the largest that it is a part of."""
    graph, populations = geometry.graph, geometry.graph.populations
    held = graph.totals(hotspot.surplus) / hotspot.surplus.sum()
    if not len(homes := np.flatnonzero(held >= min(held.max(initial=0), 1 / 3))):
        return []

    def shape(number: int) -> Shape:
        return Shape(tiling=graph.tiling, tiles=populations.members[number].toarray() > 0)

    def fit(excess: Excess) -> Shape:
        merits = excess.ratio(graph.totals(excess.weight), graph.totals(excess.hits)).clip(0) * populations.recurrence
        return shape(homes[np.lexsort((held[homes], merits[homes]))[-1]])

    parent = shape(np.lexsort((-graph.totals(hotspot.excess.weight), held.round(1)))[-1])
    return [Candidate(fit(hotspot.excess), fit, _TILES, is_drawn=False), fixed(geometry, parent.tiles)]


def fixed(geometry: Geometry, tiles: np.ndarray | None) -> Candidate:
    """Whole populations, whose edges owe nothing to the labels."""
    shape = Shape(tiling=geometry.graph.tiling, tiles=tiles)
    return Candidate(shape, lambda _: shape, _TILES, is_drawn=False)


def subpopulation(geometry: Geometry, hotspot: Hotspot, parent: Candidate) -> Candidate:
    """One of two Gaussian populations that a `parent` is a mixture of."""
    rows = np.flatnonzero(parent.shape.contains(geometry))[:_FIT_ROWS_INSIDE]
    z = geometry.whitening.coordinates(rows)

    def fit(excess: Excess) -> Shape:
        return replace(parent.shape, planes=geometry.whitening.unwhitened(planes.discriminant(z, excess.among(rows))))

    return Candidate(fit(hotspot.excess), fit, parent.length + _PLANE)


def basins(geometry: Geometry, hotspot: Hotspot) -> list[Candidate]:
    """The tiles around the hotspot where the smoothed excess is nearer to theirs than to the background."""
    graph = geometry.graph
    surplus, free = graph.tally(hotspot.surplus), graph.tally(hotspot.excess.weight) > 0

    def fit(heights: np.ndarray, excess: Excess) -> Shape:
        own, tiles = heights[:, excess.fold], graph.tally(hotspot.rows) > 0
        for _ in range(2):
            top = max(np.median(own[tiles]), excess.least - excess.labels.pool(excess.side))
            high = np.flatnonzero(free & (2 * own > top + excess.background - excess.labels.pool(excess.side)))
            if len(high):
                part = connected_components(graph.walk[high][:, high], directed=False)[1]
                tiles = np.bincount(high, part == np.bincount(part, surplus[high]).argmax(), len(heights)) > 0
        # A vote of each tile's neighbours, so that no row's own label decides whether it is inside.
        return Shape(tiling=graph.tiling, tiles=(graph.diffuse(tiles, 2) > 0.5) & bool(len(high)))

    scales = geometry.smoothed(hotspot.excess.labels, hotspot.excess.side)
    length = _TILES + (not geometry.used.all())
    return [Candidate(fit(heights, hotspot.excess), partial(fit, heights), length) for heights in scales]


def corners(geometry: Geometry, hotspot: Hotspot, inside: np.ndarray) -> list[Candidate]:
    """One plane that faces some rows, and then the corner between two."""
    rows, whitening = _sample(hotspot.excess, inside), geometry.whitening
    z, model = whitening.coordinates(rows, _PLANE_AXES), hotspot.excess.among(rows)
    # Two planes need more evidence, and more independent units, than they have slopes.
    if inside[rows].all() or min(4 * model.score(inside[rows]), model.labels.fewest_units) < 2 * z.shape[1]:
        return []

    def candidate(found: np.ndarray) -> Candidate:
        def refit(excess: Excess) -> Shape:  # from softer planes, which forget which side of them each row fell on
            return Shape(planes=whitening.unwhitened(planes.likeliest(z, found / 2, excess.among(rows))))

        return Candidate(Shape(planes=whitening.unwhitened(found)), refit, _PLANE + len(found) - 1)

    one = planes.likeliest(z, planes.facing(z, inside[rows]), model)
    return [candidate(one), candidate(planes.likeliest(z, planes.folded(z, one, model), model))]


def box_like(geometry: Geometry, hotspot: Hotspot, inside: np.ndarray) -> Box:
    rows = _sample(hotspot.excess, inside)
    likeness = Likeness(inside[rows], hotspot.excess.own[rows], np.zeros(len(rows), bool))
    return likeness.best_box(geometry.terms.among(rows), geometry.allowed)


def itself(geometry: Geometry, hotspot: Hotspot) -> Shape:
    """Return the hotspot's own neighbourhood."""
    terms, tiling = geometry.terms, geometry.space.tiling
    if not hotspot.features:
        return Shape(tiling=tiling, tiles=np.bincount(tiling.of_row, hotspot.rows, len(tiling.centres)) > 0)
    combined = [[index] for index, term in enumerate(terms.terms) if term.features == hotspot.features]
    boxes = [Box.around(terms, hotspot.rows, chosen) for chosen in [list(hotspot.features), *combined]]
    return Shape(min(boxes, key=lambda box: box.members(terms).sum()))


def _sample(excess: Excess, inside: np.ndarray, within: np.ndarray | bool = True) -> np.ndarray:
    """Return enough of the free rows to fit a shape like `inside`. They are shuffled, so the first are a sample."""
    chosen = np.flatnonzero((excess.weight > 0) & within)
    return chosen[: max(_FIT_ROWS, int(np.searchsorted(inside[chosen].cumsum(), _FIT_ROWS_INSIDE)))]
