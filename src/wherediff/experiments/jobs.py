"""What every script of the workflow does around its call to the library."""

import logging
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from wherediff import store
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import collect_rarely, progress, use_threads

_LARGE_BLOCK = 30 << 20


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Keep a script to its job's threads and send its output to the job's log. Bad input ends it with one message."""
    with Path(snakemake.log[0]).open("w", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
        logging.basicConfig(stream=log, format="%(asctime)s %(message)s")
        progress.setLevel(logging.INFO)
        collect_rarely()
        # Once so large a block has been freed, glibc reuses memory for smaller ones and spares their page faults.
        np.empty(_LARGE_BLOCK, np.uint8)
        started = time.perf_counter()
        try:
            with use_threads(snakemake.threads):
                yield
            print(_usage(snakemake, time.perf_counter() - started))
        except InputError as error:
            print(error)
            sys.exit(f"{snakemake.rule}: {error}")
        except Exception:
            traceback.print_exc()
            raise


def _usage(snakemake: Any, seconds: float) -> str:
    """Put what a job used beside what it asked for, since not every cluster keeps accounts."""
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    asked = ", ".join(f"{name}={snakemake.resources.get(name)}" for name in ("mem_mb", "runtime"))
    return f"{snakemake.rule} used {peak_mb:.0f} MB and {seconds:.1f} s, with threads={snakemake.threads}, {asked}"


def load(path: store.StrPath) -> Any:
    """Return what an earlier stage saved."""
    return store.read(path).content


def save(snakemake: Any, content: Any, path: store.StrPath | None = None) -> None:
    """Store a stage's result, by default as the job's first output, with the job's `params` and its `seed` param."""
    parameters = dict(snakemake.params.items())
    store.write(path or snakemake.output[0], content, parameters=parameters, seed=parameters.get("seed"))
