"""A cohort's regions were found in a draw. Here every row of every subject is counted in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.cohort.markers import effects
from wherediff.cohort.ratios import Ratios
from wherediff.cohort.signatures import Account
from wherediff.design.subjects import SubjectDesign
from wherediff.design.within import sums_within
from wherediff.pipeline import Analysis
from wherediff.plumbing.runtime import in_parallel, progress
from wherediff.regions import Regions
from wherediff.table.subjects import Subjects


class Census(NamedTuple):
    """The result's attributes of these names."""

    regions: pd.DataFrame
    usual: pd.DataFrame
    shares: np.ndarray
    points: pd.DataFrame | None


def take_census(analysis: Analysis, subjects: Subjects, accounts: Sequence[Account]) -> Census:
    """Read each subject once more. `accounts` are of the regions and of the usual places."""
    atlas, design, count = analysis.usual.atlas, analysis.design.subjects, len(analysis.regions.rules)
    assert design is not None
    ratios = subjects.whole and Ratios(analysis, subjects.whole.index)

    def counted(index: int) -> tuple[np.ndarray, list[int]]:
        """Return a subject's rows in each place, and those that meet each one's rule."""
        progress.info("Counting subject %d of %d", index + 1, len(subjects.ids))
        table = subjects.table(index)
        values = atlas.values(table, analysis.table.options)
        place, markers, met = atlas.locate(values), subjects.markers(table.index), []
        for account in accounts:
            named = markers.select(account.chosen).frame().to_numpy(float) if markers else values
            met += [rule.holds(named).sum() * bool(rule.conditions) for rule in account.rules]
        if ratios:
            ratios.fill(table.index.to_numpy(), values, np.where(place < count, place, -1))
        return np.bincount(place + 1, minlength=len(met) + 1)[1:], met

    # (2, files, places): each subject's rows in the regions and then the usual places, and in their rules
    counts = np.array(in_parallel(counted, range(len(subjects.ids))), int).swapaxes(0, 1)
    sizes = np.array(analysis.table.input_sizes)[:, None]
    return Census(
        _measured(design, analysis.regions, accounts[0], sizes, *counts[..., :count]),
        _measured(design, analysis.usual, accounts[1], sizes, *counts[..., count:]),
        counts[0, :, :count] / sizes,
        ratios.points() if ratios else None,
    )


def _measured(
    design: SubjectDesign, places: Regions, account: Account, sizes: np.ndarray, inside: np.ndarray, met: np.ndarray
) -> pd.DataFrame:
    """Return a row a place. Its design effect is its shares' variance on one side, over that of independent rows."""
    rows = sums_within(sizes, design.unit)
    shares, observed = sums_within(inside, design.unit) / rows, design.contrasts[places.contrasts, :, 0].T
    residuals, mean = design.residuals(shares), shares.mean(axis=0)
    squares = np.sum(residuals**2, axis=0) - np.sum(residuals * observed, axis=0) ** 2
    sampling = mean * (1 - mean) * np.mean(1 / rows)
    in_y = design.outcome.sides(places.contrasts).T
    counts = np.column_stack([sizes[:, 0] - inside.sum(axis=1), inside])
    table = effects(design, places.contrasts, places.sides, counts).assign(pvalue=places.pvalues, **account.table)
    return table.assign(
        design_effect=squares / max(1, design.degrees_of_freedom - 1) / np.where(sampling, sampling, np.nan),
        rule_n_x=np.sum(met * ~in_y, axis=0),
        rule_n_y=np.sum(met * in_y, axis=0),
    )
