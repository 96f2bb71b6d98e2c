"""PNG, JPEG and TIFF, through Pillow and tifffile."""

import struct
import zlib
from pathlib import Path

import numpy as np

from wherediff.checks import MAX_PIXELS, InputError
from wherediff.readers.table import existing_file, reading
from wherediff.store import StrPath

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
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


def _check_extent(path: Path, width: int, height: int, frames: int) -> None:
    if frames > 1:
        raise InputError(f"{path} holds {frames} images; save the one to compare as its own file")
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} has {width:,} x {height:,} pixels; the limit is {MAX_PIXELS:,}, so crop or shrink it")


def _read_with_pillow(path: Path) -> np.ndarray:
    from PIL import Image, ImageOps

    with Image.open(path, formats=("PNG", "JPEG", "TIFF")) as stored:
        # A phone's JPEG may carry a preview as a second frame; a TIFF's pages were counted before.
        _check_extent(path, *stored.size, getattr(stored, "n_frames", 1) if stored.format == "PNG" else 1)
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        return pixels.astype(np.uint16) if stored.format == "PNG" else pixels
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        pixels = _over_white(np.asarray(image.convert(mode + "A")))
    else:
        pixels = np.asarray(image.convert(mode))
    grey_palette = image.mode == "P" and (pixels == pixels[..., :1]).all()
    return pixels[..., 0] if grey_palette else pixels


def _read_tiff(path: Path) -> np.ndarray:
    """Use tifffile, which keeps every bit, unless the file needs a codec or a colour model that only Pillow has."""
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(path) as file:
        page = file.pages.first
        _check_extent(path, page.imagewidth, page.imagelength, sum(not p.aspage().is_reduced for p in file.pages))
        plain = page.compression in (COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
        direct = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
        if not (plain and direct and page.bitspersample in (8, 16, 32, 64) and page.predictor in (1, 2)):
            if (page.samplesperpixel > 1 and page.bitspersample != 8) or EXTRASAMPLE.UNSPECIFIED in page.extrasamples:
                raise InputError(
                    f"{path} has {page.samplesperpixel} channels of {page.bitspersample} bits, and decoding would lose "
                    "some of them; save it as an RGB TIFF, uncompressed or with ZIP (deflate) compression"
                )
            return _read_with_pillow(path)
        pixels = page.asarray()
        if "S" in page.axes:
            pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        if page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
            pixels = _over_white(pixels, premultiplied=page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA)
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
