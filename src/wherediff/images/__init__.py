"""Two images compared as two samples of small blocks (section 5 of Cazals and Lhéritier), and place by place."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from wherediff.discrepancy import estimate_discrepancy
from wherediff.images.blocks import block_map, blocks_at, whole_blocks
from wherediff.images.change import find_change
from wherediff.images.levels import UnclearScales, greys, on_same_levels
from wherediff.plumbing.checks import MAX_PIXELS, InputError, as_count, as_sample_names
from wherediff.plumbing.notebook import showing_progress
from wherediff.plumbing.runtime import in_parallel, progress, together, use_threads
from wherediff.results.images import ImageComparison
from wherediff.seeds import Rng, as_seed, stream

MAX_VALUES_IN_BLOCK = 1024
_MOST_LEADING_BANDS = 16


@showing_progress()
def compare_images(
    a: ArrayLike,
    b: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    block: int = 2,
    match_brightness: bool = False,
    k: int | None = None,
    exponent: float = 1 / 3,
    resamples: int = 10,
    batch: int = 250_000,
    rng: Rng = 0,
    threads: int | None = None,
) -> ImageComparison:
    """Map the kinds of block that one image has more of than the other and, for a registered pair, the changed places.

    For the maps of blocks only a block's values count, not its place. So the images need not be aligned or of one
    size, and something that has merely moved is not marked. If the pixels show that the images are registered, the
    result also has `change`, which depends on no option but `rng`.

    Parameters
    ----------
    a, b
        (rows, columns) or (rows, columns, bands) arrays, with the same bands. NaN or a mask marks missing pixels.
        If they differ in depth (8 bits, 16 bits, floats from 0 to 1), the finer is rounded to the coarser.
    names
        What to call the two images.
    block
        The side of a block, in pixels.
    match_brightness
        Whether to give each band of `b` the brightness and contrast that it has in `a`, as for two dates of a scene.
        A registered pair whose scales are unclear, such as counts and reflectances, is always matched.
    k, exponent, resamples
        As in `estimate_posterior`. By default n blocks use n ** (1 / 3) neighbours.
    batch
        Of an image with more blocks than this, a random batch of so many is compared, and the others take their values
        from the most similar of those. Time then grows in step with the pixels. A larger batch sees smaller things and
        takes longer.
    rng
        A seed or a generator.
    threads
        Defaults to the cores allowed to the process. It never changes the result.

    Returns
    -------
    ImageComparison
        With `map_a`, `map_b`, `overlay_a`, `overlay_b` and `jsd`, and `change` and `areas` or None for each.

    References
    ----------
    F. Cazals and A. Lhéritier, Beyond two-sample-tests: localizing data discrepancies in high-dimensional spaces,
    Inria RR-8734, 2015, section 5.

    Examples
    --------
    >>> import numpy as np, wherediff as wd
    >>> a, b = np.zeros((2, 40, 40), np.uint8)
    >>> b[10:20, 10:20] = 255
    >>> float(wd.compare_images(a, b).map_b[15, 15])
    1.0
    """
    if names is not None and len(names := as_sample_names(names)) != 2:
        raise InputError(f"names has {len(names)} names for 2 images")
    a, b = _as_image(a, "a"), _as_image(b, "b")
    block, batch, seed = as_count(block, "block"), as_count(batch, "batch", least=100), as_seed(rng)
    if a.shape[2] != b.shape[2]:
        raise InputError(f"a has {a.shape[2]} bands and b has {b.shape[2]}; they must have the same")
    if block**2 * a.shape[2] > MAX_VALUES_IN_BLOCK:
        raise InputError(f"a block would hold {block**2 * a.shape[2]:,} values; the limit is {MAX_VALUES_IN_BLOCK:,}")
    corners = [whole_blocks(a, block, "a"), whole_blocks(b, block, "b")]
    changed = cache(partial(find_change, a, b, seed))

    def mapped() -> list[np.ndarray]:
        drawn = [
            stream(seed, "batches", name).permutation(each)[:batch] for name, each in zip("ab", corners, strict=True)
        ]
        x, y = (blocks_at(image, block, each) for image, each in zip(images, drawn, strict=True))
        progress.info("Comparing %s blocks", f"{len(x) + len(y):,}")
        delta = estimate_discrepancy(x, y, k=k, exponent=exponent, resamples=resamples, rng=stream(seed, 0))
        progress.info("Drawing the maps")
        sides = zip(images, corners, drawn, np.split(delta, [len(x)]), strict=True)
        return in_parallel(lambda side: block_map(side[0], block, *side[1:]), sides)

    with use_threads(threads):
        try:
            images = on_same_levels(a, b, match_brightness)
        except UnclearScales:
            if changed() is None:
                raise
            images = on_same_levels(a, b, match_brightness := True)
        maps, change, (grey_a, grey_b) = together(mapped, changed, lambda: greys(*images))
    return ImageComparison(
        map_a=maps[0],
        map_b=maps[1],
        grey_a=grey_a,
        grey_b=grey_b,
        jsd=float(np.mean([np.nanmean(each, dtype=np.float64) for each in maps])),
        change=change,
        settings={
            "block": block,
            "match_brightness": bool(match_brightness),
            "k": k,
            "exponent": exponent,
            "resamples": resamples,
            "batch": batch,
            "seed": seed,
            **({"names": names} if names else {}),
        },
    )


def _as_image(values: ArrayLike, name: str) -> np.ma.MaskedArray:
    """Return (rows, columns, bands) values in their own type, with the missing ones masked."""
    image = np.asanyarray(values)
    if image.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of real numbers, not of {image.dtype}")
    if image.ndim not in (2, 3) or image.size == 0:
        raise InputError(f"{name} must have the shape (rows, columns) or (rows, columns, bands), not {image.shape}")
    image = np.atleast_3d(image)
    rows, columns, bands = image.shape
    if rows <= _MOST_LEADING_BANDS < bands:
        raise InputError(f"{name} has the shape {image.shape}; put its bands last, with numpy.moveaxis({name}, 0, -1)")
    if rows * columns > MAX_PIXELS:
        raise InputError(f"{name} has {rows * columns:,} pixels; the limit is {MAX_PIXELS:,}, so crop or shrink it")
    image = np.ma.masked_array(np.asarray(image), np.ma.getmaskarray(image) | np.isnan(np.asarray(image)))
    if np.isinf(image.filled(0)).any():
        raise InputError(f"{name} holds infinite values; mark missing pixels with NaN")
    return image
