"""The default test, which is that of `compare`."""

from typing import Any

from wherediff.design import design_of
from wherediff.pipeline import examine
from wherediff.plumbing.checks import InputError, as_samples
from wherediff.results.twosample import TwoSampleResult
from wherediff.seeds import Rng
from wherediff.settings import Settings
from wherediff.table import table_of
from wherediff.table.frames import is_named
from wherediff.table.roles import Grouping


def test(
    x: Any, y: Any, *, scale: str, n_resamples: int, blocks: Grouping, strata: Grouping, rng: Rng
) -> TwoSampleResult:
    """Test two tables, which are read as for `compare`, or two arrays, which must be finite."""
    if not any(hasattr(sample, "columns") or is_named(sample) for sample in (x, y)):
        as_samples(x, y)
    settings = Settings.of(scale=scale, n_resamples=n_resamples, rng=rng)
    table = table_of(x, y, blocks=blocks, strata=strata)
    if len(changes := table.column_changes):  # a p-value of the other columns would call the tables alike
        if unlike := changes.query("kind in ('missing', 'new', 'type')").to_numpy().tolist():
            raise InputError(
                f"column {unlike[0][0]!r} is {unlike[0][2]}. Drop it, or use `compare`, which reports such changes"
            )
        compared = [name for name in table.input_columns if name in table.rows or name in table.embeddings]
        table = table_of(
            x,
            y,
            columns=[*compared, *changes.query("kind not in ('gaps', 'copies', 'hole')")["column"]],
            blocks=blocks,
            strata=strata,
        )
    found = examine(table, design_of(table, settings), settings)[1].test
    return TwoSampleResult(
        "auto",
        float(found.statistics[0]),
        found.pvalue,
        found.statistics[1:],
        len(table.input_columns),
        {"evidence": found.parts, "left_out": table.left_out, "column_changes": changes},
    )
