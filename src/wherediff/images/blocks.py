"""An image as a sample of small blocks, and the blocks' discrepancies as a map."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wherediff.neighbours import search
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.runtime import in_parallel, pieces

#: A block outside the batch takes the mean of this many in it. With fewer, faint changes fade.
_SIMILAR = 5
#: They need only be similar, and an exact search among noisy blocks takes several times as long.
_SLACK = 4
_VALUES_AT_ONCE = 8_000_000


def whole_blocks(image: np.ndarray, block: int, name: str) -> np.ndarray:
    """Return the flat pixel index of the upper left corner of each block that has no missing value."""
    if min(image.shape[:2]) < block:
        raise InputError(f"{name} is {image.shape[0]} by {image.shape[1]} pixels, less than one block of side {block}")
    missing = np.ma.getmaskarray(image).any(axis=2)
    for axis in (0, 1):
        missing = sliding_window_view(missing, block, axis).any(axis=-1)
    if missing.all():
        raise InputError(f"every block of {name} has a missing pixel")
    return np.ravel_multi_index(np.nonzero(~missing), image.shape[:2])


def blocks_at(image: np.ndarray, block: int, corners: np.ndarray) -> np.ndarray:
    """Return a row of values for each block."""
    windows = sliding_window_view(image, (block, block), (0, 1))
    return windows[np.divmod(corners, image.shape[1])].reshape(len(corners), -1)


def block_map(image: np.ndarray, block: int, corners: np.ndarray, drawn: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """Return (rows, columns) values: `delta` at the `drawn` corners, and that of similar blocks at the other ones."""
    values = np.full(image.shape[0] * image.shape[1], np.nan, np.float32)
    values[drawn] = delta
    others, known = corners[np.isnan(values[corners])], blocks_at(image, block, drawn).astype(np.float64)

    def fill(part: slice) -> None:
        similar = search(known, blocks_at(image, block, others[part]), _SIMILAR, _SLACK)[0]
        values[others[part]] = delta[similar].mean(axis=1)

    # Each part builds a tree of the batch, and so should be no smaller than it.
    in_parallel(fill, pieces(len(others), max(len(drawn), _VALUES_AT_ONCE // known.shape[1])))
    return values.reshape(image.shape[:2])
