import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from fuzzyseg import cluster, metrics

X, TRUTH = make_blobs(40_000, 5, centers=5, cluster_std=1.5, random_state=4)


def gap_to_the_full_fit(model, **fit):
    full = cluster.FuzzyCMeans(5).fit(X, **fit)
    return cdist(full.cluster_centers_, model.cluster_centers_).min(axis=1).max()


@pytest.mark.parametrize("weights", [None, np.exp(X[:, 0] / 8)], ids=["plain", "weighted"])
def test_batches_end_near_the_full_fit(weights):
    model = cluster.MiniBatchFuzzyCMeans(5, batch_size=1000).fit(X, sample_weight=weights)
    assert gap_to_the_full_fit(model, sample_weight=weights) < 0.1
    assert model.objective_ == pytest.approx(
        cluster.FuzzyCMeans(5).fit(X, sample_weight=weights).objective_, rel=0.1
    )
    np.testing.assert_array_equal(model.memberships_, model.predict_proba(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("order", [np.arange(len(X)), np.argsort(TRUTH)], ids=["mixed", "sorted"])
def test_a_stream_in_any_order_finds_the_clusters_in_bounded_memory(order):
    model = cluster.MiniBatchFuzzyCMeans(5)
    for batch in np.array_split(X[order], 80):
        model.partial_fit(batch)
    assert metrics.adjusted_rand(model.predict(X), TRUTH) > 0.97
    assert gap_to_the_full_fit(model) < 0.3
    assert len(pickle.dumps(model)) < X.nbytes / 8


def test_single_rows_may_follow_the_first_batch():
    model = cluster.MiniBatchFuzzyCMeans(5).partial_fit(X[:50])
    for row in X[50:400]:
        model.partial_fit(row[None])
    assert metrics.adjusted_rand(model.predict(X), TRUTH) > 0.97


def test_a_stream_that_stays_collapsed_warns_when_it_predicts():
    noise, model = np.random.default_rng(0).normal(size=(600, 40)), cluster.MiniBatchFuzzyCMeans(3)
    for batch in np.array_split(noise, 3):
        model.partial_fit(batch)
    with pytest.warns(cluster.CollapseWarning, match="lower m") as caught:
        model.predict(noise[:1])
    assert caught[0].filename == __file__
