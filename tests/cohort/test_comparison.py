import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wherediff as wd
from wherediff.datasets.cytometry import SimulatedCohort

QUICK = {"n_references": 50, "n_resamples": 199}


def subject(rng, n=400, planted=0):
    """Simulated: two populations whose place and proportion vary a lot between subjects."""
    rows = rng.normal(size=(n, 3)) + 0.4 * rng.normal(size=3)
    rows[: rng.binomial(n, rng.beta(4, 4)), 0] += 5
    rows[n - planted :] = [2, 5, 0] + 0.3 * rng.normal(size=(planted, 3))
    return rows


def cohort(seed, count=16, planted=0, n=400):
    rng = np.random.default_rng(seed)
    groups = np.arange(count) % 2
    return [subject(rng, n, planted * group) for group in groups], groups


@pytest.mark.parametrize("design", [{}, {"pairs": np.arange(12) // 2}, {"strata": np.arange(12) // 4}])
def test_level(design):
    runs = 40
    results = [wd.compare_cohort(*cohort(seed, 12, n=60), **design, **QUICK) for seed in range(runs)]
    pvalues = np.array([result.pvalue for result in results])
    for alpha in (0.05, 0.3):
        assert np.sum(pvalues <= alpha) <= stats.binom.isf(0.002, runs, alpha)
    assert all(result.regions.empty for result in results if result.pvalue > 0.05)


def test_no_pvalue_is_below_the_smallest_when_the_mirror_split_is_drawn():
    simulated = SimulatedCohort(healthy=8, affected=8, cells=3000, blast_share=0.05)
    result = wd.compare_cohort(simulated.tables(), simulated.groups, n_references=50)
    assert result.smallest_pvalue <= result.pvalue <= 0.002


def test_level_when_one_group_has_more_rows():
    pvalues = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        samples = [rng.normal(size=(n, 2)) for n in [30] * 4 + [600] * 10]
        pvalues.append(wd.compare_cohort(samples, np.arange(14) < 4, **QUICK).pvalue)
    assert np.sum(np.array(pvalues) <= 0.1) <= stats.binom.isf(0.002, 30, 0.1)


def test_a_small_population_is_found_with_each_subjects_share(tmp_path):
    samples, groups = cohort(0, planted=12)
    result = wd.compare_cohort(samples, groups, **QUICK)
    region = result.regions.iloc[0]
    assert (len(result.regions), region["enriched"]) == (1, "y")
    assert region["share_y"] == pytest.approx(0.03, abs=0.005)
    assert np.array_equal(result.shares[0], [np.mean(result.assign(rows) == 0) for rows in samples])
    assert result.distances.shape == (16, 16)
    assert result.embedding.shape == (16, 2)
    result.save(tmp_path / "result.h5")
    assert repr(wd.load(tmp_path / "result.h5")) == repr(result)


def test_subjects_without_a_group_take_their_facts_with_them():
    samples, groups = cohort(0, 10, planted=40, n=100)
    age, whole = pd.DataFrame({"age": np.arange(10.0) ** 2}), [None, *groups[1:-1], ""]
    result = wd.compare_cohort(samples, whole, strata=[None, *"aaaabbbb", None], adjust=age, **QUICK)
    ids = list("12345678")
    alone = wd.compare_cohort(samples[1:-1], groups[1:-1], strata=[*"aaaabbbb"], adjust=age[1:-1], ids=ids, **QUICK)
    assert result.pvalue == alone.pvalue and result.left_out["count"].tolist() == [2]
    pd.testing.assert_frame_equal(result.features, alone.features)
    pd.testing.assert_frame_equal(result.subjects, alone.subjects)


def test_one_odd_subject_makes_no_finding():
    samples, groups = cohort(1)
    samples[1] = subject(np.random.default_rng(0), 20_000, 15_000)
    assert wd.compare_cohort(samples, groups, **QUICK).verdict == "none"


def test_a_subjects_size_gives_it_no_weight():
    samples, groups = cohort(2, planted=20)
    samples[1] = np.tile(subject(np.random.default_rng(0), 400, 200), (50, 1))
    result = wd.compare_cohort(samples, groups, **QUICK)
    assert result.regions["share_y"][0] == pytest.approx((7 * 0.05 + 0.5) / 8, abs=0.015)
    assert result.settings["rows_drawn"] == 16 * 400


def test_eight_pairs_reach_the_smallest_pvalue():
    result = wd.compare_cohort(*cohort(3, planted=200), pairs=np.arange(16) // 2, n_references=50)
    assert result.pvalue == result.smallest_pvalue == 2 / 256
    assert result.exhaustive


def test_two_against_two_says_what_it_can_reach():
    assert "can reach is 0.33" in wd.compare_cohort(*cohort(4, 4, planted=200), **QUICK).summary


def test_three_against_three_finds_a_large_effect():
    assert wd.compare_cohort(*cohort(4, 6, planted=200), **QUICK).verdict == "localised"


def test_strata_hide_a_batch_that_follows_the_groups():
    samples, _ = cohort(5, 24)
    batch, groups = np.arange(24) // 12, np.repeat([0, 1, 0, 1], [10, 2, 2, 10])
    samples = [rows + 4 * which for rows, which in zip(samples, batch, strict=True)]
    assert wd.compare_cohort(samples, groups, **QUICK).pvalue <= 0.05
    assert wd.compare_cohort(samples, groups, strata=batch, **QUICK).verdict == "none"


def test_files_tables_and_threads_agree(tmp_path):
    samples, groups = cohort(6, 10, planted=40)
    tables = [
        pd.DataFrame(rows, columns=list("abc")).assign(who=f"s{i}", event=range(400)) for i, rows in enumerate(samples)
    ]
    paths = [tmp_path / f"{index}.csv" for index in range(10)]
    for index, (table, path) in enumerate(zip(tables, paths, strict=True)):
        (table.iloc[:, ::-1].rename(columns=str.upper) if index == 3 else table).to_csv(path, index=False)
    ids = list("0123456789")
    first = wd.compare_cohort(tables, groups, threads=1, **QUICK)
    second = wd.compare_cohort(paths, groups, ids=ids, threads=2, **QUICK)
    pd.testing.assert_frame_equal(first.regions, second.regions)
    np.testing.assert_allclose(first.distances, second.distances, rtol=1e-5)
    assert first.left_out["reason"].tolist() == ["constant within each subject", "a row number"]


@pytest.mark.parametrize(
    ("groups", "options", "cause"),
    [
        ([0, 0, 0, 1], {}, "group '1' has one subject"),
        ([0, 0, 1, 2], {"levels": [0, 1]}, "group '1' has one subject"),
        ([0, 1, 0, 1], {"pairs": [1, 1, None, 2]}, "pairs has a missing value, the first at position 2"),
        ([None] * 4, {}, "holds none"),
        ([0, 0, 0, 0], {}, "at least two groups"),
        ([0, 1, 0], {}, "one value for each of the 4 subjects"),
        ([0, 0, 1, 1], {"pairs": [1, 1, 2, 2]}, "pair '1' has two files of group '0'"),
        ([0, 1, 0, 1], {"pairs": [1, 1, 2, 2], "strata": [1, 2, 1, 2]}, "'strata' is completely confounded"),
        ([0, 1, 0, 1], {"ids": list("aabc")}, "subject 'a' is listed twice"),
        ([0, 1, 0, 1], {"levels": [0, 2]}, "levels must be two or more of the groups"),
    ],
)
def test_bad_designs_are_named(groups, options, cause):
    with pytest.raises(wd.InputError, match=cause):
        wd.compare_cohort(cohort(0, 4)[0], groups, **options)


def test_a_differing_panel_is_named():
    tables = [pd.DataFrame(rows, columns=list("abc")) for rows in cohort(0, 4)[0]]
    tables[2] = tables[2].rename(columns={"c": "d"})
    with pytest.raises(wd.InputError, match="subject '2' and subject '0' differ in the columns"):
        wd.compare_cohort(tables, [0, 1, 0, 1])
