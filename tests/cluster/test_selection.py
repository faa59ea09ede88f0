import warnings

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine, make_blobs
from sklearn.preprocessing import scale

from fuzzyseg import InputError, cluster, metrics

X, TRUTH = make_blobs(400, centers=[(0, 0), (8, 0), (0, 9), (14, 14)], random_state=0)


@pytest.mark.parametrize("criterion", ["silhouette", "xie_beni"])
def test_the_search_finds_the_count_and_lists_every_fit(criterion):
    found = cluster.search(
        cluster.FuzzyCMeans(), X, n_clusters=range(2, 7), m=[1.5, 2], criterion=criterion
    )
    assert found.best_params["n_clusters"] == found.best_estimator.n_clusters_ == 4
    assert [(row["n_clusters"], row["m"]) for row in found.table[:3]] == [
        (2, 1.5),
        (2, 2),
        (3, 1.5),
    ]
    assert len(found.table) == 10


def test_auto_counts_clusters_for_any_estimator():
    assert cluster.FuzzyCMeans("auto").fit(X).n_clusters_ == 4
    assert (
        cluster.FuzzyCMedoids("auto", m="auto", metric="precomputed")
        .fit(cdist(X[:90], X[:90]))
        .n_clusters_
        == 4
    )


def test_auto_m_varies_with_the_data_and_is_as_accurate_as_two():
    tables = [
        (scale(data), truth)
        for data, truth in (
            load(return_X_y=True) for load in (load_iris, load_wine, load_breast_cancer)
        )
    ]
    tables += [(X, TRUTH), load_digits(return_X_y=True)]
    chosen, gains = [], []
    for data, truth in tables:
        with warnings.catch_warnings(action="ignore", category=cluster.CollapseWarning):
            auto, two = (cluster.FuzzyCMeans(len(set(truth)), m=m).fit(data) for m in ("auto", 2))
        chosen.append(auto.m_)
        gains.append(
            np.subtract(*(metrics.accuracy(fit.labels_, truth, match=True) for fit in (auto, two)))
        )
    assert len(set(chosen)) >= 4
    assert min(gains) > -0.01 and np.mean(gains) > 0


def test_a_collapse_is_named_with_a_cure_that_works():
    wide, truth = make_blobs(600, 100, centers=5, cluster_std=12, random_state=0)
    with pytest.warns(cluster.CollapseWarning, match="5 of the 5 clusters coincide.*m='auto'"):
        collapsed = cluster.FuzzyCMeans(5).fit(wide)
    np.testing.assert_allclose(collapsed.memberships_, 0.2, atol=0.01)
    with warnings.catch_warnings(action="error"):
        assert (
            metrics.adjusted_rand(cluster.FuzzyCMeans(5, m="auto").fit_predict(wide), truth) > 0.95
        )
        found = cluster.search(cluster.FuzzyCMeans(), wide, n_clusters=[5], m=[2, 1.1])
    assert [row["collapsed"] for row in found.table] == [True, False]
    assert found.best_params["m"] == 1.1


def test_restarts_agree_on_real_clusters_and_not_on_a_ring():
    sure = cluster.stability(cluster.FuzzyCMeans(4), X, 5)
    assert sure.worst == sure.consistency.min() == 1
    turns = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    unsure = cluster.stability(
        cluster.FuzzyCMeans(3, init="random"), np.c_[np.cos(turns), np.sin(turns)], 5
    )
    assert unsure.worst <= unsure.mean < 0.85
    assert unsure.consistency.min() < 0.7


def test_an_unknown_criterion_is_refused():
    with pytest.raises(InputError, match="criterion must be one of"):
        cluster.search(cluster.FuzzyCMeans(), X, criterion="best")


def test_the_pareto_front_runs_from_fcms_solution_to_wider_centres():
    front = cluster.pareto_front(X, 4, population=16, generations=8)
    assert len(front.centers) >= 8
    assert front.compactness[0] == pytest.approx(
        cluster.FuzzyCMeans(4).fit(X).objective_ / 400, rel=1e-4
    )
    assert (np.diff(front.compactness) >= 0).all() and (np.diff(front.separation) >= 0).all()
    assert front.separation[-1] > 1.5 * front.separation[0]
    last = front.centers[-1]
    assert front.separation[-1] == pytest.approx(
        np.sort(cdist(last, last, "sqeuclidean"), axis=None)[4]
    )
