from pathlib import Path

import numpy as np
import pytest
from skimage import data

from fuzzyseg import Image, read, segment
from fuzzyseg.methods import METHODS
from scenes import blobs, paint

TRUTH = blobs([0.3, 0.35, 0.35], width=5)


def bump(shape):
    """Return a coil's falloff from 1 to 0, which is no polynomial."""
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    field = np.exp(-sum((axis - 0.4) ** 2 for axis in axes) / 2)
    return (field - field.min()) / np.ptp(field)


def shaded(truth):
    gain = 0.6 + 0.8 * bump(truth.shape)
    noise = np.random.default_rng(0).normal(0, 4, truth.shape)
    return paint(truth, (60, 120, 170), 0) * gain + noise, gain


@pytest.mark.parametrize("truth", [TRUTH, blobs([0.2, 0.45, 0.35], (40, 56, 48), width=3)])
def test_a_gain_is_found_and_removed(truth):
    image, gain = shaded(truth)
    result = segment(image, 3)
    assert (result.labels == truth).mean() > 0.995
    assert (segment(image, 3, bias=False).labels == truth).mean() < 0.9
    field = result.maps["bias_field"]
    assert np.std(np.log(field / gain)) < 0.01
    np.testing.assert_allclose(result.maps["corrected"] * field, image, rtol=1e-4)


def test_the_glow_behind_fluorescent_cells_is_subtracted():
    truth = blobs([0.85, 0.15], width=3)
    image = paint(truth, (20, 80)) + 120 * bump(truth.shape)
    result = segment(image, 2)
    assert (result.labels == truth).mean() > 0.999
    assert [field["kind"] for field in result.choices["bias"]] == ["offset"]
    np.testing.assert_allclose(result.maps["corrected"] + result.maps["bias_field"], image, 1e-3)


def test_the_uneven_light_of_a_stained_slide_is_evened_out():
    truth = blobs([0.15, 0.25, 0.6], width=4)
    colours = paint(truth, [(70, 40, 120), (190, 130, 170), (235, 230, 230)], noise=2)
    image = (colours * (0.3 + 0.7 * bump(truth.shape))[..., None]).astype(np.uint8)
    assert (segment(image, 3).labels == truth).mean() > 0.995
    assert (segment(image, 3, bias=False).labels == truth).mean() < 0.97


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("noise", [0, 5, 25])
def test_an_unshaded_image_is_left_alone(seed, noise):
    result = segment(paint(blobs([0.5, 0.3, 0.2], width=5 + 4 * seed, seed=seed), noise=noise), 3)
    assert (result.choices["bias"], list(result.maps)) == (False, [])


@pytest.mark.parametrize("name", ["astronaut", "camera", "chelsea", "coffee"])
def test_the_light_and_shade_of_a_photo_are_left_alone(name):
    assert segment(getattr(data, name)(), 3).choices["bias"] is False


def test_calibrated_values_are_corrected_only_on_request():
    scan = Image(shaded(TRUTH)[0], is_calibrated=True)
    assert segment(scan, 3).choices["bias"] is False
    assert segment(scan, 3, bias=True).choices["bias"]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "auto"])
def test_a_named_method_corrects_on_request_only(method):
    truth = blobs([0.3, 0.35, 0.35], width=9)
    image, _ = shaded(truth)
    plain, corrected = (segment(image, 3, method=method, bias=bias) for bias in ("auto", True))
    assert "bias_field" not in plain.maps
    assert {"bias_field", "corrected"} <= set(corrected.maps)
    assert (corrected.labels == truth).mean() > 0.95 > (plain.labels == truth).mean()


def test_white_matter_in_the_middle_of_a_brain_is_not_taken_for_shading():
    scan = read(Path(__file__).parents[2] / "sample_images/scan.png")
    result = segment(scan, 4)
    _, _, grey, white = result.counts
    assert result.choices["bias"] is False
    assert 0.7 < grey / white < 1.5


def test_a_forced_field_on_two_noise_free_levels_is_flat():
    truth = np.broadcast_to(1 + (np.arange(17) > 8), (8, 8, 17))
    result = segment(paint(truth, (60, 100), 0), 2, bias=True, mask=None)
    np.testing.assert_array_equal(result.labels, truth)
    np.testing.assert_allclose(result.maps["bias_field"], 1, atol=0.01)
