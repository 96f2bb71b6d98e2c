import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import wherediff as wd
from wherediff import store
from wherediff.datasets.generators import GENERATORS, generate
from wherediff.experiments.sweeps import batch
from wherediff.experiments.sweeps.methods import chain
from wherediff.experiments.sweeps.parts import method_of
from wherediff.experiments.sweeps.plan import plan
from wherediff.experiments.sweeps.table import tables
from wherediff.plumbing.runtime import use_threads
from wherediff.seeds import derive
from wherediff.twosample.api import METHODS

ROOT = Path(__file__).parents[2]
SMALL = {"n_x": 60, "n_y": 80}


def planned(**section):
    return plan({"replicates": 2, "batches": 2} | section, lambda *modules: "code")


def run(folder, **section):
    """Return a sweep's results and summary."""
    sweep = planned(**section)
    batches = [batch.run_batch(draws, 5, folder / "kept" / f"{name}.h5") for name, draws in sweep.batches.items()]
    return tables(sweep.grid, sweep.scenarios, batches)


def seeds(replicate):
    return derive(5, "data", replicate), derive(5, "method", replicate)


@pytest.fixture
def calls(monkeypatch):
    """The stages of the paper's chain, as they run."""
    made = []

    def counted(name, function):
        return lambda *arguments, **options: made.append(name) or function(*arguments, **options)

    monkeypatch.setattr(chain, "estimate_discrepancy", counted("estimate", chain.estimate_discrepancy))
    monkeypatch.setattr(chain.Landscape, "of_points", counted("landscape", chain.Landscape.of_points))
    return made


def test_the_chain_equals_direct_calls_and_shares_its_stages(tmp_path, calls):
    grid = {"delta_max": np.linspace(0, 0.45, 10).tolist(), "graph_k": [4, 9], "exponent": [0.5, 0.7]}
    results, _ = run(tmp_path, data="mixtures", method="paper", settings=SMALL, grid=grid, replicates=1)
    assert sorted(calls) == ["estimate"] * 2 + ["landscape"] * 4
    assert len(results) == 40
    samples = generate("mixtures", rng=seeds(0)[0], **SMALL)
    for row in results.itertuples():
        delta = wd.estimate_discrepancy(samples.x, samples.y, exponent=row.exponent, rng=seeds(0)[1])
        labels = wd.Landscape.of_points(delta, samples.points, int(row.graph_k)).clusters(delta_max=row.delta_max)
        above = samples.truth["discrepancy"] >= row.delta_max
        assert row.n_clusters == len(set(labels) - {-1})
        assert row.recall == np.sum(above & (labels >= 0)) / above.sum()
        assert row.jsd_error == pytest.approx((delta[:60].mean() + delta[60:].mean()) / 2 - samples.truth["jsd"])
    assert set(results) == {*grid, "replicate", *chain.MEASURES}


def test_every_test_equals_a_direct_call(tmp_path):
    settings = SMALL | {"n_resamples": 19}
    results, _ = run(tmp_path, data="arc", settings=settings, grid={"method": list(METHODS), "alpha": [0.05, 0.9]})
    assert len(results) == 4 * len(METHODS)
    for row in results[results["alpha"] == 0.9].itertuples():
        samples = generate("arc", rng=seeds(row.replicate)[0], **SMALL)
        test = wd.two_sample_test(samples.x, samples.y, method=row.method, n_resamples=19, rng=seeds(row.replicate)[1])
        assert (row.pvalue, row.statistic) == (test.pvalue, test.statistic)
    assert (results["rejected"] == (results["pvalue"] <= results["alpha"])).all()


def test_compare_equals_a_direct_call(tmp_path):
    results, _ = run(tmp_path, data="mixtures", method="compare", settings=SMALL, grid={"alpha": [0.1]}, replicates=1)
    samples = generate("mixtures", rng=seeds(0)[0], **SMALL)
    direct, row = wd.compare(samples.x, samples.y, alpha=0.1, rng=seeds(0)[1]), results.iloc[0]
    assert row[["pvalue", "jsd", "n_regions"]].tolist() == [direct.pvalue, direct.jsd, len(direct.regions)]
    assert set(results) == {"alpha", "replicate", *method_of("compare").MEASURES}


def test_every_generator_can_be_swept_and_the_plan_knows_which_have_a_truth(tmp_path):
    settings = SMALL | {"counts_x": [5, 5, 5], "counts_y": [5, 5, 5]}
    results, _ = run(tmp_path, method="paper", settings=settings, grid={"data": list(GENERATORS)}, replicates=1)
    assert results["data"].tolist() == list(GENERATORS)
    for row in results.itertuples():
        section = {"data": row.data, "method": "paper", "grid": {"rho": [0]}, "plot": ["true_jsd"]}
        if np.isnan(row.true_jsd):
            with pytest.raises(wd.InputError, match="unknown measure to plot 'true_jsd'"):
                planned(**section)
        else:
            assert planned(**section).plot == ["true_jsd"]


def test_threads_batches_and_order_move_no_number(tmp_path):
    section = {"data": "crenels", "settings": {"n_x": 700, "n_y": 600, "n_resamples": 19}, "replicates": 2}
    methods = ["paper", "gaussian", "spectral"]
    with use_threads(1):
        one, _ = run(tmp_path / "one", **section, grid={"method": methods}, batches=1)
    with use_threads(2):
        two, _ = run(tmp_path / "two", **section, grid={"method": methods[::-1]}, batches=3)
    one, two = (table.sort_values(["method", "replicate"], ignore_index=True) for table in (one, two))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_kept_rows_survive_a_bad_value_a_new_batch_count_and_more_replicates(tmp_path, calls):
    section = {"data": "arc", "method": "paper", "batches": 1}
    with pytest.raises(wd.InputError, match="paper on arc: exponent must be a number between 0 and 1, not 2"):
        run(tmp_path, **section, grid={"exponent": [0.5, 2]})
    calls.clear()
    run(tmp_path, **section, grid={"exponent": [0.5]})
    assert calls.count("estimate") == 1
    results, _ = run(tmp_path, **section | {"batches": 3, "replicates": 3}, grid={"exponent": [0.5]})
    assert calls.count("estimate") == 2
    fresh, _ = run(tmp_path / "fresh", **section, grid={"exponent": [0.5]}, replicates=3)
    pd.testing.assert_frame_equal(results, fresh, check_exact=True)


def test_a_long_batch_keeps_its_rows_as_it_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "_SECONDS_BETWEEN_SAVES", -1)
    on_disk, estimate = [], chain.estimate_discrepancy

    def watched(*arguments, **options):
        on_disk.append(sum(len(store.read(path).content[0]) for path in tmp_path.glob("kept/*.h5")))
        return estimate(*arguments, **options)

    monkeypatch.setattr(chain, "estimate_discrepancy", watched)
    run(tmp_path, data="arc", method="paper", grid={"rho": [0.1]}, replicates=3, batches=1)
    assert on_disk == [0, 1, 2]


def test_a_kept_file_of_a_newer_format_is_named(tmp_path, monkeypatch):
    section = {"data": "arc", "method": "ks", "grid": {"delta": [0]}, "batches": 1}
    with monkeypatch.context() as later:
        later.setattr(store, "FORMAT_VERSION", 99)
        run(tmp_path, **section)
    with pytest.raises(wd.InputError, match=r"1-of-1\.h5 has format version 99.*Delete it"):
        run(tmp_path, **section)


@pytest.fixture
def trial(tmp_path):
    """Two arms that differ in nothing but their identifiers, with a gap, a text column and two sites."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(0, [1, 50], (300, 2)), columns=["a", "b"]).assign(
        id=np.arange(300), arm=np.repeat(["u", "v"], 150), site=np.tile(["p", "q"], 150), kind=list("rst") * 100
    )
    table.loc[7, "a"] = np.nan
    table.to_csv(tmp_path / "trial.csv", index=False)
    return table


def test_files_reach_a_test_in_their_own_units_and_design(tmp_path, trial):
    settings = {"group": "arm", "columns": "b", "strata": "site", "n_resamples": 99}
    grid = {"method": ["gaussian", "auto"], "bandwidth": [20]}
    results, _ = run(tmp_path, data=[str(tmp_path / "trial.csv")], settings=settings, grid=grid, replicates=1)
    x, y, shared = trial[["b"]][:150], trial[["b"]][150:], {"strata": trial["site"], "n_resamples": 99}
    for row, options in zip(results.itertuples(), ({"bandwidth": 20}, {}), strict=True):
        test = wd.two_sample_test(x, y, method=row.method, rng=seeds(0)[1], **shared, **options)
        assert (row.pvalue, row.statistic) == (test.pvalue, pytest.approx(test.statistic))


def test_an_identifier_is_no_difference_and_an_edited_file_is_read_again(tmp_path, trial):
    section = {
        "data": [str(tmp_path / "trial.csv")],
        "settings": {"group": "arm", "n_x": 100, "scale": "robust", "n_resamples": 199, "alpha": 0.005},
        "grid": {"method": ["compare", "auto", "gaussian", "ks"]},
        "replicates": 1,
    }
    assert not run(tmp_path, **section)[0]["rejected"].any()
    trial.assign(a=trial["a"] + 2 * (trial["arm"] == "v")).to_csv(tmp_path / "trial.csv", index=False)
    assert run(tmp_path, **section)[0]["rejected"].all()


def test_the_intervals_are_students_and_clopper_and_pearsons(tmp_path):
    section = {"data": "arc", "method": "gaussian", "settings": {"bandwidth": 0.02, "n_resamples": 19}}
    results, summary = run(tmp_path, **section, grid={"delta": [0, 0.015, 0.2]}, replicates=9)
    for row in summary[summary["measure"] != "pvalue"].itertuples():
        values = results.loc[results["delta"] == row.delta, row.measure]
        if row.measure == "rejected":
            expected = stats.binomtest(int(values.sum()), 9).proportion_ci()
        else:
            expected = stats.ttest_1samp(values, 0).confidence_interval()
        assert (row.n, row.mean, row.low, row.high) == pytest.approx((9, values.mean(), *expected))


@given(st.lists(st.integers(2, 10**6), min_size=2, unique=True), st.integers(1, 9), st.integers(1, 9))
def test_a_new_value_moves_no_draw_to_another_batch(sizes, replicates, batches):
    def places(values):
        sweep = planned(data="arc", method="ks", grid={"n_x": values}, replicates=replicates, batches=batches)
        return [(name, d["settings"]["n_x"], d["replicate"]) for name, draws in sweep.batches.items() for d in draws]

    assert set(places(sizes[1:])) < set(places(sizes))
    assert len(places(sizes)) == len(sizes) * replicates


def test_exponents_are_numbers_although_yaml_reads_them_as_text():
    sweep = planned(data="arc", method="gaussian", **yaml.safe_load("grid: {bandwidth: [1e-3], n_x: [2e3]}"))
    assert repr(list(sweep.scenarios.values())) == "[{'bandwidth': 0.001, 'n_x': 2000}]"


def test_a_thousand_scenarios_are_a_few_jobs_of_like_size():
    sweep = planned(data="arc", method="ks", grid={"n_x": list(range(10, 1010))}, replicates=1, batches=4)
    assert len(sweep.scenarios) == 1000
    assert [200 < len(draws) < 300 for draws in sweep.batches.values()] == [True] * 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": "mixture"}, "unknown generator.*Did you mean 'mixtures'"),
        ({"data": "a.csv"}, "files go in a list"),
        ({"method": "gausian"}, "unknown method 'gausian'.*Did you mean 'gaussian'"),
        ({"settings": {"bandwidth": 1}}, "unknown parameter 'bandwidth'"),
        ({"settings": {"rng": 1}}, "unknown parameter 'rng'"),
        ({"data": ["a.csv"], "settings": {"grup": "arm"}}, "Did you mean 'group'"),
        ({"settings": {"rho": 1}}, "'rho' is in the grid"),
        ({"grid": {"method": ["ks"]}}, "'method' is in the grid"),
        ({"plot": ["pvalue"]}, "unknown measure to plot 'pvalue'"),
        ({"grid": {name: list(range(1000)) for name in ("rho", "k", "n_x")}}, "2,000,000,000 rows"),
    ],
)
def test_a_bad_sweep_is_named(change, message):
    with pytest.raises(wd.InputError, match=message):
        planned(**{"data": "arc", "method": "paper", "grid": {"rho": [0.1]}} | change)


def test_the_shipped_and_documented_sweeps_are_sound():
    manual = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/sweeps.md").read_text(), re.DOTALL)
    for text in [*manual, *((ROOT / path).read_text() for path in ("config/sweeps.yaml", ".ci/sweep.yaml"))]:
        for section in yaml.safe_load(text)["sweeps"].values():
            assert len(planned(**section).scenarios) > 1


@pytest.mark.parametrize(
    ("data", "method", "name", "good", "bad", "takes"),
    [
        (
            "arc",
            "gaussian",
            "bandwidth",
            [1, 0.5, "1e-3", None],
            "0.01 0.02",
            "a number or null, not '0.01 0.02'. Is a",
        ),
        ("arc", "paper", "n_x", [100, "1e3"], 100.5, "a whole number"),
        ("arc", "paper", "rho", [0, 0.1], True, "a number"),
        ("arc", "spectral", "references", [10, [[0, 1]]], "10 30", "a whole number or a list"),
        ("arc", "spectral", "sampler", ["qr"], "random qr", "'random' or"),
        ("arc", "net-acc", "hidden", [[8, 8]], ["8 8"], "a list, each item a whole number"),
        ("crenels", "compare", "crenels", [[[1, 2.5]]], [1, 2], "a list, each item a list"),
        (["a.csv"], "ks", "header", [True, None], "true false", "true or false"),
    ],
)
def test_a_value_of_the_wrong_type_is_named_in_the_plan(data, method, name, good, bad, takes):
    assert len(planned(data=data, method=method, grid={name: good}).scenarios) == len(good)
    with pytest.raises(wd.InputError, match=f"'{name}' takes {takes}"):
        planned(data=data, method=method, grid={name: [*good, bad]})
