from collections.abc import Sequence
from typing import Literal

import pytest

from wherediff.experiments.sweeps.kinds import fits, in_words

type Shape = Literal["ring", "arc"]
type Shapes = Shape | list[Shape]
type Several[Item] = Item | Sequence[Item]


@pytest.mark.parametrize(
    ("kind", "good", "bad", "words"),
    [
        (Shape, "ring", "disc", "'ring' or 'arc'"),
        (Shapes | None, ["arc"], ["disc"], "'ring' or 'arc' or a list, each item 'ring' or 'arc' or null"),
        (Several[int], [1, 2], [1.5], "a whole number or a list, each item a whole number"),
    ],
)
def test_an_alias_takes_what_it_stands_for(kind, good, bad, words):
    assert (fits(good, kind), fits(bad, kind), in_words(kind)) == (True, False, words)
