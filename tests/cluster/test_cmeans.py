import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.preprocessing import scale

from fuzzyseg import InputError, cluster, metrics
from fuzzyseg.engine.variants.starts import STARTS


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize(
    ("load", "prepare", "accuracy", "objective", "coefficient"),
    [
        (load_iris, np.asarray, 0.8933, 60.5057, 0.7834),
        (load_iris, scale, 0.8400, 100.4203, 0.7065),
        (load_wine, scale, 0.9663, 721.2172, 0.4761),
    ],
)
def test_every_start_reaches_the_reference_figures(
    init, load, prepare, accuracy, objective, coefficient
):
    X, truth = load(return_X_y=True)
    model = cluster.FuzzyCMeans(3, init=init, n_init=2).fit(prepare(X))
    assert model.converged_
    assert metrics.accuracy(model.labels_, truth, match=True) == pytest.approx(accuracy, abs=1e-4)
    assert model.objective_ == pytest.approx(objective, abs=1e-3)
    assert cluster.partition_coefficient(model.memberships_) == pytest.approx(coefficient, abs=2e-4)


@pytest.mark.parametrize("init", ["spread", "k-means++", "k-means", "hierarchical"])
def test_starts_find_many_clusters_in_a_large_table(init):
    X, truth = make_blobs(30_000, 30, centers=8, cluster_std=2, random_state=0)
    assert metrics.adjusted_rand(cluster.FuzzyCMeans(8, init=init).fit_predict(X), truth) > 0.99


def test_samples_on_the_centres_have_memberships_of_exactly_0_and_1():
    model = cluster.FuzzyCMeans(2).fit([[0], [0], [255], [255]])
    assert sorted(model.memberships_.ravel()) == [0] * 4 + [1] * 4


def test_y_is_ignored():
    X, truth = load_iris(return_X_y=True)
    np.testing.assert_array_equal(
        cluster.FuzzyCMeans().fit(X, truth).labels_, cluster.FuzzyCMeans().fit(X).labels_
    )


@pytest.mark.parametrize("known", [[0, 1], [0, 1, 5, -1], ["a"] * 4, [0, np.nan, 1, 1]])
def test_partial_labels_must_be_cluster_numbers(known):
    with pytest.raises(InputError, match="partial_labels must"):
        cluster.FuzzyCMeans(2).fit([[0], [1], [2], [3]], partial_labels=known)
