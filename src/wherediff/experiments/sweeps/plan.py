"""From a sweep's section of the config to its scenarios and batches, before anything runs."""

import difflib
import itertools
import json
import math
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from wherediff.datasets.generators import GENERATORS, defaults
from wherediff.experiments.sweeps.kinds import Kinds, fits, in_words
from wherediff.experiments.sweeps.parts import Data, Settings, method_of, only, source_of
from wherediff.plumbing.checks import InputError
from wherediff.seeds import derive
from wherediff.twosample.api import METHODS

MAX_ROWS = 200_000
#: The measures that need a generator which knows its densities.
_NEED_TRUTH = ("true_jsd", "jsd_error", "jsd_knn_error", "discrepancy_rmse", "precision", "recall")
_KNOW_TRUTH = ("crenels", "mixsim", "mixtures")
_PIXELS = {"crenels": 121, "digits": 784}
_ROW_BYTES, _VALUE_BYTES = 2000, 100
_ROWS_A_MINUTE, _MOST_MINUTES = 100_000, 230


@dataclass(frozen=True)
class Sweep:
    """A checked sweep. It holds only plain values, which Snakemake can compare from run to run.

    Attributes
    ----------
    scenarios
        By each scenario's name, its values of the grid's parameters, without those that do not concern it.
    batches
        By each batch's name, its draws. A draw has its `data`, `settings`, `replicate` and `scenarios`, and each of
        those its `name`, `method`, `settings` and the hash of its `code`.
    plot
        The measures to draw.
    """

    grid: list[str]
    scenarios: dict[str, Settings]
    batches: dict[str, list[dict[str, Any]]]
    plot: list[str]

    def files(self, batch: str) -> list[str]:
        """Return the user's files that a batch reads."""
        return sorted({path for draw in self.batches[batch] for path in source_of(draw["data"]).paths(draw["data"])})

    def megabytes(self, batch: str) -> float:
        """Estimate the memory that a batch needs for its largest generated samples."""
        return max(rows * (_ROW_BYTES + _VALUE_BYTES * width) for rows, width in map(_shape, self.batches[batch])) / 1e6

    def minutes(self, batch: str) -> float:
        """Estimate a batch's time on one core. Too low a guess costs a retry, which carries on where it stopped."""
        rows = sum(max(_shape(draw)[0], 1000) * len(draw["scenarios"]) for draw in self.batches[batch])
        return min(rows / _ROWS_A_MINUTE, _MOST_MINUTES)


def plan(section: Settings, code: Callable[..., str]) -> Sweep:
    """Check a sweep that fits the schema, and share out its work. `code(*modules)` hashes what a scenario runs."""
    grid = {name: list(map(_as_meant, values)) for name, values in section["grid"].items()}
    settings = {name: _as_meant(value) for name, value in section.get("settings", {}).items()}
    fixed = only(section, ["data", "method"]) | settings
    if twice := [name for name in grid if name in fixed]:
        raise InputError(f"{twice[0]!r} is in the grid, so it cannot also have a fixed value")
    if (rows := math.prod(map(len, grid.values())) * section["replicates"]) > MAX_ROWS:
        raise InputError(
            f"the grid and its replicates make {rows:,} rows; split it into sweeps of {MAX_ROWS:,} at most"
        )
    datas, methods = (_choices(name, fixed, grid) for name in ("data", "method"))
    _check_names([data for data in datas if isinstance(data, str)], "generator (files go in a list)", GENERATORS)
    _check_names(methods, "method", ["paper", "compare", *METHODS])
    of_data = {str(data): source_of(data).parameters(data) for data in datas}
    of_method = {method: method_of(method).parameters(method) for method in methods}
    known = dict.fromkeys(itertools.chain(["data", "method"], *of_data.values(), *of_method.values()))
    _check_names([*fixed, *grid], "parameter", known)
    for kinds in (*of_data.values(), *of_method.values()):
        _check_values({name: [value] for name, value in fixed.items()} | grid, kinds)

    hashed = cache(code)
    scenarios: dict[str, Settings] = {}
    draws: dict[str, dict[str, Any]] = {}
    for combination in itertools.product(*grid.values()):
        values = fixed | dict(zip(grid, combination, strict=True))
        data, method = values["data"], values["method"]
        drawn, applied = only(values, of_data[str(data)]), only(values, of_method[method])
        name = _name(data, drawn, method, applied)
        if name not in scenarios:
            scenarios[name] = {key: values[key] for key in grid if key in {"data", "method", *drawn, *applied}}
            source, runner = source_of(data), method_of(method)
            modules = source.__name__, *source.modules(data), runner.__name__, *runner.modules(method)
            draw = draws.setdefault(_name(data, drawn), {"data": data, "settings": drawn, "scenarios": []})
            draw["scenarios"].append({"name": name, "method": method, "settings": applied, "code": hashed(*modules)})
    batches = _batches(draws, section["replicates"], section["batches"])
    return Sweep(list(grid), scenarios, batches, _plotted(section.get("plot"), datas, methods))


def _as_meant(value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    if isinstance(value, list):
        return list(map(_as_meant, value))
    if not (isinstance(value, str) and re.fullmatch(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+", value)):
        return value
    return int(number) if (number := float(value)).is_integer() else number


def _choices(name: str, fixed: Settings, grid: Settings) -> list[Any]:
    if name not in fixed and name not in grid:
        raise InputError(f"give its {name!r}, or a list of them in the grid")
    return grid.get(name) or [fixed[name]]


def _check_names(names: Iterable[str], kind: str, known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            nearest = "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, known, 1))
            raise InputError(f"unknown {kind} {name!r}; the choices are {', '.join(known)}.{nearest}")


def _check_values(values: dict[str, list[Any]], kinds: Kinds) -> None:
    for name, kind in kinds.items():
        for value in values.get(name, ()):
            if not fits(value, kind):
                hint = " Is a comma missing?" if isinstance(value, str) and " " in value else ""
                raise InputError(f"{name!r} takes {in_words(kind)}, not {value!r}.{hint}")


def _name(*parts: Any) -> str:
    return json.dumps(parts)


def _batches(draws: dict[str, dict[str, Any]], replicates: int, count: int) -> dict[str, list[dict[str, Any]]]:
    """Deal out the replicates in turn, from a start that the data's name gives, so that new draws move no others."""
    batches: dict[str, list[dict[str, Any]]] = {}
    for name, draw in sorted(draws.items()):
        scenarios = sorted(draw["scenarios"], key=lambda scenario: scenario["name"])
        for replicate in range(replicates):
            batch = f"{(derive(0, name) + replicate) % count + 1}-of-{count}"
            batches.setdefault(batch, []).append(draw | {"scenarios": scenarios, "replicate": replicate})
    return dict(sorted(batches.items()))


def _plotted(asked: list[str] | None, datas: list[Data], methods: list[str]) -> list[str]:
    offered = [method_of(method).MEASURES for method in methods]
    has_truth = any(data in _KNOW_TRUTH for data in datas)
    known = [name for name in itertools.chain(*offered) if has_truth or name not in _NEED_TRUTH]
    _check_names(asked or (), "measure to plot", dict.fromkeys(known))
    return asked or list(dict.fromkeys(name for measures in offered for name in measures[:2]))


def _shape(draw: dict[str, Any]) -> tuple[int, int]:
    """Return the rows and about the columns that a draw generates. A bad value is left for its generator to name."""
    if not isinstance(draw["data"], str):
        return 0, 0
    settings = defaults(draw["data"]) | draw["settings"]

    def total(*names: str) -> int:
        values = [v if isinstance(v := settings.get(name), list | tuple) else [v] for name in names]
        return sum(abs(count) for count in itertools.chain(*values) if isinstance(count, int))

    return total("n_x", "n_y", "counts_x", "counts_y"), total("dimension") or _PIXELS.get(draw["data"], 3)
