"""Where a cohort's rows differ most beyond its regions. They nearly always differ somewhere, so no shape is fitted."""

import numpy as np

from wherediff.field import Field
from wherediff.field.outlines import Outline
from wherediff.field.seeds import Seeds
from wherediff.field.shapes import Shapes
from wherediff.significance import Test

MOST_SKETCHES = 3


def sketches(field: Field, of_rows: Test, alpha: float) -> list[Outline]:
    """Return the strongest significant neighbourhoods as they are, each without the rows of earlier outlines."""
    geometry, found, nothing = field.geometry, list[Outline](), np.zeros(0, np.intp)
    queues = [Seeds(*each, alpha, geometry.used) for each in zip(of_rows.scans, field.labels, strict=True)]
    for _ in range(MOST_SKETCHES):
        contrast = int(np.argmax([queue.bound for queue in queues]))
        taken = np.zeros(len(geometry.space.points), np.int8)
        for each in field.outlines + found:
            taken[each.rows] = each.side
        # Only a first place may be fainter than a region has to be, so that there is one to name.
        if seed := queues[contrast].best(taken, mild=not taken.any()):
            own, side = Shapes(geometry, seed).seed_itself(), seed.excess.side
            rows = np.flatnonzero(own.inside & (taken == 0))
            found.append(Outline(geometry, own.shape, contrast, side, seed.pvalue, np.nan, rows, *[nothing] * 3))
    return found
