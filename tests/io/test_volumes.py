"""NIfTI, MGZ, NRRD and MHA, with SimpleITK as the judge of where things lie."""

import gzip
import sys

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from fuzzyseg import InputError, read
from fuzzyseg.io import read_labels, sources_at
from fuzzyseg.io.measure import class_sizes
from fuzzyseg.io.write import suffix_for, write_map
from scans import PATIENT, STEPS, assert_same_place, itk_volume, numbered, xyz_affine

ZYX = numbered()
XYZ = ZYX.T


def written(image, folder, kind="labels", array=None):
    path = folder / f"{kind}{suffix_for(image, kind)}"
    plane = image.data if image.channel_axis is None else image.data[..., 0]
    write_map(path, plane if array is None else array, image, kind)
    return path


def assert_placed_like_itk(image, volume):
    """Find each corner's value at the same point in both."""
    for corner in np.ndindex((2,) * image.data.ndim):
        index = np.multiply(corner, np.subtract(image.data.shape, 1))
        point = (image.affine @ [*index, *[0] * (3 - len(index)), 1])[:3] * (-1, -1, 1)
        found = volume.TransformPhysicalPointToContinuousIndex(point[: volume.GetDimension()])
        np.testing.assert_allclose(found, np.rint(found), atol=1e-3)
        assert volume[[round(at) for at in found]] == image.data[tuple(index)]


@pytest.mark.parametrize("kind", ["labels", "values"])
@pytest.mark.parametrize("slices", [5, 1])
@pytest.mark.parametrize("suffix", ["nii", "nii.gz", "hdr", "nrrd", "nhdr", "mha", "mhd"])
def test_simpleitk_places_input_and_output_alike(tmp_path, suffix, slices, kind):
    path = tmp_path / f"a.{suffix}"
    sitk.WriteImage(itk_volume(ZYX[:slices]), path, useCompression=kind == "labels")
    image, volume = read(path), sitk.ReadImage(path)
    assert sources_at(path)[0].peek() == (image.data.shape, np.int16, 1)
    assert sorted(image.spacing) == pytest.approx(STEPS[: image.data.ndim])
    assert_placed_like_itk(image, volume)
    output = sitk.ReadImage(written(image, tmp_path, kind))
    if volume.GetDimension() == 3:
        assert_same_place(output, volume)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(output), ZYX[:slices])


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd", "mha"])
@pytest.mark.parametrize("form", ["flat", "vector", "series"])
def test_other_dimensions_keep_their_place(tmp_path, suffix, form):
    plain = {
        "flat": itk_volume(ZYX)[:, :, 2],
        "vector": itk_volume(ZYX),
        "series": sitk.JoinSeries([itk_volume(ZYX), itk_volume(ZYX + 7)], 0, 2.5),
    }[form]
    path = tmp_path / f"a.{suffix}"
    sitk.WriteImage(sitk.Compose(plain, plain * 2) if form == "vector" else plain, path)
    image = read(path)
    assert (image.channel_axis is not None) == (form == "vector")
    assert (image.time_axis is not None) == (form == "series")
    output = sitk.ReadImage(written(image, tmp_path))
    assert_same_place(output, sitk.ReadImage(path))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(output), sitk.GetArrayFromImage(plain))
    source = sitk.ReadImage(written(image, tmp_path, "source", image.data))
    assert_same_place(source, output)
    assert source.GetNumberOfComponentsPerPixel() == 1 + (form == "vector")


def test_nifti_output_keeps_both_forms_and_nothing_personal(tmp_path):
    volume = nib.Nifti1Image(XYZ * 4, None)
    volume.set_qform(xyz_affine() + np.eye(4, k=3) * 10, "scanner")
    volume.set_sform(xyz_affine(), "mni")
    volume.header.set_slope_inter(0.25, -100)
    volume.header.set_xyzt_units("mm", "sec")
    volume.header["cal_max"] = 900
    for field in ("descrip", "aux_file", "db_name", "intent_name"):
        volume.header[field] = PATIENT
    volume.header.extensions.append(nib.nifti1.Nifti1Extension("comment", PATIENT.encode()))
    volume.to_filename(tmp_path / "a.nii.gz")
    image = read(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal(image.data, XYZ - 100)
    np.testing.assert_allclose(image.affine, xyz_affine(), atol=1e-5)

    path = written(image, tmp_path, array=XYZ.astype(np.uint8))
    header = nib.load(path).header
    assert PATIENT.encode() not in gzip.decompress(path.read_bytes())
    assert path.read_bytes()[3:8] == bytes(5), "gzip's name and time would differ between runs"
    assert (header["qform_code"], header["sform_code"], header["cal_max"]) == (1, 4, 0)
    assert (header.get_data_dtype(), header.get_xyzt_units()) == (np.uint8, ("mm", "sec"))
    np.testing.assert_array_equal(header.get_qform(), volume.header.get_qform())
    np.testing.assert_array_equal(header.get_sform(), volume.header.get_sform())
    np.testing.assert_array_equal(nib.load(path).get_fdata(), XYZ)


@pytest.mark.parametrize("shape", [(8, 6, 5, 1), (8, 1, 30), (8, 30), (8, 6, 1, 5)])
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_axes_of_length_one_go_on_reading_and_return_on_writing(tmp_path, kind, shape):
    kind(numbered(shape), xyz_affine()).to_filename(tmp_path / "a.nii")
    image = read(tmp_path / "a.nii")
    np.testing.assert_array_equal(image.data, numbered(shape).squeeze())
    output = nib.load(written(image, tmp_path))
    assert type(output) is kind
    np.testing.assert_array_equal(output.get_fdata(), numbered(shape))


def test_a_fourth_axis_is_time_unless_channels_are_chosen_from_it(tmp_path):
    stored = numbered((8, 6, 5, 3))
    nib.Nifti1Image(stored, xyz_affine()).to_filename(tmp_path / "a.nii")
    assert read(tmp_path / "a.nii").time_axis == 3
    image = read(tmp_path / "a.nii", channels=[3, 1])
    assert (image.time_axis, image.channel_axis) == (None, 3)
    np.testing.assert_array_equal(image.data, stored[..., [2, 0]])
    np.testing.assert_array_equal(nib.load(written(image, tmp_path)).get_fdata(), stored[..., 2])


def test_rgb_nifti_is_colour(tmp_path):
    rgb = numbered((4, 5, 2, 3), np.uint8)
    packed = rgb.view([(name, "u1") for name in "RGB"])[..., 0]
    nib.Nifti1Image(packed, xyz_affine()).to_filename(tmp_path / "a.nii")
    image = read(tmp_path / "a.nii")
    assert image.is_colour
    np.testing.assert_array_equal(image.data, rgb)


def test_microns_stay_the_unit_while_the_affine_is_in_millimetres(tmp_path):
    volume = nib.Nifti1Image(XYZ, np.diag([20, 20, 50, 1]))
    volume.header.set_xyzt_units("micron")
    volume.to_filename(tmp_path / "a.nii")
    image = read(tmp_path / "a.nii")
    assert (image.spacing, image.unit, image.affine[2, 2]) == ((20, 20, 50), "um", 0.05)


def test_a_sheared_voxel_counts_with_its_true_volume(tmp_path):
    affine = np.diag([1.0, 1, 4, 1])
    affine[1, 2] = 3
    nib.Nifti1Image(XYZ, affine).to_filename(tmp_path / "a.nii")
    sizes = class_sizes(read(tmp_path / "a.nii"), np.ones_like(XYZ), np.array([XYZ.size]))
    assert sizes == pytest.approx([4 * XYZ.size])


def test_wrong_names_and_byte_order_do_not_matter(tmp_path):
    header = nib.Nifti1Header(endianness=">")
    header.set_data_dtype(np.int16)
    plain = nib.Nifti1Image(XYZ, xyz_affine(), header).to_bytes()
    for name, content in (("a.nii.gz", plain), ("b.nii", gzip.compress(plain)), ("c", plain)):
        (tmp_path / name).write_bytes(content)
        np.testing.assert_array_equal(read(tmp_path / name).data, XYZ, strict=True)


def test_a_flipped_bit_in_a_gzipped_volume_is_noticed(tmp_path):
    packed = bytearray(gzip.compress(nib.Nifti1Image(XYZ, np.eye(4)).to_bytes(), compresslevel=0))
    packed[-40] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(packed)
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "a.nii.gz")


def test_an_analyze_pair_is_read_from_either_half(tmp_path):
    nib.AnalyzeImage(XYZ, np.diag([*STEPS, 1])).to_filename(tmp_path / "a.img")
    for name in ("a.hdr", "a.img"):
        image = read(tmp_path / name)
        np.testing.assert_array_equal(image.data, XYZ)
    assert image.spacing == pytest.approx(STEPS)
    output = nib.load(written(image, tmp_path))
    np.testing.assert_allclose(output.affine, nib.load(tmp_path / "a.img").affine)
    (tmp_path / "a.hdr").unlink()
    with pytest.raises(InputError, match="half of"):
        read(tmp_path / "a.img")


@pytest.mark.parametrize("kind", ["labels", "values"])
def test_mgz_keeps_its_affine(tmp_path, kind):
    nib.MGHImage(XYZ * 2, xyz_affine()).to_filename(tmp_path / "a.mgz")
    image = read(tmp_path / "a.mgz")
    np.testing.assert_allclose(image.affine, xyz_affine(), atol=1e-4)
    output = nib.load(written(image, tmp_path, kind))
    np.testing.assert_allclose(output.affine, xyz_affine(), atol=1e-4)
    np.testing.assert_array_equal(output.get_fdata(), XYZ * 2)


@pytest.mark.parametrize(
    "space", ["RAS", "right-anterior-superior", "left-anterior-superior", "LPS"]
)
def test_nrrd_spaces_agree_with_simpleitk(tmp_path, space):
    affine, path = xyz_affine(), tmp_path / "a.nrrd"
    header = {"space": space, "space directions": affine[:3, :3].T, "space origin": affine[:3, 3]}
    nrrd.write(str(path), XYZ, header | {"content": PATIENT, "DICOM_0010_0010": PATIENT})
    image = read(path)
    assert_placed_like_itk(image, sitk.ReadImage(path))
    output = written(image, tmp_path)
    assert_same_place(sitk.ReadImage(output), sitk.ReadImage(path))
    assert PATIENT.encode() not in output.read_bytes()
    assert b"#" not in output.read_bytes().partition(b"\n\n")[0]


def test_a_plain_nrrd_takes_its_spacings_and_units(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), XYZ, {"spacings": STEPS, "units": ["microns"] * 3})
    image = read(tmp_path / "a.nrrd")
    assert (image.spacing, image.unit, image.affine) == (STEPS[::-1], "um", None)
    np.testing.assert_array_equal(read_labels(written(image, tmp_path), image), ZYX)


def test_mha_without_simpleitk_says_what_to_install(tmp_path, monkeypatch):
    sitk.WriteImage(itk_volume(ZYX), tmp_path / "a.mha")
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    with pytest.raises(InputError, match=r"needs SimpleITK.*pip install \"\.\[mha\]\""):
        read(tmp_path / "a.mha")
