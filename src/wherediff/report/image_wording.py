"""An image comparison in plain words, the same on the page and in the terminal."""

import numpy as np

from wherediff.report.wording import bits, counted, names_of, percent
from wherediff.results.images import MARKED_BITS, ImageComparison

SCOPE = (
    "For the blocks, only what one looks like counts, not where it is, so a thing that has merely moved is not marked. "
    "There is no p-value, because overlapping blocks are not independent."
)
CHANGE_SCOPE = (
    "The images show the same places, so they were compared pixel by pixel. A pixel counts as changed if its two "
    "values go together no better than those of unrelated places. What happened alike to all ground of one kind, "
    "such as a change of light or season, does not count, and nor does an area that the images' noise could have made. "
    "The outlines are estimates, with no p-value."
)
NOT_REGISTERED = "The images were not found to show the same places at the same pixels, so no changed places are given."


def headline(result: ImageComparison) -> str:
    if result.areas is None or result.changed_share is None:
        return divergence(result)
    between = "between {x} and {y}".format(**names_of(result, "ab"))
    if result.areas.empty:
        return f"No changed place was found {between}."
    return f"{percent(result.changed_share)} of the pixels changed {between}, in {counted(len(result.areas), 'area')}."


def details(result: ImageComparison) -> list[str]:
    """Return the paragraphs below the headline."""
    if result.areas is None:
        return [*marked(result), SCOPE, NOT_REGISTERED]
    largest = [
        f"The largest area has {counted(area.pixels, 'pixel')}, in a box of {area.width:,} by {area.height:,} "
        f"that starts {area.left:,} from the left and {area.top:,} from the top."
        for area in result.areas.head(1).itertuples()
    ]
    light = "" if result.settings["match_brightness"] else " There, a change of light does count."
    return [*largest, CHANGE_SCOPE, f"As collections of small blocks, {divergence(result)}{light}"]


def divergence(result: ImageComparison) -> str:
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
