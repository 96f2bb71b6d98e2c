"""The Regions step: what is said of each of the Field's outlines, and the atlas that places new rows in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherediff.design import Design
from wherediff.field import Field
from wherediff.field.boxes import Box
from wherediff.field.geometry import Geometry
from wherediff.field.likeness import Likeness
from wherediff.field.search import Outline
from wherediff.field.shifts import Shift
from wherediff.plumbing.runtime import in_parallel
from wherediff.regions.descriptions import description, rule_of, told
from wherediff.regions.features import ranked_features
from wherediff.regions.intervals import FoldIntervals
from wherediff.regions.makeup import makeup_of, plain, typical_rows
from wherediff.regions.queries import applied
from wherediff.results.atlas import Area, Atlas, Mosaic
from wherediff.results.rules import Rule
from wherediff.significance import Test
from wherediff.space import Space
from wherediff.table import Table

#: Examples show at most this many of the compared columns that no rule names.
_EXAMPLE_COLUMNS = 30


@dataclass(frozen=True, eq=False)
class Regions:
    """Disjoint regions, each with a neighbourhood whose adjusted p-value is at most alpha.

    Attributes
    ----------
    of_row
        Each tested row's region, or -1.
    contrasts, sides
        For each region, the design's contrast that it stands out in; and 1 if y has more of it there, or else -1.
    described
        A row a region, with the columns that the result's table takes as they are.
    features
        The columns, ranked. A cohort has none.
    shifts, makeup, example_rows
        As the result has them.
    """

    of_row: np.ndarray
    contrasts: np.ndarray
    sides: np.ndarray
    pvalues: np.ndarray
    described: pd.DataFrame
    rules: list[Rule]
    atlas: Atlas
    features: pd.DataFrame | None
    shifts: pd.DataFrame
    makeup: pd.DataFrame
    example_rows: pd.DataFrame

    @property
    def leading(self) -> int:
        """The contrast of the first region, or else the first."""
        return int(self.contrasts[0]) if len(self.contrasts) else 0


@dataclass(frozen=True, eq=False)
class Found:
    """A region's tested rows, and what the search knows of it."""

    rows: np.ndarray
    contrast: int
    side: int
    pvalue: float
    geometry: Geometry  # in whose features it was sought, and is described
    hint: Box
    held_out: np.ndarray | None = None  # without them it has no interval
    design_effect: float = np.nan
    stability: float = np.nan
    shift: Shift | None = None


def find_regions(table: Table, design: Design, space: Space, test: Test, field: Field) -> tuple[Regions, Regions]:
    """Return the regions, and the usual differences. The latter have the p-values that they fail by."""
    found, atlas = _placed(table, space, field.outlines + field.usual)
    count, usual = len(field.outlines), found[len(field.outlines) :]
    for contrast in {each.contrast for each in usual}:
        own = [number for number, each in enumerate(usual) if each.contrast == contrast]
        sets = [np.isin(np.arange(len(design.rows)), usual[number].rows) for number in own]
        pvalues = test.scans[contrast].pvalues_within(sets, np.array([usual[number].side for number in own]))
        for number, pvalue in zip(own, pvalues, strict=True):
            usual[number] = replace(usual[number], pvalue=pvalue)
    regions = regions_of(table, design, test, field, found[:count], _placed(table, space, field.outlines)[1])
    return regions, regions_of(table, design, test, field, usual, atlas, regions.of_row >= 0)


def _placed(table: Table, space: Space, outlines: list[Outline]) -> tuple[list[Found], Atlas]:
    found, areas, tilings, taken = [], [], [], np.zeros(len(space.points), bool)
    for each in outlines:
        shape, rows = each.shape, np.flatnonzero(each.inside & ~taken)
        taken |= each.inside
        facts = np.flatnonzero(each.held_out), each.design_effect, each.stability, each.shift
        found.append(Found(rows, each.contrast, each.side, each.pvalue, each.geometry, shape.box, *facts))
        rule, mosaic, tiles = rule_of(each.geometry, shape.box), None, None
        if shape.tiling is not None and shape.tiles is not None:
            tilings += [] if shape.tiling in tilings else [shape.tiling]
            mosaic, tiles = tilings.index(shape.tiling), np.flatnonzero(shape.tiles).astype(np.int32)
        areas.append(Area(rule, mosaic, tiles, shape.planes))
    mosaics = [Mosaic(tiling.basis, tiling.centres) for tiling in tilings]
    return found, Atlas(space.transform, table.input_columns, areas, mosaics)


def regions_of(
    table: Table,
    design: Design,
    test: Test,
    field: Field,
    found: Sequence[Found],
    atlas: Atlas,
    taken: np.ndarray | None = None,
) -> Regions:
    """Describe regions, however they were found. They may come after others, which have `taken` some rows."""
    space = field.geometry.space
    of_row = np.full(len(space.points), -1)
    for number, each in enumerate(found):
        of_row[each.rows] = number

    def rule(number: int) -> Rule:
        each = found[number]
        own = field.labels[each.contrast].in_y == (each.side > 0)
        earlier = (of_row >= 0) & (of_row < number) | (False if taken is None else taken)
        return description(each.geometry, Likeness(of_row == number, own, earlier), each.hint)

    rules = in_parallel(rule, range(len(found)))
    names = np.array(space.transform.columns, dtype=object)
    everywhere = names[[shift.feature for shift in field.shifts if not shift.segment.masks]]
    restated = [
        names[each.shift.feature] if each.shift else next((name for name in rule.columns if name in everywhere), "")
        for each, rule in zip(found, rules, strict=True)
    ]
    described = pd.DataFrame(
        {
            **_intervals(table, design, field, found),
            **_rule_columns(table, design, space, found, rules),
            "shifted": np.array(restated, object),
            "design_effect": np.array([each.design_effect for each in found], float),
            "stability": np.array([each.stability for each in found], float),
        }
    )
    shifts = {
        "feature": names[[shift.feature for shift in field.shifts]],
        **(
            {"side_y": [design.contrasts[each.contrast].name for each in field.shifts]} if len(field.labels) > 1 else {}
        ),
        "shift": np.array([shift.median for shift in field.shifts]),
        "shift_sd": np.array([shift.gap for shift in field.shifts]),
        "pvalue": np.maximum([shift.pvalue for shift in field.shifts], test.pvalue),
        "description": np.array([told(field.geometry, shift) for shift in field.shifts], object),
        "where": np.array(
            [_query(table, space, rule_of(field.geometry, shift.segment, equalities=True)) for shift in field.shifts],
            object,
        ),
    }
    beside = table.described.take(design.rows)
    return Regions(
        of_row,
        np.array([each.contrast for each in found], int),
        np.array([each.side for each in found], int),
        np.array([each.pvalue for each in found]),
        described,
        rules,
        atlas,
        None if design.subjects or taken is not None else ranked_features(space, test, field),
        pd.DataFrame(shifts),
        makeup_of(beside, of_row, len(found)),
        _examples(table, design, field, found, rules, beside),
    )


def _intervals(table: Table, design: Design, field: Field, found: Sequence[Found]) -> dict[str, np.ndarray]:
    """The weights are those of `fold_change`, in which subjects count alike and strata are not evened out."""
    weight = np.ones(len(design.rows)) if table.weights is None else table.weights[design.rows]
    if table.subject is not None:
        weight = 1 / np.bincount(table.subject[design.rows])[table.subject[design.rows]]
    bounds = np.full((len(found), 2), np.nan)
    for contrast in {each.contrast for each in found}:
        intervals = FoldIntervals(design.outcome.sides(contrast), weight, field.labels[contrast].unit)
        for number, each in enumerate(found):
            if each.contrast == contrast and each.held_out is not None:
                bounds[number] = intervals.of_region(
                    each.rows, each.held_out, each.side, 1 if design.unit is not None else each.design_effect
                )
    return {"fold_low": bounds[:, 0], "fold_high": bounds[:, 1]}


def _rule_columns(
    table: Table, design: Design, space: Space, found: Sequence[Found], rules: Sequence[Rule]
) -> dict[str, np.ndarray]:
    queries = np.full(len(rules), "", object)
    level, tested = table.given_outcome, table.positions[design.rows]
    counts, fidelity = np.zeros((2, len(rules)), int), np.full((2, len(rules)), np.nan)
    for number, (region, rule) in enumerate(zip(found, rules, strict=True)):
        if rule.conditions:
            queries[number], rows = applied(rule, space.transform, table.with_covariates, table.given, table.positions)
            # The query also selects rows that were not tested. Each counts for the side that its level is on.
            is_y = np.bincount(level[tested], design.outcome.sides(region.contrast) - 0.5, level.max() + 1) > 0
            chosen = level[rows]
            counts[:, number] = np.bincount(is_y[chosen[chosen >= 0]], minlength=2)
            met = rule.holds(space.values)
            fidelity[:, number] = met[region.rows].sum() / np.array([max(met.sum(), 1), len(region.rows)])
    return {
        "description": np.array([str(rule) for rule in rules], object),
        "query": queries,
        "rule_n_x": counts[0],
        "rule_n_y": counts[1],
        "precision": fidelity[0],
        "recall": fidelity[1],
    }


def _examples(
    table: Table, design: Design, field: Field, found: Sequence[Found], rules: Sequence[Rule], beside: pd.DataFrame
) -> pd.DataFrame:
    """Return typical rows of each region's enriched sample: their region, place in the input and values."""
    space = field.geometry.space
    own = [each.rows[field.labels[each.contrast].in_y[each.rows] == (each.side > 0)] for each in found]
    chosen = [typical_rows(space.points, rows) for rows in own]
    rows = np.concatenate([np.zeros(0, np.intp), *chosen])
    named = [feature.column for feature in space.transform.features if feature.embedding is None]
    shown = {*(name for rule in rules for name in rule.columns), *(named if len(named) <= _EXAMPLE_COLUMNS else ())}
    parts = [
        pd.DataFrame({"region": np.repeat(np.arange(len(found)), [len(each) for each in chosen]).astype(int)}),
        table.input_rows.take(table.positions[design.rows[rows]]),
        beside.take(rows),
        space.rows[[name for name in named if name in shown]].take(rows),
    ]
    examples = pd.concat([plain(part) for part in parts], axis=1)
    return examples.loc[:, ~examples.columns.duplicated()]


def _query(table: Table, space: Space, rule: Rule) -> str:
    return (
        applied(rule, space.transform, table.with_covariates, table.given, table.positions)[0]
        if rule.conditions
        else ""
    )
