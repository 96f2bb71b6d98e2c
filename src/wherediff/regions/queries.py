"""A rule as text that `DataFrame.query` runs on the user's own tables, whatever types its columns have there.

Each condition can be spelt in several ways. The first that selects exactly the right rows is taken.
"""

import keyword
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from wherediff.results.rules import Condition, Rule
from wherediff.space.transform import Transform

_TIME = ".astype('datetime64[us, UTC]').dt.tz_convert(None)"
#: Ways to read a column, in the order in which they are tried.
_READINGS = {
    "number": [
        "{0}.dt.total_seconds()",
        "{0}",
        "{0}.astype('float')",
        "{0}.astype('float').where({0}.astype('float').abs() < inf)",
        "{0}.astype('str').astype('timedelta64[us]').dt.total_seconds()",
    ],
    "time": [
        "{0}",
        "{0}.dt.tz_convert(None)",
        "{0}.dt.start_time",
        "{0}.astype('str')" + _TIME,
        r"{0}.astype('str').str.replace(r'^(\d\d?)\D(\d\d?)\D', r'\2/\1/', regex=True)" + _TIME,  # the day comes first
    ],
}
_MOST_LISTED = 10_000


def applied(
    rule: Rule, transform: Transform, rows: pd.DataFrame, given: Sequence[pd.DataFrame], positions: np.ndarray
) -> tuple[str, np.ndarray]:
    """Return a rule's query, or "" if no spelling works, and the positions of its rows in the `given` tables.

    `rows` are the compared form of those at `positions`.
    """
    given, parts = [each[rule.columns] for each in given], []
    selected, holds = np.ones(sum(map(len, given)), bool), np.ones(len(rows), bool)
    for condition in rule.conditions:
        own = replace(condition.term, feature=0, other=None if condition.term.other is None else 1)
        met = replace(condition, term=own).holds(replace(transform, features=condition.features).values(rows))
        holds &= met
        for text in _spellings(condition, given, positions, met):
            with suppress(Exception):  # pandas has many ways to refuse a type, or a name such as one with a line break
                found = _evaluated(text, given).to_numpy(bool, na_value=False)
                if np.array_equal(found[positions], met):
                    parts.append(text)
                    selected &= found
                    break
    if len(parts) < len(rule.conditions):
        return "", positions[holds]
    return " and ".join(parts), np.flatnonzero(selected)


def _evaluated(text: str, given: Sequence[pd.DataFrame]) -> pd.Series:
    return pd.concat([each.eval(text) for each in given])


def _spellings(
    condition: Condition, given: Sequence[pd.DataFrame], positions: np.ndarray, met: np.ndarray
) -> Iterator[str]:
    names = [_name(feature.column) for feature in condition.features]
    for forms in product(_READINGS.get(condition.features[0].kind, ()), repeat=len(names)):
        read = [form.format(name) for form, name in zip(forms, names, strict=True)]
        if condition.operator in ("in", "not in"):
            yield f"{'' if condition.gaps else 'not '}({' or '.join(f'{each}.isna()' for each in read)})"
            continue
        term = condition.spelt_term(read)
        yield f"{term} {condition.operator} {condition.spelt_value}"
        # Where the numbers were rounded before they were compared, the cut lies a little to one side.
        with suppress(Exception):
            unrounded = _evaluated(term, given).iloc[positions]
            low = unrounded[met == (condition.operator == "<=")]
            yield f"{term} {condition.operator} {replace(condition, value=low[np.isfinite(low)].max()).spelt_value}"
    for term in (names[0], f"{names[0]}.astype('str')") if len(names) == 1 else ():
        with suppress(Exception):
            yield _listing(term, _evaluated(term, given).iloc[positions], met, condition.operator == "not in")


def _listing(term: str, column: pd.Series, met: np.ndarray, negated: bool) -> str:
    """List the user's own values, of which several may be one level, such as 'TRUE' and True."""
    chosen = column[met != negated]
    values = pd.Index(chosen.dropna().unique()[:_MOST_LISTED]).tolist()
    values += [value == "true" for value in values if value in ("true", "false")]  # pandas reads these as booleans
    literals = sorted(map(repr, values))
    one = len(literals) == 1 and not negated
    text = f"{term} == {literals[0]}" if one else f"{term} {'not in' if negated else 'in'} [{', '.join(literals)}]"
    if not chosen.hasnans:
        return text
    return f"{text} and {term}.notna()" if negated else f"({text} or {term}.isna())" if literals else f"({term}.isna())"


def _name(name: str) -> str:
    plain = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
    return name if plain else f"`{name.replace('`', '``')}`"
