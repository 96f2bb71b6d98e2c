"""The stored map from a user's columns to the coordinates in which distances are measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import batches, in_parallel
from wherediff.seeds import stream
from wherediff.space.fitting import QUANTILE_ROWS

#: A category, or an embedding, has as much say in a distance as at most this many numbers.
_MOST_AXES = 8
#: From the 10% to the 90% point of a standard normal. Two levels of a category lie this far apart.
_DECILE_RANGE = 2.563
#: Scaled values are kept as they are up to here, and never exceed twice this.
_LINEAR_UP_TO = 3.0
#: Without that bound they are cut off here, so that float32 holds their squares.
_LARGEST = 1e12
EPOCH, DAY = np.datetime64("1970-01-01", "us"), np.timedelta64(1, "D")


@dataclass(frozen=True)
class Feature:
    """A compared column. A category's `levels` run from the commonest to the rarest."""

    column: str
    kind: Literal["number", "time", "category"]
    levels: tuple[str, ...] = ()
    embedding: str | None = None  # the column of lists that it is a part of


@dataclass(frozen=True, eq=False)
class Transform:
    """Features, and how each becomes coordinates. Nothing here depends on the outcome.

    Attributes
    ----------
    centre, spread
        For each feature. A number or a time has one axis on that scale.
    codes
        For each feature, a row of further coordinates for each of its states. A category's states are its levels, an
        unknown level and a gap. A number's are a value and a gap.
    """

    features: tuple[Feature, ...]
    centre: np.ndarray
    spread: np.ndarray
    codes: tuple[np.ndarray, ...]
    bounded: bool

    @classmethod
    def fit(cls, table: pd.DataFrame, scale: str, embeddings: Mapping[str, Sequence[str]] | None = None) -> Transform:
        """Learn from a table of floats, times and categoricals, whose rows are in random order."""
        part_of = {part: name for name, parts in (embeddings or {}).items() for part in parts}
        features = tuple(_feature_of(str(name), column, part_of.get(name)) for name, column in table.items())
        codes, scales = [], []
        for feature, (_, column) in zip(features, table.items(), strict=True):
            codes.append(_codes(feature, has_gaps=column.hasnans))
            scales.append((0, 1) if feature.kind == "category" else _centre_and_spread(_values(feature, column)))
        centre, spread = np.array(scales, float).T
        if scale == "none":  # one common unit keeps the geometry, and keeps float32 in range
            numbers = [feature.kind == "number" for feature in features]
            spread[numbers] = spread[numbers].max(initial=0)
        else:
            for name in set(part_of.values()):
                parts = [feature.embedding == name for feature in features]
                spread[parts] = max(spread[parts].max(initial=0), np.linalg.norm(spread[parts]) / np.sqrt(_MOST_AXES))
        return cls(features, centre, spread, tuple(codes), bounded=scale == "robust")

    @property
    def columns(self) -> list[str]:
        return [feature.column for feature in self.features]

    @cached_property
    def ordered(self) -> np.ndarray:
        """Which features are numbers or times."""
        return np.array([feature.kind != "category" for feature in self.features])

    @cached_property
    def axes(self) -> np.ndarray:
        """The feature that each coordinate belongs to."""
        return np.repeat(np.arange(len(self.features)), self.ordered + [codes.shape[1] for codes in self.codes])

    def values(self, table: pd.DataFrame) -> np.ndarray:
        """Return (n, features) float64: a number, a time in days since 1970, or a level's position. NaN is a gap.

        A level that the transform does not know comes after the known ones.
        """
        values = np.empty((len(table), len(self.features)), order="F")
        for index, feature in enumerate(self.features):
            values[:, index] = _values(feature, table[feature.column])
        return values

    def points(self, values: np.ndarray) -> np.ndarray:
        """Return (n, axes) float32 on the common scale. A missing number lies at its column's centre."""
        points = np.empty((len(values), len(self.axes)), np.float32)
        first = np.searchsorted(self.axes, np.arange(len(self.features)))
        plain = len(self.axes) == self.ordered.sum()
        numbers, number_axes = (slice(None), slice(None)) if plain else (self.ordered, first[self.ordered])
        coded = [(index, codes) for index, codes in enumerate(self.codes) if codes.size]

        def fill(rows: slice) -> None:
            with np.errstate(over="ignore"):
                scaled = np.nan_to_num(
                    (values[rows, numbers] - self.centre[numbers]) / self.spread[numbers], copy=False
                )
            if self.bounded:
                far = np.abs(scaled) > _LINEAR_UP_TO
                excess = np.log1p(np.abs(scaled[far]) - _LINEAR_UP_TO) / _LINEAR_UP_TO
                scaled[far] = np.sign(scaled[far]) * _LINEAR_UP_TO * (1 + np.tanh(excess))
            points[rows, number_axes] = scaled.clip(-_LARGEST, _LARGEST)
            for index, codes in coded:
                column, start = values[rows, index], first[index] + self.ordered[index]
                state = np.where(np.isnan(column), -1, 0 if self.ordered[index] else column).astype(np.intp)
                points[rows, start : start + codes.shape[1]] = codes[state]

        in_parallel(fill, batches(*points.shape))
        return points


def _feature_of(name: str, column: pd.Series, embedding: str | None) -> Feature:
    if column.dtype != "category":
        return Feature(name, "time" if column.dtype.kind == "M" else "number", embedding=embedding)
    counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return Feature(name, "category", tuple(map(str, counts.index[counts > 0])))


def _values(feature: Feature, column: pd.Series) -> np.ndarray:
    if feature.kind == "category":
        levels = column.astype("category").cat
        known = pd.Index(feature.levels, dtype=object).get_indexer(levels.categories.astype(str))
        return np.append(np.where(known < 0, len(feature.levels), known), np.nan)[levels.codes]
    if column.dtype.kind == ("M" if feature.kind == "time" else "f"):
        return (column.to_numpy(EPOCH.dtype) - EPOCH) / DAY if feature.kind == "time" else column.to_numpy(np.float64)
    if column.dropna().isin(["False", "True"] if feature.kind == "number" else []).all():  # truths, or only gaps
        return (column == "True").where(column.notna()).to_numpy(np.float64)
    raise InputError(f"column {feature.column!r} held {feature.kind}s in the comparison, but does not in the new rows")


def _codes(feature: Feature, *, has_gaps: bool) -> np.ndarray:
    """The commonest levels get an axis each, and the others random directions among those axes.

    So any two levels are about equally far apart, at a cost that does not grow with their number.
    """
    if feature.kind != "category":
        return np.array([[0], [_DECILE_RANGE]], np.float32)[:, : int(has_gaps)]
    count = len(feature.levels) + has_gaps
    if count <= 2:
        seen = np.array([[-0.5], [0.5]])[:count]
    else:
        seen = np.eye(count, min(count, _MOST_AXES))
        seen[_MOST_AXES:] = stream(0, "codes").normal(size=seen[_MOST_AXES:].shape)
        seen /= np.sqrt(2) * np.linalg.norm(seen, axis=1, keepdims=True)
    middle = np.zeros((1, seen.shape[1]))
    codes = np.vstack([seen[: len(feature.levels)], middle, seen[-1:] if has_gaps else middle])
    return (_DECILE_RANGE * codes).astype(np.float32)


def _centre_and_spread(column: np.ndarray) -> tuple[float, float]:
    """The spread comes from the deciles. Where most rows hold one value, the others' distance is a floor for it."""
    present = column[~np.isnan(column)]
    if not len(present):
        return 0.0, 1.0
    low, centre, high = deciles(present[:QUANTILE_ROWS])
    distances = np.abs(present[present != centre][:QUANTILE_ROWS] - centre)
    return centre, max(high - low, np.median(distances)) / _DECILE_RANGE if len(distances) else 1.0


def deciles(column: np.ndarray) -> np.ndarray:
    """Return the first decile, the median and the last decile."""
    return np.quantile(column, [0.1, 0.5, 0.9], method="nearest")
