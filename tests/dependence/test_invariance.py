"""What is irrelevant changes no finding: names, the order of columns, and an unrelated column. Data are simulated."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import wherediff as wd

N = 700
NAMES = ["revenue_per_customer", "device", "Time", "user", "site", "duration", "order_no", "date", "k", "year"]
UNRELATED = {
    "sorted": lambda rng, side: np.sort(rng.exponential(size=N)),
    "a running total": lambda rng, side: rng.normal(size=N).cumsum(),
    "a growing total": lambda rng, side: N * side + rng.uniform(0.9, 1.1, N).cumsum(),
    "a key": lambda rng, side: [f"k{N * side + row}" for row in rng.permutation(N)],
    "a repeated key": lambda rng, side: [f"u{200 * side + who}" for who in rng.integers(200, size=N)],
}


def samples(seed):
    """A count has risen in all of y, and one kind of row has become commoner."""
    rng = np.random.default_rng(seed)
    kinds = [f"m{number}" for number in range(25)]
    return [
        pd.DataFrame(
            {
                "count": rng.poisson(rng.gamma(4, 8 + 6 * side, N)),
                "kind": np.where(rng.random(N) < 0.2 * side, "m3", rng.choice(kinds, N)),
                "noise": rng.normal(size=N),
            }
        )
        for side in (0, 1)
    ]


def findings(x, y, names):
    """Return which of the named columns differ, which have shifted, and the rows of y in the region of the kind."""
    result = wd.compare(x, y, n_resamples=199)
    pvalues = result.features.set_index("feature")["pvalue"]
    own = [number for number, rule in enumerate(result.rules) if names[1] in rule.columns]
    region = np.isin(result.points["region"][N:], own[:1])
    return [pvalues[name] <= 0.01 for name in names], [name in set(result.shifts["feature"]) for name in names], region


def assert_alike(first, second):
    assert first[:2] == second[:2] == ([True, True, False], [True, False, False])
    assert np.mean(first[2] == second[2]) > 0.95
    assert first[2].any()


@settings(max_examples=8)
@given(st.integers(0, 99), st.permutations(NAMES), st.permutations(range(3)))
def test_names_and_the_order_of_columns(seed, names, order):
    x, y = samples(seed)
    renamed = (each.set_axis(names[:3], axis=1).iloc[:, list(order)] for each in (x, y))
    assert_alike(findings(x, y, list(x)), findings(*renamed, names[:3]))


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from(list(UNRELATED)), st.sampled_from(NAMES))
def test_an_unrelated_column(seed, kind, name):
    (x, y), rng = samples(seed), np.random.default_rng([seed, 1])
    wider = (each.assign(**{name: UNRELATED[kind](rng, side)}) for side, each in enumerate((x, y)))
    assert_alike(findings(x, y, list(x)), findings(*wider, list(x)))
