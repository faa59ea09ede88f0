import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg.image.guided import guided_filter
from fuzzyseg.image.resample import resize, shrink, working_shape
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.upsample import Upsampled


def random_memberships(shape, seed=0):
    return np.moveaxis(np.random.default_rng(seed).dirichlet([1] * 3, shape), -1, 0).astype("f4")


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 9)), min_size=2, max_size=3))
def test_without_a_guide_it_is_linear_interpolation(axes):
    coarse, full = zip(*((length, length + more) for length, more in axes), strict=True)
    maps = random_memberships(coarse)
    soft = Upsampled.linear(maps, Scene(np.zeros((1, *full))))
    factors = np.divide(full, coarse)
    expected = [ndimage.zoom(u, factors, order=1, mode="nearest", grid_mode=True) for u in maps]
    np.testing.assert_allclose(soft.memberships(), expected, atol=1e-5)
    assert np.array_equal(soft.labels(), soft.memberships().argmax(axis=0) + 1)


@pytest.mark.parametrize("shape", [(20, 30), (8, 9, 10)])
def test_at_equal_size_it_is_the_guided_filter(shape):
    scene = Scene(np.random.default_rng(1).normal(size=(2, *shape)).astype(np.float32))
    maps, epsilon = random_memberships(shape), 0.03 * scene.sample().var(axis=1).sum()
    expected = guided_filter(maps, scene.pixels, (2,) * len(shape), epsilon).clip(0)
    found = Upsampled.along_edges(maps, scene, scene, 2).memberships()
    np.testing.assert_allclose(found, expected / expected.sum(axis=0), atol=1e-4)


@pytest.mark.parametrize("channels", [1, 6])
def test_a_border_inside_the_cells_is_recovered_from_the_guide(channels):
    y, x = np.indices((96, 96))
    disc = np.hypot(y - 45, x - 50) < 30
    full = Scene(np.repeat(disc[None], channels, axis=0).astype(np.float32))
    coarse = shrink(full, (12, 12))
    inside = coarse.pixels[0] > 0.5
    maps = np.array([~inside, inside], np.float32)
    assert (Upsampled.linear(maps, full).labels() != disc + 1).sum() > 100
    assert np.array_equal(Upsampled.along_edges(maps, coarse, full, 2).labels(), disc + 1)


def test_shrinking_averages_only_the_included_pixels():
    mask = np.random.default_rng(0).random((12, 10, 14)) > 0.8
    coarse = shrink(Scene(7 * mask[None].astype(np.float32), mask), (6, 5, 7))
    assert np.array_equal(coarse.mask, mask.reshape(6, 2, 5, 2, 7, 2).any(axis=(1, 3, 5)))
    np.testing.assert_allclose(coarse.pixels[0], 7 * coarse.mask, rtol=1e-6)
    assert resize(mask, (1, 1, 1)).item() == pytest.approx(mask.mean())


def test_thick_slices_are_the_last_to_be_merged():
    volume = Scene(np.broadcast_to(0, (1, 30, 512, 512)), spacing=(5.0, 0.5, 0.5))
    depth, height, width = working_shape(volume)
    assert depth == 30
    assert 250 < height == width < 265
