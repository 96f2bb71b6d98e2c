"""Where a cohort's cells differ, but no more than its subjects do. All simulated."""

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
import wherediff.field
from wherediff.cohort.comparison import Cohort
from wherediff.design.subjects import SubjectDesign
from wherediff.report.pages import render
from wherediff.settings import Settings
from wherediff.store import read, write
from wherediff.table.subjects import Subjects

OPTIONS = {"n_references": 20, "n_resamples": 199}
#: Each subject's share of a population. The groups' means are 0.17 and 0.29, well within the subjects' spread.
SHARES = {"a": [0.02, 0.05, 0.1, 0.15, 0.3, 0.4], "b": [0.03, 0.08, 0.2, 0.4, 0.5, 0.55]}


def cells(shares=SHARES, size=400, blasts=0, seed=0):
    rng, tables = np.random.default_rng(seed), []
    for group, own in shares.items():
        for number, share in enumerate(own):
            table = pd.DataFrame(rng.normal(size=(size, 2)), columns=["CD3", "CD34"])
            table["CD3"] += 10 * (rng.random(size) < share)
            table["CD34"] += 10 * (np.arange(size) < blasts * (group == "b"))
            tables.append(table.assign(group=group, donor=f"{group}{number}").sample(frac=1, random_state=rng))
    return pd.concat(tables, ignore_index=True)


def compared(table, **options):
    return wd.compare_cohort(table, "group", subject="donor", **OPTIONS | options)


def test_cells_that_differ_as_donors_do_are_usual():
    result = compared(table := cells())
    assert (result.verdict, result.is_usual, len(result.regions)) == ("none", True, 0)
    assert list(result.usual) == list(result.regions) and (result.points["region"] == -1).all()
    first = result.usual.iloc[0]
    assert "CD3 " in first["description"] and first["pvalue"] > 0.05

    inside = table.eval(first["query"])
    assert inside.groupby(table["group"]).sum().tolist() == [first["rule_n_x"], first["rule_n_y"]]
    shares = inside.groupby([table["group"], table["donor"]]).mean()
    assert shares.groupby("group").mean().tolist() == pytest.approx([first["share_x"], first["share_y"]], abs=0.01)
    sampling = shares.mean() * (1 - shares.mean()) / 400
    assert first["design_effect"] == pytest.approx(shares.groupby("group").var().mean() / sampling, rel=0.05)

    assert f"where {first['description']}, but the subjects differ as much among themselves" in str(result)
    page = render(result)
    assert "but the donors differ as much" in page and "Only the few strongest" in page
    assert "no difference" not in (str(result) + page).lower()
    assert result.gate(fail_share=0.01).passed


def test_usual_places_lie_beside_a_region_and_move_no_other_number(monkeypatch):
    result = compared(table := cells(blasts=40))
    assert "CD34" in result.regions["description"][0] and "CD3 " in result.usual["description"][0]
    assert "also differ" in result.summary and not result.is_usual
    monkeypatch.setattr("wherediff.field._USUAL_IN_A_COHORT", -1)
    without = compared(table)
    assert without.usual.empty and without.pvalue == result.pvalue
    for name in ("regions", "shares", "points", "features"):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(without, name), check_exact=True)


@pytest.mark.parametrize("trend", [False, True])
def test_three_groups_and_trends_have_usual_places(trend):
    result = compared(cells(SHARES | {"c": SHARES["b"]}), trend=trend, levels=["a", "b", "c"])
    assert result.is_usual and list(result.usual) == list(result.regions)
    assert "CD3 " in result.usual["description"][0] and "Usual differences, which do not count" in render(result)


def test_cells_that_are_alike_seldom_differ():
    results = [compared(cells({"a": [0.2] * 4, "b": [0.2] * 4}, 60, seed=seed)) for seed in range(20)]
    alike = [result for result in results if result.rows_pvalue > 0.05]
    assert len(alike) >= 17  # at a level of 0.05, fewer happens under 2% of the time
    assert all(result.usual.empty and not result.is_usual for result in alike)


def test_the_field_is_given_the_pooled_pvalue(monkeypatch):
    given = []

    def fit_field(space, design, judgement, settings):
        given.append(judgement.test)
        return wherediff.field.fit_field(space, design, judgement, settings)

    monkeypatch.setattr("wherediff.pipeline.fit_field", fit_field)
    result = compared(cells())
    assert [test.pvalue for test in given] == [result.pvalue]
    assert given[0].parts["family"].tolist() == ["local", "kernel", "features"]


def test_too_few_subjects_leave_a_difference_unjudged():
    result = compared(cells({"a": [0.05, 0.1], "b": [0.4, 0.5]}))
    assert result.verdict == "none" and "too few subjects to tell whether" in result.summary
    assert "Differences that cannot be judged" in render(result)


def test_stored_stages_give_the_same_usual_places(tmp_path):
    paths = [tmp_path / f"{donor}.csv" for donor in range(12)]
    for path, (_, table) in zip(paths, cells().groupby("donor"), strict=True):
        table[["CD3", "CD34"]].to_csv(path, index=False)
    subjects = Subjects.of(paths := list(map(str, paths)))
    cohort = Cohort.of(subjects, SubjectDesign.of(paths, np.arange(12) // 6, Settings.of(n_resamples=199)), 20, {})
    write(tmp_path / "plan.h5", (cohort, cohort.summariser()), parameters={}, seed=0)
    stored, summariser = read(tmp_path / "plan.h5").content
    staged, whole = stored.conclude(summariser, stored.summarise(summariser, range(12))), cohort.compare()
    assert len(whole.usual) and staged.rows_pvalue == whole.rows_pvalue
    pd.testing.assert_frame_equal(staged.usual, whole.usual)
