import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg.auto.edges import EdgeRule
from fuzzyseg.image.tiles import Tiles


def plain_vote(labels, values, rule, spacing):
    """Each pixel takes the adjoining class that gains most, if any gains."""
    weights = rule.votes(spacing)[1].astype(float)
    seen = ndimage.correlate((labels > 0) * 1.0, weights, mode="constant").clip(1)
    classes = range(1, len(rule.centres) + 1)
    members = np.array([labels == k for k in classes])
    share = np.array([ndimage.correlate(1.0 * m, weights, mode="constant") for m in members]) / seen
    adjoins = np.array([ndimage.binary_dilation(member) for member in members])
    out = labels.copy()
    for place in zip(*np.nonzero(labels), strict=True):
        own = labels[place] - 1
        cost = np.square(values[:, *place] - rule.centres).sum(axis=1)
        unit = 2 * np.sqrt(rule.variances * rule.variances[own])
        gain = np.minimum(cost[own] / unit, rule.ceiling) - np.minimum(cost / unit, rule.ceiling)
        gain += (rule.handicaps[own] - rule.handicaps) / unit
        gain += rule.pull * (share[:, *place] - share[own, *place])
        gain[~adjoins[:, *place]] = 0
        out[place] = gain.argmax() + 1 if gain.max() > 0 else own + 1
    return out


@given(st.sampled_from([(9, 13), (5, 6, 7)]), st.integers(1, 2), st.integers(1, 3), st.integers(0))
def test_the_votes_follow_their_equation(shape, channels, passes, seed):
    rng, radius = np.random.default_rng(seed), 1 + seed % 3
    values = rng.normal(size=(channels, *shape)).astype(np.float32)
    raw = Tiles.of_block(values, None, (0,) * len(shape), rng.uniform(1, 2, len(shape)).tolist())
    labels = expected = rng.integers(0, 4, raw.shape, np.uint8)
    centres, handicaps, variances = rng.normal(size=(3, channels)), *rng.uniform(0.3, 1, (2, 3))
    rule = EdgeRule(centres, handicaps, variances, False, passes, radius, pull=5.0, ceiling=3.0)
    for _ in range(passes):
        expected = plain_vote(expected, raw.values, rule, raw.spacing)
    np.testing.assert_array_equal(rule.voted(labels, raw), expected)
