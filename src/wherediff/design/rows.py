"""The design of a table's rows: permutations wherever they are exact, and sign flips elsewhere."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wherediff.design.covariates import confounded, refuse_confounded
from wherediff.design.flips import flipped_design
from wherediff.design.matrix import FEW_UNITS, ContrastMatrix, Resamples, check_size
from wherediff.design.outcome import Outcome
from wherediff.design.permutations import Permutations, shuffle_rows
from wherediff.design.shuffles import least_pvalue, shuffled
from wherediff.design.units import Units, crowding, strata_or_one
from wherediff.design.values import Contrast, Design
from wherediff.design.within import centred_within, mixed
from wherediff.seeds import stream
from wherediff.settings import Settings
from wherediff.table import Table

#: Categories are adjusted for exactly, as strata, if this share of the rows have a match in another group.
_MATCHED = 0.9
#: The result's sentence on dependence mentions the untested rows if they are more than this share.
_NOTABLE = 0.05


def row_design(table: Table, outcome: Outcome, settings: Settings) -> Design:
    covariates = pd.DataFrame(index=table.rows.index) if table.covariates is None else table.covariates
    refuse_confounded(covariates, outcome)
    blocks = table.blocks
    strata = _exact_strata(table.strata, covariates, outcome)
    exact = table.weights is None and (strata is not None or covariates.empty)
    if exact and blocks is not None:
        # The user's own blocks and strata must agree, and `Units` says so if they do not.
        exact = (strata is None or covariates.empty or not mixed(strata, blocks).any()) and _exchangeable(
            blocks, outcome
        )
    if table.strata is not None:
        covariates = covariates.assign(strata=pd.Categorical(table.strata))
    rows, spare = shuffle_rows(
        outcome.codes, blocks if exact else None, strata, settings.seed, by_halves=outcome.is_score
    )

    def design_in(blocks: np.ndarray | None) -> Design:
        if exact:
            return replace(permuted_design(outcome, rows, blocks, strata, settings), spare=spare)
        return flipped_design(table, outcome, rows, blocks, covariates, settings)

    if blocks is None:
        return design_in(None)
    design = replace(design_in(blocks), of_rows=lambda: design_in(None))
    dependence = f"The {len(np.unique(blocks)):,} given blocks count as independent."
    if len(spare) > _NOTABLE * len(table.rows):
        dependence += f" To make the blocks alike in size, {len(spare):,} rows were left out of the test."
    crowd = crowding(blocks, outcome.level, outcome.levels)
    return replace(design, dependence=f"{dependence} Only {crowd}." if crowd else dependence, crowding=crowd)


def _exact_strata(strata: np.ndarray | None, covariates: pd.DataFrame, outcome: Outcome) -> np.ndarray | None:
    """Return the strata crossed with the covariates, or None if those cannot serve as strata."""
    if covariates.empty:
        return strata
    columns = covariates.assign(**({} if strata is None else {"strata": strata}))
    crossed = columns.groupby(list(columns), dropna=False, observed=True).ngroup().to_numpy()
    matched = mixed(outcome.codes, crossed)
    if not matched.any() and all(dtype == "category" for dtype in covariates.dtypes):
        raise confounded(list(columns))
    # Numbers with few values, such as an age in years, serve too. Strata of under 5 rows would lose much of the power.
    return crossed if matched.mean() >= _MATCHED and 5 * crossed.max() < len(crossed) else None


def _exchangeable(blocks: np.ndarray, outcome: Outcome) -> bool:
    """Say whether permutations of the blocks, or within each, would reach every block."""
    if outcome.is_pair:
        return True
    matched = mixed(outcome.codes, blocks)
    return not matched.any() or (bool(matched.all()) and outcome.codes.max() < len(outcome.levels))


def permuted_design(
    outcome: Outcome, rows: np.ndarray, blocks: np.ndarray | None, strata: np.ndarray | None, settings: Settings
) -> Design:
    outcome = outcome.take(rows)
    blocks, strata = (None if codes is None else codes[rows] for codes in (blocks, strata))
    resamples, smallest = _permutations(outcome, blocks, strata, settings)
    # Centred scores make a stratum with one outcome drop out.
    stratum = strata_or_one(strata, len(rows))
    contrasts = tuple(
        Contrast.of(question.name, centred_within(question.scores[outcome.codes], stratum), each)
        for question, each in zip(outcome.questions, resamples, strict=True)
    )
    return Design(rows, outcome, blocks, contrasts, "permutations", smallest)


def _permutations(
    outcome: Outcome, blocks: np.ndarray | None, strata: np.ndarray | None, settings: Settings
) -> tuple[list[Resamples], float]:
    """Return each question's resamples, and the smallest p-value. Many units with two answers are held as bits."""
    unit, codes, stratum = None, outcome.codes, strata_or_one(strata, len(outcome.codes))
    if blocks is not None:
        units = Units.of(codes, blocks, stratum)
        unit, codes, stratum = units.of_row, units.group, units.stratum
    if outcome.is_pair:
        swaps = Permutations(outcome.codes == 1, settings.n_resamples, blocks=blocks, strata=strata, rng=settings.seed)
        smallest = swaps.smallest_pvalue
        if unit is None or len(codes) > FEW_UNITS:
            return [swaps], smallest
        copies = swaps.labels(np.unique(unit, return_index=True)[1])
    else:
        count, as_bits = settings.n_resamples + 1, unit is None and not outcome.is_score
        check_size(len(codes), count, 1 if as_bits else len(outcome.questions))
        copies = shuffled(
            codes.astype(np.min_scalar_type(codes.max())), stratum, count, stream(settings.seed, "shuffles")
        )
        smallest = max(1 / count, least_pvalue(codes, stratum, ordered=outcome.kind != "groups"))
        if as_bits:
            return [
                Permutations(each.in_y[codes], strata=strata, labellings=each.in_y[copies])
                for each in outcome.questions
            ], smallest
    degrees = len(codes) - len(np.unique(stratum))
    return [
        ContrastMatrix.of(each.scores.astype(np.float32)[copies], unit, degrees, smallest) for each in outcome.questions
    ], smallest
