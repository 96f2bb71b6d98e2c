"""The box, a few conditions on single terms, that scores best. It outlines regions, and it describes them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wherediff.field.sorting import sort_by
from wherediff.field.terms import Terms
from wherediff.plumbing.runtime import compiled, subroutine

MAX_TERMS = 5
#: A condition must raise a box's score by this share, however many rows there are, or a person could not name the box.
_WORTH_A_CONDITION = 0.04


def price_of(score: float, least: float) -> float:
    """Return the price of one condition in a shape with this score."""
    return max(least, _WORTH_A_CONDITION * score)


class Objective(Protocol):
    def score(self, inside: np.ndarray) -> float: ...

    def proposals(self, inside: np.ndarray) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
        """Yield what gives the gains of some rows, such that a set with a larger total is likely to score better."""


@dataclass(frozen=True, eq=False)
class Box:
    """For some terms, which bins are inside: a run of a number's, its gaps alone, or any of a category's."""

    masks: dict[int, np.ndarray]

    @classmethod
    def around(cls, terms: Terms, rows: np.ndarray, chosen: list[int]) -> Box:
        """Return the least box in the chosen terms that holds these rows."""
        box = cls({})
        for term in chosen:
            mask = np.bincount(terms.bins[term, rows], minlength=terms.size(term)) > 0
            if terms.ordered[term] and len(held := np.flatnonzero(mask[:-1])):
                mask[held[0] : held[-1]], mask[-1] = True, False
            box = box.bounded(term, mask)
        return box

    def bounded(self, term: int, mask: np.ndarray) -> Box:
        return Box({key: value for key, value in (self.masks | {term: mask}).items() if not value.all()})

    def features(self, terms: Terms) -> list[int]:
        return sorted({feature for term in self.masks for feature in terms.terms[term].features})

    def has_levels(self, terms: Terms) -> bool:
        return not terms.ordered[list(self.masks)].all()

    def members(self, terms: Terms, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.misses(terms, rows) == 0

    def misses(self, terms: Terms, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return how many of the conditions each row fails."""
        missed = np.zeros(len(terms.bins[0][rows]), np.uint8)
        for term, mask in self.masks.items():
            _count_misses(terms.bins[term][rows], mask, missed)
        return missed

    def price(self, terms: Terms, cost: float, choice_cost: float) -> float:
        """Return `cost` for each plain condition, and `choice_cost` for each nat that names some levels."""
        return sum(
            _price(mask, int(np.count_nonzero(mask)), terms.ordered[term], cost * terms.prices[term], choice_cost)
            for term, mask in self.masks.items()
        )


def climb(
    terms: Terms,
    box: Box,
    objective: Objective,
    *,
    cost: float,
    choice_cost: float,
    allowed: np.ndarray,
    admits: Callable[[np.ndarray], bool] = lambda inside: True,
) -> Box:
    """Add, move or drop one term's condition at a time, while the score less the box's price rises.

    Only the `allowed` terms are added. Once the box holds rows that `admits` accepts, it keeps to such boxes.
    """
    starts, ordered, costs, addable = terms.starts, terms.ordered, cost * terms.prices, allowed.tolist()

    def merit(box: Box) -> tuple[float, np.ndarray]:
        missed = box.misses(terms)
        return objective.score(missed == 0) - box.price(terms, cost, choice_cost), missed

    best, missed = merit(box)
    for _ in range(6 * MAX_TERMS):
        inside = missed == 0
        rows, near = np.flatnonzero(inside), np.flatnonzero(missed == 1)
        bounded = np.array(list(box.masks), np.intp)
        movable = np.array(sorted({*box.masks, *(addable if len(bounded) < MAX_TERMS else ())}), np.intp)
        present = np.ones(terms.starts[-1], bool)
        for term, mask in box.masks.items():
            present[terms.starts[term] : terms.starts[term + 1]] = mask
        for gains in objective.proposals(inside):
            # Each bin of each term adds up the gains of the rows that meet all the other terms' conditions.
            sums, masks = np.zeros(len(present)), np.empty_like(present)
            _add_by_bin(terms.bins, starts, bounded, near, gains(near), sums)
            sums[present] = 0  # those rows miss another term's condition
            _add_by_bin(terms.bins, starts, movable, rows, gains(rows), sums)
            scratch = np.empty(len(sums), np.intp), -sums
            term = _best_move(sums, starts, ordered, movable, present, costs, float(choice_cost), *scratch, masks)
            if term < 0:
                continue
            outcome = merit(moved := box.bounded(term, masks[starts[term] : starts[term + 1]].copy()))
            if outcome[0] > best + 1e-9 and (admits(outcome[1] == 0) or not admits(inside)):
                box, (best, missed) = moved, outcome
                break
        else:
            break
    return box


@compiled
def _count_misses(bins: np.ndarray, mask: np.ndarray, missed: np.ndarray) -> None:
    for row in range(len(missed)):
        missed[row] += not mask[bins[row]]


@compiled
def _add_by_bin(
    bins: np.ndarray, starts: np.ndarray, chosen: np.ndarray, rows: np.ndarray, gains: np.ndarray, sums: np.ndarray
) -> None:
    for term in chosen:
        start = np.uint32(starts[term])
        for at in range(len(rows)):
            sums[start + bins[term, np.uint32(rows[at])]] += gains[at]


@compiled
def _best_move(
    sums: np.ndarray,
    starts: np.ndarray,
    ordered: np.ndarray,
    movable: np.ndarray,
    present: np.ndarray,
    costs: np.ndarray,
    choice_cost: float,
    order: np.ndarray,
    losses: np.ndarray,
    masks: np.ndarray,
) -> int:
    """Write each movable term's best condition to `masks`. Return the term that gains most by it, or -1."""
    most, best_term = 1e-9, -1
    for term in movable:
        own, cost = slice(starts[term], starts[term + 1]), costs[term]
        total, now, mask = sums[own], present[own], masks[own]
        if ordered[term]:
            low, high = _best_run(total, cost)
        else:
            low, high = 0, _best_levels(losses[own], cost, choice_cost, order)
        held = 0
        for at in range(len(total)):
            mask[at if ordered[term] else order[at]] = low <= at < high
            held += now[at]
        rise = _price(now, held, ordered[term], cost, choice_cost)
        rise -= _price(mask, high - low, ordered[term], cost, choice_cost)
        for at in range(len(total)):
            rise += total[at] * (np.int64(mask[at]) - np.int64(now[at]))
        if rise > most:
            most, best_term = rise, term
    return best_term


@subroutine
def _best_run(total: np.ndarray, cost: float) -> tuple[int, int]:
    """Return the run of bins with the largest total less its price (Kadane's algorithm), or the gaps, or all."""
    count, known = len(total) - 1, 0.0
    for at in range(count):
        known += total[at]
    best, low, high = known - cost, 0, count
    running, start = 0.0, 0
    for at in range(count):
        if running < -cost:
            running, start = -cost, at
        running += total[at]
        value = running - cost * (at < count - 1)
        if value > best:
            best, low, high = value, start, at + 1
    if known + total[count] >= max(best, total[count] - cost):
        return 0, count + 1
    if total[count] - cost > best:
        return count, count + 1
    first, last = low, high  # a bound goes to the middle of a stretch without rows
    while low > 0 and first < high - 1 and total[first] == 0:
        first += 1
    while last < count and total[last] == 0:
        last += 1
    return (low + first) // 2, (high + last) // 2


@subroutine
def _best_levels(losses: np.ndarray, cost: float, choice_cost: float, order: np.ndarray) -> int:
    """List the levels in `order`, best first, and return how many of them gain most less their price."""
    best, running = 0.0, 0.0
    count = taken = len(losses)
    for level in range(count):
        order[level] = level
        best -= losses[level]
    sort_by(order, count, losses)
    for k in range(1, count):
        running -= losses[order[k - 1]]
        value = running - cost - choice_cost * _log_choices(count, k)
        if value > best:
            best, taken = value, k
    return taken


@subroutine
def _price(mask: np.ndarray, taken: int, ordered: bool, cost: float, choice_cost: float) -> float:
    if taken == len(mask):
        return 0.0
    if ordered:
        return cost * (1 + (not mask[-1] and not mask[0] and not mask[-2]))
    return cost + choice_cost * _log_choices(len(mask), taken)


@subroutine
def _log_choices(count: int, taken: int) -> float:
    """Return the log of the number of ways to take so many levels, over that of ways to take one."""
    return math.lgamma(count) - math.lgamma(taken + 1) - math.lgamma(count - taken + 1)
