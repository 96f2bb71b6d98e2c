"""The design of a table's rows: permutations wherever they are exact, and sign flips elsewhere."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wherediff.design.covariates import confounded, refuse_confounded
from wherediff.design.flips import flipped_contrasts
from wherediff.design.matrix import ContrastMatrix, Resamples, check_size
from wherediff.design.outcome import Outcome
from wherediff.design.permutations import Permutations, shuffle_rows
from wherediff.design.shuffles import least_pvalue, shuffled
from wherediff.design.units import Units, crowding, nested
from wherediff.design.values import Contrast, Design
from wherediff.seeds import stream
from wherediff.settings import Settings
from wherediff.table import Table

#: Up to this many blocks, summing each block's rows first is quicker than counting bits.
_FEW_UNITS = 500
#: Categories are adjusted for exactly, as strata, if this share of the rows have a match in another group.
_MATCHED = 0.9
#: The result's sentence on dependence mentions the untested rows if they are more than this share.
_NOTABLE = 0.05


def row_design(table: Table, outcome: Outcome, settings: Settings) -> Design:
    covariates = pd.DataFrame(index=table.rows.index) if table.covariates is None else table.covariates
    refuse_confounded(covariates, outcome)
    blocks = table.blocks
    strata = _exact_strata(table.strata, covariates, outcome)
    exact = table.weights is None and (strata is not None or covariates.shape[1] == 0)
    if exact and blocks is not None:
        # The user's own blocks and strata must agree, and `Units` says so if they do not.
        given = covariates.shape[1] == 0
        exact = (given or strata is None or nested(blocks, strata)) and _exchangeable(blocks, outcome)
    if table.strata is not None:
        covariates = covariates.assign(strata=pd.Categorical(table.strata))
    tested = _tested_rows(outcome, blocks if exact else None, strata, settings.seed)

    def design_in(blocks: np.ndarray | None) -> Design:
        if exact:
            return permuted_design(outcome, *tested, blocks, strata, settings)
        return _flipped(outcome, blocks, covariates, table, settings)

    if blocks is None:
        return design_in(None)
    design = replace(design_in(blocks), of_rows=lambda: design_in(None))
    dependence = f"The {len(np.unique(blocks)):,} given blocks count as independent."
    if len(design.spare) > _NOTABLE * len(table.rows):
        dependence += f" To make the blocks alike in size, {len(design.spare):,} rows were left out of the test."
    crowd = crowding(blocks, outcome.level, outcome.levels)
    return replace(design, dependence=f"{dependence} Only {crowd}." if crowd else dependence, crowding=crowd)


def centred_within(scores: np.ndarray, strata: np.ndarray | None) -> np.ndarray:
    """Return scores less their stratum's mean, so that a stratum with one outcome drops out."""
    strata = np.zeros(len(scores), int) if strata is None else strata
    return scores - (np.bincount(strata, scores) / np.bincount(strata).clip(1))[strata]


def _exact_strata(strata: np.ndarray | None, covariates: pd.DataFrame, outcome: Outcome) -> np.ndarray | None:
    """Return the strata crossed with the covariates, or None if those cannot serve as strata."""
    if covariates.shape[1] == 0:
        return strata
    columns = covariates.assign(**({} if strata is None else {"strata": strata}))
    crossed = columns.groupby(list(columns), dropna=False, observed=True).ngroup().to_numpy()
    mixed = pd.Series(outcome.codes).groupby(crossed).transform("nunique") > 1
    if not mixed.any() and all(dtype == "category" for dtype in covariates.dtypes):
        raise confounded(list(columns))
    # Numbers with few values, such as an age in years, serve too. Strata of under 5 rows would lose much of the power.
    return crossed if mixed.mean() >= _MATCHED and 5 * crossed.max() < len(crossed) else None


def _exchangeable(blocks: np.ndarray, outcome: Outcome) -> bool:
    """Say whether permutations of the blocks, or within each, would reach every block."""
    if outcome.is_pair:
        return True
    matched = Units.of(outcome.codes, blocks, None).matched
    return not matched.any() or (bool(matched.all()) and outcome.codes.max() < len(outcome.levels))


def _tested_rows(
    outcome: Outcome, blocks: np.ndarray | None, strata: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to test, shuffled, and those that are set aside to make the blocks alike."""
    everything = np.arange(len(outcome.codes))
    if outcome.is_pair:
        return shuffle_rows(everything, outcome.codes == 1, blocks, strata, seed)
    rows, spare = shuffle_rows(everything, outcome.codes, None, None, seed)
    if blocks is None:
        return rows, spare
    units = Units.of(outcome.codes[rows], blocks[rows], None if strata is None else strata[rows])
    tested = units.evened_rows(units.group > np.median(units.group) if outcome.is_score else None)
    return rows[tested], rows[~tested]


def permuted_design(
    outcome: Outcome,
    rows: np.ndarray,
    spare: np.ndarray,
    blocks: np.ndarray | None,
    strata: np.ndarray | None,
    settings: Settings,
) -> Design:
    outcome = outcome.take(rows)
    blocks, strata = (None if codes is None else codes[rows] for codes in (blocks, strata))
    resamples, smallest = (_swaps if outcome.is_pair else _shuffles)(outcome, blocks, strata, settings)
    contrasts = tuple(
        Contrast.of(question.name, centred_within(question.scores[outcome.codes], strata), each)
        for question, each in zip(outcome.questions, resamples, strict=True)
    )
    return Design(rows, spare, outcome, blocks, contrasts, "permutations", smallest)


def _swaps(
    outcome: Outcome, blocks: np.ndarray | None, strata: np.ndarray | None, settings: Settings
) -> tuple[list[Resamples], float]:
    in_y = outcome.codes == 1
    permutations = Permutations(in_y, settings.n_resamples, blocks=blocks, strata=strata, rng=settings.seed)
    smallest = permutations.smallest_pvalue
    if blocks is not None and len((units := Units.of(in_y, blocks, strata)).group) <= _FEW_UNITS:
        labels = permutations.labels(np.unique(units.of_row, return_index=True)[1])
        return [ContrastMatrix.of(labels, units.of_row, permutations.degrees_of_freedom, smallest)], smallest
    return [permutations], smallest


def _shuffles(
    outcome: Outcome, blocks: np.ndarray | None, strata: np.ndarray | None, settings: Settings
) -> tuple[list[Resamples], float]:
    unit, codes, stratum = None, outcome.codes, np.zeros(len(outcome.codes), int) if strata is None else strata
    if blocks is not None:
        units = Units.of(codes, blocks, stratum)
        unit, codes, stratum = units.of_row, units.group, units.stratum
    count, as_bits = settings.n_resamples + 1, blocks is None and not outcome.is_score
    check_size(len(codes), count, 1 if as_bits else len(outcome.questions))
    copies = shuffled(codes.astype(np.min_scalar_type(codes.max())), stratum, count, stream(settings.seed, "shuffles"))
    smallest = max(1 / count, least_pvalue(codes, stratum, ordered=outcome.kind != "groups"))
    resamples: list[Resamples] = []
    for scores in (question.scores for question in outcome.questions):
        if as_bits:
            labels = scores.astype(bool)[copies]
            resamples.append(Permutations(labels[:, 0].copy(), strata=strata, labellings=labels))
        else:
            degrees = len(codes) - len(np.unique(stratum))
            resamples.append(ContrastMatrix.of(scores.astype(np.float32)[copies], unit, degrees, smallest))
    return resamples, smallest


def _flipped(
    outcome: Outcome,
    blocks: np.ndarray | None,
    covariates: pd.DataFrame,
    table: Table,
    settings: Settings,
) -> Design:
    n, count = len(outcome.codes), settings.n_resamples + 1
    check_size(n, count, len(outcome.questions))
    rows, spare = shuffle_rows(np.arange(n), outcome.codes, None, None, settings.seed)
    outcome, covariates = outcome.take(rows), covariates.take(rows)
    weights = np.ones(n) if table.weights is None else outcome.evened(table.weights[rows])
    block = None if blocks is None else np.unique(blocks[rows], return_inverse=True)[1]
    generator = stream(settings.seed, "signs")
    contrasts = flipped_contrasts(outcome, weights, covariates, table.rows.take(rows), block, count, generator)
    smallest = contrasts[0].resamples.smallest_pvalue
    return Design(rows, spare, outcome, block, contrasts, "sign flips", smallest)
