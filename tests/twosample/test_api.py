import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wherediff import InputError, two_sample_test
from wherediff.experiments.talk import level
from wherediff.twosample.api import METHODS

WITH_WITNESS = ["anisotropic", "spectral", "net-logit", "net-acc"]


def shifted(d, shift=1.0, n=150):
    x, y = np.random.default_rng(d).normal(size=(2, n, d))
    y[:, : max(1, d // 8)] += shift
    return x, y


@pytest.mark.parametrize("null", level.NULLS)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_holds_its_level(method, null):
    runs = 100 if method in ("auto", "net-logit", "net-acc") else 300
    assert level.rejections(method, null, runs, 19, seed=0) <= stats.binom.isf(0.001, runs, 0.05)


@pytest.mark.parametrize("method", [*WITH_WITNESS, "ks"])
class TestEachMethod:
    def test_far_samples_reach_the_least_pvalue(self, method):
        result = two_sample_test(*shifted(2, 9), method=method, n_resamples=99)
        assert (result.method, result.pvalue, result.null_distribution.shape) == (method, 0.01, (99,))

    def test_equal_rows_give_no_evidence(self, method):
        assert two_sample_test(np.full((30, 2), 0.1), np.full((11, 2), 0.1), method=method).pvalue == 1

    def test_the_seed_decides_and_threads_do_not(self, method):
        x, y = shifted(3, n=700)
        options = {"method": method, "blocks": np.arange(1400) // 2} | ({"epochs": 2} if "net" in method else {})
        one, two, other = (
            two_sample_test(x, y, rng=rng, threads=threads, **options).null_distribution
            for rng, threads in ((0, 1), (0, 2), (1, 1))
        )
        np.testing.assert_array_equal(one, two)
        assert not np.array_equal(one, other)

    def test_strata_explain_a_confounded_difference(self, method):
        strata = np.repeat([0, 1, 0, 1], [160, 40, 40, 160])
        x, y = np.split(np.random.default_rng(0).normal(size=400) + 5 * strata, 2)
        assert two_sample_test(x, y, method=method).pvalue == 0.001
        assert two_sample_test(x, y, method=method, strata=strata).pvalue > 0.01


def with_wild_value(rows):
    rows[0, -1] = 1e300
    return rows


AWKWARD = {
    "one column": (1, lambda rows: rows),
    "784 columns": (784, lambda rows: rows),
    "tiny": (3, lambda rows: rows * 1e-200),
    "huge": (3, lambda rows: rows * 1e200),
    "far from the origin": (3, lambda rows: rows + 1e10),
    "constant columns": (2, lambda rows: np.column_stack([rows, np.full((len(rows), 50), 0.1)])),
    "rank 2 in 10": (2, lambda rows: rows @ np.sin(np.arange(20)).reshape(2, 10)),
    "rank 2 in 40": (2, lambda rows: rows @ np.sin(np.arange(80)).reshape(2, 40)),
    "binary": (1, lambda rows: rows > 0.5),
    "few levels": (2, np.round),
    "mostly one row": (2, lambda rows: rows * (rows[:, :1] > 1.5)),
    "a wild value": (3, with_wild_value),
    "a wild value in 30 columns": (30, with_wild_value),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(
    "options",
    [
        {"method": "anisotropic"},
        {"method": "spectral"},
        {"method": "spectral", "sampler": "equalising"},
        {"method": "spectral", "sampler": "qr"},
        {"method": "net-logit"},
    ],
    ids=lambda options: " ".join(options.values()),
)
def test_defaults_find_a_shift_in_awkward_data(kind, options):
    d, change = AWKWARD[kind]
    x, y = map(change, shifted(d, 0.4 if d > 100 else 1.3))
    result = two_sample_test(x, y, n_resamples=199, **options)
    assert result.pvalue <= 0.01
    assert np.isfinite(result.witness(x)).all()


@pytest.mark.parametrize("method", WITH_WITNESS)
def test_the_witness_is_positive_where_x_is_denser(method):
    at_x, at_y = two_sample_test(*shifted(1, 2), method=method).witness([-0.5, 2.5])
    assert at_x > 0 > at_y


def test_memory_stays_far_below_the_kernel_matrix():
    x, y = shifted(2, n=50_000)
    two_sample_test(x[:50], y[:50], method="spectral")
    tracemalloc.start()
    two_sample_test(x, y, method="spectral", references=400, n_resamples=19, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 400 * 4 / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "mmd"}, "method must be one of"),
        ({"method": "ks", "bandwidth": 1.0}, "'ks' does not take bandwidth, which is an option of 'gaussian'"),
        ({"width": 2}, "'auto' does not take width, which is an option of 'anisotropic' and 'spectral'"),
        ({"method": "spectral", "references": 0}, "references must be at least 1"),
        ({"method": "spectral", "references": 10**6}, "at most 4096"),
        ({"method": "spectral", "references": np.zeros((4, 3))}, "references has 3 columns"),
        ({"method": "spectral", "references": pd.DataFrame({"b": [0], "a": [0]})}, "those of x, in order"),
        ({"method": "spectral", "references": np.eye(2), "sampler": "qr"}, "cannot go with your own"),
        ({"method": "spectral", "covariances": np.eye(2)}, "give those as references"),
        ({"method": "spectral", "references": np.eye(2), "covariances": np.eye(3)}, "must have the shape"),
        ({"method": "spectral", "references": np.eye(2), "covariances": np.ones((2, 2))}, "positive definite"),
        ({"method": "spectral", "references": np.eye(2), "covariances": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"method": "spectral", "n_neighbours": 301}, "at most 300"),
        ({"method": "spectral", "width": 0}, "width must be"),
        ({"method": "spectral", "modes": 0}, "modes must be at least 1"),
        ({"method": "net-logit", "hidden": 32}, "hidden must list"),
        ({"method": "net-logit", "blocks": np.arange(300) // 150}, "at least two rows, or two blocks"),
        ({"method": "net-acc", "blocks": np.arange(300) // 2, "strata": np.arange(300) > 0}, "two strata"),
        ({"method": "ks", "projections": 0}, "projections must be at least 1"),
    ],
)
def test_bad_options_are_named(options, message):
    x, y = (pd.DataFrame(rows, columns=["a", "b"]) for rows in shifted(2))
    with pytest.raises(InputError, match=message):
        two_sample_test(x, y, **options)
