"""What the command prints. Users' text reaches rich only as `Text`, which it never reads as markup."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import singledispatch
from pathlib import Path

from numba.core import event
from rich.console import Console, RenderableType
from rich.status import Status
from rich.table import Column, Table
from rich.text import Text

from wherediff.jobs.applying import Applied
from wherediff.plumbing.runtime import progress
from wherediff.report import cohort_wording, events, image_wording, tensor_wording, usual, wording
from wherediff.report.regions import NO_RULE, regions_of, shifts, usual_of
from wherediff.report.text import printable
from wherediff.results.base import Result
from wherediff.results.cohort import CohortComparison
from wherediff.results.comparison import Comparison
from wherediff.results.images import ImageComparison
from wherediff.results.located import Located
from wherediff.results.tensors import TensorComparison

_MOST_LINES = 12
_MOST_REGIONS = 20
_MOST_APPLIED = 6
_MOST_USUAL = 5


class _Stages(logging.Handler):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status = status

    def emit(self, record: logging.LogRecord) -> None:
        self.status.update(_text(record.getMessage()))


class _FirstCompilation(event.Listener):
    """Say once that code is being compiled. numba calls this only for code that is not in its cache."""

    def __init__(self, console: Console) -> None:
        self.unsaid = [_text("Compiling for this machine. Later runs reuse the result, if it can be cached.", "dim")]
        self.console = console

    def on_start(self, _: event.Event) -> None:
        unsaid, self.unsaid = self.unsaid, []
        for notice in unsaid:
            self.console.print(notice, soft_wrap=True)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def showing_progress(*, quiet: bool) -> Iterator[None]:
    """Say once if code is being compiled, and on a terminal show each stage on a line that then vanishes."""
    console = Console(stderr=True, quiet=quiet)
    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:compile", _FirstCompilation(console)))
        if sys.stderr.isatty():
            stages = _Stages(stack.enter_context(console.status("Starting", spinner="line")))
            stack.callback(progress.setLevel, progress.level)
            stack.callback(progress.removeHandler, stages)
            progress.setLevel(logging.INFO)
            progress.addHandler(stages)
        yield


def show_files(files: Iterable[Path]) -> None:
    print(*(printable(f"Wrote {file}") for file in files), sep="\n")


def show(result: Result | Applied, out: str, failures: Sequence[str]) -> None:
    """Print a result, where its report is, and why it fails the drift check if it does."""
    console = Console(width=None if sys.stdout.isatty() else 10_000)  # a log keeps each statement on one line
    with console.capture() as captured:
        for part in _parts(result):
            console.print(part)
        title, file = ("All shares", "shares.csv") if isinstance(result, Applied) else ("Report", "report.html")
        console.print(_text(f"{title}: {Path(out, file)}"), soft_wrap=True)
        for reason in failures[:_MOST_LINES]:
            console.print(_text(f"Drift check failed: {reason}.", "bold"))
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    try:
        print(text.encode(console.encoding, "backslashreplace").decode(console.encoding), flush=True)
    except BrokenPipeError:  # as after `| head`: the job ran, and its exit status must say so
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@singledispatch
def _parts(result: Result | Applied) -> Iterator[RenderableType]:
    raise TypeError(f"a {type(result).__name__} cannot be shown")


@_parts.register
def _comparison(result: Comparison) -> Iterator[RenderableType]:
    yield from (_text(line, "bold") for line in [wording.headline(result), *wording.alerts(result)])
    yield from map(_text, wording.explanation(result, wording.gist(result)))
    yield from map(_text, [wording.pvalue_statement(result), wording.effect(result), ""])
    yield from _listing("Events", events.lines(result))
    yield from ("",) * bool(len(result.events))
    yield from _region_lines(result)
    yield from _usual_lines(result)
    yield from map(_text, [wording.compared(result), *filter(None, [wording.procedure(result)])])
    yield from _closing(wording.left_out(result), wording.notes(result), wording.scope(result))


@_parts.register
def _cohort(result: CohortComparison) -> Iterator[RenderableType]:
    result = cohort_wording.named(result)
    yield from (_text(line, "bold") for line in [wording.headline(result), *wording.alerts(result)])
    yield from map(_text, wording.explanation(result, cohort_wording.gist(result)))
    yield from map(_text, [cohort_wording.pvalue_statement(result), ""])
    # `shifts` is left out, since the markers' shifts across subjects, below, say more.
    yield from _region_lines(replace(result, shifts=result.shifts[:0]))
    described = [region for region in regions_of(result) if region.rule and region.makeup]
    yield from _listing("The regions are", [f"{region.number}: {'; '.join(region.makeup)}" for region in described])
    for title, lines in cohort_wording.findings(result).items():
        yield from _listing(title, lines)
    yield from _usual_lines(result, cohort_wording.usual_scope(result))
    yield _text(cohort_wording.compared(result))
    yield from _closing(wording.left_out(result), result.settings["notes"], cohort_wording.scope(result))


@_parts.register
def _applied(applied: Applied) -> Iterator[RenderableType]:
    regions, shares = applied.result.regions[:_MOST_APPLIED], applied.shares[: 2 * _MOST_REGIONS]
    titles = ["Rows", *(f"Region {number}" for number in regions["region"])]
    table = Table(
        Column("File", overflow="fold"), *(Column(each, justify="right") for each in titles), box=None, pad_edge=False
    )
    for file, size, *own in shares.itertuples(index=False):
        table.add_row(
            *map(_text, [file, f"{size:,}", *(wording.percent(each) if size else "" for each in own[: len(regions)])])
        )
    yield from (table, "")
    yield from _listing("Regions", [f"{row.region}: {row.description or NO_RULE}" for row in regions.itertuples()])


@_parts.register
def _images(result: ImageComparison) -> Iterator[RenderableType]:
    yield _text(image_wording.headline(result), "bold")
    yield from map(_text, [*image_wording.details(result), ""])


@_parts.register
def _tensors(result: TensorComparison) -> Iterator[RenderableType]:
    yield from (_text(line, "bold") for line in [tensor_wording.headline(result), *tensor_wording.alerts(result)])
    yield from map(_text, [tensor_wording.gist(result), tensor_wording.pvalue_statement(result), ""])
    yield from _listing("Regions", map(str, tensor_wording.regions(result)))
    yield from map(_text, [*tensor_wording.kernels(result), tensor_wording.compared(result)])
    yield from _closing(tensor_wording.left_out(result), result.settings["notes"], tensor_wording.SCOPE)


def _closing(left_out: list[tuple[str, str]], notes: list[str], scope: str) -> Iterator[RenderableType]:
    yield from _listing("Left out", map(": ".join, left_out))
    yield from _listing("Notes", notes)
    yield from (_text(scope, "dim"), "")


def _region_lines(result: Located) -> Iterator[RenderableType]:
    """Yield the shifted columns, and a line for each of the leading regions."""
    yield from _listing("Shifts", shifts(result))
    found = regions_of(result)
    if not found:
        return
    names = {"x": "the others", "y": "those"} if "sides" in result.settings else wording.brief(found[0].names, 16)
    titles = ["Region", "Commoner in", "Times", "95% interval", f"Of {names['x']}", f"Of {names['y']}", "p", "Rule"]
    justified = (Column(_text(title), justify="left" if title in titles[1::6] else "right") for title in titles)
    table = Table(*justified, box=None, pad_edge=False)
    table.columns[-1].overflow = "fold"
    for region in found[:_MOST_REGIONS]:
        order = "yx" if "sides" in result.settings and region.enriched == "x" else "xy"
        rule = f"{region.rule} [{region.rule_numbers}]" if region.rule_numbers else region.rule
        entries = [
            str(region.number),
            region.commoner_in if "sides" in result.settings else names[region.enriched],
            region.times,
            region.interval,
            *(wording.percent(region.shares[side]) for side in order),
            wording.pvalue(region.pvalue),
            rule or "; ".join([NO_RULE, *region.makeup]),
        ]
        table.add_row(*map(_text, entries))
    yield from ("",) * bool(len(result.shifts))
    yield table
    if len(found) > _MOST_REGIONS:
        yield _text(f"and {len(found) - _MOST_REGIONS:,} more, in regions.csv")
    for region in found[:_MOST_REGIONS]:
        if effect := usual.as_one(region.row.design_effect, result.settings.get("noun", "row")):
            yield _text(f"In region {region.number}, {effect}, and it stands out all the same.")
    yield ""


def _usual_lines(result: Located, *remarks: str) -> Iterator[RenderableType]:
    """Yield the leading usual differences, dimmed and without the numbers and p-values that findings have."""
    if places := usual_of(result):
        lines = [usual.line(place, result.settings.get("noun", "row")) for place in places[:_MOST_USUAL]]
        lines += [f"and {len(places) - len(lines):,} more, in usual.csv"] * (len(places) > len(lines))
        yield _text(f"{usual.title(result)}:", "dim")
        yield from (_text(f"  {line}", "dim") for line in [*lines, *remarks])
        yield ""


def _listing(title: str, lines: Iterable[str]) -> Iterator[Text]:
    """Yield the first few lines under a title, or nothing if there are none."""
    lines = list(lines)
    if lines:
        yield _text(f"{title}:")
        yield from (_text(f"  {line}") for line in lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield _text(f"  and {len(lines) - _MOST_LINES:,} more")


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
