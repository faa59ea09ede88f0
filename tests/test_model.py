import json
from pathlib import Path

import numpy as np
import pytest

from fuzzyseg import InputError, Model, metrics, segment
from fuzzyseg.methods import METHODS
from mosaics import weave
from scenes import paint, three_regions

TRUTH = three_regions()
COLOURS = [(30, 40, 110), (170, 90, 60), (190, 220, 180)]
IMAGES = {
    "gray": paint(TRUTH).astype(np.uint8),
    "colour": paint(TRUTH, COLOURS).astype(np.uint8),
    "channels": paint(TRUTH, [(40, 500), (1, 900), (90, 1300)]),
}
STORED = sorted((Path(__file__).parent / "stored_models").glob("*.json"))


def fit(kind, **options):
    axis = None if kind == "gray" else -1
    return segment(IMAGES[kind], options.pop("n_classes", 3), channel_axis=axis, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", IMAGES)
def test_a_saved_model_repeats_its_fit(tmp_path, kind, method):
    result = fit(kind, method=method, m=1.8)
    result.model.save(tmp_path / "model.json")
    again = fit(kind, model=tmp_path / "model.json")
    np.testing.assert_array_equal(again.labels, result.labels)
    np.testing.assert_allclose(again.memberships, result.memberships, atol=2e-3)
    np.testing.assert_allclose(again.centers, result.centers)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_file_of_format_1_opens_whole_and_still_applies(path):
    model = Model.load(path)
    assert json.loads(model.to_json()) == json.loads(path.read_bytes())
    if path.stem == "woven_texture":
        truth = three_regions((256, 256))
        assert metrics.accuracy(segment(weave(truth), model=model).labels, truth, match=True) > 0.9
    else:
        assert (fit(path.stem.split("_")[0], model=model).labels == TRUTH).mean() > 0.97


def test_a_colour_model_serves_another_bit_depth():
    deep = IMAGES["colour"].astype(np.uint16) * 257
    np.testing.assert_array_equal(segment(deep, model=fit("colour").model).labels, TRUTH)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "fuzzyseg-run"}, "not written by --save-model"),
        ({"version": 2}, "format 2 needs a newer fuzzyseg"),
        ({"feature_centers": [[0, 1], [2, 3], [4, 5]]}, "centres do not match its features"),
        ({"feature_centers": [[0], [None], [1]]}, "centres do not match its features"),
        ({"bounds": [0, 1]}, "bounds do not match"),
        ({"options": {"method": "magic"}}, "method must be one of"),
        ({"features": {}}, "not a usable model"),
        ({"steps": {"channels": [4]}}, "not those of the method auto"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(tmp_path, change, cause):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(fit("gray").model.to_json()) | change))
    with pytest.raises(InputError, match=cause):
        fit("gray", model=path)


def test_a_missing_or_truncated_file_is_refused(tmp_path):
    path = tmp_path / "model.json"
    with pytest.raises(InputError, match="cannot read the model"):
        Model.load(path)
    path.write_text(fit("gray").model.to_json()[:100])
    with pytest.raises(InputError, match="is not a usable model"):
        Model.load(path)


def test_a_file_that_an_editor_saved_with_a_byte_order_mark_opens(tmp_path):
    model, path = fit("gray").model, tmp_path / "model.json"
    path.write_text(model.to_json(), encoding="utf-8-sig", newline="\r\n")
    assert Model.load(path).to_json() == model.to_json()
