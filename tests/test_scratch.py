import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wherediff.plumbing.scratch import replacing, scratch_folder

fcntl = pytest.importorskip("fcntl")

WRITER = """
import sys
from wherediff.plumbing.scratch import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("slow")
    print(flush=True)
    input()
"""


def writer(path):
    """Return a process that is halfway through writing `path`, and finishes when it is sent a line."""
    process = subprocess.Popen([sys.executable, "-c", WRITER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"\n"
    return process


def write(path, text="quick"):
    with replacing(path) as scratch:
        scratch.write_text(text)


def test_a_killed_writers_files_are_cleared_and_a_live_ones_are_not(tmp_path):
    (tmp_path / ".partial.download").mkdir()
    with writer(tmp_path / "alive") as alive, writer(tmp_path / "killed") as killed:
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.iterdir())) == 3
        write(tmp_path / "other")
        alive.communicate(b"\n")
    assert (alive.returncode, (tmp_path / "alive").read_text()) == (0, "slow")
    assert {path.name for path in tmp_path.iterdir()} == {"alive", "other", ".partial.download"}


@pytest.mark.parametrize("doubt", ["another machine", "no locks"])
def test_where_no_lock_can_tell_a_folder_goes_only_after_a_day(tmp_path, monkeypatch, doubt):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "no locks")

    with writer(tmp_path / "killed") as killed:
        killed.kill()
    if doubt == "no locks":
        monkeypatch.setattr(fcntl, "flock", unsupported)
    else:
        monkeypatch.setattr("socket.gethostname", lambda: "another machine")
    (left,) = tmp_path.iterdir()
    for aged in (left, left / "killed"):
        write(tmp_path / "other")
        assert left.exists()
        os.utime(aged, (time.time() - 25 * 3600,) * 2)
    write(tmp_path / "other")
    assert not left.exists()


def test_writers_side_by_side_never_clear_each_other(tmp_path):
    def use(number):
        with scratch_folder(tmp_path) as folder:
            (folder / "file").write_text(str(number))
            time.sleep(0)
            return int((folder / "file").read_text())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(use, range(300))) == list(range(300))
    assert not list(tmp_path.iterdir())
