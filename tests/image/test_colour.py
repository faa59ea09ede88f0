import numpy as np
import pytest
from skimage.color import rgb2lab

from fuzzyseg.image.colour import lab_to_rgb, rgb_to_lab


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f8", 1)])
def test_lab_matches_scikit_image_and_converts_back(dtype, white):
    rgb = (np.random.default_rng(0).random((3, 2000)) ** 2 * white).astype(dtype)
    lab = np.empty(rgb.shape, np.float32)
    rgb_to_lab(rgb, white, lab)
    np.testing.assert_allclose(lab.T, rgb2lab(rgb.T / white), atol=0.02)
    np.testing.assert_allclose(lab_to_rgb(lab.astype(float), white), rgb, atol=1e-4 * white)
