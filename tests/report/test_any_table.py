"""Simulated mixed tables and cohorts, from the data all the way to the report."""

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.report.wording import percent

COLUMNS = {
    "number": lambda rng, n, effect: rng.standard_cauchy(n) + 3 * effect,
    "count": lambda rng, n, effect: rng.poisson(0.05 + 2 * effect, n),
    "type": lambda rng, n, effect: np.where(rng.random(n) < 0.4 * effect, "B", rng.choice(["B", "T", "NK"], n)),
    "store": lambda rng, n, effect: rng.integers(100 * effect, 200, n).astype(str).astype(object) + "s",
    "flag": lambda rng, n, effect: rng.random(n) < 0.3 + 0.6 * effect,
    "gappy": lambda rng, n, effect: np.where(rng.random(n) < 0.5 + 0.5 * effect, np.nan, rng.normal(size=n)),
    "spike": lambda rng, n, effect: np.where(rng.random(n) < 0.9, effect, rng.lognormal(size=n)),
    "version": lambda rng, n, effect: np.full(n, f"v{effect}"),
    "born": lambda rng, n, effect: (
        pd.Timestamp("1950") + pd.to_timedelta(rng.integers(9000, size=n) + 5000 * effect, "D")
    ),
    "vector": lambda rng, n, effect: list(rng.normal(effect, size=(n, 3))),
}


def tables(rng, sizes, groups):
    names = ["type", *rng.choice(sorted(set(COLUMNS) - {"type"}), rng.integers(1, 5), replace=False)]
    changed = {name: int(rng.random() < 0.5) for name in names}
    return [
        pd.DataFrame({name: COLUMNS[name](rng, n, changed[name] * group) for name in names})
        for n, group in zip(sizes, groups, strict=True)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_mixed_data_reach_a_report(seed, tmp_path, monkeypatch):
    if seed > 1:  # the five plots take most of a small run
        monkeypatch.setattr("wherediff.report.five_plots._svg", lambda draw: "")
    rng = np.random.default_rng(seed)
    if seed % 3 == 2:
        groups = [0] * 6 + [1] * 6
        data = tables(rng, rng.integers(20, 300, 12), groups)
        result = wd.compare_cohort(data, groups, n_references=30, n_resamples=99)
    else:
        data = tables(rng, rng.choice([15, 200, 3000], 2), [0, 1])
        result = wd.compare(*data, columns=list(data[0]) if seed % 2 else None, n_resamples=99)
        assert np.array_equal(result.assign(pd.concat(data)), result.points["region"])
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert ("No difference was found between" in page) == (result.verdict == "none")
    assert all(f"Column &#39;{name}&#39; is" in page for name in result.column_changes["column"])


@pytest.mark.parametrize(("share", "text"), [(1 + 5e-15, "100%"), (-1e-17, "0%"), (0.9996, "99.96%"), (0.012, "1.2%")])
def test_a_share_that_rounding_put_past_an_end_is_that_end(share, text):
    assert percent(share) == text
