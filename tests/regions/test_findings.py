"""What is said beside the regions: their make-up and examples, and the ranking of the columns."""

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.datasets.example import example_tables


@pytest.fixture(scope="module")
def tickets():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame({"vector": list(rng.normal(size=(600, 12))), "topic": "usual", "hours": 1.0}) for _ in "xy")
    new = np.flatnonzero(rng.random(600) < 0.1)
    y["vector"] = [vector + 6 * (row in new) for row, vector in enumerate(y["vector"])]
    y.loc[new, ["topic", "hours"]] = "refund", 9.0
    x["text"], y["text"] = ([f"ticket {name}{row}" for row in range(600)] for name in "xy")
    return new, wd.compare(x, y, describe=["topic", "hours", "text"], n_resamples=99)


def test_a_region_of_an_embedding_has_a_makeup_in_place_of_a_rule(tickets):
    result = tickets[1]
    assert result.regions[["description", "query"]].to_numpy().tolist() == [["", ""]]
    makeup = result.makeup.set_index("column")
    assert list(makeup.index) == ["topic", "hours"]
    assert makeup.loc["topic", ["level", "share", "share_elsewhere"]].tolist() == ["refund", 1, 0]
    assert makeup.loc["hours", ["median", "median_elsewhere"]].tolist() == [9, 1]


def test_examples_lead_back_to_their_rows_even_after_saving(tickets, tmp_path):
    new, result = tickets
    result.save(tmp_path / "result.h5")
    examples = wd.load(tmp_path / "result.h5").examples(0, n=7)
    assert len(set(examples["row"]) & set(new)) == 7
    assert examples["text"].tolist() == [f"ticket y{row}" for row in examples["row"]]
    with pytest.raises(wd.InputError, match="no region 1"):
        result.examples(1)


def test_columns_that_differ_only_together_lead_those_that_shift_a_little():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("abcd")) for _ in "xy")
    for table, tied in ((x, True), (y, False)):
        table["state"] = rng.choice(list("pqrs"), 1500)
        table["office"] = table["state"].str.upper() if tied else rng.choice(list("PQRS"), 1500)
    y["a"] += 0.4
    result = wd.compare(x, y, n_resamples=199)
    features = result.features.set_index("feature")
    assert (set(features.index[:2]), features.index[2], features["partner"]["state"]) == (
        {"state", "office"},
        "a",
        "office",
    )
    # Three quarters of y lie where x has nothing, and the rest is outnumbered four to one.
    truth = (0.75 + 0.25 * np.log2(2 / 5) + np.log2(8 / 5)) / 2
    assert features["jsd_bits"]["state"] == pytest.approx(truth, abs=0.04)
    assert features["jsd_alone"]["state"] < 0.005
    assert result.jsd > truth - 0.04


def test_a_noise_column_is_not_named_for_sharing_a_table_with_one_that_differs():
    tables, named = example_tables(), 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, y = (tables[name].assign(batch=rng.choice(["A", "B"], 1000)) for name in ("before", "after"))
        features = wd.compare(x, y, n_resamples=99).features.set_index("feature")
        named += features["jsd_bits"]["batch"] > features["jsd_alone"]["batch"]
    assert named == 0
