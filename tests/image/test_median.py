import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg import InputError
from fuzzyseg.image.median import median_filter
from windows import neighbours

axes = st.lists(st.tuples(st.integers(1, 12), st.integers(0, 2)), min_size=2, max_size=3)


@given(axes, st.sampled_from([0.3, 0.9, 1]), st.integers(0, 99))
def test_is_the_median_of_the_pixels_in_the_image_and_the_mask(axes, density, seed):
    shape, reach = zip(*axes, strict=True)
    rng = np.random.default_rng(seed)
    planes, mask = rng.integers(-20, 20, (2, *shape)), rng.random(shape) < density
    with warnings.catch_warnings(action="ignore"):
        expected = np.nanmedian(neighbours(planes, mask, reach, with_self=True)[1], axis=0)
    np.testing.assert_array_equal(median_filter(planes, mask, reach), np.where(mask, expected, 0))


def test_agrees_with_scipy_on_an_image_that_threads_share():
    image = np.random.default_rng(0).random((300, 400), np.float32)
    inner = (slice(3, -3),) * 2
    expected = ndimage.median_filter(image, 7)[inner]
    np.testing.assert_array_equal(median_filter(image[None], None, (3, 3))[0][inner], expected)


def test_a_huge_window_is_refused():
    with pytest.raises(InputError, match="smaller radius"):
        median_filter(np.zeros((1, 20, 20, 20)), None, (9, 9, 9))
