"""The baseline: Kolmogorov-Smirnov statistics summed over random directions."""

import numpy as np

from wherediff.design.permutations import Permutations, Pool, pvalue
from wherediff.plumbing.checks import as_count
from wherediff.plumbing.runtime import compiled, in_parallel, pieces
from wherediff.results.twosample import TwoSampleResult
from wherediff.seeds import stream


def test(pool: Pool, *, projections: int = 20) -> TwoSampleResult:
    """Sum, over random directions, the largest gap between the two samples' distribution functions."""
    d = pool.points.shape[1]
    projections = as_count(projections, "projections", most=10_000)
    directions = stream(pool.seed, "directions").standard_normal((projections if d > 1 else 1, d))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    permutations = pool.permutations

    def gaps_along(direction: np.ndarray) -> np.ndarray:
        # Unlike BLAS, einsum gives equal rows equal values.
        return largest_gaps(np.einsum("ij,j->i", pool.points, direction), permutations)

    values = np.sum(in_parallel(gaps_along, directions), axis=0)
    return TwoSampleResult("ks", float(values[0]), pvalue(values), values[1:], d, {"directions": directions})


def largest_gaps(values: np.ndarray, permutations: Permutations) -> np.ndarray:
    """Return (count,): the Kolmogorov-Smirnov statistic of one column under each labelling."""
    order = np.argsort(values)
    ordered = values[order]
    ends_tie = np.append(ordered[1:] != ordered[:-1], True)
    seen_y, widest = np.zeros((2, permutations.count))
    for rows in pieces(len(order), max(1, (1 << 18) // permutations.count)):
        _walk(
            permutations.labels(order[rows]), ends_tie[rows], rows.start, len(order), permutations.n_y, seen_y, widest
        )
    return widest / (permutations.n_x * permutations.n_y)


@compiled
def _walk(
    labels: np.ndarray, ends_tie: np.ndarray, seen: int, n: int, n_y: np.ndarray, seen_y: np.ndarray, widest: np.ndarray
) -> None:
    """Track the gap times n_x n_y, which is a whole number."""
    for row in range(len(labels)):
        seen += 1
        counts = 1.0 if ends_tie[row] else 0.0
        for b in range(len(widest)):
            seen_y[b] += labels[row, b]
            widest[b] = max(widest[b], counts * abs(seen_y[b] * n - seen * n_y[b]))
