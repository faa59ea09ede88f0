import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzyseg
from fuzzyseg.postprocess import smooth
from scenes import paint, three_regions
from soft_maps import assert_valid, labels_of, random_maps, soft


@given(st.lists(st.integers(1, 9), min_size=2, max_size=3), st.integers(1, 12), st.integers(0, 99))
def test_memberships_stay_valid_and_excluded_values_are_not_read(shape, radius, seed):
    maps = random_maps(shape, 3, seed)
    image = np.where(maps.any(axis=0), labels_of(maps) * 50.0, np.nan)
    assert_valid(smooth(maps, image, radius), maps.any(axis=0))


def test_noise_goes_whatever_the_intensity_scale():
    truth = three_regions()
    image = paint(truth, noise=20)
    result = fuzzyseg.segment(image, 3, method="fcm")
    smoothed = smooth(result.memberships, image)
    assert (labels_of(smoothed) != truth).sum() < (result.labels != truth).sum() / 10
    np.testing.assert_allclose(smooth(result.memberships, image * 1e-6 + 7), smoothed, atol=1e-4)


@pytest.mark.parametrize("means", [(40, 200), [(90, 40, 0), (40, 90, 0)]])
@pytest.mark.parametrize("noise", [0, 3])
def test_a_one_pixel_line_survives(means, noise):
    truth = 1 + np.eye(32, 40, dtype=int)
    smoothed = smooth(soft(truth), paint(truth, means, noise), radius=3)
    np.testing.assert_array_equal(labels_of(smoothed), truth)


def test_thick_slices_are_not_mixed():
    maps = soft(np.broadcast_to(np.reshape([1, 1, 2, 1, 1], (5, 1, 1)), (5, 6, 6)))
    flat = np.zeros((5, 6, 6))
    np.testing.assert_allclose(smooth(maps, flat, spacing=(5, 1, 1)), maps, atol=1e-6)
    assert (labels_of(smooth(maps, flat)) == 1).all()


@pytest.mark.parametrize(
    ("image", "cause"),
    [(np.zeros((4, 6)), r"\(4, 6\).*\(4, 5\)"), (np.full((4, 5), np.nan), "NaN")],
)
def test_another_image_is_refused(image, cause):
    with pytest.raises(fuzzyseg.InputError, match=cause):
        smooth(soft(np.ones((4, 5))), image)
