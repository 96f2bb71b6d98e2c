"""A result's dated events, in plain words and on a time line."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.report.charts import PAGE_WIDTH
from wherediff.report.drawing import Drawing, Panel
from wherediff.report.regions import NO_RULE
from wherediff.report.style import SLATE
from wherediff.report.wording import joined
from wherediff.results.comparison import Comparison
from wherediff.table.outcome import WINDOWS

_MOST_TICKS = 6


@dataclass(frozen=True)
class Lane:
    """An event on the time line, where places run from 0 to 1. A bar has its window's places, and a height."""

    when: str
    what: str
    regions: list[str]
    span: tuple[float, float]
    bars: list[tuple[float, float, float]]
    ticks: list[tuple[float, str]]

    def figure(self) -> Drawing:
        drawing = Drawing(self.when, PAGE_WIDTH, 64)
        panel = Panel(drawing, 52, 2, PAGE_WIDTH - 64, 42)
        panel.axes([self, None], ["", ""])
        for left, right, height in self.bars:
            panel.box((left, right), (0, 0.85 * height), fill=SLATE, stroke="#fff", stroke_width=0.5)
        panel.band((self.span[0], max(self.span[1], self.span[0] + 0.003)))  # the briefest event still shows
        return drawing


def lines(result: Comparison) -> list[str]:
    """Return a sentence for each event."""
    return [
        f"{lane.when}: {lane.what}"
        + f" (region{'s' * (len(lane.regions) > 1)} {joined(lane.regions)})" * bool(lane.regions)
        for lane in lanes(result)
    ]


def lanes(result: Comparison) -> list[Lane]:
    if result.events.empty:
        return []
    windows, drawn = _windows(result), []
    starts, ends = _places(windows, windows.start_time), _places(windows, windows.end_time)
    for event in result.events.itertuples():
        shares = result.shares[event.region].to_numpy() if event.region >= 0 else np.zeros(len(windows))
        bars = [bar for bar in zip(starts, ends, shares / (shares.max() or 1), strict=True) if bar[2]]
        left, right = _places(windows, pd.DatetimeIndex([event.start, event.end]))
        regions = sorted(set(event.regions.split()), key=int)
        drawn.append(
            Lane(_when(event.start, event.end), _what(result, event), regions, (left, right), bars, ticks(result))
        )
    return drawn


def ticks(result: Comparison) -> list[tuple[float, str]]:
    """Return the place and the name of a few windows' starts."""
    windows, step = _windows(result), -(-len(result.sizes) // _MOST_TICKS)
    names = [level.removeprefix("week of ") for level in result.sizes]
    return list(zip(_places(windows, windows.start_time), names, strict=True))[::step]


def _windows(result: Comparison) -> pd.PeriodIndex:
    starts = [level.removeprefix("week of ").replace(" Q", "Q") for level in result.sizes]
    return pd.PeriodIndex(starts, freq=WINDOWS[result.settings["every"]][0])


def _places(windows: pd.PeriodIndex, times: pd.DatetimeIndex) -> np.ndarray:
    first, last = windows.start_time.min(), windows.end_time.max()
    return ((times - first) / (last - first)).to_numpy()


def _when(start: pd.Timestamp, end: pd.Timestamp) -> str:
    """Give the time of day only where the rows have one."""
    form = "%Y-%m-%d" if (start, end) == (start.normalize(), end.normalize()) else "%Y-%m-%d %H:%M"
    return " to ".join(dict.fromkeys(each.strftime(form) for each in (start, end)))


def _what(result: Comparison, event: pd.Series) -> str:
    if event.kind == "hole":
        return f"no row has such a time in {event.feature!r}"
    if event.kind not in ("more", "fewer"):
        return event.description
    # A shift is told from the side y of its contrast, so it fits only an excess on that side.
    region, shifts = result.regions.iloc[event.region], result.shifts
    if event.kind == "more" and region["fold_change"] > 1 and "description" in shifts:
        own = (shifts["feature"] == event.feature) & (shifts.get("side_y") == region.get("side_y"))
        if own.sum() == 1:
            return shifts["description"][own].item()
    return f"{event.kind} rows " + (f"where {event.description}" if event.description else f"of a kind with {NO_RULE}")
