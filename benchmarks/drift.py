"""A drift check that is left on: how often it fails untouched weeks and days of real series, and what it catches.

Usage: drift.py [EVERY]. It needs WHEREDIFF_DATA. Incidents are simulated, in every EVERY-th week (default 6).
"""

import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import wherediff as wd

EVERY = int(sys.argv[1]) if len(sys.argv) > 1 else 6
FOLDER = Path(os.environ["WHEREDIFF_DATA"], "nyc_flights")


def series():
    """Yield a name, the rows, the column that breaks, and a segment."""
    weather = pd.read_parquet(FOLDER / "weather.parquet")
    yield (
        "weather",
        weather[["time_hour", "origin", "temp", "dewp", "pressure", "wind_speed"]],
        "dewp",
        "origin == 'EWR'",
    )
    flights = pd.read_parquet(FOLDER / "flights.parquet").query("origin == 'LGA'")
    yield (
        "flights",
        flights[["time_hour", "tailnum", "carrier", "air_time", "dep_delay"]],
        "air_time",
        "carrier == 'AA'",
    )


def incidents(week, day, column, segment):
    values = week[column].astype(float)
    for name, rows, value in [
        ("a day of gaps", day == 3, np.nan),
        ("half a day of -999", (day == 3) & (week["time_hour"].dt.hour >= 12), -999),
        ("stuck for two days", day.between(2, 3), values.dropna().iloc[0]),
        ("60 times larger in a segment", week.eval(segment), 60 * values),
    ]:
        yield name, week.assign(**{column: values.mask(rows, value)})
    yield "a day loaded twice", pd.concat([week, week[day == 3]])
    yield "a day missing", week[day != 3]


def reasons(history, latest):
    return wd.compare(history, latest).gate(fail_share=0.01).reasons


for name, rows, column, segment in series():
    rows = rows.assign(time_hour=pd.to_datetime(rows["time_hour"])).sort_values("time_hour", kind="stable")
    day = (rows["time_hour"].dt.tz_localize(None) - pd.Timestamp("2013-01-07")).dt.days
    failed = defaultdict(list)
    for number, start in enumerate(range(28, day.max() - 6, 7)):
        history, week = rows[day.between(start - 28, start - 1)], rows[day.between(start, start + 6)]
        failed["untouched week"].append(bool(untouched := reasons(history, week)))
        one = start + number % 7
        failed["untouched day"].append(bool(reasons(rows[day.between(one - 28, one - 1)], rows[day == one])))
        for incident, broken in (
            incidents(week, day[week.index] - start, column, segment) if number % EVERY == 0 else ()
        ):
            failed[incident].append(reasons(history, broken) not in ([], untouched))
    for case, outcomes in failed.items():
        print(f"{name:8} {case:30} {sum(outcomes):3} of {len(outcomes)} fail", flush=True)
