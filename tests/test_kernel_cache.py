"""Each run is a process of its own, on a small package whose kernel draws on several files."""

import gc
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest

from wherediff.plumbing.runtime import compiled

PACKAGE = {
    "__init__": "",
    "limits": "STEP = 100\nOFFSET = 1000\nUNUSED = 0",
    "shapes": "from collections import namedtuple\nPair = namedtuple('Pair', 'first second')",
    "deep": """
from wherediff.plumbing.runtime import subroutine
from toy.limits import STEP
@subroutine
def deep():
    return 10 + STEP
""",
    "emitted": """
from numba import extending, types
@extending.intrinsic
def emitted(_):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 10000)
""",
    "main": """
from wherediff.plumbing.runtime import compiled, subroutine
from toy import limits
from toy.deep import deep
from toy.emitted import emitted
@subroutine(fastmath={"reassoc", "nnan", "nsz"})
def helper():
    return deep() + emitted()
@compiled
def kernel(pair):
    return pair.first + helper() + limits.OFFSET
""",
}
RUN = """
import json, numba
from numba.core import event
from toy.main import kernel
from toy.shapes import Pair
{between}
with event.install_recorder("numba:compile") as compilations:
    print(json.dumps([kernel(Pair(first={first}, second=2)), bool(compilations.buffer)]))
"""
EVERY_KERNEL = """
import importlib, pathlib, wherediff
from wherediff.plumbing.kernel_cache import _digest
package = pathlib.Path(wherediff.__file__).parent
for source in sorted(package.rglob("*.py")):
    if "@compiled" in source.read_text(encoding="utf-8"):
        name = ".".join(source.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        for value in vars(importlib.import_module(name)).values():
            if getattr(getattr(value, "__code__", None), "co_qualname", "") == "compiled.<locals>.kernel":
                print(_digest(value.__wrapped__))
"""


def python(script, **environment):
    """Some settings are read only as Python starts, so a run that has any is a new interpreter."""
    program = sys.executable if environment else Path("python").absolute()
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | environment
    done = subprocess.run([program, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run(between="", first=1, **environment):
    """Return the kernel's value, and whether it had to be compiled."""
    return json.loads(python(RUN.format(between=between, first=first), **environment))


def edit(module, old, new):
    path = Path(f"toy/{module}.py")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def cached():
    return set(Path().rglob("*.kernel"))


@pytest.fixture(autouse=True)
def toy(tmp_path, monkeypatch, warm_python):
    monkeypatch.chdir(tmp_path)
    Path("python").symlink_to(warm_python)
    Path("toy").mkdir()
    for name, source in PACKAGE.items():
        Path(f"toy/{name}.py").write_text(source)


def test_a_kernel_is_compiled_again_exactly_when_something_that_it_reaches_has_changed():
    assert run() == [11111, True]
    edit("limits", "UNUSED = 0", "UNUSED = 1")
    edit("shapes", "Pair =", "# A comment\nPair =")
    assert run() == [11111, False]
    for module, old, new, value in [
        ("deep", "10 +", "20 +", 11121),
        ("limits", "STEP = 100", "STEP = 200", 11221),
        ("limits", "OFFSET = 1000", "OFFSET = 2000", 12221),
        ("emitted", "10000", "20000", 22221),
        ("shapes", "first second", "second first", 22221),
        ("main", '"nnan", ', "", 22221),
    ]:
        edit(module, old, new)
        assert run() == [value, True]


def test_an_upgrade_under_a_running_process_does_not_pass_old_code_off_as_new():
    upgrade = "import pathlib; p = pathlib.Path('toy/deep.py'); p.write_text(p.read_text().replace('10 +', '20 +'))"
    assert run(between=upgrade) == [11111, True]
    assert run() == [11121, True]


def test_two_processors_share_no_file_and_only_our_unused_files_expire():
    run()
    (used,) = cached()
    unused, foreign = used.with_name("unused.kernel"), used.with_name("other-1.py314.nbi")
    for path in (used, unused, foreign):
        path.touch()
        os.utime(path, (time.time() - 31 * 24 * 3600,) * 2)
    assert run() == [11111, False]
    assert run(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == [11111, True]
    assert len(cached() - {used}) == 1
    assert [path.exists() for path in (used, unused, foreign)] == [True, False, True]


def test_a_read_only_install_uses_the_users_cache_and_a_damaged_file_is_replaced():
    Path("toy/__pycache__").touch()  # permission bits do not bind root
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(Path("home").absolute()))
    assert run(**home) == [11111, True]
    (path,) = cached()
    whole = path.read_bytes()
    assert b"\x7fELF" in whole or sys.platform != "linux"
    for damaged in (whole[:1000], whole.replace(b"\x7fELF", b"\x7fELG")):
        path.write_bytes(damaged)
        assert run(**home) == [11111, True]
    assert run(**home) == [11111, False]


def test_processes_that_compile_other_types_at_once_each_keep_their_own_code():
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda first: run(first=first), [1, 0.5])) == [[11111, True], [11110.5, True]]
    assert [run(first=1), run(first=0.5)] == [[11111, False], [11110.5, False]]


def test_the_users_settings_and_own_cache_are_left_alone():
    Path("own.py").write_text("import numba\n@numba.njit(cache=True)\ndef own():\n    return 1")
    Path("temporary").mkdir()
    settings = {"NUMBA_CACHE_DIR": "chosen", "NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator", "TMPDIR": "temporary"}
    after = "kernel(Pair(1, 2)); assert numba.config.CACHE_DIR == 'chosen'; import own; own.own()"
    run(between=after, **settings)
    assert [path.parent for path in Path().rglob("*.nbi")] == [Path("__pycache__")]
    assert [path.parent for path in cached()] == [Path("toy/__pycache__")]
    assert not list(Path("temporary").iterdir())


def test_a_full_disk_only_costs_a_compilation():
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert [run(full), run(), run(full)] == [[11111, True]] * 3


def test_each_kind_of_argument_gets_its_own_code(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "cache")
    corner = compiled(lambda array, pair: array[0, 1] + pair[1])
    grid = np.arange(12.0).reshape(3, 4) / 3
    arrays = [grid, grid.T, grid[:, ::2], grid.astype("f4"), np.broadcast_to(grid, grid.shape)]
    for array, number in [*((array, 1) for array in arrays), (grid, 0.5)]:
        assert corner(array, (0, number)) == float(array[0, 1]) + number
    assert len(cached()) == 6


def test_every_kernel_of_the_package_has_the_same_key_in_every_process():
    first, second = (python(EVERY_KERNEL, PYTHONHASHSEED=seed).splitlines() for seed in "12")
    assert first
    assert first == second


def test_garbage_is_collected_again_after_a_kernel_fails_to_compile():
    with pytest.raises(numba.TypingError):
        compiled(lambda: object())()
    assert gc.isenabled()
