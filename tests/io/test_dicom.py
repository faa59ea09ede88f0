import gzip
import shutil

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate

from fuzzyseg import InputError, read
from fuzzyseg.io import read_mask, sources_at, sources_in
from fuzzyseg.io.measure import class_sizes
from fuzzyseg.io.write import is_resampled, suffix_for, write_map
from scans import (
    PATIENT,
    START,
    STEPS,
    TURN,
    assert_same_place,
    dicom,
    numbered,
    save,
    save_series,
    tags,
    xyz_affine,
)

VOLUME = numbered()
PLANE = numbered((32, 40)) - 500
RGB = (numbered((32, 40, 3)) % 251).astype(np.uint8)


def compressed(dataset, syntax, frame):
    dataset.PixelData = encapsulate([bytes(frame)])
    dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def test_one_slice_is_rescaled_and_flat(tmp_path):
    path = save(tmp_path / "1.2.840.7", dicom(PLANE, RescaleSlope=0.5, RescaleIntercept=-200))
    image = read(path)
    np.testing.assert_array_equal(image.data, PLANE * 0.5 - 200)
    assert (image.spacing, image.unit, image.is_calibrated) == ((0.9, 0.6), "mm", True)
    assert (suffix_for(image, "labels"), sources_at(path)[0].stem) == (".png", "1.2.840.7")


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda a: imagecodecs.ljpeg_encode(a.view("u2"), bitspersample=16)),
        (uid.JPEGLSLossless, lambda a: imagecodecs.jpegls_encode(a.view("u2"))),
        (uid.JPEG2000Lossless, lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k")),
    ],
)
def test_lossless_syntaxes_keep_negative_values(tmp_path, syntax, encode):
    path = save(tmp_path / "a.dcm", compressed(dicom(PLANE), syntax, encode(PLANE)))
    np.testing.assert_array_equal(read(path).data, PLANE, strict=True)


def test_lossless_jpeg_extends_the_sign_of_twelve_bits(tmp_path):
    frame = imagecodecs.ljpeg_encode(PLANE.view("u2") & 4095, bitspersample=12)
    path = save(tmp_path / "a.dcm", compressed(dicom(PLANE, bits=12), uid.JPEGLosslessSV1, frame))
    np.testing.assert_array_equal(read(path).data, PLANE)


def test_twelve_bit_lossy_jpeg(tmp_path):
    pixels = numbered((32, 40), np.uint16)
    frame = imagecodecs.jpeg8_encode(pixels, level=100, bitspersample=12)
    path = save(
        tmp_path / "a.dcm", compressed(dicom(pixels, bits=12), uid.JPEGExtended12Bit, frame)
    )
    np.testing.assert_allclose(read(path).data, pixels, atol=2)


@pytest.mark.parametrize(
    ("pixels", "photometric"),
    [(PLANE, "MONOCHROME2"), (RGB, "RGB"), (numbered((32, 40, 3), "u2"), "RGB")],
)
def test_run_length_encoding(tmp_path, pixels, photometric):
    dataset = dicom(pixels, photometric=photometric)
    dataset.compress(uid.RLELossless)
    np.testing.assert_array_equal(read(save(tmp_path / "a.dcm", dataset)).data, pixels)


@pytest.mark.parametrize(
    ("syntax", "photometric", "options"),
    [
        (uid.JPEGBaseline8Bit, "YBR_FULL_422", {"level": 100, "subsampling": "444"}),
        (uid.JPEGExtended12Bit, "YBR_FULL", {"level": 100, "subsampling": "444"}),
        (uid.JPEGLosslessSV1, "RGB", {"lossless": True, "outcolorspace": "RGB"}),
    ],
)
def test_colour_jpeg_comes_out_as_rgb(tmp_path, syntax, photometric, options):
    dataset = dicom(RGB, photometric="RGB", PhotometricInterpretation=photometric)
    frame = imagecodecs.jpeg8_encode(RGB, **options)
    image = read(save(tmp_path / "a.dcm", compressed(dataset, syntax, frame)))
    assert image.is_colour
    np.testing.assert_allclose(image.data, RGB, atol=5)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_plain_syntaxes(tmp_path, syntax):
    dataset = dicom(numbered((64, 64)))
    dataset.file_meta.TransferSyntaxUID = syntax
    np.testing.assert_array_equal(read(save(tmp_path / "a", dataset)).data, numbered((64, 64)))


def test_an_old_file_without_a_preamble(tmp_path):
    dataset = dicom(PLANE)
    del dataset.file_meta
    dataset.save_as(tmp_path / "old", implicit_vr=True)
    np.testing.assert_array_equal(read(tmp_path / "old").data, PLANE)


def test_a_cut_compressed_file_is_refused(tmp_path):
    frame = imagecodecs.ljpeg_encode(PLANE.view("u2"), bitspersample=16)
    path = save(tmp_path / "a.dcm", compressed(dicom(PLANE), uid.JPEGLosslessSV1, frame))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="truncated"):
        read(path)


def test_video_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="compressed as MPEG2"):
        read(save(tmp_path / "a.dcm", compressed(dicom(PLANE), uid.MPEG2MPML, b"video!")))


def test_monochrome1_is_inverted(tmp_path):
    pixels = numbered((6, 8), np.uint16)
    dataset = dicom(4095 - pixels, photometric="MONOCHROME1", bits=12, Modality="CR")
    image = read(save(tmp_path / "a.dcm", dataset))
    np.testing.assert_array_equal(image.data, pixels)
    assert not image.is_calibrated


def test_a_palette_gives_colours(tmp_path):
    dataset, table = dicom(RGB[..., 0].copy(), photometric="PALETTE COLOR"), np.arange(256) * 257
    for name, values in (("Red", table), ("Green", table[::-1]), ("Blue", table * 0)):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", values.astype("<u2").tobytes())
    image = read(save(tmp_path / "a.dcm", dataset))
    np.testing.assert_array_equal(image.data[..., 1], table[::-1][RGB[..., 0]])


@pytest.mark.parametrize(("kind", "value"), [("SS", -499), ("US", 65536 - 499)])
def test_padding_is_masked_before_rescaling(tmp_path, kind, value):
    dataset = dicom(PLANE, RescaleIntercept=-1024, RescaleSlope=1)
    dataset.add_new("PixelPaddingValue", kind, value)
    np.testing.assert_array_equal(read(save(tmp_path / "a", dataset)).mask, PLANE != -499)
    dataset.add_new("PixelPaddingRangeLimit", "SS", -400)
    np.testing.assert_array_equal(read(save(tmp_path / "a", dataset)).mask, PLANE > -400)


def test_a_series_is_sorted_by_position_and_written_where_simpleitk_puts_it(tmp_path):
    folder = save_series(tmp_path / "ct", VOLUME, RescaleIntercept=-1024, RescaleSlope=1)
    image = read(folder)
    np.testing.assert_array_equal(image.data, VOLUME - 1024, strict=True)
    np.testing.assert_allclose(image.affine, xyz_affine()[:, [2, 1, 0, 3]], atol=1e-4)
    assert sources_at(folder)[0].peek() == (VOLUME.shape, np.int16, 1)
    assert not is_resampled(image)

    path = tmp_path / f"source{suffix_for(image, 'source')}"
    write_map(path, image.data, image, "source")
    theirs = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    assert_same_place(sitk.ReadImage(path), theirs)
    np.testing.assert_array_equal(*map(sitk.GetArrayFromImage, (sitk.ReadImage(path), theirs)))
    assert PATIENT.encode() not in gzip.decompress(path.read_bytes())


def test_each_slice_has_its_own_slope(tmp_path):
    for index, gain in enumerate((1, 2, 4, 1, 8)):
        dataset = dicom(VOLUME[index] * gain, index, RescaleSlope=1 / gain, RescaleIntercept=0)
        save(tmp_path / f"{index}.dcm", dataset)
    np.testing.assert_array_equal(read(tmp_path).data, VOLUME.astype(np.float32), strict=True)


def test_enhanced_frames_are_sorted_and_rescaled_one_by_one(tmp_path):
    order = [3, 0, 4, 1, 2]
    dataset = dicom(VOLUME[order] + np.array(order, np.int16)[:, None, None])
    shared = {
        "PlaneOrientationSequence": "ImageOrientationPatient",
        "PixelMeasuresSequence": "PixelSpacing",
    }
    dataset.SharedFunctionalGroupsSequence = [
        tags(**{macro: [tags(**{key: dataset.pop(key).value})] for macro, key in shared.items()})
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        tags(
            PlanePositionSequence=[
                tags(ImagePositionPatient=dicom(PLANE, 2 * z).ImagePositionPatient)
            ],
            PixelValueTransformationSequence=[tags(RescaleSlope=1, RescaleIntercept=-z)],
        )
        for z in order
    ]
    image = read(save(tmp_path / "a.dcm", dataset))
    np.testing.assert_array_equal(image.data, VOLUME)
    np.testing.assert_allclose(image.affine, xyz_affine()[:, [2, 1, 0, 3]], atol=1e-4)


def test_frames_that_follow_the_first_by_a_step_are_placed(tmp_path):
    image = read(save(tmp_path / "a.dcm", dicom(VOLUME, Modality="NM", SpacingBetweenSlices=2)))
    np.testing.assert_allclose(image.affine, xyz_affine()[:, [2, 1, 0, 3]], atol=1e-4)


def test_a_film_is_a_time_series(tmp_path):
    dataset = dicom(VOLUME, Modality="US", FrameTime=40, SliceThickness=None)
    image = read(save(tmp_path / "a.dcm", dataset))
    assert (image.time_axis, suffix_for(image, "labels")) == (0, ".tif")


def test_repeated_positions_are_time_points(tmp_path):
    save_series(tmp_path, VOLUME + 9, prefix="A", TemporalPositionIdentifier=2)
    save_series(tmp_path, VOLUME, prefix="B", TemporalPositionIdentifier=1)
    image = read(tmp_path)
    np.testing.assert_array_equal(image.data, [VOLUME, VOLUME + 9])
    write_map(tmp_path / "out.nii.gz", image.data, image, "labels")
    np.testing.assert_array_equal(read(tmp_path / "out.nii.gz").data, image.data.T)
    (tmp_path / "A3").unlink()
    with pytest.raises(InputError, match="1 to 2 images per slice position"):
        read(tmp_path)


def test_copies_and_an_overlapping_slice_count_once(tmp_path):
    save_series(tmp_path, VOLUME, AcquisitionNumber=1)
    for number in range(5):
        shutil.copy(tmp_path / f"IM{number}", tmp_path / f"IM{number} (copy)")
    save(tmp_path / "again", dicom(VOLUME[0], 4.0, AcquisitionNumber=2))
    np.testing.assert_array_equal(read(tmp_path).data, VOLUME)


def test_each_series_and_echo_is_an_input_and_other_objects_are_passed_over(tmp_path):
    folder = save_series(tmp_path / "study", VOLUME, series="2", EchoNumbers=1)
    save_series(folder, VOLUME + 1, prefix="E", series="2", EchoNumbers=2)
    save_series(folder, VOLUME + 2, prefix="X", series="7")
    save(folder / "scout", dicom(PLANE, series="7"))
    for name, kind in (
        ("DICOMDIR", uid.MediaStorageDirectoryStorage),
        ("SR1", uid.BasicTextSRStorage),
    ):
        other = tags(SOPClassUID=kind, SOPInstanceUID="1.2", SeriesInstanceUID="1.2.3.7")
        other.ensure_file_meta()
        other.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        save(folder / name, other)
    found = {source.stem: int(source.read().data.min()) for source in sources_in(folder)}
    assert found == {"study_series2": 1, "study_series2_2": 2, "study_series7": 3, "scout": -499}
    with pytest.raises(InputError, match="3 DICOM series"):
        read(folder)
    with pytest.raises(InputError, match=r"Basic Text SR .* not an image"):
        read(folder / "SR1")


def test_stack_joins_slices_whose_series_uids_were_scrambled(tmp_path):
    for index, plane in enumerate(VOLUME):
        save(tmp_path / f"{9 - index}.dcm", dicom(plane, 2 * index, series=str(index)))
    assert len(sources_in(tmp_path)) == 5
    np.testing.assert_array_equal(read(tmp_path, stack=True).data, VOLUME)


@pytest.mark.parametrize("length", [0, 200, 500, -20])
def test_a_cut_slice_is_named_and_never_skipped(tmp_path, length):
    save_series(tmp_path, VOLUME)
    path = (tmp_path / "IM2").rename(tmp_path / "IM2.dcm")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"IM2.dcm is (truncated|empty)"):
        read(tmp_path)


def test_a_cut_compressed_slice_fails_its_own_series_only(tmp_path):
    save_series(tmp_path, VOLUME, series="1")
    save_series(tmp_path, VOLUME, series="2", prefix="B")
    dataset = dicom(VOLUME[0], 10.0, series="2")
    dataset.compress(uid.RLELossless)
    path = save(tmp_path / "cut", dataset)
    path.write_bytes(path.read_bytes()[:-30])
    whole, cut = sorted(sources_in(tmp_path), key=lambda source: source.stem)
    np.testing.assert_array_equal(whole.read().data, VOLUME)
    with pytest.raises(InputError, match="cut is truncated"):
        cut.read()


def test_a_series_can_be_read_twice_and_after_its_files_change(tmp_path):
    (source,) = sources_in(save_series(tmp_path, VOLUME))
    save_series(tmp_path, VOLUME, RescaleSlope=1, RescaleIntercept=5)
    for _ in range(2):
        np.testing.assert_array_equal(source.read().data, VOLUME + 5)


def test_positions_rounded_by_the_scanner_are_still_even(tmp_path):
    save_series(tmp_path, VOLUME, depths=(np.arange(5) * 0.625).round(1))
    assert not is_resampled(read(tmp_path))


@pytest.mark.parametrize(("depths", "covered"), [([0, 1, 3, 4, 5], 6), ([0, 1, 2, 12, 13], 5)])
def test_neighbours_stand_in_for_a_lost_slice_but_not_for_a_long_gap(tmp_path, depths, covered):
    image = read(save_series(tmp_path / "ct", VOLUME, np.array(depths, float)))
    labels = np.ones(VOLUME.shape, np.uint8)
    sizes = class_sizes(image, labels, [labels.size])
    assert sizes == pytest.approx([covered * labels[0].size * STEPS[0] * STEPS[1]], 1e-4)
    write_map(tmp_path / "labels.nii.gz", labels, image, "labels")
    assert read(tmp_path / "labels.nii.gz").data.sum() == covered * labels[0].size


class TestTiltedUnevenHead:
    """A ball, cut by thin slices below and thick ones above, with the gantry tilted."""

    DEPTHS = np.r_[0:16:1.0, 16:37:3.0]
    TILT = 20.0
    CENTRE = START + TURN @ (18, 27, 17)
    RADIUS = 13.0

    @pytest.fixture
    def image(self, tmp_path):
        z, y, x = np.meshgrid(self.DEPTHS, np.arange(48) * 0.9, np.arange(60) * 0.6, indexing="ij")
        points = START + np.stack([x, y + z * np.tan(np.radians(self.TILT)), z], -1) @ TURN.T
        ball = np.linalg.norm(points - self.CENTRE, axis=-1) < self.RADIUS
        volume = np.where(ball, 40, -1000).astype(np.int16)
        return read(save_series(tmp_path / "head", volume, self.DEPTHS, self.TILT))

    def test_it_stays_on_its_own_slices_and_says_so(self, image):
        assert image.data.shape == (len(self.DEPTHS), 48, 60)
        assert is_resampled(image)
        assert "tilted by 20.0° and unevenly spaced (1 to 3 mm)" in image.notes[0]

    def test_each_slice_counts_with_its_own_thickness(self, image):
        labels = (image.data > 0).astype(np.uint8) + 1
        sizes = class_sizes(image, labels, np.bincount(labels.ravel())[1:])
        assert sizes[1] == pytest.approx(4 / 3 * np.pi * self.RADIUS**3, rel=0.01)
        assert sizes.sum() == pytest.approx((34 + 0.5 + 1.5) * 48 * 60 * STEPS[0] * STEPS[1], 1e-5)

    def test_labels_and_source_go_on_one_orthogonal_grid_in_the_right_place(self, image, tmp_path):
        write_map(tmp_path / "labels.nii.gz", image.data > 0, image, "labels")
        write_map(tmp_path / "source.nii.gz", image.data, image, "source")
        labels, source = (sitk.ReadImage(tmp_path / f"{n}.nii.gz") for n in ("labels", "source"))
        assert_same_place(labels, source)
        np.testing.assert_array_equal(*map(sitk.GetArrayFromImage, (labels, source > 0)))
        np.testing.assert_allclose(labels.GetDirection(), TURN.ravel(), atol=1e-4)
        shape = sitk.LabelShapeStatisticsImageFilter()
        shape.Execute(labels)
        np.testing.assert_allclose(shape.GetCentroid(1), self.CENTRE, atol=0.25)
        assert shape.GetEquivalentEllipsoidDiameter(1) == pytest.approx([2 * self.RADIUS] * 3, 0.03)

    def test_a_mask_drawn_on_that_grid_fits_the_slices(self, image, tmp_path):
        write_map(tmp_path / "mask.nii.gz", image.data > 0, image, "labels")
        np.testing.assert_array_equal(read_mask(tmp_path / "mask.nii.gz", image), image.data > 0)
