import tracemalloc

import numpy as np
import pytest

from fuzzyseg import InputError, fit_shared, segment
from scenes import paint, three_regions

TRUTH = three_regions()
each_method = pytest.mark.parametrize("method", ["auto", "fcm", "fcm_s"])


def scenes(count=4):
    return [paint(TRUTH, seed=seed) for seed in range(count)]


def test_shared_centres_are_those_of_all_pixels_together():
    images = [paint(three_regions((300, 400)), noise=25), paint(TRUTH, (60, 150, 250), noise=25)]
    pooled = segment(np.concatenate([image.ravel() for image in images])[None], 3, method="fcm")
    np.testing.assert_allclose(fit_shared(images, 3, method="fcm").centers, pooled.centers, atol=1)


@each_method
@pytest.mark.parametrize("missing", [1, 2, 3])
@pytest.mark.parametrize("normalize", [False, True])
def test_an_image_that_lacks_a_class_keeps_the_numbers_of_the_others(method, missing, normalize):
    lacking = np.where(missing == TRUTH, missing % 3 + 1, TRUTH)
    model = fit_shared([*scenes(), paint(lacking)], 3, method=method, normalize=normalize)
    np.testing.assert_array_equal(segment(paint(lacking), model=model).labels, lacking)


@each_method
@pytest.mark.parametrize(("value", "label"), [(0, 1), (120, 2), (255, 3)])
def test_a_constant_image_is_simply_labelled(method, value, label):
    constant = np.full(TRUTH.shape, value, np.uint8)
    model = fit_shared([constant, *scenes(8)], 3, method=method)
    assert (segment(constant, model=model).labels == label).all()


@each_method
@pytest.mark.parametrize("means", [(40, 120, 210), [(15, 20, 45), (95, 50, 30), (100, 115, 95)]])
def test_normalize_evens_out_gain(method, means):
    images = [paint(TRUTH, means, noise=2) * gain for gain in (0.5, 1, 2)]
    images = [image.astype(np.uint8 if image.ndim == 3 else float) for image in images]
    model = fit_shared(images, 3, method=method, normalize=True)
    for image, gain in zip(images, (0.5, 1, 2), strict=True):
        result = segment(image, model=model)
        np.testing.assert_array_equal(result.labels, TRUTH)
        np.testing.assert_allclose(result.centers.squeeze(), np.multiply(means, gain), atol=2)


@each_method
def test_normalize_leaves_an_empty_field_as_background(method):
    empty = paint(np.ones_like(TRUTH))
    model = fit_shared([empty, *scenes()], 3, method=method, normalize=True)
    assert (segment(empty, model=model).labels == 1).all()
    np.testing.assert_array_equal(segment(paint(TRUTH), model=model).labels, TRUTH)


@pytest.mark.parametrize("gain", [257, 1 / 255])
@pytest.mark.parametrize("others", [2, 6])
def test_an_image_on_another_scale_is_refused_and_leaves_the_fit_alone(gain, others):
    stray = paint(TRUTH) * gain
    model = fit_shared([stray, *scenes(others)], 3, method="fcm")
    np.testing.assert_allclose(model.centers[:, 0], [40, 120, 210], atol=1)
    with pytest.raises(InputError, match=r"far outside the fitted range.*--normalize"):
        segment(stray, model=model)


def test_an_image_with_other_channels_is_refused():
    colour = np.dstack([paint(TRUTH).astype(np.uint8)] * 3)
    model = fit_shared([colour, *scenes()], 3, method="fcm")
    with pytest.raises(InputError, match="3 channel"):
        segment(colour, model=model)


def test_memory_does_not_grow_with_the_number_of_images():
    image = paint(three_regions((200, 200))).astype(np.uint8)
    peaks = []
    for count in (64, 256):
        tracemalloc.start()
        fit_shared((image for _ in range(count)), 3, method="fcm")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
