"""Each run is a process of its own, on a small package whose kernel draws on several files."""

import gc
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numba
import pytest

from wherediff.runtime import compiled

PACKAGE = {
    "__init__": "",
    "limits": "STEP = 100\nOFFSET = 1000\nUNUSED = 0",
    "shapes": "from collections import namedtuple\nPair = namedtuple('Pair', 'first second')",
    "deep": """
from wherediff.runtime import compiled
from toy.limits import STEP
@compiled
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
from wherediff.runtime import compiled
from toy import limits
from toy.deep import deep
from toy.emitted import emitted
@compiled(fastmath={"reassoc", "nnan", "nsz"})
def helper():
    return deep() + emitted()
@compiled
def kernel(pair):
    return pair.first + helper() + limits.OFFSET
""",
}
RUN = """
from toy.main import kernel
from toy.shapes import Pair
{between}
print([kernel(Pair(first=1, second=2)), len(kernel.stats.cache_misses)])
"""
EVERY_KERNEL = """
import importlib, pathlib, numba, wherediff
from numba.core.registry import cpu_target
package = pathlib.Path(wherediff.__file__).parent
for source in sorted(package.rglob("*.py")):
    if "@compiled" in source.read_text(encoding="utf-8"):
        name = ".".join(source.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        for value in vars(importlib.import_module(name)).values():
            if numba.extending.is_jitted(value):
                print(value._cache._path((), cpu_target.target_context.codegen()))
"""


def python(script, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | environment
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run(between="", **environment):
    """Return the kernel's value, and whether it had to be compiled."""
    return json.loads(python(RUN.format(between=between), **environment))


def edit(module, old, new):
    path = Path(f"toy/{module}.py")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def cached():
    return set(Path().rglob("*.kernel"))


@pytest.fixture(autouse=True)
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("toy").mkdir()
    for name, source in PACKAGE.items():
        Path(f"toy/{name}.py").write_text(source)


def test_a_kernel_is_compiled_again_exactly_when_something_that_it_reaches_has_changed():
    assert run() == [11111, True]
    edit("limits", "UNUSED = 0", "UNUSED = 1")
    edit("deep", "@compiled", "# A comment\n@compiled")
    assert run() == [11111, False]
    for module, old, new, value in [
        ("deep", "10 +", "20 +", 11121),
        ("limits", "STEP = 100", "STEP = 200", 11221),
        ("limits", "OFFSET = 1000", "OFFSET = 2000", 12221),
        ("emitted", "10000", "20000", 22221),
        ("shapes", "first second", "second first", 22221),
    ]:
        edit(module, old, new)
        assert run() == [value, True]


def test_an_upgrade_under_a_running_process_does_not_pass_old_code_off_as_new():
    upgrade = "import pathlib; p = pathlib.Path('toy/deep.py'); p.write_text(p.read_text().replace('10 +', '20 +'))"
    assert run(between=upgrade) == [11111, True]
    assert run() == [11121, True]


def test_two_processors_share_no_file_and_only_our_unused_files_expire():
    run()
    first = cached()
    foreign = Path("toy/__pycache__/other-1.py311.nbi")
    foreign.touch()
    for path in (*first, foreign):
        os.utime(path, (time.time() - 31 * 24 * 3600,) * 2)
    assert run() == [11111, False]
    assert run(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == [11111, True]
    assert len(cached() - first) == len(first) == 3
    assert [path.name.partition(".")[0] for path in cached() & first] == ["kernel"]
    assert foreign.exists()


def test_a_read_only_install_uses_the_users_cache_and_a_damaged_file_is_replaced():
    Path("toy/__pycache__").touch()  # permission bits do not bind root
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(Path("home").absolute()))
    assert run(**home) == [11111, True]
    for path in cached():
        path.write_bytes(path.read_bytes()[:1000])
    assert [run(**home), run(**home)] == [[11111, True], [11111, False]]


def test_every_kernel_of_the_package_has_the_same_key_in_every_process():
    first, second = (python(EVERY_KERNEL, PYTHONHASHSEED=seed).splitlines() for seed in "12")
    assert first
    assert first == second


def test_garbage_is_collected_again_after_a_kernel_fails_to_compile():
    with pytest.raises(numba.TypingError):
        compiled(lambda: object())()
    assert gc.isenabled()
