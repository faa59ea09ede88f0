import subprocess
import sys

import numpy as np
import pytest
from skimage import data

import fuzzyseg
from fuzzyseg import InputError, Model, segment
from fuzzyseg.image import deep
from fuzzyseg.metrics import accuracy
from fuzzyseg.settings import Settings


def collage(flip=False):
    """Return a gray cat in a disc on grass, as bright as each other, and their labels."""
    y, x = np.indices((300, 400))
    truth = 1 + (np.hypot(y - 150, x - (250 if flip else 170)) < 115)
    parts = [data.grass()[:300, :400], data.chelsea()[:, :400].mean(axis=2)]
    return np.choose(truth - 1, [120 + 35 * (p - p.mean()) / p.std() for p in parts]), truth


@pytest.mark.model
def test_a_cat_is_told_from_grass_and_the_model_carries_over(tmp_path):
    image, truth = collage()
    result = segment(image, 2, features="deep")
    assert accuracy(segment(image, 2, method="fcm").labels, truth, match=True) < 0.7
    assert accuracy(result.labels, truth, match=True) > 0.95
    assert result.centers[0, 0] < result.centers[1, 0] < 130
    np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-5)
    result.model.save(tmp_path / "model.json")
    other, other_truth = collage(flip=True)
    labels = segment(other, model=Model.load(tmp_path / "model.json")).labels
    assert ((labels == result.labels[150, 170]) == (other_truth == 2)).mean() > 0.93


@pytest.mark.model
def test_patches_alone_a_mask_and_strokes_work_with_a_model_in_a_folder(tmp_path):
    deep._load(Settings.deep_model).save_pretrained(tmp_path)
    image, truth = collage()
    seeds, mask = np.zeros_like(truth), np.ones(truth.shape, bool)
    seeds[150, 110:230], seeds[30:270, 350], mask[:20] = 1, 2, False
    result = segment(image, seeds=seeds, mask=mask, features="deep", deep_model=tmp_path)
    assert (result.labels == (3 - truth) * mask).mean() > 0.93
    assert result.choices["method"] == "fcm"


@pytest.mark.model
def test_a_shared_fit_gives_the_cat_one_number():
    images, truths = zip(collage(), collage(flip=True), strict=True)
    model = fuzzyseg.fit_shared(images, 2, features="deep")
    labels = [segment(image, model=model).labels for image in images]
    assert accuracy(np.array(labels), np.array(truths), match=True) > 0.93


@pytest.mark.model
def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot load the deep model") as caught:
        segment(collage()[0], 2, features="deep", deep_model=tmp_path)
    assert "\n" not in str(caught.value)


@pytest.mark.model
def test_a_missing_folder_is_not_looked_up_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        segment(collage()[0], 2, features="deep", deep_model=tmp_path / "absent")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"needs torch.*pip install .*\[deep\]"):
        segment(collage()[0], 2, features="deep")


def test_a_volume_is_refused():
    with pytest.raises(InputError, match="for 2-D pictures"):
        segment(np.random.default_rng(0).random((9, 9, 9)), 2, features="deep")


def test_other_features_load_neither_torch_nor_the_hub():
    script = (
        "import sys, numpy, fuzzyseg;"
        "fuzzyseg.segment(numpy.random.default_rng(0).random((40, 40)), 2, features='texture');"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
