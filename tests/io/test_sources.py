import pickle
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile

from fuzzyseg import InputError, read
from fuzzyseg.io import sources_in
from fuzzyseg.io.formats import split_name
from scans import dicom, itk_volume, numbered, save

VOLUME = numbered((12, 4, 5), np.uint8)


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("sub-01_T1w.v2.NII.GZ", "sub-01_T1w.v2"),
        ("cells.ome.tif", "cells"),
        ("scan.v1.2.png", "scan.v1.2"),
        ("1.2.840.99.7", "1.2.840.99.7"),
    ],
)
def test_a_stem_loses_only_the_image_extension(name, stem):
    assert split_name(Path(name))[0] == stem


def test_a_folder_gives_its_images_in_natural_order_without_opening_them(tmp_path):
    for name in ("b10.png", "b9.JPG", "c.heic", "._b9.JPG", "notes.txt", "README", "Thumbs.db"):
        (tmp_path / name).write_text("not opened, or not an image")
    (tmp_path / "folder.png").mkdir()
    save(tmp_path / "IM1", dicom(numbered((4, 5))))
    sitk.WriteImage(itk_volume(VOLUME), tmp_path / "pair.hdr")
    found = sources_in(tmp_path)
    assert [source.stem for source in found] == ["b9", "b10", "c", "IM1", "pair"]
    assert [file.name for file in found[-1].files] == ["pair.hdr", "pair.img"]
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.fixture
def slices(tmp_path):
    for number, plane in enumerate(VOLUME, start=1):
        tifffile.imwrite(tmp_path / f"slice_{number}.tif", plane)
    (tmp_path / "scan.log").write_text("settings")
    return tmp_path


def test_slices_are_a_volume_only_on_request(slices):
    np.testing.assert_array_equal(read(slices, stack=True).data, VOLUME)
    assert sources_in(slices, stack=True)[0].peek() == (VOLUME.shape, np.uint8, 1)
    with pytest.raises(InputError, match=r"holds 12 images.*--stack"):
        read(slices)


@pytest.mark.parametrize("odd", [VOLUME[0, 1:], VOLUME[0].astype(np.uint16), VOLUME[:2]])
def test_a_slice_that_differs_is_named(slices, odd):
    tifffile.imwrite(slices / "slice_7.tif", odd)
    with pytest.raises(InputError, match=r"slice_7\.tif is"):
        read(slices, stack=True)


@pytest.mark.parametrize("blank", [0, 2])
def test_a_colour_stack_may_hold_black_and_transparent_slices(tmp_path, blank):
    rgba = numbered((3, 4, 5, 4), np.uint8)
    rgba[blank, ..., :3] = rgba[1, 0, 0, 3] = 0
    for number, plane in enumerate(rgba):
        PIL.Image.fromarray(plane).save(tmp_path / f"{number}.png")
    image = read(tmp_path, stack=True)
    assert image.is_colour
    np.testing.assert_array_equal(image.data, rgba[..., :3])
    np.testing.assert_array_equal(image.mask, rgba[..., 3] > 0)


def test_the_limit_counts_every_slice_and_is_adjustable(slices):
    assert read(slices, stack=True, max_pixels=VOLUME.size).data.size == VOLUME.size
    with pytest.raises(InputError, match=r"too large.*--max-pixels"):
        read(slices, stack=True, max_pixels=VOLUME.size - 1)
