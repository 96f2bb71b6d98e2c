"""What a cohort's regions are like in its markers or genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.design import Design
from wherediff.field.boxes import Box
from wherediff.field.geometry import Geometry
from wherediff.field.likeness import Likeness
from wherediff.pipeline import Analysis
from wherediff.regions import Regions
from wherediff.regions.descriptions import description
from wherediff.regions.queries import applied
from wherediff.results.rules import Rule
from wherediff.space import space_of
from wherediff.table.frames import normalised
from wherediff.table.markers import Markers
from wherediff.table.subjects import Subjects

#: The drawn rows from which regions are described.
_DESCRIBED_ROWS = 50_000
#: Of more markers than this, only those that lead in some region are kept.
_MOST_MARKERS = 60
#: A marker is named as high or low from this many standard deviations.
_NOTABLE = 0.5
_NAMED_HIGH, _NAMED_LOW = 4, 2


@dataclass(frozen=True, eq=False)
class Account:
    """The regions, described in the markers.

    Attributes
    ----------
    rules
        In the compared columns or, if those are an embedding, in the `chosen` markers.
    table
        A row a region, with the columns that the result's table takes as they are.
    signatures
        A row for each region and each of the `chosen`.
    """

    rules: list[Rule]
    table: pd.DataFrame
    signatures: pd.DataFrame
    chosen: list[int]

    @classmethod
    def of(cls, analysis: Analysis, regions: Regions, subjects: Subjects) -> Account:
        table, space = analysis.table, analysis.space
        drawn, rules, described = analysis.design.rows[:_DESCRIBED_ROWS], regions.rules, regions.described
        inside = regions.of_row[: len(drawn)] == np.arange(len(rules))[:, None]
        apart = subjects.markers(table.input_rows["row"].to_numpy()[drawn])
        markers = apart or Markers.compared(space.transform, space.values[: len(drawn)])
        chosen, signatures, words = _signatures(markers, inside)
        if apart and rules:
            rules, told = _marker_rules(apart.select(chosen).frame(), inside, analysis.design, regions)
            described = described.assign(**told)
        if subjects.whole and subjects.whole.embedding:
            described = described.assign(shifted="")
        columns = {"markers": np.array(words, object)}
        if cofactors := subjects.options.get("cofactors"):
            columns["instrument_rule"] = np.array([rule.as_measured(cofactors) for rule in rules], object)
        # Dropout leaves many populations without a short rule. Their leading genes describe them instead.
        columns["description"] = np.array([str(rule) or each for rule, each in zip(rules, words, strict=True)], object)
        return cls(rules, described.assign(**columns), signatures, chosen)

    @property
    def columns(self) -> list[str]:
        """The columns worth plotting: those that the rules name, and then each region's two leading markers."""
        ranked = self.signatures.sort_values("shift_sd", key=np.abs, ascending=False, kind="stable")
        return [*(name for rule in self.rules for name in rule.columns), *ranked.groupby("region").head(2)["feature"]]


def _signatures(markers: Markers, inside: np.ndarray) -> tuple[list[int], pd.DataFrame, list[str]]:
    """Return the leading markers, each region's means in them, and a few words for each region."""
    count = len(inside)
    moments = markers.moments(np.vstack([np.ones(inside.shape[1], bool), inside, ~inside]))
    means = np.where(moments.counts > 0, moments.means, np.nan).astype(float)
    own, others, spread = means[1 : count + 1], means[count + 1 :], np.sqrt(moments.variances[0])
    effect = np.nan_to_num(own - others) / np.where(spread > 0, spread, np.inf)
    order = np.argsort(-effect, axis=1, kind="stable")
    chosen = list(range(len(markers.names)))
    if len(chosen) > _MOST_MARKERS:
        each = int(np.clip(_MOST_MARKERS // max(count, 1) // 2, _NAMED_HIGH, 12))
        leading = [*order[:, :each].ravel().tolist(), *order[:, -each // 2 :].ravel().tolist()]
        chosen = list(dict.fromkeys(leading)) or np.argsort(-spread, kind="stable")[:each].tolist()
    table = markers.labels.take(chosen * count).reset_index(drop=True)
    table.insert(0, "region", np.repeat(np.arange(count), len(chosen)))
    for name, values in {"mean": own, "mean_elsewhere": others, "shift_sd": effect}.items():
        table[name] = values[:, chosen].ravel()
    names = [level or name for name, level in zip(markers.names, markers.levels, strict=True)]
    return chosen, table, [_words(names, *each) for each in zip(effect, order, strict=True)]


def _marker_rules(
    given: pd.DataFrame, inside: np.ndarray, design: Design, regions: Regions
) -> tuple[list[Rule], pd.DataFrame]:
    """Return rules in a few markers for regions found in an embedding, and their query, precision and recall."""
    assert design.subjects is not None
    space = space_of(columns := normalised(given), design.subjects.settings, most_tiles=16)
    geometry = Geometry(space)
    rules, lines = [], []
    for region, rows in enumerate(inside):
        in_y = design.contrasts[regions.contrasts[region]].in_y[: len(rows)]
        likeness = Likeness(rows, in_y == (regions.sides[region] > 0), inside[:region].sum(axis=0) > 0)
        rules.append(rule := description(geometry, likeness, Box({})) if rows.any() else Rule())
        met = rule.holds(space.values)
        both = np.sum(met & rows)
        query = applied(rule, space.transform, columns, [given], np.arange(len(given)))[0]
        lines.append((query, both / met.sum(), both / rows.sum()) if rule.conditions else ("", None, None))
    kinds = {"query": object, "precision": float, "recall": float}
    return rules, pd.DataFrame(lines, columns=list(kinds)).astype(kinds)


def _words(names: list[str], effect: np.ndarray, order: np.ndarray) -> str:
    high = [names[index] for index in order[:_NAMED_HIGH] if effect[index] > _NOTABLE]
    low = [names[index] for index in order[::-1][:_NAMED_LOW] if effect[index] < -_NOTABLE]
    return "; ".join(f"{word} {', '.join(named)}" for word, named in (("high", high), ("low", low)) if named)
