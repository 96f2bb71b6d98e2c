"""The shapes that an outline may take.

Each is fitted to the one model, an `Excess`, and then again without each fold, so that shapes of every kind can be
judged alike: by how well they explain the labels that they have not seen.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wherediff.field import planes
from wherediff.field.boxes import WORTH_A_CONDITION, Box, climb
from wherediff.field.geometry import Geometry
from wherediff.field.labels import FOLDS, Excess
from wherediff.field.likeness import Likeness
from wherediff.field.seeds import Seed
from wherediff.field.smoothing import Smoothing, Terrain
from wherediff.landscape import Landscape
from wherediff.plumbing.runtime import in_parallel, together
from wherediff.results.atlas import inside_planes
from wherediff.space.tiling import Tiling

_THRESHOLDS = 100
_MAX_GATES = 4
_BALL_STEPS, _GROWTH = 3, 4
_FIT_ROWS, _FIT_ROWS_INSIDE = 16_000, 2000
_AROUND_A_GATE = 4  # times the rows inside
_DISCRIMINANT_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Shape:
    """The rows that are in a box, in some tiles, and inside some planes. Each part may be absent."""

    box: Box = field(default_factory=lambda: Box({}))
    tiling: Tiling | None = None
    tiles: np.ndarray | None = None
    planes: np.ndarray | None = None

    @property
    def is_box(self) -> bool:
        return self.tiles is None and self.planes is None

    def narrowed(self, tiling: Tiling, tiles: np.ndarray) -> Shape:
        """Return the part that lies in these tiles. Any that the shape has are of the same tiling."""
        return replace(self, tiling=tiling, tiles=tiles if self.tiles is None else tiles & self.tiles)

    def members(self, geometry: Geometry) -> np.ndarray:
        inside = self.box.members(geometry.terms)
        if self.tiling is not None and self.tiles is not None:
            inside &= self.tiles[self.tiling.of_row]
        if self.planes is not None:
            rows = slice(None) if inside.all() else inside.copy()
            inside[rows] = inside_planes(geometry.space.points[rows], self.planes)
        return inside


@dataclass(frozen=True, eq=False)
class Candidate:
    shape: Shape
    inside: np.ndarray
    held_out: np.ndarray  # each row's chance of being inside, from the shape as fitted without its fold
    merit: float  # the held-out log-likelihood ratio, less a price for each choice that was made on all the labels


class Shapes:
    """The candidates for the outline of one seed."""

    def __init__(self, geometry: Geometry, seed: Seed) -> None:
        self._geometry, self._seed, self._excess = geometry, seed, seed.excess
        self._cost = geometry.terms.cost
        # A box is to be read by itself, so it must keep out the other side's outlines with its own conditions.
        opposed = seed.excess.labels.weight * (seed.taken == -seed.excess.side)
        self._unshielded = replace(seed.excess, weight=seed.excess.weight + opposed) if opposed.any() else seed.excess

    def candidates(self, *, subspaces: bool) -> list[Candidate]:
        geometry, box = self._geometry, self._box(self._start())
        if box.shape.box.has_levels(geometry.terms) and self._seed.admits(box.inside):
            return [box]  # levels have no geometry that another shape could follow better
        labels, graph = self._excess.labels, geometry.graph  # made here, so that the threads share one

        def in_subspace() -> list[Candidate]:
            narrower = geometry.subspace(box.shape.box) if subspaces else None
            return [*self._smooth(Terrain(narrower, labels))] if narrower else []

        kinds = together(
            lambda: [*self._communities(graph.tiling)], lambda: [*self._smooth(geometry.terrain(labels))], in_subspace
        )
        others = [each for kind in kinds for each in kind]
        others += self._gates(max([box, *others], key=lambda each: each.merit))
        # The box may have stuck near the seed, where a rival shows the way.
        if (rival := max(others, key=lambda each: each.merit)).merit > 0.8 * box.merit:
            again = self._box(self._box_like(rival.inside))
            box = max(box, again, key=lambda each: (self._seed.admits(each.inside), each.merit))
        return [box, *others]

    def seed_itself(self) -> Candidate:
        """Return the neighbourhood as it is, which no fold was kept from, so that it predicts nothing."""
        tiling = self._geometry.space.tiling
        seeded, free = (np.bincount(tiling.of_row, rows) for rows in (self._seed.rows, self._excess.weight > 0))
        share = seeded / free.clip(1)
        tiles = share >= min(0.5, share.max())  # a cluster of a cohort cuts through tiles
        shape = Shape(self._start()) if self._seed.features else Shape(tiling=tiling, tiles=tiles)
        return self._candidate(shape, np.zeros(len(tiling.of_row)), 0)

    def _candidate(self, shape: Shape, held_out: np.ndarray, choices: int) -> Candidate:
        merit = self._excess.score(held_out > 0.5) - choices * self._cost / 2
        return Candidate(shape, shape.members(self._geometry), held_out, merit)

    def _cross_fitted(self, predict: Callable[[int, np.ndarray], np.ndarray]) -> np.ndarray:
        """`predict(fold, rows)` fits a shape without a fold, and gives that fold's chances of being inside."""
        held_out = np.zeros(len(self._excess.own))
        for fold, rows in enumerate(self._excess.labels.held):
            held_out[rows] = predict(fold, rows)
        return held_out

    def _start(self) -> Box:
        """Return the seed if it is a box, or else the box most like it."""
        terms, seed = self._geometry.terms, self._seed
        if not seed.features:
            return self._box_like(seed.rows)
        combined = [[index] for index, term in enumerate(terms.terms) if term.features == seed.features]
        boxes = [Box.around(terms, seed.rows, chosen) for chosen in [list(seed.features), *combined]]
        return min(boxes, key=lambda box: box.members(terms).sum())

    def _sample(self, rows: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """Return enough of some rows to fit a shape like `inside`. They are shuffled, so the first are a sample."""
        chosen = np.flatnonzero(rows)
        return chosen[: max(_FIT_ROWS, int(np.searchsorted(inside[chosen].cumsum(), _FIT_ROWS_INSIDE)))]

    def _box_like(self, inside: np.ndarray) -> Box:
        rows = self._sample(self._excess.weight > 0, inside)
        likeness = Likeness(inside[rows], self._excess.own[rows], np.zeros(len(rows), bool))
        return likeness.best_box(self._geometry.terms.among(rows), self._geometry.allowed)

    def _box(self, box: Box, parent: Candidate | None = None) -> Candidate:
        """Fit a box from this start, or conditions that narrow another candidate."""
        terms, allowed, seed = self._geometry.terms, self._geometry.allowed, self._seed
        shape, within = (Shape(), True) if parent is None else (parent.shape, parent.inside)
        rows = self._sample((self._unshielded.weight > 0) & within, seed.rows)
        sample, seed = terms.among(rows), replace(seed, rows=seed.rows[rows], excess=seed.excess.among(rows))
        cost, model = self._cost, self._unshielded.among(rows)
        for _ in range(2):  # the first fit shows what the box is worth, and so what a condition must be
            fit = partial(climb, sample, cost=cost, choice_cost=math.sqrt(cost / self._cost))
            box = fit(box, model, allowed=allowed, admits=seed.is_held_by)
            if (cost := WORTH_A_CONDITION * seed.excess.score(box.members(sample))) <= self._cost:
                break
        # Without a fold the bounds move and may go. The choice of terms is paid for instead.
        held_out = within * self._cross_fitted(
            lambda fold, held: fit(box, model.without(fold), allowed=allowed[:0]).members(terms, held)
        )
        return self._candidate(replace(shape, box=box), held_out, len(box.masks) + (parent is not None))

    def _communities(self, tiling: Tiling) -> Iterator[Candidate]:
        """Yield the seed's best community; and the parts that conditions or a plane cut from it or the coarsest."""
        surplus, options = np.bincount(tiling.of_row, self._seed.surplus), []
        for community in [self._geometry.populations(), *self._geometry.communities]:
            tiles = community == np.bincount(community, surplus).argmax()
            options.append(self._candidate(Shape(tiling=tiling, tiles=tiles), tiles[tiling.of_row] * 1.0, 1))
        best, coarsest = max(options, key=lambda each: each.merit), options[-1]
        yield best
        for parent in [best] if np.array_equal(best.inside, coarsest.inside) else [best, coarsest]:
            if (narrowed := self._box(Box({}), parent)).shape.box.masks:
                yield narrowed
            yield self._discriminant(parent)

    def _discriminant(self, parent: Candidate) -> Candidate:
        rows, whitening = np.flatnonzero(parent.inside), self._geometry.whitening
        z = whitening.coordinates(self._geometry.space.points[rows])
        model = self._excess.among(rows[:_DISCRIMINANT_ROWS])
        fit = partial(planes.discriminant, z[:_DISCRIMINANT_ROWS])
        held_out = self._cross_fitted(
            lambda fold, held: np.bincount(rows, planes.openness(z, fit(model.without(fold))), len(parent.inside))[held]
        )
        return self._candidate(replace(parent.shape, planes=whitening.planes(fit(model))), held_out, 2)

    def _smooth(self, terrain: Terrain) -> Iterator[Candidate]:
        """Yield a ball; and the seed's basin in the smoothed labels, at the scale and the height that score best."""
        tiling = terrain.graph.tiling
        yield self._ball(tiling)
        cuts = (_cut_basin(self._seed, *each) for each in terrain.excesses(self._excess.side))
        if (cut := max(cuts, key=lambda cut: cut.score)).score > 0:
            # A vote of each tile's neighbours, so that no row's own label decides whether it is inside.
            votes = terrain.graph.diffuse(cut.basin[:, None] & (cut.smoothing.heights >= cut.height), 2)
            held_out = votes[tiling.of_row, self._excess.labels.fold]
            shape = Shape(tiling=tiling, tiles=votes[:, -1] > 0.5)
            yield self._candidate(shape, expit(8 * (held_out - 0.5)) * (held_out > 0), 1)

    def _ball(self, tiling: Tiling) -> Candidate:
        """Return the tiles around the centre of the seed's excess, out to the radius that scores best."""
        seeded = np.bincount(tiling.of_row, self._seed.rows, len(tiling.centres)) > 0
        lengths = np.einsum("ij,ij->i", tiling.centres, tiling.centres)
        distances = np.where(seeded, -np.inf, lengths - 2 * (tiling.centres @ tiling.centres[seeded].mean(axis=0)))
        # A ball grows at most so many times at each step, so the farther tiles need not be looked at.
        reach = np.sort(_least(distances, _GROWTH**_BALL_STEPS * seeded.sum()))
        place = np.full(len(seeded), len(reach))
        place[reach] = np.arange(len(reach))
        rows = np.flatnonzero((of_row := place[tiling.of_row]) < len(reach))
        centres, lengths, model = tiling.centres[reach], lengths[reach], self._excess.among(rows)
        tile, start = of_row[rows], np.flatnonzero(seeded[reach])

        def fit(model: Excess) -> np.ndarray:
            size, hits = (np.bincount(tile, part, len(reach)) for part in (model.weight, model.hits))
            inside = start
            for _ in range(_BALL_STEPS):
                centre = np.average(centres[inside], axis=0, weights=hits[inside] + 1e-9).astype(np.float32)
                near = _least(lengths - 2 * (centres @ centre), _GROWTH * len(inside))
                inside = near[: 1 + round(_likely(model.ratio(size[near].cumsum(), hits[near].cumsum())))]
            return np.bincount(inside, minlength=len(reach) + 1) > 0

        held_out = self._cross_fitted(lambda fold, held: fit(model.without(fold))[of_row[held]])
        return self._candidate(Shape(tiling=tiling, tiles=fit(model)[place]), held_out, 1)

    def _gates(self, rival: Candidate) -> Iterator[Candidate]:
        """Yield a product of logistic gates, unless it cannot catch up with the best candidate so far."""
        whitened, rows = self._geometry.whitened, self._sample(self._excess.weight > 0, rival.inside)
        if (inside := rival.inside[rows]).all() or (goal := self._excess.among(rows).score(inside)) < whitened.shape[1]:
            return
        # Rows far outside a gate hardly pull on it, so a sample of them will do.
        gates = planes.first_gate(z := whitened[rows], inside)
        kept = inside | (np.arange(len(rows)) < _FIT_ROWS)
        kept[_least(-(z @ gates[0].astype(np.float32)), _AROUND_A_GATE * int(inside.sum()))] = True
        rows, z, excess = rows[kept], z[kept], self._excess.among(rows[kept])
        gates, rate, score = planes.fit_gates(z, gates, excess, excess.rate(inside[kept]))
        if (surplus := self._seed.surplus[rows]) @ planes.openness(z, gates) < surplus.sum() / 4:
            return  # it has found something else
        while len(gates) < _MAX_GATES and score > goal * (1 - 0.6 / len(gates)):
            more = planes.fit_gates(z, planes.split_gate(z, gates, excess, rate), excess, rate)
            if more[2] < (1 + WORTH_A_CONDITION) * score + z.shape[1]:
                break
            gates, rate, score = more
        shape = Shape(planes=self._geometry.whitening.planes(gates))
        if score - gates.size / 2 > goal and self._seed.is_held_by(shape.members(self._geometry)):
            # Softened gates forget which side of them each row fell on.
            models = map(excess.without, range(FOLDS))
            refits = in_parallel(lambda model: planes.fit_gates(z, gates / 2, model, rate)[0], models)
            held_out = self._cross_fitted(lambda fold, held: planes.openness(whitened, refits[fold])[held])
            yield self._candidate(shape, held_out, 2)


def _least(values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of so many of the least values, or of all, in rising order."""
    places = np.argpartition(values, min(count, len(values) - 1))[:count]
    return places[np.argsort(values[places])]


def _likely(scores: np.ndarray) -> float:
    """Return the mean position under some log-likelihoods, which is steadier than their peak."""
    return float(np.average(np.arange(len(scores)), weights=np.exp(scores - scores.max())))


class _Cut(NamedTuple):
    """The tiles of a basin that lie above a height, and their held-out score."""

    score: float
    smoothing: Smoothing
    basin: np.ndarray
    height: float


def _cut_basin(seed: Seed, smoothing: Smoothing, landscape: Landscape) -> _Cut:
    """Cut the seed's basin at the height that scores best."""
    excess, of_row = seed.excess, smoothing.graph.tiling.of_row
    seeded = of_row[seed.rows]
    peak = seeded[landscape.delta[seeded].argmax()]
    top = landscape.delta[peak]
    if top <= 0:
        return _Cut(0.0, smoothing, np.zeros(len(landscape.delta), bool), 0.0)
    # Another peak keeps its own basin if it stands out by half the seed's height, or lies beyond a deep valley.
    clusters = landscape.clusters(delta_max=-np.inf, rho=top / 2)
    summits = landscape.components(top / 4)[landscape.morse.maxima[landscape.morse.basins]]
    basin = (clusters == clusters[peak]) & (summits == summits[peak])
    rows = np.flatnonzero(basin[of_row])
    step = (smoothing.held_out[rows] / top * _THRESHOLDS + 1).clip(0, _THRESHOLDS).astype(np.intp)
    size, hits = (
        np.bincount(step, part[rows], _THRESHOLDS + 1)[:0:-1].cumsum() for part in (excess.weight, excess.hits)
    )
    scores = excess.ratio(size, hits)
    height = (_THRESHOLDS - 1 - _likely(scores)) * top / _THRESHOLDS
    return _Cut(float(scores.max()), smoothing, basin, height)
