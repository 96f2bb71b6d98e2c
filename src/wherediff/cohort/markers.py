"""Which markers differ across subjects; and, given cell types, their abundance and each marker's state within each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.design.subjects import SubjectDesign
from wherediff.regions.effects import Effects
from wherediff.significance.markers import Means, Shares, stepped_down
from wherediff.table.markers import MarkerMoments

#: A subject's mean within a type counts from this many cells.
FEWEST_CELLS = 5


@dataclass(frozen=True, eq=False)
class MarkerTests:
    """The result's tables. `statistics` has, for the markers and for any types, the best score under each resample."""

    features: pd.DataFrame
    abundance: pd.DataFrame
    state: pd.DataFrame
    statistics: dict[str, np.ndarray]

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
        count = design.contrasts.shape[-1]
        whole = _means(design, moments, 0, 1)
        adjusted, best = stepped_down([[subset for _, subset in whole]], count)
        features = _table(design, markers, whole, adjusted, [{}] * len(whole))
        # A column of categories is listed once, by its clearest level.
        features = features.drop_duplicates("feature", ignore_index=True)
        statistics = {"features": best} if whole else {}
        if not len(types):
            return cls(features, pd.DataFrame(), pd.DataFrame(), statistics)

        within = [
            ({"type": name}, each)
            for group, name in enumerate(types if (markers["feature"] != type_column).any() else (), 1)
            for each in _means(design, moments, group, FEWEST_CELLS)
        ]
        tested = _unit_sums(design, counts[:, 1]).astype(int)
        shares = Shares(design, tested[:, 1:], tested.sum(axis=1))
        adjusted, statistics["types"] = stepped_down([[shares], [subset for _, (_, subset) in within]], count)
        state = _table(design, markers, [each for _, each in within], adjusted[1:], [name for name, _ in within])
        state = state.reindex(columns=list(dict.fromkeys(["type", *state]))).dropna(subset="shift", ignore_index=True)
        return cls(features, _abundance(design, types, counts[:, 0], shares, adjusted[0]), state, statistics)


def effects(design: SubjectDesign, contrasts: np.ndarray, sides: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """Measure sets of rows between the sides of their contrasts. `counts` has a first column for the other rows."""
    shares, observed = _unit_shares(design, counts), design.contrasts[..., 0]
    return Effects.of(
        design.outcome,
        contrasts,
        sides,
        counts=lambda files: files @ counts,
        amounts=lambda files: design.unit_means(files.astype(float)) @ shares,
        adjusted=lambda contrast: np.maximum([-observed[contrast], observed[contrast]], 0) @ shares,
    ).table


def design_effects(design: SubjectDesign, counts: np.ndarray, places: pd.DataFrame) -> np.ndarray:
    """Return the variance of each place's share among subjects of one side, over that of independent rows."""
    shares, observed = _unit_shares(design, counts)[:, places.index + 1], design.contrasts[places["contrast"], :, 0].T
    residuals, mean = design.residuals(shares), shares.mean(axis=0)
    squares = np.sum(residuals**2, axis=0) - np.sum(residuals * observed, axis=0) ** 2
    sampling = mean * (1 - mean) * np.mean(1 / _unit_sums(design, counts).sum(axis=1))
    return squares / max(1, design.degrees_of_freedom - 1) / np.where(sampling, sampling, np.nan)


def _unit_sums(design: SubjectDesign, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((design.unit.max() + 1, values.shape[1]))
    np.add.at(sums, design.unit, values)
    return sums


def _unit_shares(design: SubjectDesign, counts: np.ndarray) -> np.ndarray:
    sums = _unit_sums(design, counts)
    return sums / sums.sum(axis=1, keepdims=True)


def _means(
    design: SubjectDesign, moments: Sequence[MarkerMoments], group: int, fewest: int
) -> list[tuple[np.ndarray, Means]]:
    """Return the markers' means in all rows or in one type. Markers that the same units lack are tested together."""
    means, variances = (np.array([getattr(each, part)[group] for each in moments]) for part in ("means", "variances"))
    counts = np.array([np.broadcast_to(each.counts[group], means.shape[1:]) for each in moments])
    sizes = _unit_sums(design, counts)
    variances = (counts * variances).sum(axis=0) / counts.sum(axis=0).clip(1)
    means = (_unit_sums(design, counts * means.astype(float)) / sizes.clip(1)).astype(means.dtype)
    present = sizes >= fewest
    pattern = pd.factorize(np.array([column.tobytes() for column in present.T], object))[0]
    subsets = []
    for columns in (np.flatnonzero(pattern == number) for number in np.unique(pattern)):
        own = sizes[:, columns].mean(axis=1) * present[:, columns[0]]
        subsets.append((columns, Means(design, means[:, columns], own, variances[columns])))
    return subsets


def _table(
    design: SubjectDesign,
    markers: pd.DataFrame,
    subsets: Sequence[tuple[np.ndarray, Means]],
    adjusted: Sequence[np.ndarray],
    labels: Sequence[dict[str, str]],
) -> pd.DataFrame:
    """Return a row a marker, the clearest first, in the contrast in which it stands out most."""
    outcome, tables = design.outcome, []
    for (columns, subset), pvalues, label in zip(subsets, adjusted, labels, strict=True):
        question = np.abs(subset.by_question).argmax(axis=0)
        shift, half = subset.shifts(question)
        spread = np.sqrt(subset.variances)
        sides = {
            "side_x": np.array([each.against for each in outcome.questions], object)[question],
            "side_y": np.array([each.name for each in outcome.questions], object)[question],
        }
        table = markers.take(columns).assign(
            **label,
            **(sides if len(outcome.questions) > 1 else {}),
            shift=shift,
            shift_low=shift - half,
            shift_high=shift + half,
            shift_sd=shift / np.where(spread > 0, spread, np.inf),
            pvalue=pvalues,
        )
        tables.append(table)
    if not tables:
        return markers[:0].assign(**dict.fromkeys(["shift", "shift_low", "shift_high", "shift_sd", "pvalue"], np.nan))
    table = pd.concat(tables, ignore_index=True)
    return table.take(np.lexsort((-table["shift_sd"].abs(), table["pvalue"]))).reset_index(drop=True)


def _abundance(
    design: SubjectDesign, types: Sequence[str], counts: np.ndarray, shares: Shares, adjusted: np.ndarray
) -> pd.DataFrame:
    question = np.abs(shares.by_question).argmax(axis=0)
    signed = shares.by_question[question, np.arange(len(types))]
    table = effects(design, question, np.where(signed > 0, 1, -1), counts).drop(columns=["region", "jsd_bits"])
    contrasts = design.contrasts[question, :, 0]
    x, y = np.einsum("stu,ut->st", np.maximum([-contrasts, contrasts], 0), _unit_shares(design, counts)[:, 1:])
    with np.errstate(divide="ignore", invalid="ignore"):
        table = table.assign(adjusted_fold_change=y / x, pvalue=adjusted)
    table.insert(0, "type", np.array(types, object))
    return table.take(np.lexsort((-shares.observed, adjusted))).reset_index(drop=True)
