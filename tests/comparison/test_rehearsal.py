import gc
import subprocess
import sys

import numba
import pytest

from wherediff.comparison import rehearsal
from wherediff.runtime import compiled

REHEARSED = """
import sys, numba, numpy as np, wherediff as wd
from wherediff.comparison.rehearsal import rehearse

def compiled():
    later = tuple(f"wherediff.{name}." for name in ("field", "landscape", "discrepancy"))
    values = [each for name, module in sys.modules.items() if name.startswith(later) for each in vars(module).values()]
    return {(value, kinds) for value in values if numba.extending.is_jitted(value) for kinds in value.signatures}

rehearse()
before = compiled()
x, y = np.random.default_rng(0).normal(size=(2, 300, 4))
y[:40] += 4
assert len(wd.compare(x, y).regions)
assert compiled() == before and len(before) > 10, compiled() - before
"""


def test_the_rehearsal_has_every_kernel_of_the_later_steps():
    done = subprocess.run([sys.executable, "-c", REHEARSED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("threads", "compiles", "processes"), [(2, 2, 1), (2, 0, 0), (1, 2, 0)])
def test_one_process_starts_if_there_is_code_to_compile_and_a_thread_to_spare(
    monkeypatch, threads, compiles, processes
):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    with rehearsal.rehearsing(threads):
        for _ in range(compiles):
            numba.njit(lambda: 0)()
    assert [process.poll() is not None for process in started] == [True] * processes


def test_garbage_is_collected_again_after_a_kernel_fails_to_compile():
    with pytest.raises(numba.TypingError):
        compiled(lambda: object())()
    assert gc.isenabled()
