import numpy as np
import pytest

import fuzzyseg
from fuzzyseg.postprocess import Steps, apply
from scenes import paint, three_regions
from soft_maps import assert_valid


def test_no_steps_return_the_result_itself():
    result = fuzzyseg.segment(paint(three_regions()), 3, method="fcm")
    done = apply(result, Steps())
    assert (done.result, done.maps, done.objects) == (result, {}, None)


def test_the_steps_clean_flag_and_measure_in_the_inputs_units():
    truth = three_regions()
    damaged, mask = truth.copy(), np.ones(truth.shape, bool)
    damaged[44, 50], damaged[14:19, 44:49], mask[:2] = 3, 1, False
    image = paint(damaged, [(40, 9), (120, 50), (210, 90)])
    result = fuzzyseg.segment(image, 3, method="fcm", channel_axis=-1, mask=mask, spacing=(2, 2))
    done = apply(result, Steps(smooth=1, min_size=4, fill_holes=3, uncertainty=True, objects=3))
    np.testing.assert_array_equal(done.result.labels, truth * mask)
    assert_valid(done.result.memberships, mask)
    assert {name: m.shape for name, m in done.maps.items()} == dict.fromkeys(
        ("entropy", "margin"), truth.shape
    )
    np.testing.assert_array_equal(done.uncertain, mask & (done.result.memberships.max(0) < 0.6))
    assert done.table["area"].tolist() == [4 * (truth == 3).sum()]
    assert done.table["mean_2"][0] == pytest.approx(image[truth == 3, 1].mean())


@pytest.mark.parametrize("time_axis", [0, 2])
def test_frames_are_processed_apart_and_objects_numbered_on(time_axis):
    labels = np.ones((3, 16, 16), int)
    labels[::2, 4:9, 4:9] = labels[:, 13, 13] = 2
    data = np.moveaxis(paint(labels), 0, time_axis)[None]
    image = fuzzyseg.Image(data, channel_axis=0, time_axis=time_axis + 1)
    done = apply(fuzzyseg.segment(image, 2, method="fcm"), Steps(min_size=3, objects=2))
    assert done.result.counts[1] == 50
    assert np.moveaxis(done.objects, time_axis, 0)[:, 5, 5].tolist() == [1, 0, 2]
    assert (done.table["frame"].tolist(), done.table["object"].tolist()) == ([0, 2], [1, 2])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"smooth": -1}, "smooth is -1"),
        ({"min_size": 2.5}, "whole number"),
        ({"fill_holes": True}, "whole number"),
        ({"uncertainty": True, "min_membership": 60}, "from 0 to 1"),
        ({"objects": 2, "neck": float("nan")}, "from 0 to 1"),
        ({"max_hole_size": 9}, "without fill_holes"),
        ({"objects": 4}, "from 1 to 3"),
    ],
)
def test_bad_steps_are_refused(options, cause):
    with pytest.raises(fuzzyseg.InputError, match=cause):
        Steps(**options).check_classes(3)
