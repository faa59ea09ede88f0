"""What holds for every estimator."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fuzzyseg import InputError, cluster, metrics
from fuzzyseg.engine.threads import use_workers

ESTIMATORS = [
    *(cluster.FuzzyCMeans(metric=name) for name in ("euclidean", "mahalanobis", "manhattan")),
    cluster.FuzzyCMeans(balance=True),
    cluster.MiniBatchFuzzyCMeans(),
    cluster.PossibilisticFuzzyCMeans(),
    cluster.KernelFuzzyCMeans(),
    cluster.KernelFuzzyCMeans(spectral=False),
    cluster.IntuitionisticFuzzyCMeans(),
    cluster.GustafsonKessel(),
    cluster.NoiseFuzzyCMeans(),
    cluster.FuzzyCMedoids(),
]
COSINE, POLYNOMIAL = (
    cluster.FuzzyCMeans(metric="cosine"),
    cluster.KernelFuzzyCMeans(kernel="polynomial"),
)
each = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
each_of_all = pytest.mark.parametrize("estimator", [*ESTIMATORS, COSINE, POLYNOMIAL], ids=repr)


def blobs(n=300):
    return make_blobs(n, centers=[(0, 9), (9, 0), (-9, -4)], random_state=0)


@each_of_all
@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_checks(estimator):
    check_estimator(estimator)


@each_of_all
def test_works_at_the_end_of_a_pipeline(estimator):
    X, grapes = load_wine(return_X_y=True)
    X[::9, 3] = np.nan
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), PCA(2), clone(estimator))
    assert metrics.accuracy(pipeline.fit_predict(X), grapes, match=True) > 0.8
    np.testing.assert_allclose(pipeline.predict_proba(X).sum(axis=1), 1, atol=1e-5)


@each
@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e20, 0), (1, 1e9)])
def test_units_and_origin_change_no_membership(estimator, scale, offset):
    X, _ = blobs()
    usual, moved = clone(estimator).fit(X), clone(estimator).fit(X * scale + offset)
    np.testing.assert_allclose(moved.memberships_, usual.memberships_, atol=2e-3)
    np.testing.assert_allclose(
        (moved.cluster_centers_ - offset) / scale, usual.cluster_centers_, atol=0.02
    )


@each_of_all
def test_a_large_table_gives_the_same_bits_on_any_number_of_threads(estimator):
    X, truth = blobs(40_000)
    fits = []
    for workers in (1, 3):
        with use_workers(workers):
            fits.append(clone(estimator).fit(X))
    np.testing.assert_array_equal(fits[0].memberships_, fits[1].memberships_)
    assert metrics.adjusted_rand(fits[0].labels_, truth) > 0.97


@each_of_all
@pytest.mark.filterwarnings("ignore::fuzzyseg.cluster.CollapseWarning")
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(3, 30),
    p=st.integers(2, 5),
    m=st.sampled_from([1.001, 1.3, 2, 6]),
)
def test_memberships_sum_to_one_on_coarse_and_repeated_rows(estimator, seed, n, p, m):
    X = np.vstack(
        [np.random.default_rng(seed).integers(0, 3, (n, p)), 5 * np.eye(p)[:2], np.ones(p)]
    )
    model = clone(estimator).set_params(m=m, max_iter=15).fit(X)
    assert np.isfinite(model.cluster_centers_).all()
    assert model.memberships_.min() >= 0
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@each_of_all
def test_too_few_distinct_rows_are_counted(estimator):
    with pytest.raises(InputError, match="2 distinct row"):
        clone(estimator).fit([[0.0, 1.0], [1.0, 0.0]] * 5)


@each
def test_a_class_of_one_row_in_a_large_table_is_found(estimator):
    X = np.repeat([[0.0, 0.0], [1.0, 1.0], [50.0, 0.0]], [6000, 6000, 1], axis=0)
    assert len(set(clone(estimator).fit(X).memberships_.argmax(axis=1))) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"m": 1}, "m must be a number above 1"),
        ({"m": np.nan}, "m must be"),
        ({"n_clusters": 2.5}, "n_clusters must be a whole number"),
        ({"init": "best"}, "init must be one of"),
        ({"init": np.zeros((2, 2))}, r"shape \(3, 2\)"),
        ({"metric": "l3"}, "metric must be one of"),
        ({"feature_weights": [1, -1]}, "not negative"),
        ({"feature_weights": [1, 2], "metric": "mahalanobis"}, "undoes feature_weights"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        cluster.FuzzyCMeans(**options).fit(blobs()[0])


def test_a_frames_columns_are_checked_by_name():
    frame = pd.DataFrame(blobs()[0], columns=["a", "b"])
    with pytest.raises(ValueError, match="feature names"):
        cluster.FuzzyCMeans().fit(frame).predict(frame[["b", "a"]])
