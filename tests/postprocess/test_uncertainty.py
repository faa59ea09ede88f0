import numpy as np
import pytest
from scipy import special

from fuzzyseg.postprocess import entropy, margin, uncertain
from soft_maps import random_maps


@pytest.mark.parametrize("shape", [(9,), (3, 4, 5), (800, 700)])
def test_the_maps_follow_their_definitions(shape):
    maps = random_maps(shape, 4, seed=1)
    *_, second, best = np.sort(maps, axis=0)
    np.testing.assert_allclose(entropy(maps), special.entr(maps).sum(0) / np.log(4), atol=1e-6)
    np.testing.assert_array_equal(margin(maps), best - second)
    np.testing.assert_array_equal(uncertain(maps, 0.7), (best < 0.7) & (best > 0))


def test_sure_tied_borderline_and_excluded_pixels():
    maps = np.array([[1, 0.5, 0.6, 0], [0, 0.5, 0.4, 0]])
    np.testing.assert_allclose(entropy(maps), [0, 1, 0.970951, 0], atol=1e-6)
    np.testing.assert_allclose(margin(maps), [1, 0, 0.2, 0], atol=1e-6)
    assert uncertain(maps).tolist() == [False, True, False, False]
