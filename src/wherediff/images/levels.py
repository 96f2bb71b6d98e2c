"""Two images brought to the same levels, so that bit depth or exposure is not what is found."""

import numpy as np

from wherediff.plumbing.checks import InputError


class UnclearScales(InputError):
    """Neither the types nor the values of two images show how their levels correspond."""


def on_same_levels(a: np.ma.MaskedArray, b: np.ma.MaskedArray, match_brightness: bool) -> list[np.ndarray]:
    """Return two (rows, columns, bands) images on one scale, with NaN for their masked values."""
    if match_brightness:
        return list(with_matched_brightness(_with_nan(a.data, a), _with_nan(b.data, b)))
    # NaN would turn integers into floats and hide their depth. So gaps are filled until the depths are matched.
    filled = [image.filled(image.min()) if image.mask.any() else image.data for image in (a, b)]
    return [_with_nan(scaled, image) for scaled, image in zip(_on_one_scale(*filled), (a, b), strict=True)]


def _with_nan(values: np.ndarray, image: np.ma.MaskedArray) -> np.ndarray:
    return np.where(image.mask, np.nan, values) if image.mask.any() else values


def with_matched_brightness(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two (rows, columns, bands) images, each band of `b` shifted and scaled to look as it does in `a`.

    The fit leaves out each band's darkest and brightest tenth, where new things tend to lie. Both images are then
    rounded to the coarser one's levels, since values that never coincide would set every flat area apart.
    """
    middle = np.linspace(0.1, 0.9, 81)
    step_a, step_b = _step(a), _step(b)
    a, b = a.astype(np.float64), b.astype(np.float64)
    for band_a, band_b in zip(np.moveaxis(a, 2, 0), np.moveaxis(b, 2, 0), strict=True):
        wanted, own = np.nanquantile(band_a, middle), np.nanquantile(band_b, middle)
        if np.ptp(own) and np.ptp(wanted):
            gain = wanted.std() / own.std()
            shift = wanted.mean() - gain * own.mean()
        else:  # flat ground has no contrast to match
            gain, shift = 1, np.median(wanted) - np.median(own)
        band_b[:] = gain * band_b + shift
        step, origin = max((step_a, 0), (gain * step_b, shift))
        if step:
            for band in (band_a, band_b):
                band[:] = np.round((band - origin) / step) * step + origin
    return a, b


def _on_one_scale(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bring the finer image to the levels of the coarser, or the difference in depth would be what is found."""
    white_a, white_b = _white(a), _white(b)
    floats = a.dtype.kind == b.dtype.kind == "f"
    if floats and {white_a, white_b} != {1, 255}:
        coarser = min(a.dtype, b.dtype, key=lambda dtype: dtype.itemsize)
        return a.astype(coarser, copy=False), b.astype(coarser, copy=False)
    if (a.dtype.name == b.dtype.name and not floats) or not {white_a, white_b} & {1, 255}:
        return a, b
    if white_a is None or white_b is None:
        raise UnclearScales(
            f"a holds {a.dtype} from {np.nanmin(a):g} to {np.nanmax(a):g} and b holds {b.dtype} from {np.nanmin(b):g} "
            f"to {np.nanmax(b):g}, so their scales are unclear; give both one type, or match their brightness"
        )
    if _step(b) < 1 or (_step(a) == 1 and white_a <= white_b):
        return a, np.round(b * np.float64(white_a / white_b))
    return np.round(a * np.float64(white_b / white_a)), b


def greys(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """Return the means of the bands from 0 to 1. With no known value of white, the pair's range is stretched."""
    means = [image.mean(axis=2, dtype=np.float64) for image in (a, b)]
    low: float = 0
    high: float | None = _white(a)
    if high is None or high != _white(b):
        low, high = min(map(np.nanmin, means)), max(map(np.nanmax, means))
    return [np.nan_to_num((grey - low) / (high - low or 1)).astype(np.float32) for grey in means]


def _white(image: np.ndarray) -> int | None:
    """Return the value of white, if the type and the values leave no doubt of it."""
    low, high = np.nanmin(image), np.nanmax(image)
    if low >= 0 and (high <= 1 if image.dtype.kind in "bf" else high == 1):
        return 1
    if 0 <= low <= high <= 255 and _step(image) == 1:  # bytes in a wider type are still bytes
        return 255
    return 65535 if image.dtype.name == "uint16" and high >= 1 << 14 else None  # else it may be a 12- or 14-bit sensor


def _step(image: np.ndarray) -> float:
    """Return the gap between the image's levels: 1 for counts, 1 / 255 for rescaled bytes, else 0."""
    if image.dtype.kind != "f":
        return 1
    for levels in (1, 255):
        if np.array_equal((np.round(image * np.float64(levels)) / levels).astype(image.dtype), image, equal_nan=True):
            return 1 / levels
    return 0
