"""The random multiplexer, which turns two samples into one sample of (label, position) pairs."""

import numpy as np

from wherediff.seeds import stream


def multiplex(n_x: int, n_y: int, resamples: int, seed: int) -> np.ndarray:
    """Return (resamples, n_x + n_y) booleans: which rows of x, then of y, each resample holds.

    A fair coin picks the sample that gives up its next row, until it picks one that has none left.
    Each resample meets the rows in a fresh order, so that a sorted file does not lose its tail every time.
    """
    members = np.ones((resamples, n_x + n_y), bool)
    for resample, held in enumerate(members):
        generator = stream(seed, "multiplexer", resample)
        picks_y = generator.integers(2, size=n_x + n_y + 1, dtype=bool)
        from_y = np.cumsum(picks_y)
        from_x = np.arange(1, len(picks_y) + 1) - from_y
        failure = np.argmax((from_x > n_x) | (from_y > n_y))
        for rows, taken in ((held[:n_x], from_x[failure - 1]), (held[n_x:], from_y[failure - 1])):
            rows[generator.choice(len(rows), len(rows) - taken, replace=False, shuffle=False)] = False
    return members
