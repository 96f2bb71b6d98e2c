"""One contrast's statistics, each divided by its design effect."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from wherediff.dependence.novelty import far_rows, pile_excess, pile_rows
from wherediff.dependence.placebos import PLACEBOS, Placebos
from wherediff.dependence.units import Units
from wherediff.dependence.variation import Variation
from wherediff.design import Contrast
from wherediff.plumbing.runtime import in_parallel
from wherediff.significance.moments import Moments
from wherediff.significance.scan import NO_SCORE, Observed, Scan, size_class
from wherediff.space import Space
from wherediff.space.neighbourhoods import INTERVAL


def deflated(square: np.ndarray, excess: np.ndarray | float, degrees: np.ndarray | float) -> np.ndarray:
    """Return a squared z over a design effect of 1 + `excess`, drawn in as Student's t is, for that is an estimate."""
    degrees = degrees * np.square(1 + 1 / np.maximum(excess, 1e-6))  # Satterthwaite's: the 1 is known
    return degrees * np.log1p(square / (1 + excess) / degrees)


@dataclass(frozen=True, eq=False)
class Deflation:
    """For findings on the side x and for those on the side y: which side to measure in, and how it varies."""

    space: Space
    in_y: np.ndarray
    contrast: np.ndarray
    measured: tuple[bool, bool]
    variations: tuple[list[Variation], ...]

    @classmethod
    def of(
        cls, space: Space, asked: Contrast, candidates: list[Units], cell: np.ndarray, trend: np.ndarray | None
    ) -> Deflation:
        """Neither the differences between `cell`s, such as strata, nor a line along `trend` count as variation."""
        in_y = asked.in_y
        contrast = asked.weight / np.where(in_y, in_y.sum(), -(~in_y).sum())

        # A finding must not excuse itself, so it is measured in the other sample, unless that is under half as long.
        measured = bool(in_y.mean() > 1 / 3), bool(in_y.mean() > 2 / 3)

        def variations(units: Units) -> dict[bool, Variation | None]:
            # If the samples are alike, then both vary alike. Only a long history may show what a short y cannot.
            x = Placebos.of(units, np.flatnonzero(~in_y), cell, trend)
            y = Placebos.of(units, np.flatnonzero(in_y), cell, trend) if any(measured) else None
            return {
                is_y: None if own is None else Variation.of(units, own, witness, space.grid, contrast)
                for is_y, own, witness in ((False, x, y), (True, y, x))
                if is_y in measured
            }

        found = in_parallel(variations, candidates)
        by_side = ([each for sides in found if (each := sides[is_y])] for is_y in measured)
        return cls(space, in_y, contrast, measured, tuple(by_side))

    @property
    def every(self) -> list[Variation]:
        return list(dict.fromkeys(each for side in self.variations for each in side))

    def whole(self, values: np.ndarray, features: tuple[int, ...] = ()) -> np.ndarray:
        """Deflate a sum of squares in some features, or in all, as far as the most dependent of them asks."""
        return self._squares(values[None], np.array([features or range(len(self.space.grid.sizes))]))[0]

    def moments(self, moments: Moments) -> Moments:
        singly = np.arange(len(moments.locations))[:, None]
        return Moments(
            self._squares(moments.locations, singly),
            self._squares(moments.spreads, singly),
            self._squares(moments.correlations, moments.pairs),
            moments.pairs,
            *map(self.whole, (moments.whitened, moments.common_location, moments.common_spread)),
        )

    def scan(self, scan: Scan) -> Scan:
        observed = in_parallel(lambda each: self._observed(each, scan.statistics.min()), scan.observed)
        best = scan.best.copy()
        best[:, 0] = best.min(axis=1)
        for each in observed:
            best[each.view.kind, 0] = each.score.max(initial=best[each.view.kind, 0])
        squares = {features: self.whole(values, features) for features, values in scan.chi_squares.items()}
        return Scan(observed, best, best.max(axis=0), squares)

    def _squares(self, squares: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Deflate column 0 of (statistics, labellings) squares. `features` has a row for each statistic."""
        judged, usual = squares.copy(), squares[:, 1:].mean(axis=1, keepdims=True, dtype=float).clip(1e-30)
        for each in self.every:
            lower = usual * deflated(squares[:, :1].clip(0) / usual, each.excess[features], each.degrees[features])
            judged[:, 0] = np.minimum(judged[:, 0], lower.min(axis=1))
        return judged

    def _observed(self, observed: Observed, floor: float) -> Observed:
        """Scores under the `floor` are no evidence anyway."""
        view, square = observed.view, np.maximum(2 * observed.ratio(), 1e-9)
        features = list(view.features) or slice(None)
        (effect, credit), novelty = np.ones((2, len(square))), np.zeros(len(square))
        counted = cache(partial(_counted, observed))
        for is_y, own in enumerate((observed.z <= 0, observed.z > 0)):
            bearing = [each for each in self.variations[is_y] if each.excess[features].any()]
            if not bearing or observed.score[own].max(initial=NO_SCORE) < floor:
                continue
            # What fills half of a short sample is as unlikely as what fills half of any, however rare it is elsewhere.
            rows = np.flatnonzero(self.in_y == is_y)
            share = view.sums([None], observed.index, rows)[:, 0] / len(rows)
            likened = size_class((share.clip(max=0.5) * len(self.in_y)).clip(1)).clip(
                observed.size_class, observed.size_class.max()
            )
            for each in bearing:
                degrees = each.degrees[features][each.excess[features] > 0].min()
                excess = (_design_effects(observed, each, degrees, likened, counted) - 1).clip(0) * each.reach[
                    features
                ].max()
                effect[own] = np.maximum(effect, 1 + excess)[own]
                credit[own] = np.minimum(credit, deflated(square, excess, degrees) / square)[own]
            if view.kind == INTERVAL and (is_y or self.measured[is_y]):
                # The part of a count that is due to novel values is judged by itself, as what it is.
                for rows, excess in self._novel(view.features[0], self.in_y != is_y, bearing):
                    part, whole = view.sums([self.contrast * rows, self.contrast], observed.index).T
                    share = own * np.square(part / np.where(whole, whole, np.inf)).clip(max=1)
                    alone = deflated(square * share, excess, PLACEBOS) / square
                    better = alone > credit
                    effect[better], credit[better], novelty[better] = 1 + excess, alone[better], share[better]
        return replace(observed, design_effect=effect, credit=credit.clip(1e-12), novelty=novelty)

    def _novel(self, feature: int, measured: np.ndarray, bearing: list[Variation]) -> list[tuple[np.ndarray, float]]:
        values = self.space.values[:, feature]
        pile = pile_rows(values, measured)
        piles = max(pile_excess(values, pile, each.placebos) * each.reach[feature] for each in bearing)
        far = far_rows(values, measured) & self.space.grid.ordered[feature]
        return [(far, 0.0), (pile, piles)]


def _counted(observed: Observed, placebos: Placebos) -> tuple[np.ndarray, np.ndarray]:
    """Return each neighbourhood's sum under each placebo, and the variance that independent rows would give it."""
    view, tile = observed.view, observed.view.tile_of(placebos.rows)
    sizes = np.bincount(tile, minlength=view.n_tiles).astype(np.float32)
    sums = view.runs.sums(np.column_stack([sizes, placebos.matrix.totals(tile, view.n_tiles)]), observed.index)
    share = sums[:, 0].astype(float) / len(tile)
    return sums[:, 1:], (share * (1 - share)).clip(1e-9)


def _design_effects(
    observed: Observed,
    variation: Variation,
    degrees: float,
    likened: np.ndarray,
    counted: Callable[[Placebos], tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Return each neighbourhood's design effect among the placebos.

    It may hold few of the measured rows, so its peers count too: the view's others near the size class that it is
    `likened` to. It gets their mean at least; and as much as it shows in the other sample, up to the most that any of
    its own size shows. Gaps have no peers.
    """
    view, size = observed.view, observed.size_class

    def variances(placebos: Placebos) -> tuple[np.ndarray, np.ndarray]:
        sums, expected = counted(placebos)
        sums = sums[:, : None if variation.units.place is None else int(degrees)]
        return np.einsum("jb,jb->j", sums, sums) / sums.shape[1], expected

    seen, expected = variances(variation.placebos)
    classes, most = np.arange(size.max() + 1), np.zeros(size.max() + 1)
    nearness = 0.25 ** np.abs(classes[:, None] - classes)
    peers = np.divide(*(nearness @ np.bincount(size, each) for each in (seen, expected)))[likened]
    if variation.witness is not None:
        np.maximum.at(most, size, seen / expected)
        peers = np.maximum(peers, np.minimum(np.divide(*variances(variation.witness)), most[size]))
    are_gaps = (view.kind == INTERVAL) & (view.runs.tiles[view.runs.starts[observed.index]] == view.n_tiles - 1)
    return np.maximum(seen / expected, peers * ~are_gaps)
