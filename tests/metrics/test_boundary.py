import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from fuzzyseg.metrics import hausdorff95


@given(st.lists(st.integers(5, 10), min_size=2, max_size=3), st.integers(0, 99))
def test_agrees_with_all_pairwise_distances(shape, seed):
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(2, *shape)), [0] + [1.5] * len(shape))
    a, b = (field > np.median(field) for field in fields)
    mask, spacing = rng.random(shape) < 0.95, rng.uniform(0.5, 3, len(shape))
    outlines = [np.argwhere(x & ~ndimage.binary_erosion(x)) * spacing for x in (a & mask, b & mask)]
    distances = cdist(*outlines)
    expected = max(np.percentile(distances.min(axis), 95) for axis in (0, 1))
    assert hausdorff95(a, b, mask=mask, spacing=spacing)[1] == pytest.approx(expected, rel=1e-5)


def test_a_shift_is_measured_and_a_missing_class_is_infinitely_far():
    truth = np.zeros((20, 30), int)
    truth[5:15, 5:15] = 1
    prediction = np.roll(truth, 3, axis=1)
    assert hausdorff95(prediction[None], truth[None], spacing=(9, 1, 2))[1] == 6
    assert hausdorff95(2 * prediction, truth)[1] == np.inf
    assert hausdorff95(2 * prediction, truth, match=True)[1] == 3


def test_time_is_not_a_distance():
    truth = np.zeros((2, 9, 9), int)
    truth[0, 4, 1] = truth[1, 4, 6] = 1
    assert hausdorff95(truth[::-1], truth, time_axis=0, spacing=(1, 1))[1] == 5
