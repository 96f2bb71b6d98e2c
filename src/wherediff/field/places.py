"""Signs that an outline is more than one thing. Each gives the tiles of places to outline by themselves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from wherediff.field.boxes import Box, climb
from wherediff.field.geometry import Geometry
from wherediff.field.labels import Excess
from wherediff.field.shapes import Candidate

#: An outline that holds this share of a set of rows has taken it in.
_MUCH = 1 / 4
_FAR_BETTER = 2
_FEWEST_ROWS, _MAX_ROWS = 25, 5000


def whole_populations(geometry: Geometry, excess: Excess, outline: Candidate) -> Iterator[np.ndarray]:
    """If several whole populations explain about as much as the outline, yield them, those that explain most first.

    An outline that cuts through populations is about something else, and they explain little of it.
    """
    inside = excess.weight * outline.inside
    of_tile = geometry.populations(inside - _MUCH * excess.weight)
    population = of_tile[geometry.graph.tiling.of_row]
    held, sizes, hits = (np.bincount(population, part) for part in (inside, excess.weight, excess.hits))
    scores = excess.ratio(sizes, hits).clip(0) * (held > _MUCH * sizes)
    if scores.sum() > max(0.8 * outline.merit, 0) and held.max() < 0.9 * held.sum():
        yield from (of_tile == number for number in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)])


def separate_parts(geometry: Geometry, excess: Excess, outline: Candidate) -> Iterator[np.ndarray]:
    """Yield the communities of each part, if the outline is a set of tiles whose rows lie in separate clumps.

    In many dimensions, a basin follows the few edges between any two places.
    """
    if outline.shape.tiling is not geometry.graph.tiling:
        return
    community, rows = geometry.communities[-2], np.flatnonzero(outline.inside & (excess.weight > 0))[:_MAX_ROWS]
    of_row = community[geometry.graph.tiling.of_row[rows]]
    sizeable = np.flatnonzero(np.bincount(of_row) >= max(_FEWEST_ROWS, len(rows) / 20))
    if len(sizeable) > 1:
        kept = np.isin(of_row, sizeable)
        part = np.searchsorted(sizeable, of_row[kept])
        count, clump = connected_components(geometry.touching(rows[kept], part), directed=False)
        for number in np.argsort(-np.bincount(clump[part]), kind="stable") if count > 1 else ():
            yield np.isin(community, sizeable[clump == number])


def communities_apart(geometry: Geometry, excess: Excess, outline: Candidate) -> Iterator[np.ndarray]:
    """Yield the communities that the outline takes in, though a box of their own explains their rows far better."""
    community, free = geometry.communities[-1], excess.weight > 0
    of_row, excess = community[geometry.graph.tiling.of_row], replace(excess, least=excess.floor)
    held, sizes = (np.bincount(of_row[rows], minlength=community.max() + 1) for rows in (outline.inside & free, free))
    rises = {}
    for number in np.flatnonzero((held > sizes * _MUCH / 2) & (2 * held < held.sum())):
        rows = np.flatnonzero(free & (of_row == number))[:_MAX_ROWS]
        terms, model, taken_in = geometry.terms.among(rows), excess.among(rows), outline.inside[rows]
        box = climb(terms, Box({}), model, cost=terms.cost, choice_cost=1.0, allowed=geometry.allowed)
        own = box.members(terms)
        rise = (
            model.score(own)
            - box.price(terms, 2 * terms.cost, 1.0)
            - _FAR_BETTER * max(model.score(taken_in), terms.cost)
        )
        if rise > 0 and taken_in[own].mean() > _MUCH:
            rises[number] = rise
    yield from (community == number for number in sorted(rises, key=lambda number: -rises[number]))
