import numpy as np
import pytest

from fuzzyseg.image.noise import estimate_noise


@pytest.mark.parametrize("shape", [(200, 300), (30, 40, 50), (1, 90, 90)])
def test_each_channel_gets_its_own_sigma(shape):
    noise = np.random.default_rng(0).normal(size=(2, *shape))
    noise[1] *= 7
    noise[..., shape[-1] // 2 :] += 100
    assert estimate_noise(noise) == pytest.approx([1, 7], rel=0.1)


def test_pixels_outside_the_mask_do_not_count():
    pixels = np.random.default_rng(0).normal(size=(1, 200, 200))
    mask = np.zeros((200, 200), bool)
    mask[50:150, 50:150] = True
    pixels[:, ~mask] = np.nan
    assert estimate_noise(pixels, mask) == pytest.approx([1], rel=0.1)


def test_a_constant_channel_has_no_noise():
    assert estimate_noise(np.full((1, 20, 20), 9, np.uint8)) == [0]
