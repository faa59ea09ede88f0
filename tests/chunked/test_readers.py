import imageio.v3 as iio
import ngff_zarr
import numpy as np
import pytest
import tifffile
import zarr

import fuzzyseg
from fuzzyseg import InputError
from fuzzyseg.chunked import store
from fuzzyseg.chunked.readers import read_lazily
from fuzzyseg.chunked.store import StoredArray
from fuzzyseg.io.reading import one_source
from volumes import noisy_volume

pytestmark = pytest.mark.usefixtures("small_blocks")

VOLUME = noisy_volume((12, 70, 90))
RGB = np.random.default_rng(0).integers(256, size=(200, 170, 3), dtype=np.uint8)
RGBA = np.dstack([RGB, np.where(RGB[..., 0] > 30, 255, 0).astype(np.uint8)])
IMAGEJ = {"imagej": True, "resolution": (2, 2)}
TIFFS = {
    "big-endian pages": (VOLUME, {"byteorder": ">"}),
    "compressed pages": (VOLUME, {"compression": "zlib", "rowsperstrip": 16}),
    "tiled slide": (RGB, {"tile": (32, 48), "compression": "jpeg"}),
    "planar": (np.moveaxis(RGB, -1, 0), {"photometric": "rgb", "planarconfig": "separate"}),
    "alpha": (RGBA, {"tile": (64, 64), "extrasamples": ["unassalpha"]}),
    "gray as rgb": (RGB[..., [0, 0, 0]], {"tile": (64, 64)}),
    "inverted": (VOLUME, {"photometric": "miniswhite"}),
    "rotated": (VOLUME[0], {"extratags": [(274, "H", 1, 3, True)]}),
    "hyperstack": (
        VOLUME.reshape(2, 3, 2, 70, 90),
        IMAGEJ | {"metadata": {"axes": "TZCYX", "spacing": 3, "unit": "um"}},
    ),
}


def assert_as_read(path, stack=False):
    lazy, whole = read_lazily(one_source(path, stack)), fuzzyseg.read(path, stack=stack)
    assert np.array_equal(lazy.data.compute(), whole.data)
    assert lazy.data.dtype == whole.data.dtype
    assert (
        np.array_equal(lazy.mask, whole.mask)
        if whole.mask is None
        else (lazy.mask == whole.mask).all()
    )
    for name in ("channel_axis", "time_axis", "spacing", "unit", "is_colour", "paths"):
        assert getattr(lazy, name) == getattr(whole, name)
    return lazy


@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_streams_as_it_is_read(name, tmp_path):
    data, options = TIFFS[name]
    tifffile.imwrite(tmp_path / "a.tif", data, **options)
    lazy = assert_as_read(tmp_path / "a.tif")
    assert isinstance(lazy.data, StoredArray) == (name == "big-endian pages")


def test_a_pyramidal_slide_streams_its_finest_level(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(RGB, tile=(32, 32), subifds=1, compression="zlib")
        tiff.write(RGB[::2, ::2], tile=(32, 32), subfiletype=1)
    assert assert_as_read(tmp_path / "a.ome.tif").data.npartitions > 1


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (32, 32)}])
@pytest.mark.parametrize("data", [VOLUME, RGB], ids=["pages", "page"])
def test_a_truncated_tiff_is_refused(data, options, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, data, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="truncated"):
        read_lazily(one_source(path)).data.compute()


@pytest.mark.parametrize("order", "CF")
def test_npy_streams_in_either_order(order, tmp_path):
    np.save(tmp_path / "a.npy", np.asarray(VOLUME, order=order))
    assert_as_read(tmp_path / "a.npy")


def write_slices(folder, slices):
    for number, values in enumerate(slices):
        iio.imwrite(folder / f"slice{number}.png", values)


def test_slices_stream_in_natural_order(tmp_path):
    write_slices(tmp_path, VOLUME)
    assert np.array_equal(assert_as_read(tmp_path, stack=True).data.compute(), VOLUME)


def test_colour_and_transparency_that_start_in_a_late_slice_are_kept(tmp_path):
    write_slices(tmp_path, [RGB[..., [0, 0, 0]], RGB[..., [1, 1, 1]], RGBA])
    lazy = assert_as_read(tmp_path, stack=True)
    assert lazy.is_colour
    assert lazy.mask is not None


def test_a_late_slice_of_another_size_is_named(tmp_path):
    write_slices(tmp_path, [*VOLUME[:9], VOLUME[9, :50]])
    with pytest.raises(InputError, match=r"slice9\.png is 50 × 90"):
        read_lazily(one_source(tmp_path, stack=True)).data.compute()


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_gives_its_axes_and_spacing(version, tmp_path):
    data = VOLUME.reshape(1, 2, 6, 70, 90)
    scale = {"z": 2.0, "y": 0.5, "x": 0.5}
    image = ngff_zarr.to_ngff_image(
        data, "tczyx", scale, axes_units=dict.fromkeys(scale, "nanometer")
    )
    ngff_zarr.to_ome_zarr(tmp_path / "a.ome.zarr", ngff_zarr.to_multiscales(image, []), version)
    read = fuzzyseg.read(tmp_path / "a.ome.zarr")
    assert np.array_equal(read.data, np.moveaxis(data[0], 0, -1))
    assert (read.channel_axis, read.time_axis) == (3, None)
    assert (read.spacing, read.unit) == ((2.0, 0.5, 0.5), "nm")


def test_a_group_is_read_if_it_holds_one_array(tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr", mode="w")
    group.create_array("raw", data=VOLUME)
    assert np.array_equal(fuzzyseg.read(tmp_path / "a.zarr").data, VOLUME)
    group.create_array("seg", data=VOLUME)
    with pytest.raises(InputError, match=r"2 arrays.*a\.zarr.raw"):
        fuzzyseg.read(tmp_path / "a.zarr")


def test_a_damaged_zarr_chunk_is_refused(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=VOLUME, chunks=(6, 70, 90))
    (tmp_path / "a.zarr/c/1/0/0").write_bytes(b"cut")
    with pytest.raises(InputError, match="truncated or damaged"):
        fuzzyseg.read(tmp_path / "a.zarr")


@pytest.mark.parametrize("piece_bytes", [10, 50, 400], ids=["part of a row", "rows", "slices"])
def test_a_box_of_a_file_is_read_with_one_piece_mapped_at_a_time(
    piece_bytes, tmp_path, monkeypatch
):
    volume = np.arange(5 * 7 * 11, dtype=">u2").reshape(5, 7, 11)
    (tmp_path / "a.raw").write_bytes(b"odd" + volume.tobytes())
    memmap, mapped = np.memmap, []
    monkeypatch.setattr(store, "PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(np, "memmap", lambda *given: mapped.append(memmap(*given)) or mapped[-1])
    on_disk = store.map_file(tmp_path / "a.raw", volume.shape, volume.dtype, 3).store_on_disk
    box = np.s_[1:5, 1:6, 3:11]
    assert np.array_equal(on_disk.read(box), volume[box])
    assert max(piece.nbytes for piece in mapped) <= piece_bytes
