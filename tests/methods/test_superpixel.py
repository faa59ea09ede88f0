from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import fuzzyseg
from fuzzyseg import InputError, Model
from scenes import paint, three_regions

COLOURS = ((30, 40, 120), (200, 60, 50), (220, 210, 90))


def picture(truth, noise=25):
    return paint(truth, COLOURS, noise).clip(0, 255).astype(np.uint8)


def superpixel(image, n_classes=3, **options):
    return fuzzyseg.segment(image, n_classes, method="superpixel", **options)


@pytest.mark.parametrize("shape", [(48, 64), (160, 200), (20, 40, 48)])
def test_regions_beat_pixels_in_noise(shape):
    truth = three_regions(shape)
    image = paint(truth, noise=30)
    result = superpixel(image)
    assert (fuzzyseg.segment(image, 3, method="fcm").labels == truth).mean() < 0.9
    assert (result.labels == truth).mean() > 0.97
    np.testing.assert_allclose(result.centers[:, 0], (40, 120, 210), atol=8)
    np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-5)
    assert np.array_equal(result.memberships.argmax(axis=0) + 1, result.labels)


def test_a_large_photo_keeps_its_edges_to_the_pixel():
    truth = three_regions((1000, 1300))
    result = superpixel(picture(truth, noise=3))
    assert (result.labels != truth).sum() < 50
    np.testing.assert_allclose(result.centers, COLOURS, atol=4)


def test_regions_weigh_as_much_as_their_area():
    image = np.full((140, 140), 200.0)
    image[:, :60], image[:, 60:70] = 0, 30
    assert superpixel(image, 2, alpha=0).centers[0, 0] == pytest.approx(30 / 7, abs=0.5)


def test_a_brain_keeps_its_winding_tissues():
    scan = fuzzyseg.read(Path(__file__).parents[2] / "sample_images/scan.png")
    by_pixel = fuzzyseg.segment(scan, 3, method="fcm", mask="nonzero").labels
    assert (superpixel(scan, mask="nonzero").labels == by_pixel)[by_pixel > 0].mean() > 0.8


def test_many_small_objects_on_plain_ground_stay():
    dots = np.zeros((300, 300), bool)
    dots[15::30, 15::30] = True
    truth = 1 + (ndimage.distance_transform_edt(~dots) < 6)
    labels = superpixel(paint(truth, (30, 200), noise=6), 2).labels
    assert ndimage.label(labels == 2)[1] == 100


@pytest.mark.parametrize("shape", [(48, 64), (500, 600)])
def test_what_lies_outside_the_mask_has_no_effect(shape):
    truth = three_regions(shape)
    mask = np.random.default_rng(0).random(shape) > 0.1
    mask[: shape[0] // 5] = False
    image = paint(truth)
    result = superpixel(np.where(mask, image, np.nan))
    assert np.array_equal(superpixel(np.where(mask, image, 1e9), mask=mask).labels, result.labels)
    assert (result.labels == truth * mask).mean() > 0.995
    np.testing.assert_allclose(result.memberships.sum(axis=0), mask, atol=1e-5)


def test_units_and_threads_change_nothing():
    image = paint(three_regions((300, 700)), noise=20)
    one, two = (superpixel(image, workers=count) for count in (1, 2))
    assert np.array_equal(one.memberships, two.memberships)
    assert np.array_equal(superpixel(image / 1024).labels, one.labels)


@pytest.mark.parametrize("shape", [(1, 6), (6, 1), (1, 1, 6)])
def test_a_few_pixels_are_their_own_regions(shape):
    image = np.reshape([0, 0, 100, 100, 250, 250], shape)
    labels = superpixel(image, channel_axis=None).labels
    assert labels.ravel().tolist() == [1, 1, 2, 2, 3, 3]


def test_too_few_regions_are_named():
    ramp = np.tile(np.arange(200.0) ** 2, (100, 1))
    with pytest.raises(InputError, match=r"superpixel\(s\), too few for 9 classes"):
        superpixel(ramp, 9)


def test_a_shared_fit_serves_an_image_that_lacks_a_class(tmp_path):
    truth = three_regions((130, 140))
    images = [picture(truth), picture(np.maximum(truth, 2))]
    fuzzyseg.fit_shared(images, 3, method="superpixel").save(tmp_path / "model.json")
    labels = fuzzyseg.segment(images[1], model=Model.load(tmp_path / "model.json")).labels
    assert (labels == np.maximum(truth, 2)).mean() > 0.98
