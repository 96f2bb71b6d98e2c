"""From the steps' values to the result of `compare`."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from wherediff.comparison.paper import Procedure, follow, thinned_jsd
from wherediff.design import outcome_of
from wherediff.field.relief import Relief
from wherediff.neighbours import search
from wherediff.pipeline import Analysis
from wherediff.regions import Regions
from wherediff.regions.effects import Effects
from wherediff.regions.preview import preview_of, side_names
from wherediff.results.comparison import Comparison
from wherediff.settings import Settings

_PREVIEW_COLUMNS = 8


def comparison_of(analysis: Analysis, settings: Settings, paper: Procedure | None) -> Comparison:
    """With `paper`, the regions are its clusters."""
    table, design, space, test = analysis.table, analysis.design, analysis.space, analysis.test
    judgement = analysis.judgement
    positions, outcome = table.positions[design.rows], outcome_of(table)
    jsd, interval = analysis.field.divergence
    if paper:
        jsd_knn, relief, regions = follow(paper, analysis, settings.alpha, settings.seed)
    else:
        jsd_knn, relief, regions = thinned_jsd(analysis, settings.seed), analysis.field.relief, analysis.regions
    assert regions.features is not None

    shown = [
        *regions.features["feature"][:_PREVIEW_COLUMNS],
        *(name for rule in regions.rules for name in rule.columns),
    ]
    weights = None if table.weights is None else outcome.evened(table.weights)
    preview_rows, preview = preview_of(
        space, design.outcome, regions, shown, None if weights is None else weights[design.rows]
    )
    region, spare = _placed(analysis, regions)
    found, shares = _table(analysis, regions, region, relief, weights)
    usual = _table(analysis, analysis.usual, _placed(analysis, analysis.usual)[0], relief, weights)[0]
    n_y = int(outcome.sides(regions.leading).sum())
    procedure = {"procedure": "paper" if paper else "scan", **asdict(paper or Procedure())}
    how = {"method": design.method, "dependence": judgement.sentence, "rows_tested": len(design.rows)}
    how |= {"units": judgement.units} if judgement.units else {}
    how |= {"crowding": design.crowding} if design.crowding else {}
    effects = dict(zip(space.transform.columns, judgement.design_effects, strict=True))
    return Comparison(
        settings=settings.as_dict() | table.options | procedure | side_names(outcome, regions) | how,
        pvalue=test.pvalue,
        smallest_pvalue=design.smallest_pvalue,
        jsd=jsd,
        jsd_interval=interval,
        jsd_knn=jsd_knn,
        n_x=len(table.rows) - n_y,
        n_y=n_y,
        sizes=dict(zip(outcome.levels, np.bincount(outcome.level).tolist(), strict=True)),
        shares=shares,
        column_changes=table.column_changes,
        regions=found,
        usual=usual,
        rows_pvalue=judgement.of_rows.pvalue,
        points=_points(analysis, region, spare, relief.discrepancy),
        features=regions.features.assign(design_effect=regions.features["feature"].map(effects)),
        evidence=test.parts,
        left_out=table.left_out,
        rules=regions.rules,
        diagram=relief.landscape.diagram,
        preview=preview,
        preview_rows=positions[preview_rows],
        atlas=regions.atlas,
        shifts=regions.shifts,
        makeup=regions.makeup,
        example_rows=regions.example_rows,
    )


def _table(
    analysis: Analysis, regions: Regions, region: np.ndarray, relief: Relief, weights: np.ndarray | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the regions' table and their shares. `region` and `weights` are of all the table's rows, tested or not."""
    size = len(regions.sides) + 1

    def adjusted(number: int) -> np.ndarray:
        contrast = analysis.design.contrasts[number]
        return np.bincount(size * contrast.in_y + regions.of_row + 1, contrast.weight, 2 * size).reshape(2, size)

    effects = Effects.of(
        outcome_of(analysis.table),
        regions.contrasts,
        regions.sides,
        counts=lambda rows: np.bincount(region + 1, rows, size),
        amounts=lambda rows: np.bincount(region + 1, rows if weights is None else rows * weights, size),
        adjusted=adjusted,
    )
    peak, life = relief.peaks(regions.of_row, len(regions.sides))
    bits = effects.table["jsd_bits"]
    table = effects.table.assign(
        # The regions' own bits are a second lower bound, so their shares add up to at most 1.
        jsd_share=bits / max(analysis.field.divergence[0], bits.sum(), 1e-300),
        # A region claims that the samples differ, so it can be no surer than the test.
        pvalue=np.maximum(regions.pvalues, analysis.test.pvalue),
        **regions.described,
        peak=analysis.table.positions[analysis.design.rows][peak],
        birth=life[:, 0],
        death=life[:, 1],
    )
    return table, effects.shares


def _placed(analysis: Analysis, regions: Regions) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the region of each of the table's rows, and the coordinates of those that were not tested."""
    table, design, transform = analysis.table, analysis.design, analysis.space.transform
    region, points = np.full(len(table.rows), -1), None
    region[design.rows] = regions.of_row
    if len(design.spare):
        points = transform.points(values := transform.values(table.with_covariates.take(design.spare)))
        earlier = len(regions.atlas.areas) - len(regions.sides)
        region[design.spare] = (regions.atlas.locate(values, points) - earlier).clip(-1)
    return region, points


def _points(analysis: Analysis, region: np.ndarray, spare: np.ndarray | None, delta: np.ndarray) -> pd.DataFrame:
    table, design, tiling = analysis.table, analysis.design, analysis.space.tiling
    n, tested = sum(table.input_sizes), table.positions[design.rows]
    heights, of_input = np.full((n, 2), np.nan), np.full(n, -1)
    heights[tested], of_input[table.positions] = np.column_stack([delta, analysis.field.log_ratio / np.log(2)]), region
    if spare is not None:
        first = tested[np.unique(tiling.of_row, return_index=True)[1]]
        heights[table.positions[design.spare]] = heights[
            first[search(tiling.centres, tiling.project(spare), 1)[0][:, 0]]
        ]
    return table.input_rows.assign(discrepancy=heights[:, 0], log2_ratio=heights[:, 1], region=of_input)
