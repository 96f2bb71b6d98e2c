"""The `wherediff` command. Nothing heavy is imported until the arguments are understood."""

import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from wherediff.cli.arguments import build_parser, complain

DRIFT, BAD_INPUT, BUG, INTERRUPTED = 1, 2, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    options = vars(build_parser().parse_args(argv))
    try:
        return _run(options, own_process=argv is None)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        print("wherediff: this is a fault in wherediff, not in your input.", file=sys.stderr)
        return BUG  # Python's own status would be 1, which a drift check would take for drift


def _run(options: dict[str, Any], own_process: bool) -> int:
    from wherediff.plumbing.runtime import collect_rarely, use_threads, without_collections

    module, _, function = options.pop("job").partition(".")
    with without_collections():
        from wherediff.cli import terminal
        from wherediff.plumbing.checks import InputError

        job, quiet = getattr(import_module(f"wherediff.jobs.{module}"), function), options.pop("quiet", False)
        if own_process:
            collect_rarely()
    try:
        with use_threads(options.pop("threads", None)), terminal.showing_progress(quiet=quiet):
            result = job(**options)
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    except MemoryError:
        complain("the data do not fit in this machine's memory; compare fewer rows or columns")
        return BAD_INPUT
    if isinstance(result, list):
        terminal.show_files(result)
        return 0
    limits = {name: options[name] for name in ("fail_above", "fail_share") if name in options}
    failures = result.gate(**limits).reasons if limits else []
    if not quiet:
        terminal.show(result, options["out"], failures)
    return DRIFT if failures else 0
