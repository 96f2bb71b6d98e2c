"""New files, read as a result's own were, and a guard against values on another scale."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from wherediff.plumbing.checks import InputError
from wherediff.readers.annotated import is_annotated
from wherediff.readers.columns import find_name
from wherediff.readers.formats import is_fcs
from wherediff.readers.options import READING
from wherediff.readers.table import listed
from wherediff.table.filters import parse_filters
from wherediff.table.long import LongTable
from wherediff.table.roles import as_names
from wherediff.table.spacing import spaced

#: Fewer rows say nothing of their scale.
_FEWEST_ROWS = 20
#: Values are on another scale if they span this many times more, or less, in most columns.
_WIDER, _NARROWER = 3, 20


def is_source(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) or is_annotated(data)


def read_alike(source: Any, settings: Mapping[str, Any], columns: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a file's or an AnnData's rows under the compared `columns`' names, and which pass the result's filters."""
    filters, use = parse_filters(as_names(settings.get("keep"))), settings.get("use")
    if is_annotated(source):
        table = LongTable.of(source, use)
    else:
        reading = {name: settings[name] for name in READING if name in settings}
        if not (fcs := is_fcs(source)):
            reading.pop("cofactor", None)
        whole = [name.rpartition("[")[0] for name in columns if name.endswith("]")]
        wanted = None if use else [*columns, *whole, *(condition.column for condition in filters)]
        table = LongTable.of(source, None if settings.get("annotated") else use, reading | {"use": wanted})
        old, new = settings.get("treatment"), table.settings["treatment"]
        if fcs and old is not None and old != new:
            raise InputError(
                f"its values would be {new or 'as stored'}, but those of the comparison were {old or 'as stored'}. "
                "Regions hold only for files of the same instrument and kind"
            )
    kept = np.ones(len(table.frame), bool)
    for condition in filters:
        kept &= condition.passed(table.column("keep", condition.column), all_rows=False)
    own = [name for name in table.frame if not (table.searched and name in table.searched.names)]
    rows = table.rows(np.arange(len(kept)), [] if table.annotated else own)
    return rows.rename(columns={find_name(rows, name): name for name in columns}), kept


def check_scale(new: pd.DataFrame, known: pd.DataFrame, settings: Mapping[str, Any]) -> None:
    """Refuse rows whose spread is nothing like that of the `known` rows, as when they lack the arcsinh."""
    old = known.select_dtypes("number").filter(new.columns)
    new = spaced(new[old.columns])
    wider = (_span(new, 0.01) > _WIDER * _span(old)) & (_span(old) > 0)
    narrower = (_NARROWER * _span(new) < _span(old, 0.1)) & (_span(new) > 0)
    odd = old.columns[max(wider, narrower, key=np.sum)]
    if len(new) < _FEWEST_ROWS or 2 * len(odd) <= old.shape[1]:
        return
    now, then = (f"from {table[odd[0]].min():.3g} to {table[odd[0]].max():.3g}" for table in (new, old))
    treatment = settings.get("treatment")
    fix = (
        f"The files were {treatment}: do the same, or pass the FCS file's path" if treatment else "Transform them alike"
    )
    raise InputError(
        f"the new rows are not on the comparison's scale in {listed(odd)}: {odd[0]!r} runs {now}, but ran {then}. {fix}"
    )


def _span(table: pd.DataFrame, tail: float = 0) -> pd.Series:
    """Return each column's range, without this share of its rows at either end."""
    return table.quantile(1 - tail) - table.quantile(tail)
