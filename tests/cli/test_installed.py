"""The command in a process of its own: its start-up, a terminal, and pip's installs."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAIR = ["compare", "before.csv", "after.csv", "--out", "out"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def call(*command, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("command", [[], ["compare"], ["images"]])
def test_help_has_examples_and_loads_no_library(command):
    done = call(sys.executable, "-X", "importtime", "-m", "wherediff", *command, "--help")
    assert "examples:\n  wherediff " in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"numpy", "pandas", "rich", "numba", "matplotlib", "jinja2"}


def test_the_command_needs_no_module_that_only_unix_has(tables):
    blocked = ["fcntl", "grp", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"]
    start = f"import sys; sys.modules |= dict.fromkeys({blocked}); import wherediff.cli; sys.exit(wherediff.cli.main())"
    assert call(sys.executable, "-c", start, *PAIR).stdout.startswith("before.csv and after.csv differ in")
    assert "Where they differ" in Path("out/report.html").read_text()


def test_a_misspelt_command_gets_a_suggestion():
    done = subprocess.run([sys.executable, "-m", "wherediff", "compair"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "maybe you meant 'compare'?" in done.stderr


def test_a_terminal_sees_the_stages_and_a_closed_pipe_changes_no_status(tables):
    screen, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "wherediff", *PAIR]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as job:
        job.stdout.close()
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # which is how a terminal ends on Linux
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert job.returncode == 0
    assert b"Writing the report" in shown
    assert b"Error" not in shown


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore", *(path.name for path in ROOT.glob("LICEN[CS]E*"))):
        shutil.copy(ROOT / name, folder)
    return folder


def installed(source):
    """Return the environment in which a fresh install of `source` is the one that runs."""
    call(*PIP, "install", *OFFLINE, "--no-compile", "--target", "site", source)
    environment = {"PYTHONPATH": str(Path("site").absolute())}
    home = call(sys.executable, "-c", "import wherediff; print(wherediff.__file__)", **environment).stdout
    assert Path(home.strip()).is_relative_to(Path("site").absolute())
    return environment


def test_a_wheel_runs_where_nothing_can_be_cached(checkout, tables):
    call(*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", checkout)
    environment = installed(*Path("dist").glob("*.whl"))
    # Permission bits do not bind root, but nobody can make a folder where a file is.
    for package in Path("site/wherediff").rglob("__init__.py"):
        shutil.rmtree(package.with_name("__pycache__"), ignore_errors=True)
        package.with_name("__pycache__").touch()
    nowhere = str(Path("before.csv/cache").absolute())
    environment |= {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": "", "NUMBA_OPT": "0"}
    done = call("site/bin/wherediff", *PAIR, **environment)
    assert done.stdout.startswith("before.csv and after.csv differ in")
    assert done.stderr.count("Compiling for this machine") == 1
    assert "Where they differ" in Path("out/report.html").read_text()
    assert not list(Path().rglob("*.kernel"))


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_an_install_from_a_git_url_has_all_the_packages_files(checkout, tables):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        call(*git, *step)
    environment = installed(f"git+{checkout.as_uri()}")
    source = checkout / "src"
    assert all(Path("site", path.relative_to(source)).exists() for path in source.rglob("*"))
    done = subprocess.run(
        ["site/bin/wherediff", *PAIR, "--group", "arm"], env=os.environ | environment, capture_output=True
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
