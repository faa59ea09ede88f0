import numpy as np
import pytest

from fuzzyseg import Image, InputError, Model, segment
from mosaics import weave
from scenes import paint, three_regions

TRUTH = three_regions((60, 80))


def strokes_on(truth, numbers=(1, 2, 3)):
    """Paint a stroke well inside each of the three regions."""
    height, width = truth.shape[-2:]
    seeds = np.zeros(truth.shape, int)
    places = ((0.93, 0.1, 0.9), (0.5, 0.18, 0.37), (0.35, 0.62, 0.82))
    for number, (y, left, right) in zip(numbers, places, strict=True):
        seeds[..., int(y * height), int(left * width) : int(right * width)] = number
    return seeds


def renumbered(truth, numbers):
    return np.choose(truth - 1, numbers)


@pytest.mark.parametrize("method", ["auto", "fcm", "fcm_s2", "flicm", "frfcm", "superpixel"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_classes_keep_the_strokes_numbers(method, dtype):
    image = paint(TRUTH).astype(dtype)
    result = segment(image, seeds=strokes_on(TRUTH, (3, 1, 2)), method=method)
    assert (result.labels == renumbered(TRUTH, (3, 1, 2))).mean() > 0.96  # FLICM rounds corners.
    np.testing.assert_allclose(result.centers[:, 0], (120, 210, 40), atol=4)


def test_painted_pixels_keep_their_label_against_their_colour():
    seeds = strokes_on(TRUTH)
    seeds[2, 2] = 3
    result = segment(paint(TRUTH), seeds=seeds)
    assert np.array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert result.memberships[:, 2, 2].tolist() == [0, 0, 1]
    assert np.array_equal(result.memberships.argmax(axis=0) + 1, result.labels)


def test_one_class_covers_the_darkest_and_the_brightest_and_saves_as_a_model(tmp_path):
    result = segment(paint(TRUTH), seeds=strokes_on(TRUTH, (1, 2, 1)))
    assert result.memberships.shape == (2, *TRUTH.shape)
    assert (result.labels == renumbered(TRUTH, (1, 2, 1))).mean() > 0.995
    assert result.memberships.max(axis=0).mean() > 0.98
    np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-6)
    result.model.save(tmp_path / "model.json")
    truth = three_regions((90, 70))[::-1]
    other = segment(paint(truth, seed=1), model=Model.load(tmp_path / "model.json"))
    assert other.n_classes == 2
    assert (other.labels == renumbered(truth, (1, 2, 1))).mean() > 0.995


def test_one_class_covers_two_textures():
    truth = three_regions((256, 320))
    result = segment(weave(truth), seeds=strokes_on(truth, (2, 1, 2)), features="texture")
    assert (result.labels == renumbered(truth, (2, 1, 2))).mean() > 0.92
    again = segment(weave(truth, seed=1), model=result.model)
    assert (again.labels == renumbered(truth, (2, 1, 2))).mean() > 0.92


def test_strokes_find_a_class_that_is_too_small_for_plain_fcm():
    truth = np.ones((200, 200), int)
    truth[:, 100:], truth[50:56, 150:156] = 2, 3
    image = paint(truth, (50, 150, 190), noise=2) + np.linspace(-12, 12, 200)[:, None]
    seeds = np.zeros_like(truth)
    seeds[20:180, 40], seeds[20:180, 120], seeds[52, 151:155] = 1, 2, 3
    assert (segment(image, 3, method="fcm").labels == truth).mean() < 0.9
    assert (segment(image, seeds=seeds).labels == truth).mean() > 0.999


def test_noise_is_smoothed_in_a_masked_volume():
    truth = three_regions((12, 40, 50))
    mask = np.ones(truth.shape, bool)
    mask[..., :12] = False
    result = segment(paint(truth, noise=25), seeds=strokes_on(truth), mask=mask)
    assert (result.labels == truth * mask).mean() > 0.97
    np.testing.assert_allclose(result.memberships.sum(axis=0), mask, atol=1e-6)


def test_strokes_work_on_an_image_freed_of_its_shading():
    truth = three_regions((120, 160))
    image = paint(truth, (80, 120, 170)) * np.linspace(0.7, 1.3, 120)[:, None]
    plain, level = (segment(image, seeds=strokes_on(truth), bias=on) for on in (False, True))
    assert (plain.labels == truth).mean() < 0.9
    assert (level.labels == truth).mean() > 0.99
    assert level.maps["bias_field"].shape == truth.shape


def test_a_class_without_strokes_is_found_if_it_is_asked_for():
    result = segment(paint(TRUTH), 3, seeds=strokes_on(TRUTH, (3, 0, 1)))
    assert (result.labels == renumbered(TRUTH, (3, 2, 1))).mean() > 0.995
    assert "No stroke marks class 2: found from the data." in result.notes


def test_a_skipped_number_stays_empty_otherwise():
    result = segment(paint(TRUTH), seeds=strokes_on(TRUTH, (5, 2, 1)))
    assert (result.labels == renumbered(TRUTH, (5, 2, 1))).mean() > 0.995
    assert not result.memberships[2:4].any()
    assert "No stroke marks class 3, 4: left empty." in result.notes
    assert segment(paint(TRUTH), model=result.model).counts[2:4].tolist() == [0, 0]


def test_strokes_on_different_frames_fit_the_whole_series():
    frames = np.array([paint(TRUTH, seed=seed) for seed in range(3)])
    seeds = np.array([strokes_on(TRUTH, numbers) for numbers in ((2, 0, 0), (0, 0, 0), (0, 3, 1))])
    labels = segment(Image(frames, time_axis=0), seeds=seeds).labels
    assert (labels == renumbered(TRUTH, (2, 3, 1))).mean() > 0.995


@pytest.mark.parametrize("method", ["auto", "fcm"])
def test_strokes_correct_a_model_without_changing_it(method):
    model = segment(paint(TRUTH), 3, method=method).model
    seeds = np.zeros_like(TRUTH)
    seeds[0] = 3
    result = segment(paint(TRUTH), model=model, seeds=seeds)
    assert np.array_equal(result.labels, np.maximum(TRUTH, seeds))
    with pytest.raises(InputError, match="mark class 6, but there are 3"):
        segment(paint(TRUTH), model=model, seeds=2 * seeds)


def test_an_rgba_layer_is_numbered_from_dark_to_bright():
    colours = np.array([(0, 0, 0, 0), (255, 255, 0, 255), (0, 0, 0, 255), (255, 0, 0, 255)], "u1")
    labels = segment(paint(TRUTH), seeds=colours[strokes_on(TRUTH)]).labels
    assert (labels == renumbered(TRUTH, (3, 1, 2))).mean() > 0.995


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seeds": 0 * TRUTH}, "mark no included pixel"),
        ({"seeds": strokes_on(TRUTH), "mask": strokes_on(TRUTH) == 0}, "mark no included pixel"),
        ({"seeds": strokes_on(TRUTH, (0, 2, 0))}, "only class 2"),
        ({"seeds": strokes_on(TRUTH), "n_classes": 2}, "mark class 3, but there are 2"),
        ({"seeds": strokes_on(TRUTH)[1:]}, r"\(59, 80\).*\(60, 80\)"),
        ({"seeds": strokes_on(TRUTH) - 1}, "whole numbers"),
        ({"seeds": strokes_on(TRUTH) / 2}, "whole numbers"),
        ({"seeds": "strokes.png"}, "read_seeds"),
        ({"seeds": strokes_on(TRUTH), "method": "gk"}, "do not work with gk"),
    ],
)
def test_unusable_seeds_are_refused_with_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        segment(paint(TRUTH), **options)


def test_smoothing_suits_the_closest_painted_classes_and_spares_a_clean_image():
    noisy = segment(paint(TRUTH, (100, 120, 900), noise=8), seeds=strokes_on(TRUTH))
    assert (noisy.labels == TRUTH).mean() > 0.95
    clean = segment(paint(TRUTH, (100, 120, 900), noise=0), seeds=strokes_on(TRUTH))
    assert clean.choices["alpha"] == 0
    np.testing.assert_array_equal(clean.labels, TRUTH)
