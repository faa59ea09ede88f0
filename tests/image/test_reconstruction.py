import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import windows
from fuzzyseg.image.reconstruction import open_then_close

axes = st.lists(st.tuples(st.integers(1, 14), st.integers(0, 2)), min_size=2, max_size=3)


@given(axes, st.sampled_from([0.6, 1]), st.integers(0, 99))
@example([(150, 1), (200, 1)], 1, 0)
def test_agrees_with_scikit_image(axes, density, seed):
    shape, reach = zip(*axes, strict=True)
    rng = np.random.default_rng(seed)
    planes, mask = rng.integers(-99, 99, (2, *shape)), rng.random(shape) < density
    expected = windows.open_then_close(planes, mask, reach)
    np.testing.assert_array_equal(open_then_close(planes, mask, reach), expected)


def test_a_long_winding_line_is_kept_by_the_block_at_its_end():
    image = np.zeros((90, 90))
    image[4:80, 4:84:4] = image[4, 4:81] = 1
    image[4, 5:81].reshape(-1, 4)[::2, :3] = 0
    image[79, 5:81].reshape(-1, 4)[::2, :3] = 1
    assert not open_then_close(image[None], None, (1, 1)).any()
    image[2:6, 3:6] = 1
    np.testing.assert_array_equal(open_then_close(image[None], None, (1, 1))[0], image)
