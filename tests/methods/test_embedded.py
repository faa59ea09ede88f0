import json

import numpy as np
import pytest
from skimage import data

import fuzzyseg
from fuzzyseg import InputError, Model, segment
from fuzzyseg.metrics import accuracy
from fuzzyseg.settings import METHODS
from mosaics import weave
from scenes import paint, three_regions

TRUTH = three_regions((256, 320))


def reloaded(model, folder):
    model.save(folder / "model.json")
    return Model.load(folder / "model.json")


def test_textures_of_equal_brightness_are_told_apart():
    photos = [(x - x.mean()) / x.std() for x in (data.brick(), data.grass(), data.gravel())]
    truth = three_regions((512, 512))
    mosaic = np.choose(truth - 1, photos)
    assert accuracy(segment(mosaic, 3, method="fcm").labels, truth, match=True) < 0.6
    assert accuracy(segment(mosaic, 3, features="texture").labels, truth, match=True) > 0.94


def test_textures_are_told_apart_in_a_volume():
    truth = np.broadcast_to(np.arange(72) // 24 + 1, (40, 48, 72))
    assert accuracy(segment(weave(truth), 3, features="texture").labels, truth, match=True) > 0.93


def test_gentle_shading_is_not_taken_for_a_texture():
    shaded = weave(TRUTH) * np.linspace(0.85, 1.15, 256)[:, None]
    assert accuracy(segment(shaded, 3, features="texture").labels, TRUTH, match=True) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_mean_pixels_in_order_and_a_model_that_repeats_it(method, tmp_path):
    truth = three_regions((160, 200))
    image = weave(truth) + np.choose(truth - 1, (20, -20, 0))
    result = segment(image, 3, features="texture", method=method)
    if method not in ("pcm", "pfcm", "gk"):  # These bend or merge classes with wide borders.
        assert (result.labels == np.choose(truth - 1, (3, 1, 2))).mean() > 0.9
        means = [image[result.labels == label].mean() for label in (1, 2, 3)]
        np.testing.assert_allclose(result.centers[:, 0], means, atol=3)
    assert (np.diff(result.centers[:, 0]) > 0).all()
    np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-5)
    assert all(grid.shape[-2:] == image.shape for grid in result.maps.values())
    again = segment(image, model=reloaded(result.model, tmp_path))
    assert (again.labels == result.labels).mean() > 0.999
    assert np.array_equal(again.centers, result.centers)
    assert again.choices["features"] == again.settings.features == "texture"


def test_texture_ignores_units_and_what_is_excluded():
    image, mask = weave(TRUTH), np.random.default_rng(0).random(TRUTH.shape) > 0.05
    mask[200:, 250:] = False
    result = segment(np.where(mask, image, np.nan), 3, features="texture")
    other = segment(np.where(mask, image / 255 - 40, 1e30), 3, features="texture", mask=mask)
    assert (other.labels == result.labels).mean() > 0.999
    assert accuracy(result.labels[mask], TRUTH[mask], match=True) > 0.92
    np.testing.assert_allclose(result.memberships.sum(axis=0), mask, atol=1e-5)


def test_flat_regions_are_textures_too():
    labels = segment(paint(TRUTH, noise=0), 3, features="texture").labels
    assert (labels == TRUTH).mean() > 0.85


def test_a_shared_texture_model_keeps_its_numbers_on_another_size(tmp_path):
    images = [weave(TRUTH), weave(np.maximum(TRUTH, 2), seed=1)]
    model = reloaded(fuzzyseg.fit_shared(images, 3, features="texture"), tmp_path)
    labels = segment(images[0], model=model).labels
    numbers = np.array([np.bincount(labels[k == TRUTH]).argmax() for k in (1, 2, 3)])
    assert sorted(numbers) == [1, 2, 3]
    truth = np.minimum(three_regions((400, 300)), 2)
    assert (segment(weave(truth, seed=2), model=model).labels == numbers[truth - 1]).mean() > 0.9


def test_position_splits_two_places_of_one_colour(tmp_path):
    truth = np.broadcast_to(np.arange(90) // 30 + 1, (30, 90))
    image = paint(truth, (50, 200, 54))
    assert accuracy(segment(image, 3, method="fcm").labels, truth, match=True) < 0.95
    result = segment(image, 3, position=1)
    assert np.array_equal(result.labels, np.choose(truth - 1, (1, 3, 2)))
    np.testing.assert_allclose(result.centers[:, 0], (50, 54, 200), atol=0.5)
    # Positions are shares of the image, so a model carries over to another size.
    for model in (result.model, fuzzyseg.fit_shared([image], 3, position=1)):
        smaller = segment(image[::2, ::2], model=reloaded(model, tmp_path))
        assert np.array_equal(smaller.labels, result.labels[::2, ::2])


def test_the_number_of_textures_is_found():
    assert segment(weave(TRUTH), "auto", features="texture").n_classes == 3
    assert fuzzyseg.fit_shared([weave(TRUTH)], "auto", features="texture").n_classes == 3


@pytest.mark.parametrize("shape", [(1, 40), (5, 7), (1, 30, 40), (3, 200)])
def test_thin_and_tiny_images_get_labels(shape):
    image = np.random.default_rng(0).random(shape) + (np.arange(shape[-1]) > shape[-1] / 2) * 9
    labels = segment(image, 2, features="texture", channel_axis=None).labels
    assert (labels[..., 0] == 1).all()
    assert (labels[..., -1] == 2).all()


def test_a_model_of_pictures_refuses_a_volume():
    model = segment(weave(TRUTH), 3, features="texture").model
    with pytest.raises(InputError, match="do not suit a 3-D image"):
        segment(weave(three_regions((9, 20, 20))), model=model)


@pytest.mark.parametrize("damage", [{"axes": [[1.0]]}, {"colour": 1}, {"other": 0}])
def test_a_damaged_embedding_is_refused(damage, tmp_path):
    content = json.loads(segment(weave(TRUTH[::4, ::4]), 3, features="texture").model.to_json())
    content["features"]["embedding"] |= damage
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="not a usable model"):
        Model.load(tmp_path / "model.json")


@pytest.mark.parametrize("option", [{"bias": True}, {"init": [1, 2, 3]}])
def test_options_in_the_units_of_pixels_are_refused(option):
    with pytest.raises(InputError, match="do not work with"):
        segment(weave(TRUTH), 3, features="texture", **option)
