import numpy as np
import pytest

from fuzzyseg.engine.threads import use_workers
from fuzzyseg.image import guided


def by_the_equations(maps, guide, radii, epsilon, mask):
    def window(pixel):
        box = tuple(slice(max(i - r, 0), i + r + 1) for i, r in zip(pixel, radii, strict=True))
        near = np.zeros_like(mask)
        near[box] = mask[box]
        return near

    pixels = list(map(tuple, np.argwhere(mask)))
    fits = np.zeros((*mask.shape, len(guide) + 1, len(maps)))
    for pixel in pixels:
        x, y = guide[:, window(pixel)], maps[:, window(pixel)]
        centred = x - x.mean(axis=1, keepdims=True)
        covariance = centred @ centred.T / x.shape[1] + epsilon * np.eye(len(x))
        slopes = np.linalg.solve(covariance, centred @ y.T / x.shape[1])
        fits[pixel] = [*slopes, y.mean(axis=1) - x.mean(axis=1) @ slopes]
    expected = np.zeros_like(maps)
    for pixel in pixels:
        expected[:, *pixel] = [*guide[:, *pixel], 1] @ fits[window(pixel)].mean(axis=0)
    return expected


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("shape", "radii"), [((40, 7), (1, 2)), ((20, 4, 5), (1, 1, 2)), ((3, 5, 6), (0, 1, 1))]
)
def test_matches_the_equations_across_slabs_and_masks(shape, radii, channels, monkeypatch):
    monkeypatch.setattr(guided, "_SLAB_PIXELS", 1)
    rng = np.random.default_rng(0)
    maps, guide = rng.random((2, *shape)), rng.normal(size=(channels, *shape))
    mask = rng.random(shape) < 0.8
    guide[:, ~mask] = np.nan
    filtered = guided.guided_filter(maps, guide, radii, 0.1, mask)
    np.testing.assert_allclose(filtered, by_the_equations(maps, guide, radii, 0.1, mask), atol=1e-5)


def test_the_thread_count_changes_no_bit():
    maps = np.random.default_rng(0).random((2, 700, 400))
    with use_workers(1):
        alone = guided.guided_filter(maps, maps[:1], (2, 2), 0.01)
    with use_workers(3):
        np.testing.assert_array_equal(guided.guided_filter(maps, maps[:1], (2, 2), 0.01), alone)
