import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg.image.distance import distance_to


@given(st.lists(st.integers(1, 14), min_size=1, max_size=3), st.floats(0, 1), st.integers(0, 99))
def test_agrees_with_scipy(shape, density, seed):
    rng = np.random.default_rng(seed)
    targets, spacing = rng.random(shape) < density, rng.uniform(0.3, 4, len(shape))
    targets.flat[rng.integers(targets.size)] = True
    expected = ndimage.distance_transform_edt(~targets, spacing)
    np.testing.assert_allclose(distance_to(targets, spacing), expected, rtol=1e-5)


def test_agrees_with_scipy_when_threads_share_a_fortran_ordered_image():
    targets = (np.random.default_rng(0).random((500, 400)) < 0.001).T
    expected = ndimage.distance_transform_edt(~targets)
    np.testing.assert_allclose(distance_to(targets, (1, 1)), expected, rtol=1e-6)


def test_distances_do_not_cross_an_infinite_step():
    targets = np.array([[True, False, False], [False, False, False]])
    expected = np.array([[0, 2, 4], [np.inf] * 3])
    np.testing.assert_array_equal(distance_to(targets, (np.inf, 2)), expected)
    np.testing.assert_array_equal(distance_to(targets.T, (2, np.inf)), expected.T)
