"""One sample's excess, smoothed along the graph of tiles at a few scales."""

import numpy as np

from wherediff.field.labels import FOLDS, Labels
from wherediff.space.graph import Graph

#: Of the walk, from one scale to the next.
_STEPS = (3, 6, 18)


def smoothed_excess(graph: Graph, labels: Labels, side: int) -> list[np.ndarray]:
    """Return, for each scale, (tiles, folds + 1): its share less the pool's, without each fold, then with all."""
    weights = [*map(labels.training, range(FOLDS)), labels.weight]
    # Each column counts as much as all the rows, so that one column of weights divides them all.
    amounts = [side * (labels.in_y - labels.rate) * w * (labels.weight.sum() / (w.sum() or 1)) for w in weights]
    sums = np.transpose([graph.tally(each) for each in [*amounts, labels.weight]])

    def heights(sums: np.ndarray) -> np.ndarray:
        return sums[:, :-1] / np.where(sums[:, -1:], sums[:, -1:], 1)

    # Where the other sample is clearly in excess, it is levelled. Else the two would cancel where they touch.
    sums[:, :-1] *= heights(graph.diffuse(sums, _STEPS[-1])) > labels.pool(-side) - labels.floor(-side)
    return [heights(sums := graph.diffuse(sums, steps)) for steps in _STEPS]
