import json

import numpy as np
import pytest

import fuzzyseg
from benchmarks import plain_variants as plain
from scenes import paint, three_regions

METHODS = {
    "pcm": ["typicality"],
    "pfcm": ["typicality"],
    "noise": ["outliers"],
    "kfcm": [],
    "ifcm": ["hesitation"],
    "gk": [],
}
TRUTH = three_regions()
COLOURS = [(30, 40, 90), (60, 160, 70), (240, 200, 180)]
IMAGES = {
    "float": paint(TRUTH),
    "uint8": paint(TRUTH).astype(np.uint8),
    "colour": paint(TRUTH, COLOURS).astype(np.uint8),
    "gray as colour": np.dstack([paint(TRUTH).astype(np.uint8)] * 3),
    "noise-free": paint(TRUTH, noise=0).astype(np.uint8),
}
each = pytest.mark.parametrize("method", METHODS)


@each
@pytest.mark.parametrize("kind", IMAGES)
def test_memberships_sum_to_one_and_the_rest_comes_beside_them(method, kind):
    mask = np.ones(TRUTH.shape, bool)
    mask[:3] = False
    result = fuzzyseg.segment(IMAGES[kind], 3, method=method, mask=mask)
    np.testing.assert_array_equal(result.labels, TRUTH * mask)
    np.testing.assert_allclose(result.memberships.sum(axis=0), mask, atol=1e-5)
    np.testing.assert_array_equal(result.memberships.argmax(axis=0)[mask] + 1, TRUTH[mask])
    assert result.converged
    assert list(result.maps) == METHODS[method]
    for values in result.maps.values():
        assert values.shape == TRUTH.shape and not values[~mask].any()
        assert 0 <= values.min() <= values.max() <= 1


@each
def test_a_saved_model_gives_the_fits_own_maps(method, tmp_path):
    fitted = fuzzyseg.segment(IMAGES["colour"], 3, method=method)
    fitted.model.save(tmp_path / "model.json")
    applied = fuzzyseg.segment(IMAGES["colour"][:, :30], model=tmp_path / "model.json")
    np.testing.assert_array_equal(applied.memberships, fitted.memberships[..., :30])
    for name in METHODS[method]:
        np.testing.assert_array_equal(applied.maps[name], fitted.maps[name][:, :30])


@each
def test_shared_centres_and_a_chosen_count_work(method):
    model = fuzzyseg.fit_shared([paint(TRUTH, seed=seed) for seed in (1, 2)], 3, method=method)
    np.testing.assert_array_equal(fuzzyseg.segment(IMAGES["float"], model=model).labels, TRUTH)
    np.testing.assert_array_equal(
        fuzzyseg.segment(IMAGES["float"], "auto", method=method).labels, TRUTH
    )


@pytest.mark.parametrize("method", ["pcm", "pfcm", "noise", "kfcm"])
def test_hot_pixels_take_no_class(method):
    image, hot = paint(TRUTH), np.zeros(TRUTH.shape, bool)
    hot[5::19, 7::23] = True
    image[hot] = 2000
    assert np.mean(fuzzyseg.segment(image, 3, method="fcm").labels == TRUTH) < 0.9
    result = fuzzyseg.segment(image, 3, method=method)
    np.testing.assert_array_equal(result.labels[~hot], TRUTH[~hot])
    if "typicality" in result.maps:
        assert result.maps["typicality"][hot].max() < 0.01 * np.median(result.maps["typicality"])
    if "outliers" in result.maps:
        assert result.maps["outliers"][hot].min() > 0.99 > result.maps["outliers"][~hot].max()


def test_gk_follows_classes_that_shading_stretches():
    truth = np.minimum(TRUTH, 2)
    light = np.linspace(0.3, 1, truth.shape[1])[:, None]
    image = paint(truth, [(200, 150), (150, 200)], noise=2) * light
    options = {"channel_axis": -1, "features": "raw"}
    scores = [
        fuzzyseg.metrics.accuracy(
            fuzzyseg.segment(image, 2, method=name, **options).labels, truth, match=True
        )
        for name in ("gk", "fcm")
    ]
    assert scores[0] > 0.99 > 0.85 > scores[1]


def test_kfcm_follows_its_equations():
    image, start = paint(TRUTH, noise=20), np.array([[30.0], [100.0], [220.0]])
    result = fuzzyseg.segment(image, 3, method="kfcm", init=start, tol=0, max_iter=3)
    gamma = result.choices["gammas"][0][0] / result.model.features.unit**2
    assert gamma == pytest.approx(1 / image.var(), rel=0.05)
    np.testing.assert_allclose(
        result.centers, plain.gaussian(image.reshape(-1, 1), start, 3, gamma), atol=0.01
    )
    cost = 1 - np.exp(-gamma * plain.squared(image.reshape(-1, 1), result.centers))
    np.testing.assert_allclose(
        result.memberships.reshape(3, -1).T, plain.memberships(cost), atol=1e-3
    )


def test_a_model_without_what_its_method_learned_is_refused(tmp_path):
    content = json.loads(fuzzyseg.segment(IMAGES["float"], 3, method="gk").model.to_json())
    content["steps"]["covariances"].pop()
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(fuzzyseg.InputError, match="no usable covariances"):
        fuzzyseg.segment(IMAGES["float"], model=tmp_path / "model.json")


@pytest.mark.parametrize("seed", range(3))
def test_classes_that_pcm_merges_are_named(seed):
    image = np.random.default_rng(seed).normal(size=(60, 60))
    assert "Classes 1, 2 fell onto each other" in fuzzyseg.segment(image, 2, method="pcm").notes[-1]
    assert not fuzzyseg.segment(IMAGES["float"], 3, method="pcm").notes
