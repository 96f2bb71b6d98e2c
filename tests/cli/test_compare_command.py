"""`wherediff compare` as a user meets it."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff.datasets.example import example_tables
from wherediff.readers.fcs import write_fcs

PAIR = ("compare", "before.csv", "after.csv")


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_two_files_give_the_librarys_answer_in_every_output(run, tables):
    done = run(*PAIR, plots=True)
    expected = wd.compare(tables["before"], tables["after"])
    summary, saved = done.summary, wd.load("out/result.h5")
    assert (done.status, done.errors) == (0, [])
    tables_written = {"events.csv", "points.csv", "regions.csv", "shares.csv", "usual.csv"}
    assert set(contents()) == {"report.html", "result.h5", "summary.json", *tables_written}
    assert (summary["pvalue"], summary["n_x"], summary["n_y"]) == (expected.pvalue, 300, 300)
    assert summary["jsd"] == pytest.approx(expected.jsd, abs=1e-3)
    assert summary["n_regions"] == len(expected.regions) == len(pd.read_csv("out/regions.csv")) > 0
    assert pd.read_csv("out/points.csv")["region"].tolist() == expected.points["region"].tolist()
    assert done.out.startswith("before.csv and after.csv differ in")
    for said in (expected.regions["description"][0], "'cell_id': an identifier", "batch as categories"):
        assert said in done.out
    assert "No dependence among the rows was found" in done.out
    assert "\x1b" not in done.out
    saved.report("again.html")
    assert Path("again.html").read_bytes() == contents()["report.html"]


def test_a_rerun_agrees_whatever_the_threads_and_records_its_seed(run):
    assert run(*PAIR, "--seed", 7, "--threads", 1).summary["settings"]["seed"] == 7
    run(*PAIR, "--seed", 7, "--threads", 2, out="second")
    run(*PAIR, "--seed", 8, out="third")
    for name in ("summary.json", "points.csv", "report.html"):
        assert contents()[name] == contents("second")[name] != contents("third")[name]


def test_swapping_the_files_flips_the_ratio_and_names_the_same_file(run):
    for files, side, fold_change in ((PAIR[1:], "y", np.inf), (PAIR[:0:-1], "x", 0)):
        summary = run("compare", *files).summary
        first = pd.read_csv("out/regions.csv").sort_values("jsd_bits").iloc[-1]
        assert (first["enriched"], first["enriched_name"], first["fold_change"]) == (side, "after.csv", fold_change)
        assert summary["regions"][first["region"]]["fold_change"] == (None if side == "y" else 0)
        assert "Found only in after.csv" in Path("out/report.html").read_text()


def test_points_lead_back_to_the_files_rows_through_groups_filters_and_gaps(run, tables):
    table = pd.concat([tables["trial"], tables["after"].assign(arm="new")]).sample(frac=1, random_state=0)
    table = table.reset_index(drop=True)
    blank = table.query("arm == 'new' and batch == 'A' and CD3 < 8").index[0]
    table.loc[blank, "CD69"] = np.nan
    table.to_csv("all.csv", index=False)
    done = run("compare", "all.csv", "--group", "ARM", "--levels", "placebo", "new", "--keep", "batch == A")
    points = pd.read_csv("out/points.csv")
    assert sorted(points["row"]) == table.query("arm in ('placebo', 'new') and batch == 'A'").index.tolist()
    assert points["sample_name"].tolist() == table["arm"][points["row"]].tolist()
    assert points["discrepancy"].notna().all()
    planted = (table["CD3"] + table["CD19"] > 15)[points["row"]].to_numpy()
    assert np.mean(points["region"][planted] >= 0) > 0.9
    assert points["discrepancy"][planted].min() > points["discrepancy"].median()
    dropped = sum(entry["count"] for entry in done.summary["left_out"] if entry["kind"] == "rows")
    assert dropped + done.summary["n_x"] + done.summary["n_y"] == len(table)


def test_a_version_column_is_stated_first_and_fails_the_gate_unless_excluded(run, tables):
    tables["before"][::2].assign(model="v1 in y").to_csv("a.csv", index=False)
    tables["before"][1::2].assign(model="v2").to_csv("b.csv", index=False)
    done = run("compare", "a.csv", "b.csv", "--fail-above", 0, plots=True)
    assert (done.status, done.summary["verdict"], done.summary["regions"]) == (1, "columns", [])
    assert done.out.splitlines()[1].startswith("Column 'model' is always 'v1 in y' in a.csv and 'v2' in b.csv.")
    page = Path("out/report.html").read_text()
    assert page.index("use the exclude option") < page.index("Could it be chance?")
    regions = pd.read_csv("out/regions.csv")
    assert regions.empty
    assert {"region", "fold_change", "description"} < set(regions)
    reason = "column 'model' is always 'v1 in y' in a.csv and 'v2' in b.csv"
    assert done.summary["gate"] == {"fail_above": 0, "fail_share": None, "passed": False, "reasons": [reason]}
    assert done.summary["column_changes"][0]["kind"] == "constant"
    expected = run("compare", "a.csv", "b.csv", "--fail-above", 0, "--exclude", "model")
    assert (expected.status, expected.summary["verdict"], expected.summary["gate"]["passed"]) == (0, "none", True)


def test_a_region_that_holds_the_given_share_fails_the_gate(run):
    pair = *PAIR, "--exclude", "CD3"  # which moves with CD19, and counts by its own distance if no rule names it
    summary = run(*pair).summary
    share = max(max(region["n_x"], region["n_y"]) for region in summary["regions"]) / 300
    assert summary["gate"] is None
    assert [run(*pair, "--fail-share", limit).status for limit in (share, share + 0.001)] == [1, 0]


def test_a_column_that_is_not_compared_may_hold_anything(run, tables):
    for name in ("before", "after"):
        tables[name].assign(receipt=["lost", *range(299)]).to_csv(f"{name}.csv", index=False)
    for options in (("--columns", "CD3"), ("--exclude", "receipt"), ("--describe", "receipt")):
        assert run(*PAIR, *options).status == 0


def test_the_drift_check_fails_only_above_its_limit(run):
    jsd = run(*PAIR, "--fail-above", 0.9).summary["jsd"]
    assert run(*PAIR, "--fail-above", jsd * 1.01, "--quiet")[:2] == (0, "")
    failed = run(*PAIR, "--fail-above", jsd * 0.99)
    assert failed.status == 1
    assert "Drift check failed" in failed.out
    assert "too few" in run(*PAIR, "--fail-above", 0.9, "--alpha", 0.001, "--permutations", 99).out


def test_a_design_that_can_find_nothing_says_so(run, tables):
    for name, users in (("before", ["1", "01", "001"]), ("after", ["2", "02", "002"])):
        tables[name].assign(user=users * 100).to_csv(f"{name}.csv", index=False)
    done = run(*PAIR, "--blocks", "user")
    assert done.summary["smallest_pvalue"] in (0.05, 0.1)  # 20 splits of 3 against 3
    done = run(*PAIR, "--blocks", "user", "--alpha", 0.01)
    assert done.out.startswith("before.csv and after.csv differ, but there is too little data to tell whether")
    assert "the smallest p-value within reach" in Path("out/report.html").read_text()


def test_options_reach_the_comparison(run, tables):
    tables["before"].assign(code=np.arange(300) % 30).to_csv("before.csv", index=False)
    tables["after"].assign(code=np.arange(300) % 30).to_csv("after.csv", index=False)
    options = ("--strata", "batch", "--permutations", 99, "--columns", "cd3,cd19", "code", "--text", "code")
    done = run(*PAIR, *options, "--k", 9, "--rho", 0.2, "--names", "old", "new", plots=True)
    assert {row["feature"] for row in done.summary["features"]} == {"CD3", "CD19", "code"}
    assert done.summary["smallest_pvalue"] == 0.01
    assert done.summary["settings"]["strata"] == "batch"
    assert "300 rows of old with 300 of new in 3 columns: code as categories" in done.out
    assert "k = 9, graph_k = 30, delta_max = 0.1 and rho = 0.2" in done.out


@pytest.mark.parametrize(
    ("options", "recorded"),
    [
        ("--independent", {"blocks": False}),
        ("--blocks visit user", {"blocks": ["visit", "user"]}),
        ("--adjust cd45,batch --weights W", {"adjust": ["CD45", "batch"], "weights": "w"}),
    ],
)
def test_designs_are_passed_on(run, tables, options, recorded):
    for first, name in ((0, "before"), (300, "after")):
        row = first + np.arange(300)
        tables[name].assign(visit=row // 3, user=row // 6, w=1 + row % 2).to_csv(f"{name}.csv", index=False)
    settings = run(*PAIR, *options.split()).summary["settings"]
    assert {name: settings[name] for name in recorded} == recorded


def test_a_level_that_one_file_lacks_is_a_region_and_sizes_may_be_unequal(run, tables):
    tables["before"][:50].to_csv("a.csv", index=False)
    tables["before"][100:].assign(batch=["A", "B", "C", "C"] * 50).to_csv("b.csv", index=False)
    assert "batch == 'C'" in run("compare", "a.csv", "b.csv").summary["regions"][0]["description"]


def test_what_the_readers_did_is_told(run, tables):
    for name in ("before", "after"):
        write_fcs(f"{name}.fcs", tables[name][["CD3", "CD19"]].assign(Time=np.arange(300.0)))
    done = run("compare", "before.fcs", "after.fcs", "--cofactor", 7)
    assert done.out.count("arcsinh with cofactor 7") == 1
    assert "column 'Time': the time of acquisition" in done.out
    assert wd.load("out/result.h5").left_out["column"].tolist() == ["Time"]
    assert "Note: arcsinh with cofactor 7" in Path("out/report.html").read_text()


def test_users_text_stays_text(run, tables):
    column, level = "=SUM(A1)<script>$\\bad{$[bold]\x1b[2J", "@[/red]<b>$\\x^^$\x07日本"
    both = pd.concat([tables["before"].assign(arm="-cmd|x"), tables["after"].assign(arm=level)])
    both[["CD3", "arm"]].rename(columns={"CD3": column}).to_csv("<i>.csv", index=False)
    done = run("compare", "<i>.csv", "--group", "arm", plots=True)
    assert done.errors == []
    assert "=SUM(A1)<script>$\\bad{$[bold]\\x1b[2J >" in done.out
    assert "@[/red]<b>$\\x^^$\\x07日本" in done.out
    page = Path("out/report.html").read_text()
    assert "=SUM(A1)&lt;script&gt;" in page
    assert not any(markup in page for markup in ("<script", "<b>$", "<i>.csv"))
    assert not set("\x1b\x07") & set(done.out + page)
    for name in ("regions.csv", "points.csv"):
        cells = [cell for row in csv.reader(Path("out", name).read_text().splitlines()) for cell in row]
        assert any(cell.startswith("'@") for cell in cells)
        assert not any(cell.startswith(("=", "@", "-cmd")) for cell in cells)
    assert done.summary["regions"][0]["description"].startswith(column)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("before.csv nowhere.csv", "nowhere.csv: no such file"),
        ("before.csv", "give two files, or one file and the group option"),
        ("before.csv after.csv --group batch", "give two files, or one file and the group option"),
        ("before.csv after.csv --levels A B", "needs the group option"),
        ("trial.csv --group arms", "Did you mean 'arm'?"),
        ("before.csv after.csv --independent --blocks batch", "leave out one of the two"),
        ("before.csv after.csv --fail-share 5", "must be a share from 0 to 1"),
        ("before.csv after.csv --strata CD3", "Give a number to the adjust option"),
        ("trial.csv --group batch --levels A Z", "levels must be two or more of the groups 'A', 'B'"),
        ("trial.csv --group batch --columns batch CD3", "cannot also be compared"),
        ("trial.csv --group batch --strata batch", "cannot also be given to group"),
        ("before.csv trial.csv --columns arm", "before.csv: there is no column 'arm'"),
        ("before.csv after.csv --exclude CD33", "Did you mean 'CD3'?"),
        ("before.csv after.csv --text batches", "Did you mean 'batch'?"),
        ("before.csv after.csv --columns CD3 --exclude CD3", "no column is left"),
        ("before.csv after.csv --keep CD3", "takes a condition in quotes"),
        ("before.csv after.csv --keep CD3>8", "no row of before.csv is left"),
        ("before.csv after.csv --keep CD3>high", "'CD3 > high' cannot be applied"),
        ("before.csv after.csv --keep batch>A", "use == or !="),
        ("before.csv after.csv --keep batch!=a", "no row has that value"),
        ("before.csv after.csv --keep cell_id<1", "before.csv has 1 row to compare"),
        ("before.csv after.csv --alpha 5", "alpha must be a number between 0 and 1"),
        ("before.csv after.csv --seed -1", "seed must be at least 0"),
        ("before.csv after.csv --threads 0", "threads must be at least 1"),
        ("before.csv after.csv --permutations 99999999", "permutations is 99999999, but can be at most"),
        ("before.csv after.csv --fail-above nan", "must be a number of bits"),
        ("before.csv after.csv --names a a", "two different names"),
        ("before.csv after.csv --encoding klingon", "klingon"),
        ("before.csv after.csv --colums CD3", "unrecognized arguments: --colums"),
        ("before.csv \x1b[2J.csv", "\\x1b[2J.csv: no such file"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_trace(run, arguments, message):
    done = run("compare", *arguments.split())
    assert (done.status, done.out, len(done.errors)) == (2, "", 1)
    assert message in done.errors[0]
    assert not Path("out").exists()


def test_an_emptied_column_is_named(run, tables):
    tables["after"][:20].assign(CD45=np.nan).to_csv("after.csv", index=False)
    assert "Column 'CD45' is empty in after.csv, but not in before.csv" in run(*PAIR).out


def test_neither_bad_input_nor_a_failure_harms_an_earlier_result(run, tables, monkeypatch):
    run(*PAIR)
    good = contents()
    Path("stray.csv").write_text(Path("after.csv").read_text() + "1,2,about 3,4,300,A\n")
    assert "line 302" in run("compare", "before.csv", "stray.csv").errors[0]
    for failure, status in ((OSError("disk full"), 2), (KeyboardInterrupt(), 130), (ZeroDivisionError(), 3)):

        def fail(*_, failure=failure):
            raise failure

        monkeypatch.setattr("wherediff.jobs.tables.write_csv", fail)
        assert run(*PAIR, "--seed", 1).status == status
    assert contents() == good


def test_files_that_wherediff_did_not_write_are_safe(run):
    Path("points.csv").write_bytes(mine := Path("after.csv").read_bytes())
    assert "points.csv exists" in run(*PAIR, out=".").errors[0]
    assert "is an input" in run("compare", "before.csv", "points.csv", "--overwrite", out=".").errors[0]
    assert "is a file" in run(*PAIR, out="points.csv/report").errors[0]
    assert Path("points.csv").read_bytes() == mine
    assert run(*PAIR, "--overwrite", out=".").status == 0
    assert Path("points.csv").read_bytes() != mine


def test_penguins_by_sex(run, real_data):
    done = run("compare", real_data / "penguins/penguins.csv", "--group", "sex")
    assert (done.summary["x"], done.summary["n_x"], done.summary["n_y"]) == ("female", 165, 168)
    assert "11 rows: 'sex' holds a missing value" in done.out
    rules = [region["description"] for region in done.summary["regions"] if region["enriched_name"] == "male"]
    assert any("body_mass_g >" in rule or "bill_depth_mm >" in rule for rule in rules)


def test_red_against_white_wine(run, real_data):
    summary = run("compare", *(real_data / f"wine_quality/{name}.csv" for name in ("red", "white"))).summary
    rules = [region["description"] for region in summary["regions"] if region["enriched_name"] == "white.csv"]
    assert "total_sulfur_dioxide >" in rules[0] or "chlorides <=" in rules[0]


def test_stimulated_b_cells_are_found_without_their_labels(run, real_data):
    file = real_data / "bodenmiller_celltypes/cells.csv.gz"
    done = run("compare", file, "--group", "Treatment", "--levels", "reference", "BCR/FcR-XL", "--exclude", "Cells")
    points = pd.read_csv("out/points.csv")
    b_cell = pd.read_csv(file)["Cells"].str.startswith("igm")[points["row"]].to_numpy()
    stimulated = [region["region"] for region in done.summary["regions"] if "pS6 >" in region["description"]]
    assert max(b_cell[points["region"] == number].mean() for number in stimulated) > 0.8


@pytest.mark.parametrize("option", [("--exclude", "user"), ("--columns", "a")])
def test_users_are_found_though_their_column_is_not_compared(run, option):
    rng, who = np.random.default_rng(0), np.arange(400) % 25
    for side in (0, 1):
        rows = {"a": rng.normal(size=400) + rng.normal(size=25)[who], "user": who + 100 * side}
        pd.DataFrame(rows).to_csv(f"{side}.csv", index=False)
    assert run("compare", "0.csv", "1.csv", *option).summary["settings"]["units"] == "values of 'user'"


def test_the_examples_broken_amounts_are_one_event_in_every_output(run):
    example_tables()["orders"].to_csv("orders.csv", index=False)
    done = run("compare", "orders.csv", "--group", "placed_at", "--every", "week")
    (event,) = done.summary["events"]
    assert (event["start"][:10], event["end"][:10], event["region"]) == ("2024-02-12", "2024-02-25", 0)
    assert pd.read_csv("out/events.csv")["start"].tolist() == [event["start"]]
    when = f"{event['start'][:16]} to {event['end'][:16]}"
    assert f"Events:\n  {when}: " in done.out
    assert f'role="img" aria-label="{when}"' in Path("out/report.html").read_text(encoding="utf-8")
