"""False alarms at alpha = 0.05 in each design, on the null cases of tests/design. Usage: levels.py [RUNS] [WORD]

With WHEREDIFF_DATA set, real subjects of one group are also dealt at random into small groups.
"""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import wherediff as wd
from wherediff.readers import read_sheet, read_table

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 200
ROWS, SERIES, SUBJECTS = (
    runpy.run_path(Path(__file__).parents[1] / f"tests/{name}.py")
    for name in ("design/test_row_designs", "dependence/test_judgement", "design/test_subject_designs")
)
FLIPS = runpy.run_path(Path(__file__).parents[1] / "tests/design/test_flips.py")


def show(name, pvalue_at):
    if all(word in name for word in sys.argv[2:]):
        print(f"{name:45} {sum(pvalue_at(seed) <= 0.05 for seed in range(RUNS)):4} of {RUNS}", flush=True)


def dependent(case, seed):
    rng = np.random.default_rng(seed)
    return wd.two_sample_test(case(rng, 0), case(rng, 1), n_resamples=99, rng=seed).pvalue


def simulated(case, seed):
    tables, groups, options = SUBJECTS["cohort"](case, seed, 0)
    return wd.compare_cohort(tables, groups, rng=seed, **options, **SUBJECTS["QUICK"]).pvalue


def four_older_cases(rng):
    """The hard end of covariates: 24 + 4 subjects, with ages 1.5 standard deviations apart."""
    groups = np.repeat([0, 1], [24, 4])
    age = rng.normal(1.5 * groups)
    return groups, {"adjust": pd.DataFrame({"age": age})}, 0.8 * age


def dealt(pools, seed):
    """Even seeds give 3 + 3 subjects, and odd ones 4 made-up pairs, or 3 + 2 if there are too few for that."""
    pool = pools[seed // 2 % len(pools)]
    count, half = (6, 3) if seed % 2 == 0 else (8, 4) if len(pool) >= 8 else (5, 3)
    tables = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))[:count]]
    pairs = np.arange(count) % half if count == 8 else None
    return wd.compare_cohort(tables, np.arange(count) // half, pairs, n_references=200, rng=seed).pvalue


def controls(path, group, level):
    sheet = read_sheet(path, group=group)
    tables = [read_table(file).frame for file, own in zip(sheet.files, sheet.groups, strict=True) if own == level]
    return [table.sample(min(600, len(table)), random_state=0) for table in tables]


for case in ROWS["METHODS"]:
    show(f"rows: {case.__name__}", lambda seed, case=case: ROWS["run"](case, seed, 0, 99)[1])
for name, case in FLIPS["CASES"].items():
    kind = "weights" if name in FLIPS["WEIGHTS"] else "covariates"
    show(f"{kind}: {name}", lambda seed, case=case: FLIPS["pvalue"](case, seed, 0, 99))
for case in SERIES["DEPENDENT"]:
    show(f"dependent rows: {case.__name__}", lambda seed, case=case: dependent(case, seed))
for case in [*SUBJECTS["METHODS"], four_older_cases]:
    show(f"subjects: {case.__name__}", lambda seed, case=case: simulated(case, seed))

if data := os.environ.get("WHEREDIFF_DATA"):
    cells = pd.read_parquet(Path(data, "spitzer/cells.parquet"))
    real = {
        "AML controls": [controls(Path(data, "aml_cytodx/fcs_info.csv"), "Label", "normal")],
        "unstimulated donors": [
            controls(Path(data, "bodenmiller_bcrxl/sample_table_bodenmiller_2012.csv"), "condition", "Ref")
        ],
        "mice of one arm": [
            [mouse.select_dtypes("float") for _, mouse in arm.groupby("mouse", observed=True)]
            for _, arm in cells.groupby("arm", observed=True)
        ],
    }
    for name, pools in real.items():
        show(f"real subjects: {name}", lambda seed, pools=pools: dealt(pools, seed))
