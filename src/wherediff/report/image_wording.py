"""An image comparison in plain words, the same on the page and in the terminal."""

import numpy as np

from wherediff.report.wording import bits, names_of, percent
from wherediff.results.images import MARKED_BITS, ImageComparison

SCOPE = (
    "Only what a block looks like counts, not where it is, so a thing that has merely moved is not marked. "
    "There is no p-value, because overlapping blocks are not independent."
)


def headline(result: ImageComparison) -> str:
    return "{x} and {y} are {jsd} bits apart, on a scale from 0 to 1.".format(
        **names_of(result, "ab"), jsd=bits(result.jsd)
    )


def marked_shares(result: ImageComparison) -> list[float]:
    maps = (result.map_a, result.map_b)
    return [np.sum(each >= MARKED_BITS) / count for each, count in zip(maps, result.n_blocks, strict=True)]


def marked(result: ImageComparison) -> list[str]:
    return [
        f"{percent(share)} of the {count:,} blocks of {name} have a discrepancy of {MARKED_BITS} bits or more."
        for name, count, share in zip(
            names_of(result, "ab").values(), result.n_blocks, marked_shares(result), strict=True
        )
    ]
