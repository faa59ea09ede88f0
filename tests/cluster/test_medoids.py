import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from fuzzyseg import InputError, cluster, metrics

X, TRUTH = make_blobs(1500, 4, centers=4, random_state=4)


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "cosine", "seuclidean", "mahalanobis"]
)
def test_centres_are_rows_under_any_named_metric(metric):
    model = cluster.FuzzyCMedoids(4, metric=metric).fit(X)
    np.testing.assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])
    np.testing.assert_array_equal(model.predict(X[:3]), model.labels_[:3])
    assert metrics.adjusted_rand(model.labels_, TRUTH) > 0.9


def test_a_table_of_distances_gives_what_its_metric_gives():
    named = cluster.FuzzyCMedoids(4).fit(X[:300])
    for metric, given in (
        ("precomputed", cdist(X[:300], X[:300])),
        (lambda a, b: np.linalg.norm(a - b), X[:300]),
    ):
        assert set(cluster.FuzzyCMedoids(4, metric=metric).fit(given).medoid_indices_) == set(
            named.medoid_indices_
        )


def test_the_search_among_top_members_comes_close_to_the_exhaustive_one():
    table = cdist(X, X)
    model = cluster.FuzzyCMedoids(4, metric="precomputed").fit(table)
    best = (model.memberships_.T**1.5 @ table).min(axis=1).sum()
    assert best <= model.objective_ * 1.0001 < 1.01 * best


def test_given_medoids_keep_their_order():
    first = [int(np.argmax(k == TRUTH)) for k in range(4)]
    assert np.mean(cluster.FuzzyCMedoids(4, init=first).fit_predict(X) == TRUTH) > 0.99


@pytest.mark.parametrize(
    ("options", "given", "cause"),
    [
        ({"metric": "precomputed"}, X[:9], "must be square"),
        ({"metric": "precomputed"}, np.corrcoef(X[:9]), "not similarities"),
        ({"metric": lambda a, b: np.nan}, X[:9], "must be numbers"),
        ({"init": [0, 0, 1]}, X[:9], "3 different row numbers"),
    ],
)
def test_what_is_no_dissimilarity_is_refused(options, given, cause):
    with pytest.raises(InputError, match=cause):
        cluster.FuzzyCMedoids(**options).fit(given)
