import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherediff.field.boxes import Box, climb
from wherediff.field.labels import Excess, Labels
from wherediff.field.likeness import Likeness
from wherediff.field.terms import Terms
from wherediff.space.combinations import Term


def terms_of(bins, sizes, ordered):
    """The last bin of each size holds the gaps."""
    terms, cuts = [*map(Term, range(len(sizes)))], [np.arange(size - 2) for size in sizes]
    return Terms(terms, np.array(ordered), cuts, np.array(bins, np.uint16), np.cumsum([0, *sizes]))


class Total:
    def __init__(self, gains):
        self.gains = gains

    def score(self, inside):
        return self.gains @ inside

    def proposals(self, inside):
        yield self.gains.__getitem__


@given(st.integers(0, 10_000), st.booleans())
def test_one_term_gets_the_best_of_all_its_conditions(seed, ordered):
    rng = np.random.default_rng(seed)
    terms, total = terms_of([rng.integers(6, size=40)], [6], [ordered]), Total(rng.normal(size=40))
    masks = [np.array(mask) for mask in itertools.product([False, True], repeat=6) if any(mask)]
    if ordered:  # a run of values, the gaps alone, or everything
        runs = [mask for mask in masks if not mask[-1] and np.sum(np.diff(mask, prepend=False) & mask) == 1]
        masks = [*runs, np.arange(6) == 5, np.ones(6, bool)]

    def merit(box):
        return total.score(box.members(terms)) - box.price(terms, 0.7, 0.3)

    found = climb(terms, Box({}), total, cost=0.7, choice_cost=0.3, allowed=np.arange(1))
    assert merit(found) == pytest.approx(max(merit(Box({}).bounded(0, mask)) for mask in masks))


def test_a_box_is_described_by_itself_and_no_more():
    bins = np.random.default_rng(0).integers(10, size=(4, 5000))
    terms, inside = terms_of(bins, [11] * 4, [True, True, False, True]), (bins[1] > 6) & np.isin(bins[2], [0, 4, 7])
    box = Likeness(inside, inside, ~inside & False).best_box(terms, np.arange(4))
    assert sorted(box.masks) == [1, 2]
    assert np.array_equal(box.members(terms), inside)


def test_noise_buys_no_condition_even_among_hundreds_of_levels():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        terms = terms_of(
            [rng.integers(size, size=3000) for size in (200, 200, 400)], [201, 201, 401], [True, True, False]
        )
        labels = Labels.of(rng.random(3000) < 0.5, np.ones(3000), np.arange(3000))
        excess, start = Excess.of(labels, 1, *np.ones((2, 3000), bool)), Box({0: np.arange(201) < 20})
        box = climb(terms, start, excess, cost=terms.cost, choice_cost=1.0, allowed=np.arange(3))
        assert 2 not in box.masks


def test_a_rule_that_dilutes_the_fold_change_is_not_faithful():
    own, wanted = np.arange(6000) < 4500, np.arange(6000) < 4400
    likeness = Likeness(wanted, own, np.zeros(6000, bool))
    assert likeness.is_faithful(np.arange(6000) < 4000, 0.8)
    assert not likeness.is_faithful(np.arange(6000) < 5000, 0.8)  # though its F1 score is 0.94
