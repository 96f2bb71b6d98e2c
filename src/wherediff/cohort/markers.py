"""Which markers differ across subjects; and, given cell types, their abundance and each marker's state within each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherediff.design.subjects import SubjectDesign
from wherediff.design.within import sums_within
from wherediff.regions.effects import Effects
from wherediff.significance.markers import Measures, stepped_down
from wherediff.significance.pooling import Families
from wherediff.table.markers import MarkerMoments

#: A subject's mean within a type counts from this many cells.
FEWEST_CELLS = 5


class MarkerTests(NamedTuple):
    """The result's tables. `families` has, for the markers and for any types, the best score under each resample."""

    features: pd.DataFrame
    abundance: pd.DataFrame
    state: pd.DataFrame
    families: Families

    @classmethod
    def of(
        cls,
        design: SubjectDesign,
        markers: pd.DataFrame,
        types: Sequence[str],
        moments: Sequence[MarkerMoments],
        counts: np.ndarray,
        type_column: str | None,
    ) -> MarkerTests:
        """`moments` are each file's, of all rows and then of any types. `markers` has a feature and a level for each.

        `counts` is (files, 2, 1 + types): all rows, and then those within the quota, of no type and then of each.
        """
        whole = _means(design, markers, moments, 0, 1)
        adjusted, best = stepped_down(design, [list(whole)])
        # A column of categories is listed once, by its clearest level.
        features = _table(markers, whole, adjusted).drop_duplicates("feature", ignore_index=True)
        families = {"features": {"best marker": best}} if whole else {}
        if not len(types):
            return cls(features, pd.DataFrame(), pd.DataFrame(), families)

        within: dict[Measures, pd.DataFrame] = {}
        markers = markers.assign(type="")[["type", *markers]]
        for group, name in enumerate(types if (markers["feature"] != type_column).any() else (), 1):
            within |= _means(design, markers.assign(type=name), moments, group, FEWEST_CELLS)
        shares = Measures.of_shares(design, sums_within(counts[:, 1], design.unit))
        adjusted, best = stepped_down(design, [[shares], list(within)])
        state = _table(markers, within, adjusted[len(types) :]).dropna(subset="shift", ignore_index=True)
        abundance = _abundance(design, types, counts[:, 0], shares, adjusted[: len(types)])
        return cls(features, abundance, state, families | {"types": {"best type": best}})


def effects(design: SubjectDesign, contrasts: np.ndarray, sides: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """Measure sets of rows between the sides of their contrasts. `counts` has a first column for the other rows."""
    shares, adjusted = _unit_shares(design, counts), _adjusted_shares(design, counts)
    return Effects.of(
        design.outcome,
        contrasts,
        sides,
        counts=lambda files: files @ counts,
        amounts=lambda files: design.unit_means(files) @ shares,
        adjusted=lambda contrast: adjusted[:, contrast],
    ).table


def _unit_shares(design: SubjectDesign, counts: np.ndarray) -> np.ndarray:
    sums = sums_within(counts, design.unit)
    return sums / sums.sum(axis=1, keepdims=True)


def _adjusted_shares(design: SubjectDesign, counts: np.ndarray) -> np.ndarray:
    """Return (2, questions, sets): the shares of x and of y, up to a factor, with strata and covariates evened out."""
    observed = design.contrasts[..., 0]
    return np.maximum([-observed, observed], 0) @ _unit_shares(design, counts)


def _means(
    design: SubjectDesign, markers: pd.DataFrame, moments: Sequence[MarkerMoments], group: int, fewest: int
) -> dict[Measures, pd.DataFrame]:
    """Return the markers' means in all rows or in one type, and their shifts.

    Markers that the same units lack are tested together.
    """
    files = [np.broadcast_arrays(each.counts[group], each.means[group], each.variances[group]) for each in moments]
    counts, means, variances = np.swapaxes(files, 0, 1)
    sizes = sums_within(counts, design.unit)
    variances = (counts * variances).sum(axis=0) / counts.sum(axis=0).clip(1)
    means = (sums_within(counts * means, design.unit) / sizes.clip(1)).astype(moments[0].means.dtype)
    present, questions, subsets = sizes >= fewest, design.outcome.questions, {}
    pattern = pd.factorize(np.array([column.tobytes() for column in present.T], object))[0]
    for columns in (np.flatnonzero(pattern == number) for number in np.unique(pattern)):
        own = sizes[:, columns].mean(axis=1) * present[:, columns[0]]
        subset = Measures.of_means(design, means[:, columns], own, variances[columns])
        question = np.abs(subset.correlations).argmax(axis=0)
        shift, half = subset.shifts(question)
        sides = np.array([(each.against, each.name) for each in questions], object)[question]
        subsets[subset] = markers.take(columns).assign(
            **({"side_x": sides[:, 0], "side_y": sides[:, 1]} if len(questions) > 1 else {}),
            shift=shift,
            shift_low=shift - half,
            shift_high=shift + half,
            shift_sd=shift / np.sqrt(np.where(variances > 0, variances, np.inf)[columns]),
        )
    return subsets


def _table(markers: pd.DataFrame, subsets: dict[Measures, pd.DataFrame], adjusted: np.ndarray) -> pd.DataFrame:
    """Return a row a marker, the clearest first."""
    none = markers[:0].assign(**dict.fromkeys(["shift", "shift_low", "shift_high", "shift_sd"], np.nan))
    table = pd.concat(list(subsets.values()) or [none]).assign(pvalue=adjusted)
    return table.take(np.lexsort((-table["shift_sd"].abs(), adjusted))).reset_index(drop=True)


def _abundance(
    design: SubjectDesign, types: Sequence[str], counts: np.ndarray, shares: Measures, adjusted: np.ndarray
) -> pd.DataFrame:
    question, kind = np.abs(shares.correlations).argmax(axis=0), np.arange(len(types))
    sides = np.where(shares.correlations[question, kind] > 0, 1, -1)
    table = effects(design, question, sides, counts).drop(columns=["region", "jsd_bits"])
    x, y = _adjusted_shares(design, counts)[:, question, kind + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        table = table.assign(adjusted_fold_change=y / x, pvalue=adjusted)
    table.insert(0, "type", np.array(types, object))
    return table.take(np.lexsort((-shares.observed, adjusted))).reset_index(drop=True)
