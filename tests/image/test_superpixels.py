import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg.image.scene import Scene
from fuzzyseg.image.superpixels import find_superpixels

shapes = st.sampled_from([(9, 14), (150, 150), (5, 6, 7), (30, 30, 30)])


@given(shapes, st.integers(0, 99), st.sampled_from([0.0, 1.0, 1e9]))
def test_regions_are_connected_and_hold_their_pixels_means(shape, seed, strength):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) > 0.1 * (seed % 2)
    scene = Scene(rng.integers(0, 3, (2, *shape)).astype(np.float32) * mask, mask)
    region_of, regions = find_superpixels(scene, scene, strength, 12)
    grid = np.zeros(shape, int)
    grid[mask] = region_of + 1
    index = np.arange(1, len(regions.sizes) + 1)
    assert len(index) >= 12
    assert np.array_equal(np.bincount(region_of), regions.sizes)
    means = [ndimage.mean(channel, grid, index) for channel in scene.pixels]
    np.testing.assert_allclose(regions.means, means)
    assert all(ndimage.label(grid == k)[1] == 1 for k in index[:12])


def test_strokes_of_two_classes_never_share_a_region():
    pixels = np.random.default_rng(0).random((1, 40, 40), np.float32)
    seeds = np.zeros((40, 40), np.uint8)
    seeds[5, 5:30], seeds[9, 5:30] = 1, 2
    scene = Scene(pixels, seeds=seeds)
    grid = find_superpixels(scene, scene, 1e9, 1)[0].reshape(seeds.shape)
    assert len(np.unique(grid)) == 2
    assert not np.intersect1d(grid[seeds == 1], grid[seeds == 2]).size
