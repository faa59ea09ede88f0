import json
import sys

import dask.array as da
import ngff_zarr
import numpy as np
import pytest
import tifffile
import zarr

import fuzzyseg
from fuzzyseg_cli.main import run
from scenes import paint, three_regions
from volumes import noisy_volume, scan_with_fill

pytestmark = pytest.mark.usefixtures("small_blocks")
IN_CHUNKS = ["--memory", "1e-4"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def segment(*arguments):
    return run(["segment", *arguments, "-o", "out"])


def written(name, level=0):
    return zarr.open_array(f"out/{name}.ome.zarr/{level}", mode="r")[:]


def listing(tmp_path):
    return sorted(path.name for path in (tmp_path / "out").glob("*"))


def test_a_volume_past_the_budget_gets_the_result_record_and_preview_of_one_within(tmp_path):
    volume = scan_with_fill((40, 50, 70))
    metadata = {"axes": "ZYX", "spacing": 2.0, "unit": "um"}
    options = {"imagej": True, "resolution": (1, 1), "metadata": metadata, "compression": "zlib"}
    tifffile.imwrite("a.tif", volume, **options)
    extras = ["--uncertainty", "--masks", "--maps", "--bias", "--source"]
    assert run(["segment", "a.tif", "-o", "whole", *extras]) == 0
    assert segment("a.tif", *IN_CHUNKS, *extras) == 0

    whole = sorted(path.name for path in (tmp_path / "whole").iterdir())
    assert listing(tmp_path) == [name.replace(".tif", ".ome.zarr") for name in whole]
    for name in (name.removesuffix(".tif") for name in whole if name.endswith(".tif")):
        expected = tifffile.imread(f"whole/{name}.tif")
        assert np.isclose(written(name), expected, rtol=1e-3, atol=1e-3).mean() >= 0.9999, name
    ours, theirs = (json.loads((tmp_path / f / "a_run.json").read_text()) for f in ("out", "whole"))
    for key in ("classes", "excluded_pixels", "input", "flagged_pixels"):
        assert ours[key] == theirs[key]
    assert ours["mean_uncertainty"] == pytest.approx(theirs["mean_uncertainty"], abs=0.01)
    assert "in chunks" in ours["notes"][0]


def test_labels_are_valid_ome_zarr_with_scale_corner_colours_and_pyramid():
    scale, corner = {"z": 4.0, "y": 1.0, "x": 1.0}, {"z": 8.0, "y": -3.0, "x": 5.0}
    units = dict.fromkeys(scale, "micrometer")
    image = ngff_zarr.to_ngff_image(noisy_volume((9, 67, 130)), "zyx", scale, corner, "a", units)
    ngff_zarr.to_ome_zarr("a.ome.zarr", ngff_zarr.to_multiscales(image, []))
    assert segment("a.ome.zarr", "--method", "fcm", *IN_CHUNKS) == 0

    labels = ngff_zarr.from_ome_zarr("out/a_labels.ome.zarr")
    full = fuzzyseg.segment(fuzzyseg.read("a.ome.zarr"), 3, method="fcm").labels
    steps = [(1, 1), (1, 2), (1, 4), (2, 8), (4, 16), (8, 32)]
    for level, (down, across) in zip(labels.images, steps, strict=True):
        assert np.array_equal(level.data.compute(), full[::down, ::across, ::across])
        assert level.scale == {"z": 4 * down, "y": across, "x": across}
        assert (level.translation, level.axes_units) == (corner, units)
    attributes = zarr.open_group("out/a_labels.ome.zarr", mode="r").attrs.asdict()
    assert [row["label-value"] for row in attributes["image-label"]["colors"]] == [1, 2, 3]
    ngff_zarr.validate(attributes, "0.4", "image")
    ngff_zarr.validate(attributes, "0.4", "label")


def test_a_small_zarr_is_segmented_whole_so_any_step_works(tmp_path):
    zarr.create_array("in/a.zarr", data=noisy_volume())
    zarr.create_array("mask.zarr", data=three_regions((24, 40, 56)) > 1)
    for _ in range(2):
        assert segment("in", "-r", "-c", "2", "--min-size", "9", "--mask", "mask.zarr") == 0
    assert np.mean(written("a_labels") == three_regions((24, 40, 56)) - 1) > 0.95


@pytest.mark.parametrize("budget", [[], IN_CHUNKS], ids=["whole", "in chunks"])
def test_a_raw_volume_is_read_by_its_layout(budget, tmp_path):
    volume = noisy_volume()
    (tmp_path / "a.raw").write_bytes(b"header!" + volume.astype(">u2").tobytes())
    layout = ["--raw-shape", "24,40,56", "--raw-dtype", ">u2", "--raw-offset", "7"]
    assert segment("a.raw", "--method", "fcm_s", *layout, *budget) == 0
    labels = written("a_labels") if budget else tifffile.imread("out/a_labels.tif")
    assert np.array_equal(labels, fuzzyseg.segment(volume, 3, method="fcm_s").labels)


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("--raw-shape 5,5,5 --raw-dtype uint8", "has 100 bytes, but 5 × 5 × 5"),
        ("--raw-shape 4,5,5", "needs both"),
        ("--raw-shape 4,5,5 --raw-dtype bytes9", "raw dtype"),
        ("--raw-shape 100 --raw-dtype uint8", "raw shape"),
    ],
)
def test_a_wrong_raw_layout_is_refused(layout, cause, tmp_path, capsys):
    (tmp_path / "a.raw").write_bytes(bytes(100))
    assert segment("a.raw", *layout.split()) != 0
    assert cause in capsys.readouterr().err


def test_a_slide_with_a_mask_file_and_a_chosen_channel_streams():
    slide = paint(three_regions((300, 260)), [(40, 9, 9), (120, 9, 9), (210, 9, 9)]).astype("u1")
    mask = three_regions((300, 260)) > 1
    tifffile.imwrite("a.tif", slide, tile=(64, 64))
    tifffile.imwrite("mask.tif", mask.astype("u1"), compression="zlib")
    assert segment("a.tif", "-c", "2", "--mask", "mask.tif", "--channels", "red", *IN_CHUNKS) == 0
    assert np.array_equal(written("a_labels"), fuzzyseg.segment(slide[..., 0], 2, mask=mask).labels)


@pytest.mark.parametrize("option", ["--min-size 5", "--smooth 2", "--objects 2", "--method flicm"])
def test_a_step_that_needs_the_whole_image_is_refused_before_work(option, tmp_path, capsys):
    np.save("a.npy", noisy_volume())
    assert segment("a.npy", *option.split(), *IN_CHUNKS) != 0
    assert "needs the whole image in memory" in capsys.readouterr().err
    assert listing(tmp_path) == []


def test_edited_labels_are_kept_and_our_own_are_replaced(tmp_path, capsys):
    np.save("a.npy", noisy_volume())
    quick = ["a.npy", "--method", "fcm", "--no-preview", *IN_CHUNKS]
    assert segment(*quick, "-c", "3") == 0
    assert segment(*quick, "-c", "2") == 0
    before = listing(tmp_path)
    assert "a_membership_3.ome.zarr" not in before
    zarr.open_array("out/a_labels.ome.zarr/0", mode="r+")[0, 0, 0] = 9
    assert segment(*quick, "-c", "3") != 0
    assert "was edited" in capsys.readouterr().err
    assert (written("a_labels")[0, 0, 0], listing(tmp_path)) == (9, before)


def test_a_failure_midway_leaves_nothing_behind(tmp_path):
    zarr.create_array("a.zarr", data=noisy_volume(), chunks=(6, 40, 56))
    (tmp_path / "a.zarr/c/3/0/0").write_bytes(b"cut")
    assert segment("a.zarr", *IN_CHUNKS) != 0
    assert listing(tmp_path) == []


def test_without_the_extra_the_message_gives_the_install_command(monkeypatch, capsys):
    np.save("a.npy", noisy_volume())
    monkeypatch.delitem(sys.modules, "fuzzyseg.chunked.readers", raising=False)
    monkeypatch.setitem(sys.modules, "zarr", None)
    assert segment("a.npy", *IN_CHUNKS) != 0
    assert 'pip install ".[dask]"' in capsys.readouterr().err


def test_a_lazy_series_in_uneven_chunks_saves_from_python():
    frames = np.stack([noisy_volume((7, 30, 40), seed) for seed in range(2)], axis=-1)
    series = fuzzyseg.Image(da.from_array(frames, (5, (13, 17), 21, 1)), time_axis=3)
    result = fuzzyseg.segment(series, 3, method="fcm")
    result.save("out")
    assert np.array_equal(written("image_labels"), np.moveaxis(result.labels.compute(), 3, 0))
