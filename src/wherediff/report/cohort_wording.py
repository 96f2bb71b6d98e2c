"""A cohort's result in plain words, the same on the page and in the terminal."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from wherediff._version import __version__
from wherediff.report import wording
from wherediff.report.wording import counted, joined
from wherediff.results.cohort import CohortComparison

_PEOPLE = re.compile("donor|patient|mouse|animal|participant|individual|volunteer|user|subject", re.IGNORECASE)
_OF_CELLS = re.compile(r"cell(?![a-z])|cells|cell.?type|(?<![a-z])CD\d|umap", re.IGNORECASE)


class Nouns(NamedTuple):
    """What the reader calls a row, a column, a subject and several subjects."""

    cell: str
    marker: str
    subject: str
    subjects: str


def nouns(result: CohortComparison) -> Nouns:
    settings = result.settings
    names = [*result.atlas.input_columns, *result.features.get("feature", ())[:100], *settings.get("map", ())]
    names.append(settings.get("within", ""))
    cells = settings.get("treatment") or settings.get("annotated") or any(map(_OF_CELLS.search, names))
    marker = "column" if not cells else "gene" if len(result.features) > 500 else "marker"
    found = _PEOPLE.search(str(settings.get("subject") or settings.get("pair")))
    one = found[0].lower() if found else "subject"
    return Nouns("cell" if cells else "row", marker, one, "mice" if one == "mouse" else f"{one}s")


def named(result: CohortComparison) -> CohortComparison:
    """Return the result with `names`, `noun` and `units` in its settings, where a report's shared parts read them."""
    words = nouns(result)
    settings = {"names": list(result.levels), "noun": words.cell} | result.settings | {"units": words.subjects}
    return replace(result, settings=settings)


def group_names(result: CohortComparison) -> dict[str, str]:
    """Return what to call each value of `subjects["sample"]`, in order."""
    samples = "xy" if len(result.levels) == 2 else result.levels
    return dict(zip(samples, result.settings.get("names", result.levels), strict=True))


def sizes(result: CohortComparison) -> dict[str, int]:
    """Return each group's individuals."""
    counts = result.individuals.groupby(result.subjects["sample"]).nunique()
    return {sample: int(counts[sample]) for sample in group_names(result)}


def is_paired(result: CohortComparison) -> bool:
    return sum(sizes(result).values()) > result.individuals.nunique()


def who(result: CohortComparison) -> str:
    """Count the independent individuals: 8 paired donors are not 16 subjects."""
    words, count, files = nouns(result), result.individuals.nunique(), len(result.subjects)
    text = (
        counted(int(count), "pair")
        if _matched(result)
        else f"{count:,} {'paired ' * is_paired(result)}{words.subjects}"
    )
    return f"{text} ({files:,} samples)" if files > count else text


def rows(result: CohortComparison) -> str:
    least, most = result.subjects["n_rows"].agg(["min", "max"])
    return f"{f'{least:,} to ' * int(least < most)}{counted(int(most), nouns(result).cell)} a sample"


def searched(result: CohortComparison) -> str:
    columns, use = list(wording.column_kinds(result)), result.settings.get("use")
    if any(feature.embedding == use for feature in result.atlas.transform.features) and use:
        return f"the {len(columns)} components of {use}"
    return counted(len(columns), "column" if columns == [result.settings.get("within")] else nouns(result).marker)


def compared(result: CohortComparison) -> str:
    names, columns = group_names(result), list(wording.column_kinds(result))
    groups = joined([f"{count:,} in {names[sample]}" for sample, count in sizes(result).items()], 8)
    listed = "" if searched(result).startswith("the") else f": {joined(columns, 12)}"
    return f"Compared {who(result)}, {groups}, with {rows(result)}, in {searched(result)}{listed}."


def gist(result: CohortComparison) -> str:
    """Return the sentences after the headline."""
    words = nouns(result)
    if result.verdict == "none" and result.is_usual:
        return f"That does not rule out a real difference: showing one may need more {words.subjects}."
    if result.verdict == "none":
        return f"That does not show that they are the same: a small difference may need more {words.subjects}."
    if result.verdict == "columns":
        return wording.beyond_columns(result)
    lines = []
    if len(types := result.clear(result.abundance)):
        lines.append(f"The share of {joined(types['type'].tolist())} differs.")
    if len(markers := result.clear(result.features)) and markers["feature"].iloc[0] != result.settings.get("within"):
        lines.append(f"Across {words.subjects}, the shift is clear in {joined(marker_names(markers))}.")
    if len(state := result.clear(result.state)):
        lines.append(f"{words.marker.capitalize()}s shift within {joined(list(state['type'].unique()))}.")
    if not lines and (columns := list(dict.fromkeys(name for rule in result.rules for name in rule.columns))):
        return f"The difference shows in {joined(columns)}."
    unplaced = f"No one set of similar {words.cell}s is much commoner throughout a group."
    return " ".join(lines) or unplaced * (result.verdict == "diffuse")


def reach(result: CohortComparison) -> str:
    """Say what was permuted, and how small that lets the p-value be."""
    words, count = nouns(result), f"{result.settings['n_resamples']:,}"
    within = f" within {sets}" if (sets := _sets(result)) else ""
    if result.exhaustive:
        tried = f"Every way to assign the groups{within} was tried"
    elif result.settings.get("method") == "rotations":
        tried = f"There are too few {words.subjects} for permutations alone. There were {count} resamples{within}"
    else:
        tried = f"The groups were shuffled{within} {count} times"
    return f"{tried}, so the smallest reachable p-value is {wording.pvalue(result.smallest_pvalue)}."


def pvalue_statement(result: CohortComparison) -> str:
    return f"{wording.pvalue_with(result, reach(result))} {wording.rows_pvalue(result)}".strip()


def usual_scope(result: CohortComparison) -> str:
    return f"Only the few strongest places were sought: {nouns(result).cell}s may well differ elsewhere too."


def scope(result: CohortComparison) -> str:
    words, adjust = nouns(result), result.settings.get("adjust")
    units = "pairs" if _sets(result) == "pairs" else words.subjects
    others = f"apart from {joined(list(adjust))}, " if adjust else ""
    return (
        f"Each {words.subject} counts once, whatever the number of {words.cell}s. The result holds if the {units} are "
        f"independent, and {others}anything that goes with the group, such as a batch, counts as a difference."
    )


def marker_names(table: pd.DataFrame) -> list[str]:
    return [
        f"{name} = {level}" if level else name for name, level in zip(table["feature"], table["level"], strict=True)
    ]


def shift_meaning(result: CohortComparison) -> str:
    if "sides" not in result.settings:
        return "{y} \N{MINUS SIGN} {x}".format_map(wording.brief(wording.names_of(result)))
    if result.settings.get("trend"):
        return f"from the lowest to the highest {result.settings.get('group', 'outcome')}"
    return "the most distinct group \N{MINUS SIGN} the rest"


def shift_text(row: Any) -> str:
    interval = "" if pd.isna(row.shift_low) else f" ({row.shift_low:.3g} to {row.shift_high:.3g})"
    return f"{row.shift:+.3g}{interval}"


def fold_text(result: CohortComparison, row: Any) -> str:
    names = {"x": row.side_x, "y": row.side_y} if "side_y" in result.abundance else wording.names_of(result)
    return f"{wording.percent(row.share_x)} in {names['x']}, {wording.percent(row.share_y)} in {names['y']}"


def findings(result: CohortComparison) -> dict[str, list[str]]:
    """Return a line for each significant type and marker, under a title for each kind."""

    def shifts(table: pd.DataFrame) -> list[str]:
        table = result.clear(table)
        return [
            f"{name}{f' within {row.type}' if 'type' in table else ''}: {shift_text(row)}"
            f"{f' in {row.side_y}' if 'side_y' in table else ''}, p = {wording.pvalue(row.pvalue)}"
            for name, row in zip(marker_names(table) if len(table) else (), table.itertuples(), strict=True)
        ]

    types = [
        f"{row.type}: {fold_text(result, row)}, p = {wording.pvalue(row.pvalue)}"
        for row in result.clear(result.abundance).itertuples()
    ]
    meaning = f"{shift_meaning(result)}, with 95% intervals"
    return {
        "Abundance": types,
        f"Shifts of the mean ({meaning})": shifts(result.features),
        f"State ({meaning})": shifts(result.state),
    }


def methods(result: CohortComparison) -> str:
    """Return a paragraph for a paper."""
    settings, words, names = result.settings, nouns(result), group_names(result)
    groups = joined([f"{names[sample]} (n = {count:,})" for sample, count in sizes(result).items()], 64)
    asked = "Each group was compared with the rest." if len(names) > 2 else ""
    if settings.get("trend"):
        asked = "We tested for a trend along their order."
    prepared = (
        [f"The events were {settings['treatment'].replace('arcsinh', 'transformed by arcsinh')}."]
        if settings.get("treatment")
        else []
    )
    prepared += (
        [f"{words.cell.capitalize()}s were filtered by {joined(list(settings['keep']))}."]
        if settings.get("keep")
        else []
    )
    within = f" within {sets}" if (sets := _sets(result)) else ""
    count = f"{settings['n_resamples']:,}"
    null = {
        "permutations": f"{'all' if result.exhaustive else count} permutations of the groups{within}",
        "conditional permutations": f"{count} permutations{within}, given the covariates (Berrett 2020; approximate)",
        "rotations": f"{count} permutations and random rotations{within} (Langsrud 2005; approximate)",
    }[settings.get("method", "permutations")]
    adjusted = f", adjusted for {joined(list(settings['adjust']), 20)}" if settings.get("adjust") else ""
    families = [f"each {words.marker}'s mean"] * bool(len(result.features))
    if len(result.abundance):
        state = f" together with each {words.marker}'s mean within each type" * bool(len(result.state))
        families.append(f"the share of each type in {settings['within']}{state}")
    total, drawn = (
        counted(int(each), words.cell) for each in (result.subjects["n_rows"].sum(), settings["rows_drawn"])
    )
    lines = [
        f"We compared {who(result)} in the groups {groups}, {total} in all, with wherediff {__version__} "
        f"(seed {settings['seed']}).",
        asked,
        *prepared,
        f"Neighbourhoods were chosen without the groups, in {searched(result)}, on a draw of {drawn}. The shares of "
        f"each were compared across {words.subjects} by a moderated t statistic{adjusted}, and the whole distributions "
        f"by an anisotropic kernel at {settings['n_references']:,} reference points.",
        f"The null distribution came from {null}, with the {words.subject} as the unit.",
        "Regions were outlined around the neighbourhoods that were significant against the maximum over all of them.",
        f"We also tested {joined(families)}, with the step-down maximum of Westfall and Young." if families else "",
        f"The family-wise error rate was set at {settings['alpha']:g}.",
    ]
    return " ".join(filter(None, lines))


def _matched(result: CohortComparison) -> bool:
    """Whether there are pairs of different subjects, judging by the name of their column."""
    return bool(result.subjects["pair"].notna().any()) and not _PEOPLE.search(str(result.settings.get("pair")))


def _sets(result: CohortComparison) -> str:
    """Name the sets within which the groups were permuted, if any."""
    if is_paired(result):
        return "pairs" if _matched(result) else nouns(result).subjects
    strata = result.settings.get("strata")
    return (f"each {strata}" if strata else "strata") if result.subjects["stratum"].notna().any() else ""
