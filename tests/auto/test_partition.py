import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fuzzyseg.auto.partition import Partition


@given(st.integers(1, 24), st.integers(0))
def test_memberships_cross_at_the_thresholds_and_stay_whole_beyond_the_centres(count, seed):
    rng = np.random.default_rng(seed)
    centres = np.cumsum(rng.uniform(0.5, 2, (count, 1)), axis=0) - 5
    partition = Partition(centres, rng.uniform(0.1, 0.9, count - 1).tolist(), total=count + 1)
    values = rng.uniform(-8, centres.max() + 3, (1, 300)).astype(np.float32)
    expected = np.searchsorted(
        centres[:-1, 0] + np.diff(centres[:, 0]) * partition.thresholds, values[0]
    )
    u = partition.memberships(values, np.empty(0, int), np.empty(0, int), m=2.0)
    np.testing.assert_array_equal(partition.nearest(values), expected + 1)
    np.testing.assert_array_equal(u.argmax(axis=0), expected)
    beyond = (values[0] < centres.min()) | (values[0] > centres.max())
    np.testing.assert_allclose(u.max(axis=0)[beyond], 1, atol=1e-6)
    assert not u[count].any()


@given(st.integers(2, 9), st.integers(2, 4), st.integers(0))
def test_with_several_channels_memberships_favour_the_cheapest_class(count, channels, seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 10, (count, channels))
    partition = Partition(centres, rng.uniform(0.3, 0.7, count - 1).tolist(), count)
    values = np.hstack([centres.T, rng.normal(0, 12, (channels, 300))]).astype(np.float32)
    costs = np.square(values.T[:, None] - centres).sum(axis=2) + partition.handicaps()
    expected = costs.argmin(axis=1) + 1
    np.testing.assert_array_equal(partition.nearest(values), expected)
    moved = np.arange(100, 150)
    expected[moved] = rng.integers(1, count + 1, len(moved))
    u = partition.memberships(values, moved, expected[moved], m=2.0)
    assert (u[expected - 1, range(len(expected))] > u.max(axis=0) - 1e-3).all()
    np.testing.assert_allclose(u[:, :count], np.eye(count), atol=0.005)


def test_two_colours_meet_at_their_threshold():
    partition = Partition(np.array([[0.0, 0], [6, 8]]), [0.35], 2)
    values = np.float32(np.outer([6, 8], [0.34, 0.35, 0.36]))
    assert partition.nearest(values)[::2].tolist() == [1, 2]
    u = partition.memberships(values, np.empty(0, int), np.empty(0, int), m=2.0)
    np.testing.assert_allclose(u[:, 1], 0.5, atol=1e-3)


def test_wild_and_excluded_values_get_their_labels():
    partition = Partition(np.array([[0.0], [1], [2]]), [0.5, 0.5], 3)
    assert partition.nearest(np.float32([[-1e12, np.nan, 1e12]])).tolist() == [1, 0, 3]
