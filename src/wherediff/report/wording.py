"""A result in plain words, the same on the page and in the terminal."""

import math
import re
from typing import Any

from wherediff.readers.table import listed
from wherediff.results.base import Result
from wherediff.results.comparison import Comparison
from wherediff.results.located import Located
from wherediff.results.tested import Tested
from wherediff.table.changes import ALL_COLUMNS, Change
from wherediff.table.frames import NO_COLUMN
from wherediff.table.roles import as_names

_ASSUMED = {
    "sign flips": "many independent rows or blocks, and covariates whose effect can be learnt from them",
    "conditional permutations": "covariates that act smoothly on the outcome or on the data",
    "rotations": "subjects that vary about normally",
}
#: What a headline says of each fault of some rows.
_FAULTS = {"gaps": "{} has new gaps", "copies": "values of {} are repeated", "hole": "a stretch of time has no rows"}


def pvalue(value: float) -> str:
    return f"{value:.3g}"


def percent(share: float) -> str:
    """Format a share, with enough digits that only 0 reads as 0% and only 1 as 100%."""
    share = min(max(0, round(share, 12)), 1)  # a ratio of sums can pass either end by rounding
    digits = 0 if share in (0, 1) else max(0, 1 - math.floor(math.log10(100 * min(share, 10 * (1 - share)))))
    return f"{share:.{min(digits, 6)}%}"


def bits(value: float) -> str:
    return f"{value:.{3 if value >= 0.001 else 4}f}" if value >= 0.00005 else "0"


def ratio(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(items: list[str], most: int = 6) -> str:
    items = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def names_of(result: Result, default: str = "xy") -> dict[str, str]:
    """Return what to call "x" and "y". Of more than two levels, these are the sides of the leading contrast."""
    return dict(zip("xy", result.settings.get("sides") or result.settings.get("names", default), strict=True))


def level_names(result: Comparison) -> dict[str, str]:
    """Return what to call each level, as `points`, `shares` and `left_out` spell it."""
    names = result.settings.get("names") or list(result.sizes)
    return dict(zip(result.sizes, names, strict=True)) | ({} if "sides" in result.settings else names_of(result))


def groups(result: Located) -> str:
    """Name all that is compared, as the subject of a sentence."""
    settings, names = result.settings, result.settings.get("names", ())
    column = settings["group"] if isinstance(settings.get("group"), str) else "the outcome"
    if settings.get("trend"):
        return f"Lower and higher values of {column}"
    if "every" in settings:
        return f"The {len(names):,} {settings['every']}s from {names[0].removeprefix('week of ')}"
    return (
        joined(list(names or names_of(result).values())) if len(names) <= 6 else f"The {len(names)} groups of {column}"
    )


def brief(names: dict[str, str], most: int = 24) -> dict[str, str]:
    """Return names that fit a table or a chart and still differ, by dropping the words that long ones share."""
    pair = [names["x"], names["y"]]
    if max(map(len, pair)) > most:
        words = [re.split(r"(?<=[\W_])", name) for name in pair]
        while min(map(len, words)) > 1 and words[0][0] == words[1][0]:
            words = [each[1:] for each in words]
        pair = ["".join(each) for each in words]
        pair = [name if len(name) <= most else f"{name[: most - 1]}\N{HORIZONTAL ELLIPSIS}" for name in pair]
    return names | dict(zip("xy", pair, strict=True)) if pair[0] != pair[1] and all(pair) else names


def notes(result: Result) -> list[str]:
    """Return what the readers noted, once each, with its file unless it holds for all."""
    files = inputs(result)
    lines = [
        note if all(note in other["notes"] for other in files) else f"{each['file']}: {note}"
        for each in files
        for note in each["notes"]
    ]
    return list(dict.fromkeys(lines))


def inputs(result: Result) -> list[dict[str, Any]]:
    """Return each input's file, size and notes. A result made from arrays has none."""
    return result.settings.get("inputs", [])


def headline(result: Located) -> str:
    pair = groups(result)
    if result.verdict == "none":
        between = re.sub("^(Lower|The)(?= )", lambda word: word[0].lower(), pair)
        if result.is_usual and result.too_few:
            return f"{pair} differ, but there is too little data to tell whether that is usual."
        if result.is_usual:
            return f"{pair} differ, but no more than is usual."
        if result.too_few:
            return f"There is too little independent data to tell {between} apart."
        return f"No difference was found between {between}."
    changed, faulty = result.changes()
    whole, faults = [change.column for change in changed], _faults(faulty)
    ways = [f"in the column{'s' * (len(whole) > 1)} {joined(whole)} as a whole"] if whole else []
    if result.verdict == "localised":
        ways.append(f"in {counted(len(result.regions), 'region')}")
    elif result.verdict == "diffuse":
        if result.column_changes.empty:
            return f"{pair} differ, but no region stands out."
        ways.append("diffusely elsewhere" if whole else "diffusely")
    if not ways:
        return f"{pair} differ: {faults}."
    return f"{pair} differ {', and '.join(ways)}{f', and {faults}' * bool(faults)}."


def _faults(changes: list[Change]) -> str:
    clauses = (
        "rows are repeated" if change.column == ALL_COLUMNS else _FAULTS[change.kind].format(change.column)
        for change in changes
    )
    return joined(list(dict.fromkeys(clauses)), 3)


def gist(result: Comparison) -> str:
    """Return the sentence after the headline, unless `usual_summary` says it all."""
    if result.verdict == "none" and result.too_few:
        return "More independent blocks, such as a longer time, would be needed."
    if result.verdict == "none" and result.is_usual:
        return ""
    if result.verdict == "none":
        return "That does not show that they are the same: a small difference may need more rows."
    if result.verdict == "columns":
        return beyond_columns(result)
    leading = result.leading_columns
    start = "The difference is spread over the data, and" if result.verdict == "diffuse" else "The difference"
    return f"{start} shows most in {joined(leading)}." if leading else f"{start} shows in no one column alone."


def beyond_columns(result: Located) -> str:
    """Say what the test found, when only whole columns changed."""
    if result.atlas.transform.columns == [NO_COLUMN]:
        return "No other column could be compared."
    columns = "other columns" if result.changes()[0] else "compared columns"
    if result.too_few:
        return f"The {columns} have too little independent data to tell."
    return f"{'Nothing unusual' if result.is_usual else 'No difference'} was found in the {columns}."


def explanation(result: Located, gist: str) -> list[str]:
    """Return the `gist` and the sentence on usual differences. The one that the headline is about comes first."""
    lines = [gist, result.usual_summary]
    return list(filter(None, lines[::-1] if result.verdict == "none" else lines))


def at_floor(result: Tested) -> bool:
    return math.isclose(result.pvalue, result.smallest_pvalue)


def pvalue_statement(result: Comparison) -> str:
    remark = ", the smallest that the resamples can give" if at_floor(result) else ""
    lines = [f"p = {pvalue(result.pvalue)}{remark}.", approximation(result), allowance(result), rows_pvalue(result)]
    return " ".join(filter(None, lines))


def allowance(result: Comparison) -> str:
    """Say that the p-value is an estimate, if design effects went into it."""
    units = result.settings.get("units", "given blocks")
    if units == "given blocks" and not (result.features["design_effect"] > 1).any():
        return ""
    return f"It allows for how the {units} vary, by a cautious estimate, so it is not exact and may be as high as 1."


def rows_pvalue(result: Located) -> str:
    """Give the p-value of the rows themselves, where it is not the one that the verdict rests on."""
    if not result.is_usual:
        return ""
    noun = result.settings.get("noun", "row")
    bound = "" if isinstance(result, Comparison) else "at most about "  # a cohort's rows get few resamples
    return f"If the {noun}s were independent, p would be {bound}{pvalue(result.rows_pvalue)}."


def pvalue_with(result: Tested, reach: str) -> str:
    """State a p-value across subjects, whether it is approximate, and the sentence on how small it could be."""
    return " ".join(filter(None, [f"p = {pvalue(result.pvalue)}.", approximation(result), reach]))


def approximation(result: Tested) -> str:
    """Name the method of a p-value that is not exact, and what it takes for granted."""
    method = result.settings.get("method", "permutations")
    return f"It is approximate, from {method}, which assume {_ASSUMED[method]}." if method in _ASSUMED else ""


def effect(result: Comparison) -> str:
    low, high = map(bits, result.jsd_interval)
    return (
        f"Jensen-Shannon divergence (JSD){divergence_between(result)}: {bits(result.jsd)} bits, "
        f"where 0 is alike and 1 is no overlap (a lower bound, with 95% interval {low} to {high}). "
        f"{divergence_scope(result)}"
    ).strip()


def divergence_scope(result: Comparison) -> str:
    """Say that the divergence is that of the rows, wherever it may be more than the findings'."""
    if result.is_usual and not result.too_few:
        return (
            "It measures the rows as they are. All of it is within the usual variation, so it is no sign of a change."
        )
    if result.is_usual:
        return "It measures the rows as they are, and may be no more than the usual variation."
    return "It measures the rows as they are, usual differences included." if "units" in result.settings else ""


def divergence_between(result: Comparison) -> str:
    if "sides" not in result.settings:
        return ""
    return " between the trend's halves" if result.settings.get("trend") else " of the most distinct part from the rest"


def alerts(result: Located) -> list[str]:
    """Return what a reader must know before trusting the verdict."""
    whole, faults = result.changes()
    lines = _statements(whole)
    if whole and not any(change.column in result.atlas.transform.columns for change in whole):
        lines[-1] += (
            f" The numbers below are of the other columns. If {'such changes are' if len(whole) > 1 else 'this is'} "
            "expected, use the exclude option."
        )
    lines += _statements(faults)
    if result.too_few:
        lines.append(
            "The independent units or the permutations are too few: the smallest p-value within reach is "
            f"{pvalue(result.smallest_pvalue)}, which is above alpha = {result.settings['alpha']:g}."
        )
    return lines


def _statements(changes: list[Change], most: int = 10) -> list[str]:
    lines = [change.sentence for change in changes[:most]]
    return lines + [f"{counted(len(changes) - most, 'more column')} changed."] * (len(changes) > most)


def scope(result: Comparison) -> str:
    """Say what the test takes as independent, and so what it can speak for."""
    settings = result.settings
    lines = [settings["dependence"]]
    if adjust := as_names(settings.get("adjust")):
        lines.append(f"What follows from {listed(adjust)} does not count as a difference.")
    return " ".join(lines + ["Rows count by their weights."] * bool(settings.get("weights")))


def column_kinds(result: Located) -> dict[str, str]:
    """Return whether each compared column was taken as "numbers" or as "categories"."""
    features = result.atlas.transform.features
    kinds = {feature.column: "categories" for feature in features}
    return kinds | {feature.column: "numbers" for feature in features if feature.kind != "category"}


def compared(result: Comparison) -> str:
    names, kinds = names_of(result), column_kinds(result)
    words = [name for name, kind in kinds.items() if kind == "categories"]
    rest = ", the others as numbers" if len(words) < len(kinds) else ""
    handling = f"{joined(words)} as categories{rest}" if words else "all as numbers"
    rows = f"{counted(result.n_x, 'row')} of {names['x']} with {result.n_y:,} of {names['y']}"
    if "sides" in result.settings:
        rows = counted(result.n_x + result.n_y, "row")
    return f"Compared {rows} in {counted(len(kinds), 'column')}: {handling}."


def procedure(result: Comparison) -> str:
    """State the published procedure's thresholds, if it made the regions."""
    if result.settings["procedure"] != "paper":
        return ""
    return (
        "The regions are the clusters of Cazals and Lhéritier, with k = {k}, graph_k = {graph_k}, delta_max = "
        "{delta_max:g} and rho = {rho:g}. They are listed whatever their own p-values."
    ).format_map(result.settings | {"k": result.settings["k"] or "n^(2/3)"})


def left_out(result: Located) -> list[tuple[str, str]]:
    """Return what was left out and why. Columns that share a reason share a line."""
    names, table = names_of(result), result.left_out
    lines = []
    for reason, entries in table[table["kind"] == "column"].groupby("reason", sort=False):
        columns = [repr(name) for name in entries["column"]]
        lines.append((f"column{'s' * (len(columns) > 1)} {joined(columns, 40)}", reason))
    for row in table[table["kind"] == "rows"].itertuples():
        whose = "" if row.sample in ("both", "neither") else f" of {names.get(row.sample, row.sample)}"
        lines.append((counted(row.count, "row") + whose, f"{row.column!r} holds {row.reason}"))
    return lines + [
        (counted(row.count, "subject"), row.reason) for row in table[table["kind"] == "subjects"].itertuples()
    ]
