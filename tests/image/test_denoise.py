import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg.image import denoise
from fuzzyseg.image.tiles import Tiles


def as_block(values, mask=None):
    ndim = values.ndim - 1
    return Tiles.of_block(values.astype(np.float32), mask, (0,) * ndim, (1.0,) * ndim)


@given(st.sampled_from([(7, 19), (4, 5, 9)]), st.integers(1, 3), st.integers(1, 2), st.integers(0))
def test_the_guided_mean_follows_its_equation(shape, channels, spread, seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < 0.8
    tiles, guide = (as_block(rng.normal(size=(channels, *shape)), mask) for _ in range(2))
    window = denoise.gaussian_window(tiles.spacing, 1.5, spread=spread)
    line, out = np.array([6, 2, 3, 9], np.float32), np.empty_like(tiles.values)
    denoise.guided_mean(tiles, guide.values, window, line, out)

    def shifted(values, step):
        return ndimage.shift(values, (0, *-step), order=0, cval=np.nan)

    sums, total = 0, 0
    for step, closeness in zip(window.steps, window.weights, strict=True):
        gaps = np.square(guide.values - shifted(guide.values, step)).sum(axis=0)
        excess = gaps / np.clip(6 + 2 * guide.values[0], 3, 9)
        weight = np.nan_to_num(closeness * np.maximum(1 - excess, 0) ** 4)
        sums, total = sums + weight * np.nan_to_num(shifted(tiles.values, step)), total + weight
    np.testing.assert_allclose(out, sums / np.where(total > 0, total, np.nan), atol=1e-5)


@given(st.floats(0.1, 2), st.integers(0))
def test_only_pixels_that_stand_alone_become_the_median(tolerance, seed):
    image = np.random.default_rng(seed).normal(size=(12, 21)).astype(np.float32)
    repaired = denoise.repair_impulses(as_block(image[None]), 0.01, [tolerance]).values[0, 0]
    alike = ndimage.generic_filter(image, lambda w: (abs(w - w[4]) <= tolerance).sum() - 1, 3)
    expected = np.where(alike >= 2, image, ndimage.median_filter(image, 3))
    np.testing.assert_array_equal(repaired[1:-1, 1:-1], expected[1:-1, 1:-1])
