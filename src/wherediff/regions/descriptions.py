"""From boxes to rules, and the shortest rule that is faithful to a region."""

from collections.abc import Iterator

import numpy as np

from wherediff.field.boxes import Box
from wherediff.field.geometry import Geometry
from wherediff.field.likeness import Likeness
from wherediff.field.shifts import Shift
from wherediff.results.rules import Condition, Rule
from wherediff.space.combinations import Term

#: A rule describes some rows only if its F1 score for them is at least this.
_FAITHFUL = 0.55
#: Among this many columns some rule fits any rows fairly well, so it must fit better.
_WIDE, _FAITHFUL_IF_WIDE = 100, 0.85


def description(geometry: Geometry, likeness: Likeness, hint: Box) -> Rule:
    """Return the rule for some rows, the most telling condition first. It is empty if none is faithful."""
    terms, box = geometry.terms, likeness.best_box(geometry.terms, geometry.named, hint)
    if not likeness.is_faithful(box.members(terms), _FAITHFUL_IF_WIDE if len(geometry.named) > _WIDE else _FAITHFUL):
        return Rule()

    def without(term: int) -> float:
        return likeness.score(box.bounded(term, np.ones(1, bool)).members(terms))

    return rule_of(geometry, Box({term: box.masks[term] for term in sorted(box.masks, key=without)}), equalities=True)


def rule_of(geometry: Geometry, box: Box, *, equalities: bool = False) -> Rule:
    """Return the rule that selects a box's rows. With `equalities`, a run of bins with one value is that value."""
    return Rule(tuple(each for item in box.masks.items() for each in _conditions(geometry, *item, equalities)))


def _conditions(geometry: Geometry, index: int, mask: np.ndarray, equalities: bool) -> Iterator[Condition]:
    terms, term = geometry.terms, geometry.terms.terms[index]
    features = tuple(geometry.space.transform.features[feature] for feature in term.features)
    inside, outside = np.flatnonzero(mask[:-1]), np.flatnonzero(~mask[:-1])
    gaps = bool(mask[-1] and np.any(terms.bins[index] == len(mask) - 1))
    if not len(inside):
        yield Condition(term, features, "in", gaps=True)
    elif not len(outside):
        yield Condition(term, features, "not in")
    elif not terms.ordered[index]:
        # A level that was never seen is in no set that is listed, so "not in" is kept for nearly all the levels.
        listed = 2 * len(outside) >= len(inside)
        levels = tuple((inside if listed else outside).tolist())
        yield Condition(term, features, "in" if listed else "not in", levels=levels, gaps=gaps)
    elif equalities and (value := _only_value(term.values(geometry.space.values)[mask[terms.bins[index]]])) is not None:
        yield Condition(term, features, "==", value)
    else:
        if inside[0] > 0:
            yield Condition(term, features, ">", float(terms.cuts[index][inside[0] - 1]))
        if inside[-1] < len(mask) - 2:
            yield Condition(term, features, "<=", float(terms.cuts[index][inside[-1]]))


def _only_value(values: np.ndarray) -> float | None:
    """Return the value that nearly all of these have, if it is a short one."""
    middle = float(np.median(values)) if len(values) > 1 else np.nan
    return middle if np.sum(values == middle) > 0.97 * len(values) and float(f"{middle:.10g}") == middle else None


def told(geometry: Geometry, shift: Shift) -> str:
    """Say what happened to a column in y, and where."""
    feature, size = geometry.space.transform.features[shift.feature], shift.size
    if shift.kind == "factor":
        what = f"is {max(size, 1 / size):.3g} times {'larger' if size > 1 else 'smaller'}"
    elif shift.kind == "offset":
        what = f"is {abs(size):.3g}{' days' * (feature.kind == 'time')} {'higher' if size > 0 else 'lower'}"
    elif np.isnan(size):
        what = "is missing"
    else:
        what = (
            f"is {feature.levels[int(size)]!r}"
            if feature.levels
            else f"is {Condition(Term(0), (feature,), '==', size).spelt_value}"
        )
    where = rule_of(geometry, shift.segment, equalities=True)
    return f"{feature.column} {what} {f'where {where}' if where.conditions else 'in nearly all rows'}"
