"""The stages of a long call, shown in a notebook on one line that then vanishes."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from wherediff.plumbing.runtime import progress

#: The seconds between updates of the line. A call that ends sooner shows nothing.
_INTERVAL = 0.5


class _Line(logging.Handler):
    """The latest stage. A thread shows it, so that one long stage appears and a thousand short ones do not flood."""

    stage = "Working"

    def emit(self, record: logging.LogRecord) -> None:
        self.stage = record.getMessage()

    def show_until(self, done: Event) -> None:
        output = None
        while not done.wait(_INTERVAL):
            output = output or sys.modules["IPython.display"].display({}, raw=True, display_id=True)
            output.update({"text/plain": f"{self.stage}\N{HORIZONTAL ELLIPSIS}"}, raw=True)
        if output:
            output.update({"text/plain": ""}, raw=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Wrap a public function. Outside a notebook, or where the stages already have a listener, this does nothing."""
    if not {"ipykernel", "IPython.display"} <= sys.modules.keys() or progress.isEnabledFor(logging.INFO):
        yield
        return
    line, done, level, propagate = _Line(), Event(), progress.level, progress.propagate
    progress.addHandler(line)
    progress.setLevel(logging.INFO)
    progress.propagate = False  # or the handler of `logging.basicConfig` would print every stage
    (thread := Thread(target=line.show_until, args=[done])).start()
    try:
        yield
    finally:
        done.set()
        progress.removeHandler(line)
        progress.setLevel(level)
        progress.propagate = propagate
        thread.join()
