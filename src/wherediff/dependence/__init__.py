"""The Judge step: is each difference among the rows more than their natural units show among themselves?

Each statistic is divided by its design effect (Rao and Scott, 1981), and is then set against the same null copies as
before. Where no units matter, the exact test stands as it is.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from wherediff.dependence.deflation import Deflation
from wherediff.dependence.units import natural_units
from wherediff.design import Design
from wherediff.plumbing.runtime import progress
from wherediff.readers.table import listed
from wherediff.significance import Test
from wherediff.significance.scan import NO_SCORE, joined
from wherediff.space import Space
from wherediff.table import Table


@dataclass(frozen=True, eq=False)
class Judgement:
    """
    Attributes
    ----------
    test
        That which allows for dependence among the rows.
    of_rows
        That which takes the rows as independent, and so describes them. It is the same object if they are.
    units
        What the units that matter most are called, or "".
    design_effects
        For each feature, as far as it was measured.
    sentence
        What was found, for the user.
    """

    test: Test
    of_rows: Test
    units: str
    design_effects: np.ndarray
    sentence: str

    def usual_features(self, alpha: float) -> np.ndarray:
        """Mark the features that differ only as their units do, and are no part of the clearest finding."""
        usual, best = self.design_effects > 1, (NO_SCORE, tuple[int, ...]())
        if not usual.any():
            return usual
        differs, counts = np.zeros((2, len(usual)), bool)
        for of_rows, scan in zip(self.of_rows.scans, self.test.scans, strict=True):
            for raw, judged in zip(of_rows.observed, scan.observed, strict=True):
                features, score = judged.view.features, judged.score.max(initial=NO_SCORE)
                best = max(best, (score, features)) if features else best
                if len(features) == 1:
                    differs[features] |= of_rows.pvalues(raw.score.max(initial=NO_SCORE)) <= alpha
                    counts[features] |= scan.pvalues(score) <= alpha
        counts[list(best[1])] = True
        return usual & differs & ~counts


def judge(table: Table, design: Design, space: Space, test: Test) -> Judgement:
    """`test` is that of the design, whose units are rows unless the user gave others."""
    progress.info("Looking for rows that belong together")
    candidates, outcome = [] if design.subjects else list(natural_units(table, design, space)), design.outcome
    cell = np.zeros(len(design.rows), np.int64) if table.strata is None else table.strata[design.rows]
    # Other groups differ for reasons of their own, but other windows show how time varies, beyond a steady drift.
    cell, trend = (
        (cell * len(outcome.levels) + outcome.level, None) if outcome.kind == "groups" else (cell, outcome.codes)
    )
    deflations = [Deflation.of(space, each, candidates, cell, trend) for each in design.contrasts if candidates]
    if not (variations := [each for deflation in deflations for each in deflation.every if each.excess.any()]):
        found = "No dependence among the rows was found, so they count as independent."
        sentence = "The rows count as independent, as was asked." if table.independent else found
        return Judgement(test, test, "", np.ones(len(space.grid.sizes)), design.dependence or sentence)

    scans = joined([each.scan(scan) for each, scan in zip(deflations, test.scans, strict=True)])
    kernels = [
        {family: {name: deflation.whole(values) for name, values in group.items()} for family, group in each.items()}
        for deflation, each in zip(deflations, test.kernels, strict=False)
    ]
    moments = cache(lambda number: deflations[number].moments(test.moments(number)))
    judged = Test(scans, moments, kernels, test.weights)

    excess = np.array([each.excess for each in variations])
    leading = np.argsort(-np.log1p(excess).sum(axis=1), kind="stable")
    further = [each for each in leading if np.any(excess[each] > 2 * excess[leading[0]] + 1)]
    names = list(dict.fromkeys(variations[each].units.name for each in (leading[0], *further)))
    columns = np.array(space.transform.columns, object)[np.argsort(-excess.max(axis=0), kind="stable")]
    sentence = (
        f"The {' and the '.join(names[:2])} differ among themselves in {listed(columns[: excess.any(axis=0).sum()], 4)}"
        ", so a difference there counts only if it is more than that."
    )
    return Judgement(
        judged,
        _with_effects(test, [[each.design_effect for each in scan.observed] for scan in scans]),
        names[0],
        1 + excess.max(axis=0),
        f"{design.dependence} {sentence}".strip(),
    )


def beside_rows(judgement: Judgement, of_rows: Test, units: str) -> Judgement:
    """Add the test of the rows to that of given units. A design effect is then the ratio of their variances."""
    effects = [
        [
            np.square(rows.z / np.where(given.z, given.z, np.nan))
            for rows, given in zip(*(each.observed for each in scans), strict=True)
        ]
        for scans in zip(of_rows.scans, judgement.test.scans, strict=True)
    ]
    test, of_rows = (_with_effects(each, effects) for each in (judgement.test, of_rows))
    return replace(judgement, test=test, of_rows=of_rows, units=units)


def _with_effects(test: Test, effects: list[list[np.ndarray]]) -> Test:
    """Note each neighbourhood's design effect, without acting on it."""
    scans = (
        replace(
            scan,
            observed=[replace(each, design_effect=effect) for each, effect in zip(scan.observed, own, strict=True)],
        )
        for scan, own in zip(test.scans, effects, strict=True)
    )
    return replace(test, scans=tuple(scans))
