import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fuzzyseg.auto.partition import Partition


@given(st.integers(1, 24), st.integers(0))
def test_memberships_cross_at_the_thresholds_and_stay_whole_beyond_the_centres(count, seed):
    rng = np.random.default_rng(seed)
    centres = np.cumsum(rng.uniform(0.5, 2, (count, 1)), axis=0) - 5
    partition = Partition.of(centres, rng.uniform(0.1, 0.9, count - 1).tolist(), total=count + 1)
    values = rng.uniform(-8, centres.max() + 3, (1, 300)).astype(np.float32)
    expected = np.searchsorted(partition.thresholds, values[0])
    u = partition.memberships(values, np.empty(0, int), np.empty(0, int), m=2.0)
    np.testing.assert_array_equal(partition.nearest(values), expected + 1)
    np.testing.assert_array_equal(u.argmax(axis=0), expected)
    beyond = (values[0] < centres.min()) | (values[0] > centres.max())
    np.testing.assert_allclose(u.max(axis=0)[beyond], 1, atol=1e-6)
    assert not u[count].any()
