"""Files that appear whole or not at all, and the hidden folders in which they are made.

A process holds a lock on its scratch folder. The system releases it however the process ends, so a folder without one
is a killed run's, and the next writer clears it.
"""

import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_NAME = re.compile(r"\.partial\.(?P<host>[0-9a-f]{8})\.[0-9a-f]{8}")
#: Where no lock can tell whether a writer lives, it is taken for dead after this many seconds without a write.
_PATIENCE = 24 * 3600


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path near `path`, and rename it over `path` only if the block succeeds."""
    target = Path(path)
    with scratch_folder(target.parent) as folder:
        scratch = folder / target.name
        yield scratch
        flush_to_disk(scratch)
        scratch.replace(target)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder in `parent`, which lasts as long as the block. Those of killed runs go first."""
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    with ExitStack() as stack:
        while True:  # another writer may clear the folder in the instant before it is locked
            folder = parent / f".partial.{_host()}.{secrets.token_hex(4)}"
            folder.mkdir()
            stack.enter_context(locked(folder))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            if folder.is_dir():
                break
        yield folder


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a folder's lock, and yield whether the system has locks. Without `wait`, raise if it is taken."""
    with ExitStack() as stack:
        try:
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except BlockingIOError:
            raise
        except ImportError, OSError:
            held = False
        yield held


def flush_to_disk(path: Path) -> None:
    """Wait for a file's bytes. Some file systems report a full disk only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _host() -> str:
    return f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"


def _clear_abandoned(parent: Path) -> None:
    for folder in parent.glob(".partial.*"):
        if name := _NAME.fullmatch(folder.name):
            with suppress(OSError), locked(folder, wait=False) as held:
                # A shared file system need not show one machine's locks to another.
                if (held and name["host"] == _host()) or _seconds_idle(folder) > _PATIENCE:
                    shutil.rmtree(folder)


def _seconds_idle(folder: Path) -> float:
    return time.time() - max(path.stat().st_mtime for path in (folder, *folder.rglob("*")))
