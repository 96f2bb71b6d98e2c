import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, special
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import wherediff as wd
from wherediff.datasets.scenes import simulate
from wherediff.images import change
from wherediff.images.change import find_change
from wherediff.images.noise import _pixels_as_one, without_noise
from wherediff.results.images import ImageComparison, numbered_areas

SCENES = simulate(size=96)
NEW = ~SCENES.unchanged


def texture(seed, shape=(64, 64, 3), width=1.5):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), (width, width, 0))
    return 128 + 30 * smooth / smooth.std()


def as_bytes(values):
    return np.clip(values.round(), 0, 255).astype(np.uint8)


def blurred(width):
    return lambda generator, scene, _: as_bytes(scene + (texture(generator, scene.shape, width) - 128) * 7 / 30)


def compressed(quality):
    def photograph(generator, scene, _):
        Image.fromarray(as_bytes(generator.normal(scene, 7))).save(file := io.BytesIO(), "JPEG", quality=quality)
        return np.asarray(Image.open(file))

    return photograph


def relit(generator, scene, later):
    return as_bytes(generator.normal(300 * (scene / 255) ** 0.6 - 20 if later else scene, 7))


def shaded(generator, scene, later):
    return as_bytes(generator.normal(scene * np.linspace(1 - 0.1 * later, 1 + 0.1 * later, len(scene))[:, None], 7))


#: Ways to photograph a scene, on the earlier or the later date. benchmarks/image_noise.py runs them all.
NOISES = {
    "independent": lambda generator, scene, _: as_bytes(generator.normal(scene, 7)),
    "independent and strong": lambda generator, scene, _: as_bytes(generator.normal(scene, 15)),
    "Poisson": lambda generator, scene, _: as_bytes(generator.poisson(scene)),
    "heavy-tailed": lambda generator, scene, _: as_bytes(scene + 4 * generator.standard_t(3, scene.shape)),
    "another exposure": relit,
    "uneven light": shaded,
    "blurred by 1 pixel": blurred(1),
    "blurred by 3 pixels": blurred(3),
    "JPEG of quality 90": compressed(90),
    "JPEG of quality 75": compressed(75),
    "JPEG of quality 30": compressed(30),
}


def assert_finds(scores, changed):
    assert np.mean(scores[changed] >= 0.5) > 0.85
    assert np.mean(scores[~changed] >= 0.5) < 0.01


@pytest.mark.parametrize(
    "distort",
    [
        lambda bands: bands,
        lambda bands: 3.7 - bands[..., ::-1] / 1000,
        lambda bands: (bands / 255) ** np.array([0.3, 3, 2]),
        lambda bands: np.roll(bands, 1, axis=1),
    ],
)
def test_new_fields_are_found_whatever_happened_to_the_bands(distort):
    assert_finds(find_change(SCENES.before, distort(SCENES.after), 0), NEW)


def test_a_folded_band_hides_part_of_a_field_but_keeps_the_ranking():
    scores = find_change(SCENES.before, np.abs(SCENES.after - np.array([100, 0, 255])), 0)
    assert roc_auc_score(NEW.ravel(), scores.ravel()) > 0.98
    assert np.mean(scores[~NEW] >= 0.5) < 0.01


def test_ground_that_became_another_common_kind_is_found_though_every_kind_changed_colour():
    generator = np.random.default_rng(0)
    kinds = generator.integers(5, size=(12, 12))
    later = kinds.copy()
    later[2::4, 1::4] = (later[2::4, 1::4] + generator.integers(1, 5, (3, 3))) % 5
    a, b = (
        generator.normal(generator.uniform(0, 200, (5, 3))[each.repeat(8, 0).repeat(8, 1)], 5)
        for each in (kinds, later)
    )
    assert_finds(find_change(a, b, 0), (kinds != later).repeat(8, 0).repeat(8, 1))


@pytest.mark.parametrize("noise", [0, 2, 10])
def test_nothing_is_outlined_where_nothing_changed(noise):
    for seed in range(3):
        a, b = np.random.default_rng(seed).normal(texture(seed), noise, (2, 64, 64, 3))
        assert np.mean(find_change(a, b, seed) >= 0.5) < 0.001


@pytest.mark.parametrize("noise", ["independent and strong", "blurred by 1 pixel", "JPEG of quality 75"])
def test_noise_leaves_no_area_and_does_not_hide_a_new_thing(noise):
    generator, scene = np.random.default_rng(0), texture(0, width=3)
    before, same = (NOISES[noise](generator, scene, later) for later in (False, True))
    assert find_change(before, same, 0).max() < 0.5
    scene[20:30, 40:50] = (250, 20, 250)
    area = numbered_areas(find_change(before, NOISES[noise](generator, scene, True), 0))
    assert area.max() == 1 and area[21:29, 41:49].all()


def test_the_simulated_pair_has_its_two_areas_and_no_more():
    scenes = simulate()
    assert numbered_areas(find_change(scenes.before, scenes.after, 0)).max() == 2


def test_one_pixel_and_a_faint_area_drop_under_the_line_in_their_order_and_a_strong_one_stays():
    misfit, scores = np.random.default_rng(0).normal(3, 1, (40, 40)), np.full((40, 40), 0.1)
    misfit[5, 5], misfit[10, :3], misfit[20, :2] = 1000, 6, 30
    scores[5, 5], scores[10, :3], scores[20, :2], scores[30] = 0.9, 0.6, 0.7, np.nan
    kept = without_noise(scores, misfit)
    assert np.argwhere(kept >= 0.5).tolist() == [[20, 0], [20, 1]]
    assert kept[20, 0] == 0.7 > kept[5, 5] > kept[10, 0] > kept[0, 0] == 0.1


@pytest.mark.parametrize("side", [1, 2, 4])
def test_a_square_of_equal_noise_counts_as_one_pixel(side):
    noise = np.random.default_rng(0).normal(size=(300, 300)).repeat(side, 0).repeat(side, 1)
    assert _pixels_as_one(noise) == pytest.approx(side**2, rel=0.1)


def test_on_a_flat_page_only_the_edit_is_found_and_not_a_rare_colour():
    a = np.full((60, 80, 3), 255, np.uint8)
    a[10:40:6, 5:50] = 0
    a[2:4, 70:72] = (255, 0, 0)
    b, edit = a.copy(), np.zeros((60, 80), bool)
    edit[45:52, 60:70] = True
    b[edit] = (0, 0, 255)
    np.testing.assert_array_equal(find_change(a, b, 0) >= 0.5, edit)


def test_other_pairs_are_not_taken_for_registered():
    scene, sky = texture(0, (80, 80, 3)), np.linspace(0, 200, 64)[:, None, None]
    others = [scene[:64, step : step + 64] for step in (2, 3, 4, 8)]
    others += [scene[:64, :64][::-1], scene[:63, :64], np.zeros((64, 64, 3))]
    assert [find_change(scene[:64, :64], other, 0) for other in others] == [None] * 7
    for seed in range(30):
        side, width = (16, 32, 64)[seed % 3], 1 + seed % 4
        a, b = (texture(2 * seed + turn, (side, side, 3), width) + sky[:side] for turn in (0, 1))
        assert find_change(a, b, 0) is None


def test_gaps_are_not_compared_and_their_shared_rim_registers_nothing():
    gap = np.zeros((96, 96, 3), bool)
    gap[:, :10] = gap[80::3, ::3] = True
    result = wd.compare_images(np.ma.masked_array(SCENES.before, gap), SCENES.after)
    np.testing.assert_array_equal(np.isnan(result.change), gap[..., 0])
    assert_finds(result.change[~gap[..., 0]], NEW[~gap[..., 0]])
    assert wd.compare_images(*(np.where(gap, np.nan, texture(seed, gap.shape)) for seed in (0, 1))).change is None


def test_no_option_thread_count_or_batch_alters_the_change(monkeypatch, tmp_path):
    expected = wd.compare_images(SCENES.before, SCENES.after, threads=1)
    monkeypatch.setattr(change, "_VALUES_AT_ONCE", 9000)
    wd.compare_images(SCENES.before, SCENES.after, block=1, match_brightness=True, threads=2).save(tmp_path / "r.h5")
    np.testing.assert_array_equal(wd.load(tmp_path / "r.h5").change, expected.change)


def test_a_registered_pair_of_unclear_scales_needs_no_option():
    result = wd.compare_images(SCENES.before, SCENES.after * 40.5)
    assert result.settings["match_brightness"]
    assert_finds(result.change, NEW)


def test_log_odds_are_those_of_a_naive_vote():
    together, apart, queries = np.random.default_rng(0).normal(0, [[[1]], [[2]], [[2]]], (3, 200, 4))
    votes = np.sum(np.argsort(cdist(queries, np.vstack([together, apart])))[:, :30] >= 200, axis=1)
    np.testing.assert_allclose(change._log_odds(together, apart, queries), special.logit((votes + 0.5) / 31), atol=1e-9)


def test_areas_are_connected_and_largest_first():
    scores = np.zeros((6, 8), np.float32)
    scores[0, 7], scores[2, 1], scores[3, 2:5], scores[5, 5:] = 0.5, 1, 0.75, np.nan
    result = ImageComparison(
        map_a=scores, map_b=scores, grey_a=scores, grey_b=scores, jsd=0, change=scores, settings={}
    )
    assert list(result.areas) == ["area", "pixels", "top", "left", "height", "width", "change"]
    assert result.areas.to_numpy().tolist() == [[0, 4, 2, 1, 2, 4, 0.8125], [1, 1, 0, 7, 1, 1, 0.5]]
    assert result.changed_share == 5 / 45


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 4), st.integers(1, 50), st.floats(0, 0.6))
def test_an_image_has_not_changed_from_itself(rows, columns, bands, levels, gaps):
    generator = np.random.default_rng(0)
    image = generator.integers(levels, size=(rows, columns, bands))
    image = np.ma.masked_array(image, generator.random(image.shape) < gaps / bands)
    scores = find_change(image, image, 0)
    assert scores is None or np.nanmax(scores) < 0.5


def test_the_page_of_a_registered_pair_of_noise_stays_under_five_megabytes(tmp_path):
    a, b = np.random.default_rng(0).random((2, 900, 900), np.float32)
    small = wd.compare_images(a[:9, :9], b[:9, :9])
    replace(small, map_a=a, map_b=b, grey_a=a, grey_b=b, change=a**4).report(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 5e6
