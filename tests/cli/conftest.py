import json
from pathlib import Path
from typing import NamedTuple

import pytest

from wherediff.cli import main
from wherediff.datasets.example import example_tables


class Run(NamedTuple):
    status: int
    out: str
    errors: list[str]

    @property
    def summary(self):
        assert self.status in (0, 1), self.errors
        return json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """Simulated tables of 300 rows a sample, saved in the working folder as before.csv, after.csv and trial.csv."""
    monkeypatch.chdir(tmp_path)
    cells = {name: table for name, table in example_tables().items() if "cell_id" in table}
    made = {name: table[table["cell_id"] < 300].reset_index(drop=True) for name, table in cells.items()}
    made["after"].loc[:39, ["CD3", "CD19"]] += 9
    for name, table in made.items():
        table.to_csv(f"{name}.csv", index=False)
    return made


@pytest.fixture
def run(tables, capsys, monkeypatch):
    """Run the command in this process. Drawing the five plots takes most of a small run, so it is on request."""

    def command(*arguments, out="out", plots=False):
        with monkeypatch.context() as patch:
            if not plots:
                patch.setattr("wherediff.report.five_plots._svg", lambda draw: "")
            try:
                status = main([*map(str, arguments), "--out", out])
            except SystemExit as stop:
                status = stop.code
        printed = capsys.readouterr()
        return Run(status, printed.out, [line for line in printed.err.splitlines() if not line.startswith("Compiling")])

    return command
