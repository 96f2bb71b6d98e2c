"""A cohort's charts with a row or a column a marker."""

import numpy as np
import pandas as pd

from wherediff.report import cohort_wording, wording
from wherediff.report.drawing import LETTER, LEVELS, SIDES, Drawing, Panel, diverging
from wherediff.report.regions import Region
from wherediff.report.scales import Scale
from wherediff.report.style import FAINT, INK, SOFT, X_COLOUR, Y_COLOUR
from wherediff.results.cohort import CohortComparison

_MOST_LINES = 24
_MOST_COLUMNS = 48
_MOST_ROWS = 40
_LONGEST = 30


def shifts_figure(result: CohortComparison) -> Drawing:
    """The leading markers' shifts with their intervals, in standard deviations. A significant one is solid."""
    table = result.features.dropna(subset="shift")[:_MOST_LINES]
    names = cohort_wording.marker_names(table)
    if "side_y" in table:
        names = [f"{name}, in {side}" for name, side in zip(names, table["side_y"], strict=True)]
    unit = (table["shift_sd"] / table["shift"].where(table["shift"] != 0)).fillna(0)
    middle = table["shift_sd"].to_numpy()
    low, high = ((table[end] * unit).fillna(table["shift_sd"]).to_numpy() for end in ("shift_low", "shift_high"))
    scale = Scale.around(np.concatenate([[0], low, high]))
    left = 16 + LETTER * min(_LONGEST, max(map(len, names)))
    drawing = Drawing("Each marker's shift", left + 560, 18 * len(table) + 62)
    panel = Panel(drawing, left, 20, 480, 18 * len(table))
    panel.axes([scale, None], [f"{cohort_wording.shift_meaning(result)}, in standard deviations", ""])
    drawing.line(panel.at(scale.place(0), 0), panel.at(scale.place(0), 1), SOFT)
    drawing.text(left + 550, 13, "adjusted p", "end", bold=True)
    for index, (name, pvalue) in enumerate(zip(names, table["pvalue"], strict=True)):
        up, clear = 1 - (index + 0.5) / len(table), pvalue <= result.settings["alpha"]
        colour = (Y_COLOUR if middle[index] > 0 else X_COLOUR) if clear else SOFT
        start, (x, y), end = (panel.at(float(scale.place(each[index])), up) for each in (low, middle, high))
        drawing.line(start, end, colour if clear else FAINT, 2)
        drawing.add("rect", x=x - 4, y=y - 4, width=8, height=8, fill=colour if clear else "#fff", stroke=colour)
        drawing.text(left - 6, y + 4, name, "end", bold=clear, most=_LONGEST)
        drawing.text(left + 550, y + 4, wording.pvalue(pvalue), "end")
    return drawing


def signatures_figure(result: CohortComparison, regions: list[Region]) -> Drawing:
    """The heat map of regions by markers."""
    table = result.signatures.assign(marker=cohort_wording.marker_names(result.signatures))
    values = table.pivot_table("shift_sd", "region", "marker", sort=False)[:_MOST_ROWS]
    values = values[values.abs().max().nlargest(_MOST_COLUMNS).index]
    values = values.iloc[:, np.lexsort((-values.max(), values.to_numpy().argmax(axis=0)))]
    values.index = [f"{number}: more in {regions[number].commoner_in}" for number in values.index]
    return _heat_map("Regions by markers", values, None, "standard deviations from the rest")


def state_figure(result: CohortComparison) -> Drawing:
    """The heat map of shifts, types by markers, with a dot on the significant ones."""
    table = result.state.assign(marker=cohort_wording.marker_names(result.state))
    types, markers = table["type"].unique()[:_MOST_ROWS], table["marker"].unique()[:_MOST_COLUMNS]
    table = table[table["marker"].isin(markers)].drop_duplicates(["type", "marker"]).set_index(["type", "marker"])
    values, pvalues = (table[name].unstack().reindex(index=types, columns=markers) for name in ("shift_sd", "pvalue"))
    label = f"{cohort_wording.shift_meaning(result)}, in standard deviations"
    return _heat_map("Shifts within types", values, (pvalues <= result.settings["alpha"]).to_numpy(), label)


def _heat_map(title: str, values: pd.DataFrame, marked: np.ndarray | None, label: str) -> Drawing:
    side, numbers = float(np.clip(820 // values.shape[1], 17, 24)), values.to_numpy(float)
    left, top = (14 + LETTER * min(_LONGEST, max(map(len, names))) for names in (values.index, values.columns))
    top, ends = top + 2 * LETTER, LEVELS if marked is None else SIDES
    reach = float(np.clip(np.ceil(2 * np.nanmax(np.abs(numbers))) / 2, 0.5, 3))
    width = left + max(side * values.shape[1] + 10, 190 + LETTER * min(len(label), 80))
    drawing = Drawing(title, width, top + side * len(values) + 46)
    for column, name in enumerate(values.columns):
        drawing.text(left + side * (column + 0.5) + 4, top - 5, name, "start", turn=-90, most=_LONGEST)
    for row, name in enumerate(values.index):
        drawing.text(left - 6, top + side * (row + 0.5) + 4, name, "end", most=_LONGEST)
    for row, column in zip(*np.nonzero(np.isfinite(numbers)), strict=True):
        x, y, value = left + side * column, top + side * row, numbers[row, column]
        tip = f"{values.index[row]}, {values.columns[column]}: {value:+.2f}"
        drawing.add("rect", tip=tip, x=x, y=y, width=side - 1, height=side - 1, fill=diverging(value / reach, ends))
        if marked is not None and marked[row, column]:
            drawing.add("rect", x=x + side / 2 - 3, y=y + side / 2 - 3, width=5, height=5, rx=2.5, fill=INK)
    drawing.colour_bar(left, top + side * len(values) + 14, reach, label, ends)
    return drawing
