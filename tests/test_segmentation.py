import multiprocessing
import pickle
import tracemalloc

import numpy as np
import pytest
from skimage.color import label2rgb
from skimage.measure import regionprops
from skimage.segmentation import mark_boundaries

from fuzzyseg import Image, InputError, segment
from scenes import paint, three_regions

TRUTH = three_regions()
GRAY = paint(TRUTH)
COLOURS = np.array([(30, 40, 90), (190, 100, 60), (200, 230, 190)])
RGB = paint(TRUTH, COLOURS).round().astype(np.uint8)

each_method = pytest.mark.parametrize("method", ["auto", "fcm", "fcm_s"])


@each_method
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "i2", "i4", "i8", "f2", "f4", ">f8"])
def test_every_dtype_gives_the_classes_from_dark_to_bright(method, dtype):
    result = segment(GRAY.round().astype(dtype), 3, method=method)
    assert (result.labels.dtype, result.memberships.dtype) == (np.uint8, np.float32)
    np.testing.assert_array_equal(result.labels, TRUTH)
    np.testing.assert_allclose(result.centers, [[40], [120], [210]], atol=1)
    np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-6)
    assert result.counts.tolist() == np.bincount(TRUTH.ravel())[1:].tolist()
    assert result.converged


@each_method
@pytest.mark.parametrize(
    ("gain", "shift"), [(1 / 255, 0), (8, -1000), (1e-30, 0), (1e30, 0), (1, 1e12)]
)
def test_labels_ignore_scale_and_offset(method, gain, shift):
    np.testing.assert_array_equal(segment(GRAY * gain + shift, 3, method=method).labels, TRUTH)


@each_method
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), np.uint16(1), 1 / 255])
def test_colour_pictures_use_lab_and_report_centres_in_their_own_units(method, scale):
    result = segment(RGB * scale, 3, method=method)
    assert result.choices["features"] == "lab"
    np.testing.assert_array_equal(result.labels, TRUTH)
    np.testing.assert_allclose(result.centers / scale, COLOURS, atol=1.5)


@each_method
@pytest.mark.parametrize("empty", [0.0, 5.0])
def test_empty_channels_beside_a_stain_change_nothing(method, empty):
    blank = np.random.default_rng(1).normal(100, empty, (2, *GRAY.shape))
    result = segment(np.stack([GRAY, *blank]), 3, method=method, channel_axis=0)
    np.testing.assert_array_equal(result.labels, TRUTH)


@each_method
def test_masked_and_non_finite_pixels_are_excluded_and_ignored(method):
    image, mask = GRAY.copy(), np.ones(GRAY.shape, np.uint8)
    image[:4], mask[:4] = 1e9, 0
    image[10, 3], image[20, 3] = np.nan, -np.inf
    inside = (mask > 0) & np.isfinite(image)
    result = segment(image, 3, method=method, mask=mask)
    np.testing.assert_array_equal(result.labels, TRUTH * inside)
    np.testing.assert_allclose(result.memberships.sum(axis=0), inside, atol=1e-6)
    assert "Excluded 2 pixels" in result.notes[0]


@each_method
def test_a_small_object_in_a_large_empty_volume_is_fitted_alone(method):
    volume = np.zeros((16, 16, 16))
    volume[5:8, 5:8, 5:8] = np.array([100, 200, 300])[:, None, None]
    result = segment(volume, 3, method=method, mask="nonzero", alpha=0)
    np.testing.assert_array_equal(result.labels, volume // 100)
    np.testing.assert_allclose(result.centers[:, 0], [100, 200, 300], atol=1)


def test_masked_arrays_and_transparent_pixels_are_excluded():
    hidden = np.zeros(TRUTH.shape, bool)
    hidden[:, -5:] = True
    for image in (np.ma.array(GRAY, mask=hidden), np.dstack([RGB, ~hidden * np.uint8(255)])):
        np.testing.assert_array_equal(segment(image, 3).labels, TRUTH * ~hidden)


def test_a_fourth_channel_that_is_never_opaque_is_a_measurement():
    stains = paint(TRUTH, [(50, 50, 50, 100), (50, 50, 50, 900), (50, 50, 50, 2000)])
    np.testing.assert_array_equal(segment(stains.astype(np.uint16), 3).labels, TRUTH)


@pytest.mark.parametrize("levels", [np.uint8([0, 255]), np.uint16([0, 30000, 65535]), [0.1, 0.7]])
def test_as_many_values_as_classes_give_memberships_of_exactly_0_and_1(levels):
    image = np.repeat(levels, 2)[None]
    u = segment(image, len(levels), method="fcm").memberships[:, 0]
    np.testing.assert_array_equal(u, np.eye(len(levels)).repeat(2, axis=1))


@each_method
@pytest.mark.parametrize("m", [1.001, 1.7, 4])
def test_any_fuzziness_above_one_works(method, m):
    result = segment(GRAY, 3, method=method, m=m)
    assert np.isfinite(result.memberships).all()
    np.testing.assert_array_equal(result.labels, TRUTH)


@each_method
def test_threads_and_memory_order_do_not_change_a_bit(method):
    image = paint(three_regions((700, 900)), noise=30).astype(np.float32)
    first = segment(image, 3, method=method, workers=1)
    for data, workers in ((image, 2), (np.asfortranarray(image), 5)):
        other = segment(data, 3, method=method, workers=workers)
        assert other.memberships.tobytes() == first.memberships.tobytes()


@each_method
def test_the_input_is_untouched_and_may_be_reused(method):
    image, mask = GRAY.astype(np.uint8), np.ones(GRAY.shape, bool)
    mask[0] = False
    expected = segment(image.copy(), 3, method=method, mask=mask.copy()).memberships
    result = segment(image, 3, method=method, mask=mask)
    np.testing.assert_array_equal(image, GRAY.astype(np.uint8))
    image[:], mask[:] = 0, False
    np.testing.assert_array_equal(result.memberships, expected)


def test_results_go_straight_into_scikit_image():
    result = segment(RGB, 3)
    assert label2rgb(result.labels, RGB).shape == mark_boundaries(RGB, result.labels).shape
    assert [region.area for region in regionprops(result.labels)] == result.counts.tolist()


def test_results_survive_pickling():
    result = segment(GRAY, 3)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(result)).memberships, result.memberships
    )


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_it_runs_in_a_forked_child_after_using_threads():
    image = paint(three_regions((700, 900)))
    expected = segment(image, 3, method="fcm", workers=2).labels
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(segment, (image, 3), {"method": "fcm", "workers": 2}).get(60)
    np.testing.assert_array_equal(child.labels, expected)


def test_labels_of_8_bit_gray_take_under_4_bytes_per_pixel():
    image = np.tile(GRAY.astype(np.uint8), (40, 40))
    segment(image[:64], 3, method="fcm")
    tracemalloc.start()
    segment(image, 3, method="fcm")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * image.size


@each_method
@pytest.mark.parametrize("time_axis", [0, 2])
def test_frames_of_a_series_keep_their_class_numbers(method, time_axis):
    truth = np.stack([TRUTH, np.maximum(TRUTH, 2), TRUTH, TRUTH], time_axis)
    frames = paint(truth)
    np.moveaxis(frames, time_axis, 0)[3], np.moveaxis(truth, time_axis, 0)[3] = np.nan, 0
    result = segment(Image(frames, time_axis=time_axis), 3, method=method)
    np.testing.assert_array_equal(result.labels, truth)
    np.testing.assert_allclose(result.memberships.sum(axis=0), truth > 0, atol=1e-6)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (GRAY, {"m": 0.8}, "m must be a number above 1"),
        (GRAY, {"m": 1}, "m must be a number above 1"),
        (GRAY, {"m": np.nan}, "m must be a number above 1"),
        (GRAY, {"n_classes": 1}, "n_classes must be a whole number from 2"),
        (GRAY, {"n_classes": 2.5}, "n_classes must be a whole number"),
        (GRAY, {"method": "otsu"}, "method must be one of auto, fcm"),
        (GRAY, {"alpha": -1}, "alpha must be a number of at least 0"),
        (GRAY, {"rng": "seed"}, "rng must be"),
        (GRAY, {"init": [1, 2], "method": "fcm"}, r"init must be .* shape \(3, 1\)"),
        (GRAY, {"spacing": (1, 1, 1)}, "spacing must be 2 positive numbers"),
        (GRAY, {"features": "lab"}, "needs red, green and blue"),
        (GRAY, {"mask": np.ones((5, 6))}, r"\(5, 6\).*\(48, 64\)"),
        (GRAY, {"mask": np.zeros(GRAY.shape)}, "mask is empty"),
        (GRAY, {"mask": "brain"}, "mask must be"),
        (GRAY > 100, {}, "2 distinct values, too few for 3 classes; try -c 2"),
        (np.full((9, 9), 7), {}, "constant"),
        (np.full((9, 9), np.nan), {}, "nothing left without the pixels that are NaN"),
        (np.zeros((0, 9)), {}, "empty"),
        (np.arange(9), {}, "1 spatial axes"),
        (np.ones((2, 9, 9)), {}, "could be channels or slices"),
        (GRAY * 1j, {}, "real numbers"),
        ("scan.png", {}, "fuzzyseg.read"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, options, cause):
    with pytest.raises(InputError, match=cause):
        segment(image, **options)
