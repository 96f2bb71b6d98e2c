import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from wherediff.plumbing.checks import InputError
from wherediff.readers import pictures, read_image

RGB16 = np.random.default_rng(0).integers(2**16, size=(5, 7, 3), dtype=np.uint16)
RGB = (RGB16 >> 8).astype(np.uint8)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0], RGB16[..., 0]])
@pytest.mark.parametrize(("name", "options"), [("x.png", {}), ("x.tif", {}), ("x.tif", {"compression": "tiff_lzw"})])
def test_every_bit_is_kept(tmp_path, pixels, name, options):
    Image.fromarray(pixels).save(tmp_path / name, **options)
    assert_same(read_image(tmp_path / name), pixels)


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"planarconfig": "separate"}])
def test_16_bit_colour_tiff(tmp_path, options):
    stored = np.moveaxis(RGB16, -1, 0) if "planarconfig" in options else RGB16
    tifffile.imwrite(tmp_path / "x.tif", stored, photometric="rgb", **options)
    assert_same(read_image(tmp_path / "x.tif"), RGB16)


def test_16_bit_colour_that_only_pillow_decodes_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", RGB16, photometric="rgb")
    with tifffile.TiffFile(tmp_path / "x.tif", mode="r+b") as file:
        file.pages.first.tags["Compression"].overwrite(tifffile.COMPRESSION.LZW)
    with pytest.raises(InputError, match="3 channels of 16 bits"):
        read_image(tmp_path / "x.tif")


def test_16_bit_colour_png_is_refused(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(bytes(7))) + chunk(b"IEND", b"")
    (tmp_path / "x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + body)
    with pytest.raises(InputError, match="would lose 8 bits"):
        read_image(tmp_path / "x.png")


@pytest.mark.parametrize("name", ["x.png", "x.tif"])
def test_palettes_give_colours_and_hidden_colours_give_white(tmp_path, name):
    palette = Image.fromarray(RGB).quantize(64)
    palette.save(tmp_path / name)
    assert_same(read_image(tmp_path / name), np.asarray(palette.convert("RGB")))
    Image.fromarray(np.uint8([[[10, 20, 30, 255], [10, 20, 30, 0], [0, 0, 0, 51]]])).save(tmp_path / name)
    assert_same(read_image(tmp_path / name), np.uint8([[[10, 20, 30], [255] * 3, [204] * 3]]))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiff_is_turned_as_png_is(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    for name, options in [("x.png", {}), ("x.tif", {}), ("lzw.tif", {"compression": "tiff_lzw"})]:
        Image.fromarray(RGB).save(tmp_path / name, exif=exif, **options)
        assert_same(read_image(tmp_path / name), read_image(tmp_path / "x.png"))


def test_jpeg_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(RGB).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(RGB).save(tmp_path / "plain.jpg")
    assert_same(read_image(tmp_path / "turned.jpg"), np.rot90(read_image(tmp_path / "plain.jpg"), -1))


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "x.tif"])
def test_limit_and_damage(tmp_path, monkeypatch, name):
    path = tmp_path / name
    Image.fromarray(RGB).save(path)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="7 x 5 pixels"):
        patch.setattr(pictures, "MAX_PIXELS", 34)
        read_image(path)
    whole = path.read_bytes()
    for size in (6, 20, len(whole) - 40):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="cannot be read"):
            read_image(path)


def test_a_stack_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", np.zeros((2, 5, 7), np.uint8))
    with pytest.raises(InputError, match="holds 2 images"):
        read_image(tmp_path / "x.tif")


def test_an_image_too_large_to_compare_is_refused_from_its_header(tmp_path):
    path = tmp_path / "large.png"
    Image.new("1", (5001, 5000)).save(path)
    path.write_bytes(path.read_bytes()[:100])  # decoding would fail with another message
    with pytest.raises(InputError, match="5,001 x 5,000 pixels; the limit is 25,000,000"):
        read_image(path)


def no_data(code):
    return [(42113, "s", 0, code, True)]


@pytest.mark.parametrize(
    ("dtype", "value", "code"),
    [("i2", -9999, "-9999"), ("u2", 0, "0"), ("f4", -9.9, "-9.9"), ("f4", np.finfo("f4").min, "-3.40282e+38")],
)
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_gdals_code_for_no_data_is_masked(tmp_path, dtype, value, code, shape):
    pixels = np.full(shape, 300, dtype)
    pixels[1, 2:4] = value
    tifffile.imwrite(
        tmp_path / "x.tif", pixels, photometric="rgb" if len(shape) == 3 else None, extratags=no_data(code)
    )
    image = read_image(tmp_path / "x.tif")
    assert_same(image.data, pixels)
    assert_same(image.mask, pixels != 300)


@pytest.mark.parametrize("mode", ["L", "P"])
def test_no_data_is_masked_under_any_codec(tmp_path, mode):
    image = Image.fromarray(np.uint8([[0, 1], [2, 0]]))
    if mode == "P":
        image.putpalette([9, 8, 7, 0, 0, 0, 1, 2, 3])
    image.save(tmp_path / "x.tif", compression="tiff_lzw", tiffinfo={42113: "0"})
    assert_same(np.atleast_3d(read_image(tmp_path / "x.tif").mask)[..., 0], np.eye(2, dtype=bool))


def test_a_mask_is_no_second_image_and_a_maps_alpha_is_a_mask(tmp_path):
    valid = RGB[..., 0] > 99
    with tifffile.TiffWriter(tmp_path / "x.tif") as file:
        file.write(RGB)
        file.write(valid, subfiletype=4, photometric="mask")
    rgba, geo_keys = np.dstack([RGB, np.uint8(255) * valid]), [(34735, "H", 4, (1, 1, 0, 0), True)]
    tifffile.imwrite(tmp_path / "map.tif", rgba, extrasamples=["unassalpha"], extratags=geo_keys)
    for name in ("x.tif", "map.tif"):
        assert_same(read_image(tmp_path / name).filled(0), RGB * valid[..., None])


@pytest.mark.parametrize("grey", [RGB[..., 0], RGB16[..., 0]])
def test_white_as_zero_is_inverted_at_any_depth(tmp_path, grey):
    tifffile.imwrite(tmp_path / "x.tif", ~grey, photometric="miniswhite")
    assert_same(read_image(tmp_path / "x.tif"), grey)
    Image.fromarray(~grey).save(tmp_path / "x.tif", compression="tiff_lzw")
    with tifffile.TiffFile(tmp_path / "x.tif", mode="r+b") as file:
        file.pages.first.tags["PhotometricInterpretation"].overwrite(0)
    assert_same(read_image(tmp_path / "x.tif"), grey)
