"""A result's regions in plain words, each between the two sides of its own contrast."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wherediff.design.outcome import THE_REST
from wherediff.report.wording import counted, joined, names_of, percent, ratio
from wherediff.results.comparison import Comparison
from wherediff.results.located import Located

#: Of a region with less stability, the page says so.
_STEADY = 0.75
NO_RULE = "no short rule"
#: Later regions are in the table and on the map only, which bounds the page's size.
MOST_CHARTED_REGIONS = 30
_OTHER = {"x": "y", "y": "x"}


@dataclass(frozen=True)
class Region:
    """A row of `result.regions` or `result.usual`, seen from the side that has more of it.

    Attributes
    ----------
    enriched, names
        That side, "x" or "y", and what the two are called.
    times, interval
        Its share over the other side's, and the 95% interval of that, which may be empty.
    rule, rule_numbers
        Its rule, which may be empty, and what the rule itself selects.
    remarks
        What else a reader needs in order to take the ratio rightly.
    """

    number: int
    enriched: str
    names: dict[str, str]
    commoner_in: str
    pvalue: float
    counts: dict[str, int]
    shares: dict[str, float]
    times: str
    interval: str
    direction: str
    rule: str
    rule_numbers: str
    makeup: list[str]
    remarks: list[str]
    row: Any


def regions_of(result: Located) -> list[Region]:
    return [
        _region(result, row, bool(rule.conditions), _makeup(result.makeup, row.region))
        for row, rule in zip(result.regions.itertuples(), result.rules, strict=True)
    ]


def usual_of(result: Located) -> list[Region]:
    """Return the usual differences. Their rules are not kept, but only a rule has a precision."""
    return [_region(result, row, pd.notna(row.precision), []) for row in result.usual.itertuples()]


def shifts(result: Located) -> list[str]:
    """Return a sentence for each column that has moved."""
    kinds, lines = {feature.column: feature.kind for feature in result.atlas.transform.features}, []
    for row in result.shifts.itertuples():
        where = f"{row.side_y} than otherwise" if "side_y" in result.shifts else names_of(result)["y"]
        if row.where or not math.isfinite(row.shift_sd):
            lines.append(f"In {where.removesuffix(' than otherwise')}, {row.description} (p = {row.pvalue:.3g}).")
            continue
        amount = f"{float(f'{abs(row.shift):.3g}'):,g}{' days' * (kinds[row.feature] == 'time')}"
        lines.append(
            f"{row.feature} is {'higher' if row.shift_sd > 0 else 'lower'} throughout {where}, by {amount} at the "
            f"median ({abs(row.shift_sd):.2g} standard deviations, p = {row.pvalue:.3g})."
            + f" That is, {row.description}."
            * (" times " in row.description.removeprefix(row.feature))
        )
    return lines


def _region(result: Located, row: Any, has_rule: bool, makeup: list[str]) -> Region:
    names = {"x": row.side_x, "y": row.side_y} if "side_y" in result.regions else _pair(names_of(result))
    evened = any(result.settings.get(option) for option in ("adjust", "strata"))
    by_name = {"x": "x", "y": "y", "lower": "x", "higher": "y"}
    if "side_y" not in result.regions or result.settings.get("trend"):
        side = by_name[row.enriched]
    else:
        side = "y" if (row.adjusted_fold_change if evened else row.fold_change) > 1 else "x"
    more, less = names[side], names[_OTHER[side]]
    plain, adjusted, *ends = (
        _towards(side, fold) for fold in (row.fold_change, row.adjusted_fold_change, row.fold_low, row.fold_high)
    )

    remarks = []
    if evened:
        remarks.append(f"With the design's other columns evened out, the ratio is {_times(adjusted)}.")
    elif math.isfinite(plain) and adjusted <= 0.8 * plain:
        remarks.append(
            f"Part of the ratio mirrors the regions that {less} has more of: without them it is {ratio(adjusted)}."
        )
    if getattr(row, "instrument_rule", "") not in ("", row.description):
        remarks.append(f"In the instrument's units, the rule is {row.instrument_rule}.")
    if row.stability < _STEADY:
        remarks.append(f"Its outline is rough: refits on other rows overlap by {row.stability:.0%}.")
    if row.shifted:
        remarks.append(f"This region follows from the shift of {row.shifted}.")
    direction = (
        f"Found only in {more}" if math.isinf(plain) else f"{ratio(plain)} times as common in {more} as in {less}"
    )
    if evened and not plain > 1.2:
        direction = f"Commoner in {more} than in {less}, other things being equal"
    return Region(
        commoner_in=f"all but {less}" if more == THE_REST else more,
        number=row.region,
        enriched=side,
        names=names,
        pvalue=row.pvalue,
        counts={"x": row.n_x, "y": row.n_y},
        shares={"x": row.share_x, "y": row.share_y},
        times="only" if math.isinf(plain) else ratio(plain),
        interval=_interval(ends),
        direction=direction,
        rule=row.description if has_rule else "",
        rule_numbers=_rule_numbers(result, row, names, side),
        makeup=[*filter(None, [getattr(row, "markers", "")]), *makeup],
        remarks=remarks,
        row=row,
    )


def _pair(names: dict[str, str]) -> dict[str, str]:
    return {side: names[side] for side in "xy"}


def _towards(side: str, fold_change: float) -> float:
    """Turn a fold change, which is y's share over x's, into this side's share over the other's."""
    if side == "y":
        return fold_change
    return 1 / fold_change if fold_change else math.inf


def _times(value: float) -> str:
    return "infinite" if math.isinf(value) else "undefined" if math.isnan(value) else ratio(value)


def _interval(ends: list[float]) -> str:
    if any(map(math.isnan, ends)):
        return ""
    low, high = sorted(ends)
    return f"{ratio(low)} or more" if math.isinf(high) else f"{ratio(low)} to {ratio(high)}"


def _rule_numbers(result: Located, row: Any, names: dict[str, str], side: str) -> str:
    """Say how many rows of each side the rule selects and, for two unweighted samples, the ratio of their shares."""
    if not row.query:
        return ""
    counts = {"x": row.rule_n_x, "y": row.rule_n_y}
    own = counted(counts[side], result.settings.get("noun", "row"))
    text = f"{own} of {names[side]} and {counts[_OTHER[side]]:,} of {names[_OTHER[side]]}"
    if not isinstance(result, Comparison) or "side_y" in result.regions or result.settings.get("weights"):
        return text
    totals = dict(zip("xy", result.points["sample"].value_counts(sort=False), strict=True))
    more, less = (counts[each] / totals[each] for each in (side, _OTHER[side]))
    return f"{text}, {ratio(more / less)} times the share" if less else text


def _makeup(makeup: pd.DataFrame, region: int) -> list[str]:
    lines = []
    for column, own in makeup[makeup["region"] == region].groupby("column", sort=False) if len(makeup) else ():
        parts = [
            f"median {row.median:.4g} (elsewhere {row.median_elsewhere:.4g})"
            if pd.isna(row.share)
            else f"{percent(row.share)} {row.level} (elsewhere {percent(row.share_elsewhere)})"
            for row in own.itertuples()
        ]
        lines.append(f"{column}: {joined(parts)}")
    return lines
