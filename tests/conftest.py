import gc
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


#: Long tests are those on real data, the simulations of false alarms, and the runs of the workflow and experiments.
SIMULATIONS = re.compile(r"^test_level|_(the|its|their)_level|false_alarm|rarely|seldom")
RUNS = {"workflow", "experiments"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Start with the slowest files and end with the quickest, so that parallel workers finish together."""
    turn = {"workflow": -2, "cli": -1, "readers": 1, "datasets": 2}
    items.sort(key=lambda item: turn.get(item.path.parent.name, 0))
    for item in items:
        if "real_data" in item.fixturenames or SIMULATIONS.search(item.originalname) or item.path.parent.name in RUNS:
            item.add_marker(pytest.mark.long)


def pytest_collection_finish():
    """Spare the garbage collector the libraries and the collected tests, which it would search again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which the repository does not hold."""
    if not os.environ.get("WHEREDIFF_DATA"):
        pytest.skip("WHEREDIFF_DATA is not set")
    return Path(os.environ["WHEREDIFF_DATA"])


@pytest.fixture(scope="session")
def warm_python():
    """A program to call in place of `sys.executable`, which has the large libraries imported already."""
    pytest.importorskip("resource", reason="needs Unix")
    script = Path(__file__).with_name("warm_python.py")
    with TemporaryDirectory() as folder:  # whose name is short enough for a socket
        address, launcher = Path(folder, "socket"), Path(folder, "python")
        launcher.write_text(
            f'#!/bin/sh\nexec {shlex.join(map(str, [sys.executable, "-S", script, "run", address]))} "$@"'
        )
        launcher.chmod(0o700)
        command = [sys.executable, script, "serve", address, launcher]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"listening\n"
            yield launcher
