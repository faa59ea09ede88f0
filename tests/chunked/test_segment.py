from dataclasses import replace
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest

import fuzzyseg
from fuzzyseg import InputError
from scenes import paint, three_regions
from volumes import assert_same_result, force_every_step, noisy_volume, scan_with_fill

CHUNKS = [(9, 17, 23), (1, -1, -1), -1]


@pytest.mark.parametrize("chunks", CHUNKS)
@pytest.mark.parametrize("method", ["fcm", "fcm_s", "auto"])
def test_any_chunks_give_the_result_in_memory(method, chunks):
    volume = scan_with_fill()
    lazy = fuzzyseg.segment(da.from_array(volume, chunks), 3, method=method)
    assert_same_result(lazy, fuzzyseg.segment(volume, 3, method=method))
    assert "constant fill" in lazy.notes[0]


@pytest.mark.parametrize("spacing", [1, (3, 1, 1)])
def test_no_step_of_the_default_method_leaves_a_seam(spacing, monkeypatch):
    force_every_step(monkeypatch)
    volume = scan_with_fill((8, 130, 130))
    volume[np.random.default_rng(0).random(volume.shape) < 0.002] = 60000
    options = {"bias": True, "spacing": spacing, "mask": "nonzero"}
    lazy = fuzzyseg.segment(da.from_array(volume, 65), 3, **options)
    expected = fuzzyseg.segment(volume, 3, **options)
    assert lazy.labels.npartitions == 4
    assert_same_result(lazy, expected)
    for name in ("bias_field", "corrected"):
        np.testing.assert_allclose(lazy.maps[name], expected.maps[name], rtol=1e-4, atol=0.1)


def test_an_object_that_the_sample_misses_is_found():
    volume = np.random.default_rng(0).normal(100, 3, (100, 160, 160)).astype(np.uint8)
    volume[70:73, 3:6, 150:153] = 200
    labels = fuzzyseg.segment(da.from_array(volume, 80), 2).labels.compute()
    assert np.array_equal(labels == 2, volume == 200)


@pytest.mark.parametrize("method", ["fcm", "auto"])
def test_the_number_of_classes_is_chosen_as_in_memory(method):
    volume = noisy_volume()
    lazy = fuzzyseg.segment(da.from_array(volume, 40), "auto", method=method)
    assert_same_result(lazy, fuzzyseg.segment(volume, "auto", method=method))


@pytest.mark.parametrize("method", ["fcm_s1", "fcm_s2", "enfcm"])
def test_relatives_of_fcm_s_work_in_chunks(method):
    image = paint(three_regions(), noise=25)
    options = {"method": method, "radius": 2}
    lazy = fuzzyseg.segment(da.from_array(image, 25), 3, **options)
    assert_same_result(lazy, fuzzyseg.segment(image, 3, **options))


@pytest.mark.parametrize("method", ["fcm", "fcm_s", "auto"])
def test_colour_with_a_mask_and_nan_gives_the_result_in_memory(method):
    means = [(0.2, 0.1, 0.1), (0.3, 0.6, 0.2), (0.8, 0.8, 0.9)]
    picture = paint(three_regions((90, 110)), means, noise=0.08).clip(0, 1)
    picture[40:43, 50:70] = np.nan
    mask = np.random.default_rng(0).random(picture.shape[:2]) > 0.02
    mask[:45, :40] = False
    lazy = da.from_array(picture, (40, 37, 1))
    result = fuzzyseg.segment(lazy, 3, method=method, mask=da.from_array(mask, 50))
    assert_same_result(result, fuzzyseg.segment(picture, 3, method=method, mask=mask))


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "f2", "i4"])
def test_each_dtype_gives_the_result_in_memory(dtype):
    image = paint(three_regions(), noise=12).clip(0, 255) - 100 * (dtype[0] == "i")
    image = image.astype(dtype)
    options = {"method": "fcm", "mask": "nonzero"}
    lazy = fuzzyseg.segment(da.from_array(image, 30), 3, **options)
    assert_same_result(lazy, fuzzyseg.segment(image, 3, **options))


def test_random_starts_are_those_drawn_in_memory():
    volume = noisy_volume().astype(np.float32)
    options = {"method": "fcm_s", "init": "random", "max_iter": 1, "mask": volume > 9000}
    lazy = fuzzyseg.segment(da.from_array(volume, (9, 17, 23)), 6, spacing=(3, 1, 1), **options)
    assert_same_result(lazy, fuzzyseg.segment(volume, 6, spacing=(3, 1, 1), **options))


@pytest.mark.parametrize("method", ["fcm_s", "auto"])
def test_a_time_series_gives_the_result_in_memory(method):
    frames = np.stack([scan_with_fill(), noisy_volume(seed=1)])
    series = fuzzyseg.Image(frames, time_axis=0)
    lazy = replace(series, data=da.from_array(frames, (2, 12, 40, 30)))
    assert_same_result(
        fuzzyseg.segment(lazy, 3, method=method), fuzzyseg.segment(series, 3, method=method)
    )


@pytest.mark.parametrize("method", ["fcm_s", "auto"])
def test_a_model_that_evens_out_gain_applies_in_chunks(method):
    volume = noisy_volume()
    model = fuzzyseg.fit_shared([da.from_array(volume, 30)], 3, method=method, normalize=True)
    dimmer = volume // 2
    lazy = fuzzyseg.segment(da.from_array(dimmer, 30), model=model)
    assert_same_result(lazy, fuzzyseg.segment(dimmer, model=model))


def test_results_are_lazy_and_keep_the_chunks():
    volume = da.from_array(noisy_volume(), (12, 20, 28))
    result = fuzzyseg.segment(volume, 3, method="fcm_s")
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        assert result.labels.chunks == volume.chunks
        assert result.memberships.chunks == ((3,), *volume.chunks)
    assert result.counts.tolist() == np.bincount(result.labels.compute().ravel())[1:].tolist()


def test_a_few_odd_pixels_that_the_sample_misses_still_count_as_values():
    image = np.zeros((300, 300), np.uint8)
    image[7, 7], image[250, 250] = 100, 200
    labels = fuzzyseg.segment(da.from_array(image, 128), 3, method="fcm").labels.compute()
    assert (labels[7, 7], labels[250, 250]) == (2, 3)
    with pytest.raises(InputError, match="3 distinct values"):
        fuzzyseg.segment(da.from_array(image, 128), 4)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "flicm"},
        {"features": "texture"},
        {"position": 1},
        {"seeds": np.ones((9, 9))},
        {"bias": True, "method": "fcm"},
        {"device": "cuda"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_what_needs_the_whole_image_is_refused_before_any_is_read(options):
    with (
        dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")),
        pytest.raises(InputError, match=f"{next(iter(options))}.* in chunks"),
    ):
        fuzzyseg.segment(da.zeros((9, 9)), 3, **options)


@pytest.mark.parametrize("name", ["scan.png", "tissue.png"])
def test_a_backdrop_and_colour_thresholds_give_the_labels_of_a_run_in_memory(name):
    image = fuzzyseg.read(Path(__file__).parents[2] / "sample_images" / name).data
    whole = fuzzyseg.segment(image, 4)
    assert whole.choices["backdrop"] == (name == "scan.png")
    assert whole.choices["thresholds"] != [0.5] * 3
    assert_same_result(fuzzyseg.segment(da.from_array(image, chunks=70), 4), whole)
