"""What every script of the workflow does around its call to the library."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from wherediff import store
from wherediff.checks import InputError
from wherediff.runtime import progress, use_threads


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Keep a script to its job's threads and send its output to the job's log. Bad input ends it with one message."""
    with Path(snakemake.log[0]).open("w", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
        logging.basicConfig(stream=log, format="%(asctime)s %(message)s")
        progress.setLevel(logging.INFO)
        try:
            with use_threads(snakemake.threads):
                yield
        except InputError as error:
            print(error)
            sys.exit(f"{snakemake.rule}: {error}")
        except Exception:
            traceback.print_exc()
            raise


def load(path: store.StrPath) -> Any:
    """Return what an earlier stage saved."""
    return store.read(path).content


def save(snakemake: Any, content: Any, path: store.StrPath | None = None) -> None:
    """Store a stage's result, by default as the job's first output, with the job's `params` and its `seed` param."""
    parameters = dict(snakemake.params.items())
    store.write(path or snakemake.output[0], content, parameters=parameters, seed=parameters.get("seed"))
