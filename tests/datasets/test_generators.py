import numpy as np
import pytest

from wherediff import InputError, store
from wherediff.datasets.crenels import IMAGE, rotate
from wherediff.datasets.generators import generate
from wherediff.datasets.scenes import simulate


def test_rotation_is_bilinear_about_the_off_centre_pivot():
    image, angle = np.random.default_rng(0).random((11, 11)), np.deg2rad(13)
    expected = np.zeros((11, 11))
    for target in np.ndindex(11, 11):
        source = np.linalg.solve(
            [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], np.subtract(target, 5.5)
        )
        weights = np.maximum(0, 1 - np.abs(np.arange(11) - (source[:, None] + 5.5)))
        expected[target] = weights[0] @ image @ weights[1]
    np.testing.assert_allclose(rotate(image, np.array([13, 0])), [expected, image], atol=1e-12)


def test_crenels_have_the_papers_angles():
    samples = generate("crenels", n_x=10_000, n_y=10_000)
    angle, edges = samples.truth["angle"], [-15, -4, -2, 9, 10, 15]
    uniform = np.diff(edges) / 30
    for rows, expected in ((~samples.in_y, uniform), (samples.in_y, 0.7 * uniform + [0, 0.15, 0, 0.15, 0])):
        np.testing.assert_allclose(np.histogram(angle[rows], edges)[0] / 10_000, expected, atol=0.015)
    np.testing.assert_array_equal(samples.y[-1], rotate(IMAGE, angle[-1:]).ravel())
    assert samples.truth["discrepancy"].mean() == pytest.approx(samples.truth["jsd"], abs=0.003)


def test_digits_have_the_papers_counts():
    samples = generate("digits")
    assert samples.x.shape == samples.y.shape == (1600, 784)
    assert np.bincount(samples.truth["digit"][:1600])[[3, 6, 8]].tolist() == [100, 500, 1000]
    assert np.bincount(samples.truth["digit"][1600:])[[3, 6, 8]].tolist() == [1000, 500, 100]
    assert not np.array_equal(samples.x[100:600], samples.y[1000:1500])


@pytest.mark.parametrize("name", ["mixtures", "mixsim"])
def test_samples_of_mixtures_are_stored_with_their_parameters(name, tmp_path):
    store.write(tmp_path / "data.h5", generate(name, n_x=5, n_y=7), parameters={}, seed=0)
    samples = store.read(tmp_path / "data.h5").content
    assert samples.truth["discrepancy"].shape == (12,)
    assert samples.truth["parameters"]["y"]["covariances"].shape == (4, 2, 2)


def test_a_scene_changes_only_in_its_new_fields_and_its_noise():
    scenes = simulate(size=80)
    change = np.abs(scenes.after.astype(float) - scenes.before).max(axis=2)
    assert 0 < change[scenes.unchanged].mean() < 15
    assert all(change[mask].mean() > 35 for mask in scenes.changed.values())


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("crenel", {}, "generator must be one of"),
        ("bump", {"delta": "1e-2"}, "delta must be a number from 0 to 1"),
        ("mixtures", {"n": 5}, "no setting 'n'; it takes n_x, n_y"),
        ("crenels", {"crenels": [[10, 20]]}, "within angles"),
        ("digits", {"digits": [3, 8]}, "one count for each of the 2 digits"),
        ("digits", {"digits": [3, 8, 10]}, "at most 9"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        generate(name, **settings)


def test_the_talks_generators_depart_only_in_y():
    samples = generate("arc", n_x=2000, n_y=1000, delta=0.1)
    radii = [np.linalg.norm(points, axis=1) for points in (samples.x, samples.y)]
    assert [(len(radius), round(radius.mean(), 2)) for radius in radii] == [(2000, 1.0), (1000, 1.1)]
