"""The outcome of each row or subject, and the questions that are asked of it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from wherediff.design.within import means_within
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.halves import upper_half_from

if TYPE_CHECKING:
    import pandas as pd

type Kind = Literal["groups", "trend", "windows"]

THE_REST = "the rest"
#: Each question costs a scan.
MAX_QUESTIONS = 64
#: A number is shown in this many bands of equal size, if they would hold more than two of its values each.
_BANDS = 6


class Question(NamedTuple):
    """For each of the outcome's codes a score, which is tested, and a side, between which effects are measured.

    The score is 1 for y and 0 for x, or a rank in a trend. `name` and `against` are what y and x are called.
    """

    name: str
    against: str
    scores: np.ndarray
    in_y: np.ndarray

    @classmethod
    def between(cls, name: str, against: str, in_y: np.ndarray) -> Question:
        return cls(name, against, in_y.astype(float), in_y)


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the rows or subjects are compared by.

    Attributes
    ----------
    codes
        What the resamples move, numbered from 0.
    levels, level
        The names under which results are shown, and the position among them of each row or subject.
    """

    kind: Kind
    codes: np.ndarray
    questions: tuple[Question, ...]
    levels: tuple[str, ...]
    level: np.ndarray

    @classmethod
    def of(cls, values: pd.Series, kind: Kind = "groups", names: Sequence[str] = (), *, dated: bool = False) -> Outcome:
        """`values` are categorical, with their levels in order, or else the numbers of a trend.

        `names` say what to call the levels in a sentence. `dated` numbers are seconds since 1970.
        """
        if values.dtype != "category":
            return _numeric_trend(values.to_numpy(float), str(values.name), dated=dated)
        values = values.cat.remove_unused_categories()
        levels, level = tuple(map(str, values.cat.categories)), values.cat.codes.to_numpy(np.int64)
        count, names = len(levels), tuple(names) if len(names) == len(levels) else levels
        code = np.arange(count)
        if count < 2:
            raise InputError(f"there is nothing to compare: all that is left is in the group {list(levels)}")
        if count == 2 or kind == "trend":
            middle = (count + 1) // 2
            question = Question(_span(names[middle:]), _span(names[:middle]), code.astype(float), code >= middle)
            return cls(kind, level, (question,), levels, level)
        if kind == "windows":
            return _windows(levels, level)
        if count > MAX_QUESTIONS:
            raise InputError(
                f"there are {count:,} groups, and at most {MAX_QUESTIONS} can be compared; choose some with the levels "
                "option or, for a number, give the trend option"
            )
        largest_first = np.argsort(-np.bincount(level), kind="stable")
        questions = tuple(Question.between(names[k], THE_REST, code == k) for k in largest_first)
        return cls(kind, level, questions, levels, level)

    @property
    def is_pair(self) -> bool:
        """Whether there are just two levels."""
        return len(self.questions[0].scores) == 2

    @property
    def is_score(self) -> bool:
        """Whether the one question has more than two answers."""
        return self.kind == "trend" and not self.is_pair

    @property
    def scores(self) -> np.ndarray:
        """(questions, rows or subjects)"""
        return np.array([question.scores[self.codes] for question in self.questions])

    def sides(self, question: int | np.ndarray) -> np.ndarray:
        """Return which rows or subjects are on the side y of a question, or of each of some."""
        return np.array([each.in_y for each in self.questions])[question][..., self.codes]

    def evened(self, weights: np.ndarray) -> np.ndarray:
        """Scale weights to a mean of 1 in each group: one survey's may add up to a nation, and another's to 1."""
        group, weights = np.zeros_like(self.codes) if self.is_score else self.codes, weights / weights.max()
        return weights / means_within(weights, group)[group]

    def take(self, rows: np.ndarray) -> Outcome:
        return Outcome(self.kind, self.codes[rows], self.questions, self.levels, self.level[rows])


def _numeric_trend(values: np.ndarray, column: str, *, dated: bool) -> Outcome:
    """Ranks make the answer the same for a dose and for its logarithm."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        raise InputError(f"there is no trend to find: the outcome is always {distinct[0]:g}")
    ranks = (counts.cumsum() - counts / 2) / len(values)
    band = np.arange(len(distinct))
    if len(distinct) > 2 * _BANDS:
        band = np.unique((ranks * _BANDS).astype(int), return_inverse=True)[1]
    ends = [part[[0, -1]] for part in np.split(distinct, np.flatnonzero(np.diff(band)) + 1)]
    in_y = distinct >= upper_half_from(values)
    # Levels need different names, also where they are large and close, as dates written like 20240131 are.
    digits = next(n for n in itertools.count(6) if len({f"{first:.{n}g}" for first, _ in ends}) == len(ends))

    def spelt(numbers: np.ndarray) -> str:
        first, last = numbers[[0, -1]]
        if dated:
            return _span([str(np.datetime64(round(each), "s")).removesuffix("T00:00:00") for each in (first, last)])
        return _span([f"{first:.{digits}g}", f"{last:.{digits}g}"])

    levels = tuple(map(spelt, ends))
    names = (f"{column} {spelt(distinct[side])}" for side in (in_y, ~in_y))
    question = Question(next(names), next(names), ranks if len(distinct) > 2 else np.arange(2.0), in_y)
    return Outcome("trend", codes, (question,), levels, band[codes])


def _windows(levels: tuple[str, ...], level: np.ndarray) -> Outcome:
    """Ask of each half of the time, each quarter and so on, since a lasting change is faint in any one window."""
    count, spans, parts = len(levels), list[tuple[int, int]](), 2
    while True:
        edges = np.unique(np.linspace(0, count, min(parts, count) + 1).round().astype(int)).tolist()
        # Of two halves, one is the other's rest.
        new = [span for span in zip(edges[parts == 2 :], edges[(parts == 2) + 1 :], strict=False) if span not in spans]
        if not new or len(spans) + len(new) > MAX_QUESTIONS:
            break
        spans, finest, parts = spans + new, edges, 2 * parts
    starts = np.array(finest[:-1])
    questions = tuple(
        Question.between(_span(levels[start:stop]), THE_REST, (start <= starts) & (starts < stop))
        for start, stop in spans
    )
    return Outcome("windows", np.searchsorted(starts, level, "right") - 1, questions, levels, level)


def _span(names: Sequence[str]) -> str:
    if names[0] == names[-1]:
        return names[0]
    return f"{names[0]} to {names[-1]}".replace("week of", "weeks", 1).replace("week of ", "")
