import numpy as np
import pytest

from wherediff.datasets.departures import arc, bump, needles


def test_the_arc_has_its_radius_and_noise():
    radius = np.linalg.norm(arc(20_000, 0.02, np.random.default_rng(0)), axis=1)
    assert (radius.mean(), radius.std()) == pytest.approx((1.02, 0.02), abs=1e-3)


def test_each_needle_moves_along_the_next_axis():
    points = needles(30_000, 0.02, np.random.default_rng(0))
    for axis in range(3):
        needle = np.roll(points[abs(points).argmax(axis=1) == axis], -axis, axis=1)
        np.testing.assert_allclose(needle.mean(axis=0), [1, 0.02, 0], rtol=0.02, atol=1e-3)
        np.testing.assert_allclose(needle.std(axis=0), [1 / 3, 0.02, 0.02], rtol=0.05)


def test_the_bump_has_its_share_and_variance():
    points = bump(100_000, 0.08, np.random.default_rng(0))
    assert (points.mean(), np.square(points).mean()) == pytest.approx((0.24, 0.92 + 0.08 * (9 + 1 / 16)), abs=0.015)
