from dataclasses import replace

import numpy as np
import pytest
from numba import cuda

import fuzzyseg
from fuzzyseg import InputError
from scenes import paint, three_regions
from volumes import assert_same_result, scan_with_fill

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
METHODS = ["fcm", "fcm_s", "auto"]


def colour_picture(scale):
    means = [(50, 30, 30), (80, 150, 50), (200, 200, 230)]
    labels = three_regions((14 * scale, 18 * scale))
    return paint(labels, means, noise=20).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("method", METHODS)
def test_a_masked_volume_gives_the_result_of_the_cpu(method, scale):
    volume = paint(three_regions((3 * scale, 10 * scale, 12 * scale)), noise=20).astype(np.int16)
    mask = np.random.default_rng(0).random(volume.shape) > 0.1
    mask[:, 0] = False
    options = {"method": method, "mask": mask, "channel_axis": None}
    result = fuzzyseg.segment(volume, 3, device="cuda", **options)
    assert_same_result(result, fuzzyseg.segment(volume, 3, **options))


@pytest.mark.parametrize("method", METHODS)
def test_a_cupy_picture_is_used_where_it_lies(method, cupy, scale):
    picture = colour_picture(scale)
    on_card = cupy.asarray(picture)
    result = fuzzyseg.segment(on_card, 3, method=method)
    assert result.image.data is on_card
    assert result.settings.device == "cuda"
    assert_same_result(result, fuzzyseg.segment(picture, 3, method=method))


@pytest.mark.parametrize("method", ["fcm_s", "auto"])
def test_fill_and_nan_are_left_out_of_a_cupy_volume(method, cupy, scale):
    volume = scan_with_fill((5 * scale, 12 * scale, 14 * scale)).astype(np.float32)
    volume[2, 6 * scale, 6 * scale] = np.nan
    result = fuzzyseg.segment(cupy.asarray(volume), 3, method=method)
    assert len(result.notes) >= 2
    assert_same_result(result, fuzzyseg.segment(volume, 3, method=method))


def test_a_model_that_evens_out_gain_applies_to_a_cupy_array(cupy, scale):
    image = paint(three_regions((12 * scale, 16 * scale)))
    model = replace(fuzzyseg.segment(image, 3, method="fcm").model, normalize=True)
    result = fuzzyseg.segment(cupy.asarray(image / 2), model=model)
    assert_same_result(result, fuzzyseg.segment(image / 2, model=model))


def test_only_centres_go_to_the_card_between_iterations(monkeypatch, scale):
    picture, send, sent = colour_picture(scale), cuda.to_device, []
    monkeypatch.setattr(cuda, "to_device", lambda array: sent.append(array.size) or send(array))
    options = {
        "method": "fcm_s",
        "init": picture[0, :3],
        "tol": 0,
        "max_iter": 4,
        "features": "raw",
    }
    assert fuzzyseg.segment(picture, 3, device="cuda", **options).n_iter == 4
    assert [size for size in sent if size > 9] == [picture.size]


def test_a_method_without_kernels_for_the_card_is_refused():
    with pytest.raises(InputError, match="the method flicm does not run on the card"):
        fuzzyseg.segment(np.eye(9), 2, method="flicm", device="cuda")


def test_the_result_of_a_cupy_array_can_be_saved(cupy, scale, tmp_path):
    pytest.importorskip("imagecodecs", reason="benchmarks.gpu also runs without the file formats")
    result = fuzzyseg.segment(cupy.asarray(colour_picture(scale)), 3, method="fcm")
    assert tmp_path / "image_preview.png" in result.save(tmp_path)
