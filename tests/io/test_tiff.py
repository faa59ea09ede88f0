import numpy as np
import PIL.Image
import pytest
import tifffile

from fuzzyseg import InputError, read, segment
from fuzzyseg.io import read_labels, read_mask, sources_at
from fuzzyseg.io.write import write_map
from scans import numbered

PLANE = numbered((16, 24), np.uint16)
VOLUME = numbered((3, 16, 24), np.uint16)
RGB = np.moveaxis(VOLUME % 251, 0, -1).astype(np.uint8)


@pytest.fixture
def tiff(tmp_path):
    def save(pixels, name="a.tif", **options):
        tifffile.imwrite(tmp_path / name, pixels, **options)
        return tmp_path / name

    return save


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "f2", "f4", "f8", "?"])
def test_every_dtype_comes_back_in_native_byte_order(tiff, dtype):
    pixels = (PLANE % 100).astype(dtype)
    path = tiff(pixels, byteorder=">", photometric="minisblack")
    np.testing.assert_array_equal(read(path).data, pixels, strict=True)


@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "lzma", "packbits", "jpeg2000"])
def test_compressed_tiles_are_read(tiff, compression):
    path = tiff(PLANE, compression=compression, tile=(16, 16), bigtiff=True)
    np.testing.assert_array_equal(read(path).data, PLANE)


@pytest.mark.parametrize(
    ("mode", "compression"), [("CMYK", None), ("RGB", "jpeg"), ("YCbCr", "jpeg")]
)
def test_other_colour_spaces_become_rgb(tmp_path, mode, compression):
    picture = PIL.Image.new("RGB", (32, 16), (200, 90, 30))
    picture.convert(mode).save(tmp_path / "a.tif", compression=compression)
    image = read(tmp_path / "a.tif")
    assert image.is_colour
    np.testing.assert_allclose(image.data, np.asarray(picture), atol=3)


def test_lab_is_refused_by_name(tiff):
    with pytest.raises(InputError, match="CIELAB"):
        read(tiff(RGB, photometric="cielab"))


def test_miniswhite_is_inverted_within_its_bit_depth(tiff):
    bits = np.unpackbits((4095 - PLANE).astype(">u2").view("u1")).reshape(-1, 16)[:, 4:]
    packed = np.packbits(bits).reshape(len(PLANE), -1)
    path = tiff(packed, photometric="miniswhite", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:  # Few versions can write 12 bits themselves.
        file.pages.first.tags["BitsPerSample"].overwrite(12)
        file.pages.first.tags["ImageWidth"].overwrite(PLANE.shape[1])
    np.testing.assert_array_equal(read(path).data, PLANE)


def test_a_mask_with_an_inverting_table_keeps_its_foreground(tiff):
    path = tiff((PLANE > 99).astype(np.uint8) * 255, "mask.tif", photometric="miniswhite")
    np.testing.assert_array_equal(read_mask(path, read(tiff(PLANE))), PLANE > 99)


def test_an_imagej_look_up_table_leaves_the_values_alone(tiff):
    green = np.outer([0, 257, 0], range(256)).astype(np.uint16)
    path = tiff(RGB[..., 0], imagej=True, colormap=green)
    np.testing.assert_array_equal(read(path).data, RGB[..., 0])


def test_imagejs_signed_values_are_restored(tiff):
    path = tiff(PLANE + 32000, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    np.testing.assert_array_equal(read(path).data, PLANE.astype(np.int16) - 768, strict=True)


def test_axes_come_from_the_file_and_not_from_the_shape(tiff):
    assert read(tiff(VOLUME, photometric="minisblack", metadata=None)).channel_axis is None
    planar = read(tiff(VOLUME, photometric="rgb", planarconfig="separate"))
    assert planar.is_colour
    np.testing.assert_array_equal(planar.data, np.moveaxis(VOLUME, 0, -1))
    stains = read(tiff(VOLUME, imagej=True, metadata={"axes": "CYX"}))
    assert (stains.channel_axis, stains.is_colour) == (2, False)


def test_a_fourth_stain_that_the_writer_called_alpha_is_kept(tiff):
    stains = numbered((16, 24, 4), np.uint16)
    image = read(tiff(stains, photometric="rgb", extrasamples=["unassalpha"]))
    assert (image.data.shape, image.mask, image.is_colour) == (stains.shape, None, False)


def test_pages_appended_one_by_one_are_a_volume(tiff):
    path = [tiff(plane, append=True) for plane in VOLUME][-1]
    np.testing.assert_array_equal(read(path).data, VOLUME)


def test_a_thumbnail_is_passed_over(tiff):
    tiff(PLANE[::4, ::4], metadata=None)
    np.testing.assert_array_equal(read(tiff(PLANE, append=True, metadata=None)).data, PLANE)


def test_several_stage_positions_are_refused(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        writer.write(PLANE)
        writer.write(PLANE)
    with pytest.raises(InputError, match="2 separate images"):
        read(tmp_path / "a.ome.tif")


def test_unnamed_axes_are_refused(tiff):
    with pytest.raises(InputError, match="not just depth, time and channels"):
        read(tiff(VOLUME, photometric="minisblack", metadata={"axes": "RYX"}))
    with pytest.raises(InputError, match="not just depth, time and channels"):
        read(tiff(numbered((2, 5, 6, 8)), photometric="minisblack"))


def test_an_array_saved_with_two_channels_last_is_not_taken_for_a_thin_volume(tiff):
    image = read(tiff(numbered((16, 24, 2)), photometric="minisblack"))
    with pytest.raises(InputError, match="channels or slices"):
        segment(image, 2, method="fcm")
    assert segment(image, 2, method="fcm", channel_axis=-1).labels.shape == (16, 24)


def test_ome_axes_units_and_names(tiff):
    stored = numbered((2, 3, 4, 6, 8), np.uint16)
    sizes = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3, "PhysicalSizeZ": 500}
    metadata = {"axes": "CTZYX", "PhysicalSizeZUnit": "nm", "Channel": {"Name": ["DAPI", "GFP"]}}
    path = tiff(stored, "a.ome.tif", photometric="minisblack", metadata=metadata | sizes)
    image = read(path)
    np.testing.assert_array_equal(image.data, np.moveaxis(stored, 0, -1))
    assert (image.time_axis, image.channel_axis, image.unit) == (0, 4, "um")
    assert image.spacing == pytest.approx((0.5, 0.3, 0.2))
    assert sources_at(path)[0].peek() == (image.data.shape, np.uint16, 2)
    np.testing.assert_array_equal(read(path, channels=["gfp"]).data, stored[1])


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None, None),
        ({"resolution": (118.11, 118.11), "resolutionunit": "centimeter"}, None, None),
        ({"resolution": (20000, 40000), "resolutionunit": "centimeter"}, (0.25, 0.5), "um"),
        ({"resolution": (2, 4), "imagej": True, "metadata": {"unit": "micron"}}, (0.25, 0.5), "um"),
        (
            {"resolution": (2, 4), "imagej": True, "metadata": {"unit": "\\u00B5m"}},
            (0.25, 0.5),
            "um",
        ),
        ({"resolution": (2, 4), "imagej": True, "metadata": {"unit": "pixel"}}, None, None),
    ],
)
def test_only_a_real_calibration_is_a_spacing(tiff, options, spacing, unit):
    image = read(tiff(PLANE, **options))
    assert (image.spacing, image.unit) == (spacing and pytest.approx(spacing), unit)


def test_labels_keep_axes_calibration_and_get_a_table(tiff, tmp_path):
    stored = numbered((2, 3, 2, 6, 8), np.uint16)
    metadata = {"axes": "TZCYX", "spacing": 2.5, "unit": "um", "finterval": 4, "Info": "Secret"}
    image = read(tiff(stored, imagej=True, resolution=(2, 4), metadata=metadata))
    labels, path = (stored[:, :, 0] % 3).astype(np.uint8), tmp_path / "labels.tif"
    write_map(path, labels, image, "labels", np.array([[255, 0, 0], [0, 1, 2]], np.uint8))
    with tifffile.TiffFile(path) as written:
        assert written.series[0].axes == "TZYX"
        assert written.pages[0].resolution == (2, 4)
        assert written.pages[0].colormap[:, 2].tolist() == [0, 257, 514]
        assert [written.imagej_metadata[key] for key in ("spacing", "unit", "finterval")] == [
            2.5,
            "um",
            4,
        ]
    assert b"Secret" not in path.read_bytes()
    np.testing.assert_array_equal(read_labels(path, image), labels)
    write_map(path, image.data, image, "source")
    np.testing.assert_array_equal(tifffile.imread(path), stored)


def test_a_stack_without_a_slice_step_passes_on_its_pixel_size(tiff, tmp_path):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    image = read(tiff(VOLUME, "a.ome.tif", photometric="minisblack", metadata=metadata))
    assert image.spacing is None
    write_map(tmp_path / "b.tif", VOLUME, image, "values")
    with tifffile.TiffFile(tmp_path / "b.tif") as written:
        assert written.pages[0].resolution == (2, 2)


def test_a_map_keeps_its_no_data_mask_and_its_place(tiff, tmp_path):
    tags = [(33550, "d", 3, (30.0, 30.0, 0.0), True), (42113, "s", 0, "7", True)]
    image = read(tiff(PLANE, extratags=tags))
    np.testing.assert_array_equal(image.mask, PLANE != 7)
    write_map(tmp_path / "b.tif", PLANE % 2, image, "labels")
    with tifffile.TiffFile(tmp_path / "b.tif") as written:
        assert written.pages[0].tags[33550].value == (30, 30, 0)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.7, 0.95])
@pytest.mark.parametrize(
    "options",
    [{"imagej": True}, {"metadata": None}, {"ome": True}, {"compression": "zlib"}, {}],
    ids=str,
)
def test_a_cut_stack_is_refused_or_whole(tiff, options, share):
    volume = np.random.default_rng(0).integers(0, 9999, (8, 32, 32), np.uint16)
    path = tiff(volume, **options)
    whole = read(path).data
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    try:
        np.testing.assert_array_equal(read(path).data, whole)
    except InputError as error:
        assert "truncated" in str(error)


@pytest.mark.parametrize("share", [0.5, 0.99])
@pytest.mark.parametrize("compression", [None, "lzw", "jpeg"])
@pytest.mark.parametrize("shape", [(70, 90), (5, 70, 90)])
def test_a_file_cut_within_a_tile_is_refused(tiff, shape, compression, share):
    pixels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    path = tiff(pixels, tile=(32, 32), compression=compression)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        read(path)
