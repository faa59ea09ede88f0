import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import fuzzyseg
from volumes import assert_same_result, force_every_step, noisy_volume

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("depth", [1, 3], ids=["picture", "volume"])
def test_every_step_gives_what_it_gives_on_the_cpu(depth, cupy, scale, monkeypatch):
    force_every_step(monkeypatch, levels=2 if depth == 1 else 1)
    side = 26 if depth == 1 else 14
    image = gaussian_filter(noisy_volume((depth, side * scale, side * scale)).squeeze(), 0.6)
    chance = np.random.default_rng(0).random(image.shape)
    image[chance < 0.03] = 60000
    options = {"bias": True, "mask": chance < 0.97, "channel_axis": None}
    result = fuzzyseg.segment(cupy.asarray(image), 3, **options)
    expected = fuzzyseg.segment(image, 3, **options)
    assert_same_result(result, expected)
    np.testing.assert_allclose(result.maps["corrected"], expected.maps["corrected"])
