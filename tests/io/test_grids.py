"""Masks, label images and channels, which must all lie on the image's grid."""

from itertools import permutations

import nibabel as nib
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from fuzzyseg import Image, InputError, read
from fuzzyseg.io import read_labels, read_mask
from fuzzyseg.io.channels import channel_names
from fuzzyseg.io.grids import onto_grid
from scans import itk_volume, numbered, save_series, xyz_affine
from scenes import three_regions

ZYX = numbered()
LABELS = three_regions()
FLAT = Image(LABELS)


def nifti(path, xyz=ZYX.T, affine=None):
    nib.Nifti1Image(xyz, xyz_affine() if affine is None else affine).to_filename(path)
    return path


@given(st.sampled_from(list(permutations(range(3)))), st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_any_reorientation_is_undone(order, flips):
    turned = nib.Nifti1Image(ZYX.T, xyz_affine()).as_reoriented(np.column_stack([order, flips]))
    own = Image(np.asarray(turned.dataobj), affine=turned.affine)
    like = Image(ZYX.T, affine=xyz_affine())
    np.testing.assert_array_equal(onto_grid(own.data, own, like), ZYX.T)


def test_a_nifti_mask_fits_a_dicom_series_and_a_tiff_stack(tmp_path):
    path = nifti(tmp_path / "mask.nii.gz", ZYX.T % 3)
    tifffile.imwrite(tmp_path / "a.tif", ZYX)
    for like in (read(save_series(tmp_path / "ct", ZYX)), read(tmp_path / "a.tif")):
        np.testing.assert_array_equal(read_mask(path, like), ZYX % 3 > 0)


@pytest.mark.parametrize(
    ("xyz", "affine"),
    [
        (ZYX.T[1:], xyz_affine()),
        (ZYX.T, xyz_affine() + np.eye(4, k=3) * 0.3),
        (ZYX.T, xyz_affine() @ np.diag([1, 1, 1.1, 1])),
        (ZYX.T, np.eye(4)),
    ],
)
def test_another_grid_is_refused_and_both_are_named(tmp_path, xyz, affine):
    like = read(nifti(tmp_path / "T1.nii"))
    with pytest.raises(InputError, match=r"mask.nii .* \d × 6 × 5 at .* against 8 × 6 × 5 at 0.6"):
        read_mask(nifti(tmp_path / "mask.nii", xyz, affine), like)


def test_an_empty_mask_is_refused(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        read_mask(nifti(tmp_path / "mask.nii", ZYX.T * 0), read(nifti(tmp_path / "T1.nii")))


def test_one_mask_serves_a_time_series_or_each_frame_has_its_own(tmp_path):
    frames = np.stack([ZYX.T, ZYX.T + 1], axis=-1)
    like = read(nifti(tmp_path / "bold.nii", frames))
    assert read_mask(nifti(tmp_path / "one.nii"), like).shape == ZYX.T.shape
    np.testing.assert_array_equal(
        read_mask(nifti(tmp_path / "each.nii", frames % 2), like), frames % 2
    )


INSIDE = (LABELS == 3).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("ones.png", INSIDE),
        ("bits.png", INSIDE > 0),
        ("lossy.jpg", INSIDE * 255),
        ("red.png", np.dstack([INSIDE * 255, INSIDE * 0, INSIDE * 0])),
        ("black_paint.png", np.dstack([INSIDE * 0, INSIDE * 255])),
        ("nan.tif", np.where(INSIDE, 1, np.nan).astype(np.float32)),
    ],
)
def test_masks_as_people_save_them(tmp_path, name, pixels):
    PIL.Image.fromarray(pixels).save(tmp_path / name)
    np.testing.assert_array_equal(read_mask(tmp_path / name, FLAT), INSIDE)


def test_palette_labels_keep_their_numbers_and_colours_are_numbered_dark_to_bright(tmp_path):
    picture = PIL.Image.fromarray(LABELS - 1)
    picture.putpalette([0, 0, 0, 255, 255, 0, 0, 0, 255])
    picture.save(tmp_path / "palette.png")
    picture.convert("RGB").save(tmp_path / "rgb.png")
    np.testing.assert_array_equal(read_labels(tmp_path / "palette.png"), LABELS - 1)
    np.testing.assert_array_equal(read_labels(tmp_path / "rgb.png"), np.take([0, 0, 2, 1], LABELS))


def test_float_labels_must_be_whole(tmp_path):
    assert read_labels(nifti(tmp_path / "a.nii", ZYX.T + 1e-4)).tolist() == ZYX.T.tolist()
    with pytest.raises(InputError, match="fractions"):
        read_labels(nifti(tmp_path / "b.nii", ZYX.T / 2))


def test_files_of_any_format_become_channels_on_the_first_grid(tmp_path):
    sitk.WriteImage(itk_volume(ZYX / 2), tmp_path / "T2.nrrd")
    image = read([nifti(tmp_path / "T1.nii.gz"), tmp_path / "T2.nrrd"])
    np.testing.assert_array_equal(image.data, np.stack([ZYX.T, ZYX.T / 2], axis=-1))
    assert (image.channel_axis, image.is_colour, channel_names(image)) == (3, False, ("T1", "T2"))
    with pytest.raises(InputError, match="another grid"):
        read([tmp_path / "T1.nii.gz", nifti(tmp_path / "moved.nii", affine=np.eye(4))])


def test_channels_are_chosen_by_name_or_from_one(tmp_path):
    rgb = numbered((4, 5, 3), np.uint8)
    PIL.Image.fromarray(rgb).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read(tmp_path / "a.png", channels=[2]).data, rgb[..., 1])
    pair = read(tmp_path / "a.png", channels=["blue", "1"])
    np.testing.assert_array_equal(pair.data, rgb[..., [2, 0]])
    assert not pair.is_colour
    with pytest.raises(InputError, match=r"no channel 0; choose from 1 \(red\)"):
        read(tmp_path / "a.png", channels=[0])
