"""On the first run ever, a second process compiles the kernels of the later steps while this one does the earlier.

Numba compiles one kernel at a time in a process. The two meet in the kernels' cache, so if the second is late or
fails, the first compiles as it would have.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numba.core import event

from wherediff.discrepancy import estimate_discrepancy
from wherediff.field.graph import Graph
from wherediff.field.likeness import Likeness
from wherediff.field.terms import Terms
from wherediff.field.trees import Booster
from wherediff.landscape import Landscape
from wherediff.space.combinations import Term
from wherediff.space.tiling import Resolution, Tiling


class _Understudy(event.Listener):
    """Starts the rehearsal as soon as anything has to be compiled."""

    def __init__(self) -> None:
        self.started = False
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: event.Event) -> None:
        if not self.started:
            self.started, nothing = True, subprocess.DEVNULL
            command = [sys.executable, "-P", "-c", f"from {__name__} import rehearse; rehearse()"]
            with suppress(OSError):
                self.process = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def rehearsing(threads: int) -> Iterator[None]:
    """The second process ends with the block. There is none on one thread, or inside a program that embeds Python."""
    if threads == 1 or not Path(sys.executable or "").name.lower().startswith("python"):
        yield
        return
    understudy = _Understudy()
    try:
        with event.install_listener("numba:compile", understudy):
            yield
    finally:
        if understudy.process:
            understudy.process.kill()
            understudy.process.wait()


def rehearse() -> None:
    """Run the later kernels on a few rows. The neighbour search comes last, by when the first process has cached it."""
    rows = np.arange(40)
    in_y, line = rows >= 20, rows[:, None].astype(np.float32)
    terms = Terms([Term(0)], np.ones(1, bool), [rows[1:] - 0.5], rows[None].astype(np.uint16), np.array([0, 41]))
    Likeness(in_y, in_y, rows < 0).best_box(terms, rows[:1])
    Booster(terms, in_y, np.ones(len(rows)), np.zeros(len(rows)), rows).grow(1)
    ring = (rows[:, None] + rows[:3]).astype(np.int32) % len(rows)
    graph = Graph.of(Tiling(None, line, rows, [Resolution(rows, ring)]))
    next(graph.communities())
    Landscape(graph.diffuse(line, 1), graph.neighbours)
    estimate_discrepancy(line[in_y], line[~in_y], threads=1)
