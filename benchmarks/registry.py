"""The list of cases, and the simulated inputs that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

type Job = Callable[[], object]


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    build: Callable[[Path], Job]  # makes the input, which is not timed, and returns the job
    peer: str = ""  # runs the same job as our case of this name
    times: int = 1  # how often the job must run to do the whole case
    work: tuple[float, str] | None = None  # an amount, and the unit of its rate in billions
    has_files: bool = False


CASES: list[Case] = []


def add(*arguments, **options) -> None:
    CASES.append(Case(*arguments, **options))


def samples(n_x: int, n_y: int, d: int, shape: str = "full rank") -> tuple[np.ndarray, np.ndarray]:
    """Simulated: 2% of y, or at least 30 rows, form a population that x lacks."""
    rng = np.random.default_rng(2027)
    rows = rng.standard_normal((n_x + n_y, d))
    planted = max(30, n_y // 50)
    rows[-planted:] = 1.2 + 0.3 * rows[-planted:]
    if shape == "clustered":
        rows[:-planted] += rng.normal(0, 3, (12, d))[rng.integers(12, size=len(rows) - planted)]
    if shape == "duplicates":
        rows = rows.round()
    return rows[:n_x], rows[n_x:]


def label(n_x: int, n_y: int, d: int, shape: str = "full rank") -> str:
    return f"{n_x:,} + {n_y:,}, d = {d:,}" + ("" if shape == "full rank" else f", {shape}")


def scenes(size: int) -> tuple[np.ndarray, np.ndarray]:
    from wherediff.datasets.scenes import simulate

    pair = simulate(size=size)
    return pair.before, pair.after


def cohort(subjects: int, cells: int):
    from wherediff.datasets.cytometry import SimulatedCohort

    affected = 43 if subjects == 359 else subjects // 2
    return SimulatedCohort(healthy=subjects - affected, affected=affected, cells=cells, blast_share=0.005)
