import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wherediff as wd

NORMAL = np.random.default_rng(0).normal(size=(2, 200, 3))
MOSTLY_ZERO = NORMAL * (abs(NORMAL) > 2.6)


def assert_valid(result, n):
    assert 0 < result.pvalue <= 1
    assert 0 <= result.jsd_interval[0] <= result.jsd <= result.jsd_interval[1] <= 1
    assert 0 <= result.jsd_knn <= 1 + 1e-12
    assert len(result.points) == n
    assert result.regions.empty or result.pvalue <= result.regions["pvalue"].min() <= result.settings["alpha"]
    assert set(result.points["region"]) - {-1} == set(result.regions["region"])
    assert result.summary in repr(result)


@pytest.mark.parametrize(
    ("x", "y", "verdict"),
    [
        (NORMAL[0], NORMAL[0], "none"),
        (NORMAL[0], NORMAL[1] + 100, "localised"),
        (NORMAL[0, :10], NORMAL[1, :10], "none"),
        (NORMAL[0, :10], NORMAL[1, :10] + 100, "localised"),
        (NORMAL[0, :2], NORMAL[1, :2] + 100, "none"),
        (NORMAL[0, :2] + 100, NORMAL[1], "localised"),
        (NORMAL[0, :, 0], NORMAL[1, :, 0] + 3, "localised"),
        (NORMAL[0].T, NORMAL[1].T, "none"),
        (np.zeros((50, 2)), np.zeros((60, 2)), "none"),
        (np.zeros((50, 2)), np.ones((60, 2)), "localised"),
        (pd.DataFrame({"v": ["a"] * 30}), pd.DataFrame({"v": ["b"] * 30}), "localised"),
        (MOSTLY_ZERO[0], MOSTLY_ZERO[1], "none"),
        (NORMAL[0] * 1e300, (NORMAL[1] + 3) * 1e300, "localised"),
        (NORMAL[0] * 1e-300, (NORMAL[1] + 3) * 1e-300, "localised"),
    ],
)
@pytest.mark.parametrize("scale", ["robust", "none"])
def test_awkward_samples_give_a_valid_result(x, y, verdict, scale):
    result = wd.compare(x, y, scale=scale, n_resamples=199)
    assert_valid(result, len(x) + len(y))
    assert result.verdict == verdict


@given(st.integers(0, 10_000))
def test_any_mixed_table_gives_a_valid_result(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(12, 300))
    table = pd.DataFrame(
        {
            "number": rng.standard_cauchy(n),
            "count": rng.poisson(rng.choice([0.05, 3]), n),
            "text": rng.choice(list("abcdef")[: rng.integers(1, 7)], n),
            "flag": rng.random(n) < 0.3,
        }
    )
    table = table.mask(rng.random(table.shape) < rng.choice([0, 0.01, 0.3]))
    cut = int(rng.integers(5, n - 5))
    table.loc[cut:, "number"] += rng.choice([0, 10])
    design = [{}, {"blocks": np.arange(n) // 3}, {"strata": np.arange(n) % 4}][seed % 3]
    result = wd.compare(table[:cut], table[cut:], n_resamples=39, **design)
    assert_valid(result, n)
    used = result.points["discrepancy"].notna()
    assert np.array_equal(result.assign(table)[used], result.points["region"][used])


def test_a_design_too_small_to_reject_says_so():
    assert "can reach is 0.1" in wd.compare([1.0, 2, 3], [11.0, 12, 13]).summary


def test_too_few_permutations_for_alpha_say_so():
    assert "can reach is 0.1" in wd.compare(NORMAL[0], NORMAL[1] + 9, n_resamples=9).summary


def test_threads_reruns_and_storage_change_nothing(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 3000, 4))
    y[:150] = 1 + 0.3 * y[:150]
    first, second = (wd.compare(x, y, threads=threads, n_resamples=99) for threads in (1, 2))
    second.save(tmp_path / "result.h5")
    loaded = wd.load(tmp_path / "result.h5")
    for field in dataclasses.fields(first):
        ours, theirs = getattr(first, field.name), getattr(loaded, field.name)
        if isinstance(ours, pd.DataFrame):
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True, check_dtype=False)
        elif field.name not in ("preview", "atlas"):
            np.testing.assert_equal(ours, theirs)
    assert np.array_equal(loaded.assign(y), first.points["region"][3000:])


@pytest.mark.parametrize(
    "spellings",
    [
        (lambda k: (k / 10).astype("float32"), lambda k: k / 10),
        (lambda k: k * 0.1, lambda k: k / 10),
        (lambda k: k > 4, lambda k: np.where(k > 4, "TRUE", "FALSE")),
        (lambda k: k > 4, lambda k: (k > 4).astype(int)),
    ],
)
def test_one_value_written_two_ways_is_one_value(spellings):
    digits = np.random.default_rng(0).integers(10, size=1000)
    x, y = (pd.DataFrame({"v": spell(digits)}) for spell in spellings)
    result = wd.compare(x, y, n_resamples=99)
    assert result.pvalue > 0.5
    assert np.array_equal(result.assign(x), result.assign(y))


def test_a_third_level_is_in_no_region_of_a_two_way_column():
    result = wd.compare(pd.DataFrame({"s": list("FFFM") * 50}), pd.DataFrame({"s": list("FMMM") * 50}))
    assert result.assign(pd.DataFrame({"s": ["F", "M"]})).tolist() == [-1, 0]
    assert result.assign(pd.DataFrame({"s": ["other", None]})).tolist() == [-1, -1]


def test_a_clear_difference_is_not_said_to_be_of_zero_bits():
    result = dataclasses.replace(wd.compare(NORMAL[0], NORMAL[1] + 9, n_resamples=99), jsd=0.0)
    assert "JSD too small to measure" in result.summary


def test_a_small_alpha_gets_enough_permutations():
    assert wd.compare(NORMAL[0, :30], NORMAL[1, :30] + 9, alpha=0.0005).verdict == "localised"


def test_inputs_are_not_changed():
    x = pd.DataFrame({"a": [np.inf, *NORMAL[0, 1:, 0]], "b": ["u", "v"] * 100})
    before = x.copy()
    wd.compare(x, x, n_resamples=9)
    pd.testing.assert_frame_equal(x, before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alpha": 5}, "alpha must be a number between 0 and 1"),
        ({"scale": "standard"}, "scale must be one of"),
        ({"blocks": "user"}, "blocks names the column 'user'"),
        ({"columns": ["height"]}, "columns names the column 'height'"),
        ({"columns": []}, "columns is empty"),
        ({"k": 10_000}, "k is 10000"),
        ({"threads": 0}, "threads must be at least 1"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(wd.InputError, match=cause):
        wd.compare(*NORMAL, **options)
