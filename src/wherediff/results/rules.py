"""Short rules in a user's own column names and units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wherediff.plumbing.rounding import past_rounding
from wherediff.space.combinations import Term
from wherediff.space.transform import EPOCH, Feature

_LEVELS_SHOWN = 8


@dataclass(frozen=True)
class Condition:
    """A term is above a `value`, at most that or equal to it; or it is or is not one of some `levels`.

    Attributes
    ----------
    features
        Those that the term is made of.
    levels
        Positions among the feature's levels. With none, the condition asks only whether there is a gap.
    gaps
        Whether a gap meets the condition.
    """

    term: Term
    features: tuple[Feature, ...]
    operator: Literal[">", "<=", "==", "in", "not in"]
    value: float = 0.0
    levels: tuple[int, ...] = ()
    gaps: bool = False

    def holds(self, values: np.ndarray) -> np.ndarray:
        column = self.term.values(values)
        if self.operator in ("in", "not in"):
            met = np.isin(column, self.levels, invert=self.operator == "not in")
        elif self.operator == "==":
            met = column == self.value
        else:
            met = (column > past_rounding(self.value)) == (self.operator == ">")
        return np.where(np.isnan(column), self.gaps, met)

    @property
    def spelt_value(self) -> str:
        if self.features[0].kind != "time":
            return _spelt(self.value)
        moment = EPOCH + np.timedelta64(round(self.value * 86_400_000_000), "us")
        return repr(str(np.datetime_as_string(moment, unit="auto")).replace("T", " "))

    def spelt_term(self, names: list[str]) -> str:
        """Return the term, given what to call its features."""
        if self.term.other is None:
            return names[0]
        if self.term.operator == "/":
            return " / ".join(names)
        factor = "" if abs(self.term.factor) == 1 else f"{_spelt(abs(self.term.factor))} * "
        return f"{names[0]} {'-' if self.term.factor > 0 else '+'} {factor}{names[1]}"

    def __str__(self) -> str:
        term = self.spelt_term([feature.column for feature in self.features])
        among = self.operator == "in"
        if self.operator not in ("in", "not in"):
            text = f"{term} {self.operator} {self.spelt_value}"
        elif not self.levels:
            return f"{term} is {'' if among else 'not '}missing"
        elif len(names := sorted(repr(self.features[0].levels[level]) for level in self.levels)) == 1:
            text = f"{term} {'==' if among else '!='} {names[0]}"
        else:
            if len(names) > _LEVELS_SHOWN + 1:
                names[_LEVELS_SHOWN:] = [f"and {len(names) - _LEVELS_SHOWN:,} more"]
            text = f"{term} {self.operator} [{', '.join(names)}]"
        return f"({text} or missing)" if self.gaps else text


@dataclass(frozen=True)
class Rule:
    """Conditions that must all hold, the most telling first. A region that no short rule describes has none."""

    conditions: tuple[Condition, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(feature.column for condition in self.conditions for feature in condition.features))

    def bounds(self, column: str) -> tuple[float, float]:
        """Return the least and the greatest value that the conditions on this column alone allow."""
        own = [each for each in self.conditions if [feature.column for feature in each.features] == [column]]
        return (
            max((each.value for each in own if each.operator in (">", "==")), default=-np.inf),
            min((each.value for each in own if each.operator in ("<=", "==")), default=np.inf),
        )

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Return which rows of `Transform.values` meet the rule."""
        return np.logical_and.reduce([np.ones(len(values), bool), *(part.holds(values) for part in self.conditions)])

    def as_measured(self, cofactors: Mapping[str, float]) -> str:
        """Spell the rule in an instrument's units, given the cofactors of the columns that became their arcsinh."""
        return " and ".join(str(_as_measured(condition, cofactors)) for condition in self.conditions)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


def _as_measured(condition: Condition, cofactors: Mapping[str, float]) -> Condition:
    if len(condition.features) == 1:
        cofactor = cofactors.get(condition.features[0].column)
        return replace(condition, value=float(f"{cofactor * np.sinh(condition.value):.4g}")) if cofactor else condition
    features = (
        replace(each, column=f"arcsinh({each.column} / {cofactors[each.column]:g})")
        if each.column in cofactors
        else each
        for each in condition.features
    )
    return replace(condition, features=tuple(features))


def _spelt(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
