from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from fuzzyseg import InputError, metrics

VALUES = [[0, 1, 2, 3], [-1, 0, 5, 9], [0, 255, 70000, 2**40], [0.0, 1.0, 2.0, 3.0], list("abcd")]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(VALUES), st.integers(1, 4), st.integers(1, 40), st.integers(0, 99))
def test_scores_agree_with_scikit_learn(values, n_classes, size, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.choice(values[:n_classes], (2, size))
    classes = np.union1d(a, b).tolist()
    for ours, theirs in ((metrics.dice, sk.f1_score), (metrics.jaccard, sk.jaccard_score)):
        expected = dict(zip(classes, theirs(b, a, average=None), strict=True))
        assert ours(a, b) == pytest.approx(expected)
    assert metrics.accuracy(a, b) == pytest.approx(sk.accuracy_score(b, a))
    assert metrics.f1(a, b) == pytest.approx(sk.f1_score(b, a, average="macro"))
    assert metrics.rand(a, b) == pytest.approx(sk.rand_score(b, a))
    assert metrics.adjusted_rand(a, b) == pytest.approx(sk.adjusted_rand_score(b, a))
    assert metrics.nmi(a, b) == pytest.approx(sk.normalized_mutual_info_score(b, a))


def test_large_masked_images_in_either_memory_order_overflow_nothing():
    rng = np.random.default_rng(0)
    truth = rng.choice(np.array([0, 200, 255], np.uint8), (700, 600))
    prediction = np.asfortranarray(np.where(rng.random(truth.shape) < 0.9, truth, 200))
    for mask in (None, rng.random(truth.shape) < 0.5):
        expected = sk.adjusted_rand_score(truth[mask].ravel(), prediction[mask].ravel())
        assert metrics.adjusted_rand(prediction, truth, mask=mask) == pytest.approx(expected)


@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 99))
def test_matching_is_the_best_renaming(n_predicted, n_true, seed):
    rng = np.random.default_rng(seed)
    prediction, truth = rng.integers(n_predicted, size=(5, 6)), rng.integers(n_true, size=(5, 6))
    best = max((np.array(names)[prediction] == truth).mean() for names in permutations(range(4)))
    renamed = metrics.match_classes(prediction, truth)
    assert (renamed == truth).mean() == metrics.accuracy(prediction, truth, match=True) == best
    assert metrics.rand(renamed, prediction) == 1


def test_clusters_match_named_classes():
    renamed = metrics.match_classes([1, 1, 0, 0, 2], ["cat", "cat", "dog", "dog", "dog"])
    assert renamed.tolist() == ["cat", "cat", "dog", "dog", "unmatched 1"]


def test_object_f1_counts_found_missed_and_merged_objects():
    truth = [1, 1, 1, 0, 2, 2, 3, 3, 0, 0]
    prediction = [7, 7, 0, 0, 4, 4, 4, 4, 0, 0]
    assert metrics.object_f1(prediction, truth) == 2 * 1 / (2 + 3)
    assert metrics.object_f1(prediction, truth, iou=0.7) == 0
    many = np.arange(100_000)
    assert metrics.object_f1(many, -many) == 1


@pytest.mark.parametrize(
    ("prediction", "truth", "mask", "cause"),
    [
        (np.ones((2, 3)), np.ones((3, 2)), None, r"\(2, 3\).*\(3, 2\)"),
        ([0.2, 1], [0, 1], None, "not memberships"),
        ([0, 1], [np.nan, 1], None, "truth has fractions or NaN"),
        ([0, 1], [0, 1], [0, 0], "empty"),
        (np.arange(3000), np.arange(3000), None, "3,000 distinct values"),
    ],
)
def test_bad_labels_are_refused(prediction, truth, mask, cause):
    with pytest.raises(InputError, match=cause):
        metrics.dice(prediction, truth, match=True, mask=mask)
