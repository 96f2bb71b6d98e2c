"""Classifier tests: train a network on half of the rows, and permute the labels of the other half."""

from collections.abc import Sequence

import numpy as np

from wherediff.design.permutations import FLOAT32_SLACK, Permutations, Pool, pvalue
from wherediff.neighbours import distinct_rows
from wherediff.plumbing.checks import InputError, as_count
from wherediff.results.twosample import TwoSampleResult
from wherediff.seeds import stream
from wherediff.twosample.network import BATCH, Network

HIDDEN = (32, 32)
EPOCHS = 100
#: A large sample gets fewer epochs by default, to stay near this many steps.
_STEPS = 10_000


def logit_test(pool: Pool, *, hidden: Sequence[int] = HIDDEN, epochs: int | None = None) -> TwoSampleResult:
    """Test by the mean logit over held-out x less that over held-out y."""
    return _test("net-logit", pool, hidden, epochs)


def accuracy_test(pool: Pool, *, hidden: Sequence[int] = HIDDEN, epochs: int | None = None) -> TwoSampleResult:
    """Test by the share of held-out x that is called x less that of held-out y: twice the balanced accuracy, less 1."""
    return _test("net-acc", pool, hidden, epochs)


def statistics(logits: np.ndarray, permutations: Permutations) -> dict[str, np.ndarray]:
    """Return each method's (count,) statistic from held-out logits. Rank them with `FLOAT32_SLACK`."""
    scores = np.column_stack([logits - logits[0], logits > 0])  # a constant logit must give exactly 0
    return dict(zip(("net-logit", "net-acc"), permutations.mean_differences(lambda rows: scores[rows]), strict=True))


def held_out(pool: Pool) -> np.ndarray:
    """Return True for about half of the rows of each sample in each stratum.

    A block stays whole, and so does a stratum too small to give both halves both labels. The split looks only at
    counts that every allowed relabelling keeps, so the held-out labels stay exchangeable.
    """
    Permutations(pool.in_y, 1, blocks=pool.blocks, strata=pool.strata)  # refuses a design that either half could hide
    n = len(pool.in_y)
    block = np.arange(n) if pool.blocks is None else pool.blocks
    stratum = np.zeros(n, np.int64) if pool.strata is None else pool.strata
    first = np.unique(block, return_index=True)[1]
    sides = _sides(block, pool.in_y)
    of_x, of_y = (np.bincount(stratum[first], sides == side) for side in (1, 2))
    crowded = (np.minimum(of_x, of_y) == 1)[stratum] & (sides != 3)[block]
    _, first, lot = np.unique(np.where(crowded, -1 - stratum, block), return_index=True, return_inverse=True)

    chance = stream(pool.seed, "halves").permutation(len(first))
    held = np.zeros(len(first), bool)
    held[np.lexsort((chance, stratum[first], _sides(lot, pool.in_y)))[::2]] = True
    return held[lot]


def _sides(group: np.ndarray, in_y: np.ndarray) -> np.ndarray:
    """Return, for each group, 1 if it lies in x, 2 if in y and 3 if in both."""
    return (np.bincount(group, ~in_y) > 0) + 2 * (np.bincount(group, in_y) > 0)


def _test(method: str, pool: Pool, hidden: Sequence[int], epochs: int | None) -> TwoSampleResult:
    if not isinstance(hidden, Sequence | np.ndarray):
        raise InputError(f"hidden must list the widths of the hidden layers, such as (32, 32), not {hidden!r}")
    hidden = [as_count(width, "a hidden layer's width", most=4096) for width in hidden]
    held = held_out(pool)
    if any(len(np.unique(pool.in_y[half])) < 2 for half in (held, ~held)):
        raise InputError(f"method {method!r} halves the data, so each sample needs at least two rows, or two blocks")
    if epochs is None:
        epochs = min(EPOCHS, max(1, _STEPS * BATCH // int(np.sum(~held))))
    epochs = as_count(epochs, "epochs")

    network = Network.train(pool.points[~held], pool.in_y[~held], hidden, epochs, stream(pool.seed, "network"))
    blocks, strata = (None if codes is None else codes[held] for codes in (pool.blocks, pool.strata))
    permutations = Permutations(pool.in_y[held], pool.n_resamples, blocks=blocks, strata=strata, rng=pool.seed)
    points = pool.points[held]
    first, inverse = distinct_rows(points)  # BLAS can round equal rows differently, which would break their tie
    values = statistics(network.logit(points[first])[inverse], permutations)[method]
    return TwoSampleResult(
        method,
        float(values[0]),
        pvalue(values, FLOAT32_SLACK),
        values[1:],
        pool.points.shape[1],
        {"epochs": epochs, "held_out": np.sort(pool.order[held])},
        network.logit,
    )
