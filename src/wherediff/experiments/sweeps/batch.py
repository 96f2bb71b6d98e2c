"""One job's share of a sweep. It keeps what it has computed, so that a rerun computes only what is new."""

import hashlib
import json
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from wherediff import store
from wherediff.experiments.inputs import checksum
from wherediff.experiments.sweeps.parts import Measures, method_of, source_of
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import progress
from wherediff.seeds import derive

_SECONDS_BETWEEN_SAVES = 30


def run_batch(draws: list[dict[str, Any]], seed: int, kept: Path) -> dict[str, Any]:
    """Return the `scenario` (its name), the `replicate` and the `measures` of each row, as columns.

    `draws` is one of `Sweep.batches`. `kept` is the file, named after the batch, in which only this job keeps rows.
    """
    started = saved = time.perf_counter()
    content_of = cache(checksum)
    rows = []
    for draw in draws:
        content = [content_of(path) for path in source_of(draw["data"]).paths(draw["data"])]
        for scenario in draw["scenarios"]:
            causes = [scenario["name"], scenario["code"], draw["replicate"], seed, content]
            rows.append((hashlib.sha256(json.dumps(causes).encode()).hexdigest()[:32], draw, scenario))

    known = _recall(kept, {key for key, _, _ in rows})
    missing: dict[int, tuple[dict[str, Any], dict[str, Any]]] = {}
    for key, draw, scenario in rows:
        if key not in known:
            missing.setdefault(id(draw), (draw, {}))[1][key] = scenario
    try:
        for draw, scenarios in missing.values():
            for key, measures in _compute(draw, scenarios, seed):
                known[key] = measures
                if time.perf_counter() - saved > _SECONDS_BETWEEN_SAVES:
                    _keep(kept, known, seed)
                    saved = time.perf_counter()
    finally:  # one bad value should not cost the scenarios before it
        _keep(kept, known, seed)
    computed, seconds = sum(len(scenarios) for _, scenarios in missing.values()), time.perf_counter() - started
    progress.info("Computed %d rows in %.1f s, and reused %d", computed, seconds, len(rows) - computed)
    return {
        "scenario": np.array([scenario["name"] for _, _, scenario in rows], dtype=object),
        "replicate": np.array([draw["replicate"] for _, draw, _ in rows]),
        "measures": _columns([known[key] for key, _, _ in rows]),
    }


def _compute(draw: dict[str, Any], scenarios: dict[str, Any], seed: int) -> Iterator[tuple[str, Measures]]:
    """The seeds depend on the replicate alone, so that its scenarios are compared on the same random numbers."""
    data_seed, method_seed = (derive(seed, name, draw["replicate"]) for name in ("data", "method"))
    where = f"{draw['data']} with {draw['settings']}"
    try:
        samples = source_of(draw["data"]).draw(draw["data"], draw["settings"], data_seed)
        for method in sorted({scenario["method"] for scenario in scenarios.values()}):
            where = f"{method} on {draw['data']} with {draw['settings']}"
            keys = [key for key, scenario in scenarios.items() if scenario["method"] == method]
            settings = [scenarios[key]["settings"] for key in keys]
            for index, measures in method_of(method).measure(method, samples, settings, method_seed):
                yield keys[index], measures
    except InputError as error:
        raise InputError(f"{where.removesuffix(' with {}')}: {error}") from None


def _recall(kept: Path, wanted: set[str]) -> dict[str, Measures]:
    """Return all of this batch's earlier rows, and those wanted from runs with another number of batches."""
    known = _read(kept) if kept.exists() else {}
    count = kept.name.partition("-")[2]
    for other in kept.parent.glob("[0-9]*-of-*.h5"):
        if other.name.partition("-")[2] != count and not wanted <= known.keys():
            known |= {key: measures for key, measures in _read(other).items() if key in wanted}
    return known


def _read(path: Path) -> dict[str, Measures]:
    try:
        keys, columns = store.read(path).content
    except InputError as error:
        raise InputError(f"{error}. Delete it to compute its rows again") from None
    return {key: {name: column[row] for name, column in columns.items()} for row, key in enumerate(keys)}


def _keep(path: Path, known: dict[str, Measures], seed: int) -> None:
    store.write(path, (np.array(list(known), dtype=object), _columns(list(known.values()))), parameters={}, seed=seed)


def _columns(rows: list[Measures]) -> dict[str, np.ndarray]:
    names = sorted({name for row in rows for name in row})
    return {name: np.array([row.get(name, np.nan) for row in rows], dtype=np.float64) for name in names}
