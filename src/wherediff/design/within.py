"""Sums, means and positions within groups of rows. Groups are numbered from 0, and values are (n,) or (n, m)."""

import numpy as np

from wherediff.plumbing.rounding import TINY


def sums_within(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Return each group's float64 sum."""
    count, width = group.max() + 1, values[0].size
    slots = group[:, None].astype(np.intp) * width + np.arange(width)
    return np.bincount(slots.ravel(), values.ravel(), count * width).reshape(count, *values.shape[1:])


def means_within(values: np.ndarray, group: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return each group's mean, or 0 if it has no weight."""
    sums = sums_within(values if weights is None else (values.T * weights).T, group)
    return (sums.T / np.maximum(np.bincount(group, weights), TINY)).T


def centred_within(values: np.ndarray, group: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return values less their group's mean. Floats keep their type."""
    values = values - values[0]  # so that equal values give exactly 0
    return values - means_within(values, group, weights).astype(np.result_type(values, 1.0))[group]


def mixed(codes: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Mark the rows whose group has more than one code."""
    one = np.empty(group.max() + 1, codes.dtype)
    one[group] = codes
    return np.isin(group, group[one[group] != codes])


def places_within(group: np.ndarray) -> np.ndarray:
    """Number each group's rows from 0, in their order."""
    order, place = np.argsort(group, kind="stable"), np.empty(len(group), np.int64)
    place[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return place
