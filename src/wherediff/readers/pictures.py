"""PNG, JPEG and TIFF, through Pillow and tifffile."""

import struct
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wherediff.plumbing.checks import MAX_PIXELS, InputError
from wherediff.readers.table import existing_file, reading
from wherediff.store import StrPath

if TYPE_CHECKING:
    from PIL.Image import Image
    from tifffile import TiffPage

_GDAL_NODATA = 42113
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(path: StrPath) -> np.ndarray:
    """Read an image upright and at its full depth.

    Parameters
    ----------
    path : path
        A PNG, JPEG or TIFF file of one image.

    Returns
    -------
    ndarray
        Of shape (height, width) if grey and (height, width, channels) otherwise, in the file's
        type: uint8, uint16 or, from a TIFF, any other. Transparent pixels are laid over white.
        A masked array if a TIFF marks some pixels as holding no data.

    Raises
    ------
    InputError
        If the file is damaged, too large, a stack, or cannot be decoded without losing bits.
    """
    from PIL import Image

    file = existing_file(Path(path))
    complaints = (SyntaxError, LookupError, TypeError, ArithmeticError, struct.error, zlib.error)
    with reading(file, "a PNG, JPEG or TIFF image", Image.DecompressionBombError, *complaints):
        with file.open("rb") as opened:
            start = opened.read(26)
        if start.startswith(b"\x89PNG") and start[24] == 16 and start[25] != 0:  # its bit depth and colour type
            raise InputError(f"{file} is a 16-bit PNG with colour or alpha, which would lose 8 bits; save it as TIFF")
        pixels = _read_tiff(file) if start.startswith(_TIFF_SIGNATURES) else _read_with_pillow(file)
    return pixels.astype(pixels.dtype.newbyteorder("="), order="C", copy=False)


def _check_extent(path: Path, width: int, height: int, frames: int) -> None:
    if frames > 1:
        raise InputError(f"{path} holds {frames} images; save the one to compare as its own file")
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} has {width:,} x {height:,} pixels; the limit is {MAX_PIXELS:,}, so crop or shrink it")


def _read_with_pillow(path: Path) -> np.ndarray:
    from PIL import Image, ImageOps

    with Image.open(path, formats=("PNG", "JPEG")) as stored:
        # A phone's JPEG may carry a preview as a second frame.
        _check_extent(path, *stored.size, getattr(stored, "n_frames", 1) if stored.format == "PNG" else 1)
        image = ImageOps.exif_transpose(stored)
    return _pixels(image).astype(np.uint16) if image.mode.startswith("I") else _pixels(image)


def _pixels(image: Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        pixels = _over_white(np.asarray(image.convert(mode + "A")))
    else:
        pixels = np.asarray(image.convert(mode))
    grey_palette = image.mode == "P" and (pixels == pixels[..., :1]).all()
    return pixels[..., 0] if grey_palette else pixels


def _read_tiff(path: Path) -> np.ndarray:
    from tifffile import TiffFile

    with TiffFile(path) as file:
        page, pages = file.pages.first, [each.aspage() for each in file.pages]
        images = sum(not (each.is_reduced or each.is_mask) for each in pages)
        _check_extent(path, page.imagewidth, page.imagelength, images)
        pixels, missing = _decode(path, page)
        for mask in pages:
            if mask.is_mask and not mask.is_reduced:
                hidden = _upright(mask.asarray() == 0, page)
                missing = missing | (hidden if pixels.ndim == 2 else hidden[..., None])
    if not np.any(missing):
        return pixels
    return np.ma.masked_array(pixels, np.broadcast_to(missing, pixels.shape).copy())


def _decode(path: Path, page: TiffPage) -> tuple[np.ndarray, np.ndarray]:
    """Return a page's pixels, and which of them hold no data.

    tifffile keeps every bit, so Pillow decodes only the codecs and colour models that tifffile lacks.
    """
    from PIL import Image, ImageOps
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

    plain = page.compression in (COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
    direct = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
    inverted, alpha = page.photometric == PHOTOMETRIC.MINISWHITE, None
    if plain and direct and page.bitspersample in (8, 16, 32, 64) and page.predictor in (1, 2):
        stored = page.asarray()
        stored = _upright(np.moveaxis(stored, page.axes.index("S"), -1) if "S" in page.axes else stored, page)
        if page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
            stored, alpha = stored[..., :-1], stored[..., -1:]
        pixels = _inverse(stored) if inverted else stored
        if alpha is not None:
            premultiplied = page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA
            pixels = _over_white(np.concatenate([pixels, alpha], axis=-1), premultiplied)
    elif (page.samplesperpixel > 1 and page.bitspersample != 8) or EXTRASAMPLE.UNSPECIFIED in page.extrasamples:
        raise InputError(
            f"{path} has {page.samplesperpixel} channels of {page.bitspersample} bits, and decoding would lose "
            "some of them; save it as an RGB TIFF, uncompressed or with ZIP (deflate) compression"
        )
    else:
        with Image.open(path, formats=("TIFF",)) as opened:
            image = ImageOps.exif_transpose(opened)
        pixels, stored = _pixels(image), np.asarray(image)
        if image.mode in ("LA", "RGBA"):
            stored, alpha = stored[..., :-1], stored[..., -1:]
        if inverted and page.bitspersample > 8:
            pixels = _inverse(pixels)
        elif inverted:  # Pillow has inverted these already
            stored = _inverse(stored)
    missing = np.atleast_3d(_no_data(stored, page.tags.valueof(_GDAL_NODATA)))
    if alpha is not None and page.is_geotiff:  # on a map, what is transparent lies outside the scene
        missing = missing | (alpha == 0)
    return pixels, missing if pixels.ndim == 3 else missing[..., 0]


def _no_data(stored: np.ndarray, code: str | None) -> np.ndarray:
    """Find GDAL's code for no data. It is text, and may give a 32-bit float to more digits than that has, or fewer."""
    if not code:
        return np.zeros(stored.shape[:2], bool)
    value = float(code.replace(",", "."))
    if stored.dtype.kind != "f":
        return stored == value
    largest = float(np.finfo(stored.dtype).max)
    return stored == stored.dtype.type(np.sign(value) * largest if 1 - 1e-5 < abs(value) / largest < np.inf else value)


def _inverse(pixels: np.ndarray) -> np.ndarray:
    return 1 - pixels if pixels.dtype.kind == "f" else ~pixels


def _upright(pixels: np.ndarray, page: TiffPage) -> np.ndarray:
    orientation = int(page.tags.valueof("Orientation", 1))
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _over_white(pixels: np.ndarray, premultiplied: bool = False) -> np.ndarray:
    """Merge the last channel, alpha, into the others: a colour that nobody can see is no difference."""
    whole = pixels.dtype.kind != "f"
    white = np.iinfo(pixels.dtype).max if whole else 1
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    if (alpha != white).any():
        opacity = alpha / np.float32(white)
        blend = (colour if premultiplied else colour * opacity) + white * (1 - opacity)
        colour = (np.rint(blend).clip(0, white) if whole else blend).astype(pixels.dtype)
    return colour[..., 0] if colour.shape[-1] == 1 else colour
