"""Usual differences, and faults in the columns that are not compared, wherever a user sees them."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.report import wording

COMPARE = "compare", "x.csv", "y.csv", "--permutations", 199, "--fail-share", 0.01


def page():
    return " ".join(html.unescape(re.sub("<.*?>", "", Path("out/report.html").read_text(), flags=re.S)).split())


def users(first, count, rows, rng):
    """Simulate users who each keep to a spend of their own."""
    user = np.repeat(np.arange(count), rows)
    spend = rng.normal(size=count)[user] + rng.normal(size=len(user)) / 10
    table = pd.DataFrame(
        {"user": [f"u{first + each}" for each in user], "spend": spend, "wait": rng.normal(size=len(user))}
    )
    return table.round(4).sample(frac=1, random_state=rng)


@pytest.fixture
def samples(tables):
    rng = np.random.default_rng(0)
    x, y = users(0, 30, 30, rng), users(30, 30, 30, rng)
    x.to_csv("x.csv", index=False)
    y.to_csv("y.csv", index=False)
    return x, y


@pytest.mark.parametrize(("options", "units"), [((), "values of 'user'"), (("--blocks", "user"), "given blocks")])
def test_rows_that_differ_as_users_do_are_never_no_difference(run, samples, options, units):
    done = run(*COMPARE, *options)
    summary, usual, result = done.summary, pd.read_csv("out/usual.csv"), wd.load("out/result.h5")
    assert (done.status, summary["verdict"], summary["is_usual"], summary["regions"]) == (0, "none", True, [])
    assert summary["rows_pvalue"] <= 0.05 < summary["pvalue"]
    assert summary["summary"] == "x.csv and y.csv differ, but no more than is usual."
    assert list(usual) == list(pd.read_csv("out/regions.csv")) == list(summary["usual"][0])

    first, figure = usual.dropna(subset="query").iloc[0], result.plot()
    sentence = f"most of all where {first.description}, but the {units} differ as much among themselves"
    for text in (done.out, page(), str(result), summary["explanation"], " ".join(figure.get_suptitle().split())):
        assert sentence in text and "no difference" not in text.lower()
    more, less = (len(sample.query(first["query"])) for sample in samples[:: 1 if first.enriched == "x" else -1])
    for text in (done.out, page()):
        assert f"{more} rows of {first.enriched_name} and {less} of" in text and "count as one" in text
        assert "no sign of a change" in text and "If the rows were independent, p would be 0.005." in text
        assert ("not exact" in text) == (not options)
    widths = [bar.get_width() for bar in figure.axes[1].patches if not bar.get_fill()]
    assert widths == pytest.approx(100 * usual[["share_x", "share_y"]][:4].to_numpy().ravel())


def test_a_finding_and_usual_differences_are_kept_apart(run, samples):
    y = samples[1]
    y.assign(wait=y["wait"].mask(np.arange(len(y)) < 90, -999)).to_csv("y.csv", index=False)
    done = run(*COMPARE)
    assert (done.status, done.summary["verdict"], done.summary["is_usual"]) == (1, "localised", False)
    assert "wait" in done.summary["regions"][0]["description"] and done.summary["usual"]
    for text in (done.out, page()):
        assert "The rows also differ" in text and "usual differences included" in text
        assert text.index(done.summary["regions"][0]["description"]) < text.index("Usual differences, which do not")
    assert "JSD" in (printed := str(wd.load("out/result.h5"))) and "with the usual differences" in printed


def test_too_few_blocks_leave_a_difference_unjudged(run, tables):
    rng = np.random.default_rng(0)
    for name, first in (("x.csv", 0), ("y.csv", 2)):
        users(first, 2, 200, rng).to_csv(name, index=False)
    done = run(*COMPARE, "--blocks", "user")
    assert (
        done.summary["summary"] == "x.csv and y.csv differ, but there is too little data to tell whether that is usual."
    )
    for text in (done.out, page(), str(wd.load("out/result.h5"))):
        assert "too few given blocks to tell" in text
        assert not re.search("not count|no sign of a change|[Nn]o difference", text)


def test_no_difference_is_said_of_rows_that_are_alike_and_of_old_results(run, tables):
    for name, rows in zip(("x.csv", "y.csv"), np.random.default_rng(0).normal(size=(2, 300, 2)), strict=True):
        pd.DataFrame(rows, columns=["a", "b"]).to_csv(name, index=False)
    done, result = run(*COMPARE), wd.load("out/result.h5")
    assert done.summary["usual"] == [] and pd.read_csv("out/usual.csv").empty
    assert "usual" not in done.out + page().split("Inputs and settings")[0].split("wherediff")[-1]
    for each in (result, replace(result, rows_pvalue=np.nan)):
        assert wording.headline(each) == "No difference was found between x.csv and y.csv."
        assert each.summary.startswith("No difference was found (p = ")


@pytest.mark.parametrize(
    ("fault", "headline", "clause"),
    [
        (
            lambda rows: pd.concat([rows, rows[24:48]]).sort_values("when"),
            "rows are repeated",
            "an earlier row is repeated in 24 of the 192 rows of y.csv, against 0 of 672 elsewhere",
        ),
        (
            lambda rows: rows.drop(rows.index[25:73]),
            "a stretch of time has no rows",
            "column 'when' is interrupted in y.csv, with no row between 2024-01-30 and 2024-02-01 01:00:00, while the "
            "longest pause elsewhere is 1 hour",
        ),
        (
            lambda rows: rows.assign(order=rows["order"].mask(np.arange(168) < 30)),
            "order has new gaps",
            "column 'order' is empty in 30 of the 168 rows of y.csv, against 0 of 672 elsewhere",
        ),
        (
            lambda rows: rows.assign(order=rows["order"].to_numpy()[np.arange(168) % 138]),
            "values of order are repeated",
            "an earlier value of 'order' is repeated in 30 of the 168 rows of y.csv, against 0 of 672 elsewhere",
        ),
    ],
)
def test_faults_of_rows_are_sentences(run, fault, headline, clause):
    rows = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=840, freq="h")})
    rows = rows.assign(order=[f"o{each}" for each in rows.index], price=np.random.default_rng(0).normal(size=840))
    rows[:672].to_csv("x.csv", index=False)
    fault(rows[672:]).to_csv("y.csv", index=False)
    done = run(*COMPARE)
    assert (done.status, done.summary["gate"]["reasons"]) == (1, [clause])
    assert done.summary["summary"] == f"x.csv and y.csv differ: {headline}."
    for text in (done.out, page(), str(wd.load("out/result.h5"))):
        assert f"{clause[0].upper()}{clause[1:]}." in text
        assert not re.search(r"\(all columns\)|other columns|as a whole", text)
