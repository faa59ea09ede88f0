import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import PIL.PngImagePlugin
import pytest

from fuzzyseg import InputError, read
from fuzzyseg.io import sources_at
from fuzzyseg.io.write import suffix_for, write_map
from scenes import paint, three_regions

LABELS = three_regions()
GRAY = paint(LABELS).astype(np.uint8)
RGB = paint(LABELS, ((30, 40, 90), (190, 100, 60), (200, 230, 190))).astype(np.uint8)


def saved(path, pixels, *args, **options):
    picture = PIL.Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    picture.save(path, *args, **options)
    return path


@pytest.mark.parametrize("suffix", ["png", "PNG", "bmp", "gif", "pgm", "webp"])
def test_lossless_gray_comes_back_exactly(tmp_path, suffix):
    image = read(saved(tmp_path / f"größe [1].v2.{suffix}", GRAY, lossless=True))
    np.testing.assert_array_equal(image.data, GRAY, strict=True)
    assert (image.channel_axis, image.mask, image.spacing) == (None, None, None)


@pytest.mark.parametrize("suffix", ["png", "bmp", "ppm", "webp"])
def test_lossless_colour_comes_back_exactly(tmp_path, suffix):
    path = saved(tmp_path / f"a.{suffix}", RGB, lossless=True)
    image = read(path)
    np.testing.assert_array_equal(image.data, RGB, strict=True)
    assert (image.channel_axis, image.is_colour) == (2, True)
    assert sources_at(path)[0].peek() == (RGB.shape, np.uint8, 3)


def test_sixteen_bit_colour_keeps_its_low_bits(tmp_path):
    pixels = RGB.astype(np.uint16) + 700
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    np.testing.assert_array_equal(read(tmp_path / "a.png").data, pixels, strict=True)


def test_twelve_bit_pgm_keeps_its_values(tmp_path):
    pixels = GRAY.astype(np.uint16) * 16
    (tmp_path / "a.pgm").write_bytes(
        b"P5\n# camera\n64 48\n4095\n" + pixels.astype(">u2").tobytes()
    )
    np.testing.assert_array_equal(read(tmp_path / "a.pgm").data, pixels, strict=True)


def test_contents_decide_the_format(tmp_path):
    for name in ("a.jpg", "a.tif", "no_extension"):
        np.testing.assert_array_equal(read(saved(tmp_path / name, GRAY, "PNG")).data, GRAY)


def test_gray_saved_as_colour_is_gray_unless_one_pixel_is_not(tmp_path):
    pixels = np.dstack([GRAY] * 3)
    assert read(saved(tmp_path / "a.png", pixels)).data.shape == GRAY.shape
    pixels[5, 7, 2] += 1
    assert read(saved(tmp_path / "a.png", pixels)).is_colour


def test_a_palette_gives_its_colours(tmp_path):
    picture = PIL.Image.fromarray(255 - GRAY)
    picture.putpalette(np.arange(256, dtype=np.uint8)[::-1].repeat(3).tobytes())
    for suffix in ("png", "gif", "bmp", "tif"):
        np.testing.assert_array_equal(read(saved(tmp_path / f"a.{suffix}", picture)).data, GRAY)


@pytest.mark.parametrize(
    ("pixels", "suffix"), [(GRAY, "png"), (RGB, "png"), (RGB, "webp"), (RGB, "tif")]
)
def test_transparent_pixels_are_masked(tmp_path, pixels, suffix):
    alpha = np.where(LABELS == 2, 0, 255).astype(np.uint8)
    image = read(saved(tmp_path / f"a.{suffix}", np.dstack([pixels, alpha]), lossless=True))
    np.testing.assert_array_equal(image.mask, LABELS != 2)
    np.testing.assert_array_equal(image.data[image.mask], pixels[image.mask])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_exif_orientation_matches_pillow(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = saved(tmp_path / f"a.{suffix}", RGB, exif=exif)
    with PIL.Image.open(path) as picture:
        shown = np.asarray(PIL.ImageOps.exif_transpose(picture))
    np.testing.assert_allclose(read(path).data, shown, atol=2)
    assert sources_at(path)[0].peek().shape == shown.shape


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"progressive": True}),
        ("RGB", {"keep_rgb": True}),
        ("CMYK", {}),
        ("RGB", {"format": "MPO", "save_all": True, "append_images": [PIL.Image.new("L", (8, 8))]}),
    ],
)
def test_jpeg_variants_show_the_same_picture(tmp_path, mode, options):
    picture = PIL.Image.fromarray(RGB).convert(mode)
    image = read(saved(tmp_path / "a.jpg", picture, quality=100, subsampling=0, **options))
    np.testing.assert_allclose(image.data, RGB, atol=5)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("exif", [b"Exif\0\0rubbish!", b"Exif\0\0II*\0\xff\xff\0\0", b"Exif\0\0MM"])
def test_a_broken_exif_block_is_ignored(tmp_path, suffix, exif):
    assert read(saved(tmp_path / f"a.{suffix}", RGB, exif=exif)).data.shape == RGB.shape


def test_a_png_with_megabytes_of_editing_history_is_read(tmp_path):
    history = PIL.PngImagePlugin.PngInfo()
    history.add_text("XML:com.adobe.xmp", "edit " * 10**6, zip=True)
    np.testing.assert_array_equal(read(saved(tmp_path / "a.png", GRAY, pnginfo=history)).data, GRAY)


def test_a_cut_jpeg_is_refused_even_with_a_whole_thumbnail_inside(tmp_path):
    thumbnail = saved(tmp_path / "small.jpg", GRAY[:8, :8]).read_bytes()
    path = saved(tmp_path / "a.jpg", RGB, quality=100, comment=thumbnail)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="truncated"):
        read(path)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_is_a_time_series(tmp_path, suffix):
    frames = np.stack([GRAY, GRAY[::-1], GRAY[:, ::-1]])
    rest = [PIL.Image.fromarray(frame) for frame in frames[1:]]
    image = read(
        saved(tmp_path / f"a.{suffix}", GRAY, save_all=True, append_images=rest, lossless=True)
    )
    np.testing.assert_array_equal(image.data, frames)
    assert (image.time_axis, suffix_for(image, "labels")) == (0, ".tif")


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "gif", "pgm"])
def test_pillows_own_size_limit_neither_applies_nor_changes(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 100)
    assert read(saved(tmp_path / f"a.{suffix}", GRAY)).data.shape == GRAY.shape
    assert PIL.Image.MAX_IMAGE_PIXELS == 100


def test_a_png_that_claims_a_huge_size_is_refused_from_its_header(tmp_path):
    encoded = bytearray(saved(tmp_path / "a.png", GRAY).read_bytes())
    encoded[16:24] = struct.pack(">II", 200_000, 200_000)
    encoded[29:33] = struct.pack(">I", zlib.crc32(encoded[12:29]))
    (tmp_path / "a.png").write_bytes(encoded)
    with pytest.raises(InputError, match="too large: 200000 × 200000"):
        read(tmp_path / "a.png")
    assert sources_at(tmp_path / "a.png")[0].peek().pixels == 200_000**2


@pytest.mark.parametrize("scale", [1, 100])
def test_labels_are_written_as_gray_integers(tmp_path, scale):
    image = read(saved(tmp_path / "a.jpg", RGB))
    assert (suffix_for(image, "labels"), suffix_for(image, "values")) == (".png", ".tif")
    labels = LABELS.astype(np.int64) * scale
    write_map(tmp_path / "labels.png", labels, image, "labels", np.eye(3, dtype=np.uint8))
    with PIL.Image.open(tmp_path / "labels.png") as picture:
        assert picture.mode == ("L" if scale == 1 else "I;16")
        np.testing.assert_array_equal(picture, labels)


def test_a_png_loads_no_other_formats_library(tmp_path):
    code = "import sys, fuzzyseg; fuzzyseg.read(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, saved(tmp_path / "a.png", GRAY)]
    loaded = set(subprocess.check_output(command, text=True).split())
    others = {"cv2", "imageio", "nibabel", "nrrd", "numba", "pydicom", "SimpleITK", "tifffile"}
    assert "imagecodecs" in loaded
    assert not loaded & others
