"""From given centres and with tol=0, each estimator follows its equations step by step."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from benchmarks import plain_variants as plain
from fuzzyseg import cluster

pytestmark = pytest.mark.filterwarnings("ignore::fuzzyseg.cluster.CollapseWarning")

CASES = {
    "euclidean": (cluster.FuzzyCMeans, plain.fcm),
    "cosine": (partial(cluster.FuzzyCMeans, metric="cosine"), plain.cosine),
    "manhattan": (partial(cluster.FuzzyCMeans, metric="manhattan"), plain.manhattan),
    "pfcm": (cluster.PossibilisticFuzzyCMeans, plain.possibilistic),
    "pcm": (
        partial(cluster.PossibilisticFuzzyCMeans, a=0, b=1, eta=1.6),
        partial(plain.possibilistic, a=0, b=1, eta=1.6),
    ),
    "noise": (
        partial(cluster.NoiseFuzzyCMeans, noise_distance=3),
        partial(plain.noise, distance=3),
    ),
    "intuitionistic": (cluster.IntuitionisticFuzzyCMeans, plain.intuitionistic),
    "gk": (partial(cluster.GustafsonKessel, shrinkage=1e-9), plain.gustafson_kessel),
}


def samples(seed, n, p):
    X, _, means = make_blobs(
        n, p, centers=3, cluster_std=1.5, random_state=seed, return_centers=True
    )
    return X, means + 0.7


@pytest.mark.parametrize("name", CASES)
@given(
    seed=st.integers(0, 999),
    n=st.integers(150, 400),
    p=st.integers(2, 7),
    m=st.sampled_from([1.5, 2.0, 2.7]),
)
def test_centres_follow_the_equations(name, seed, n, p, m):
    estimator, statement = CASES[name]
    X, start = samples(seed, n, p)
    model = estimator(3, m=m, init=start, tol=0, max_iter=4).fit(X)
    assert (model.n_iter_, model.converged_) == (4, False)
    np.testing.assert_allclose(model.cluster_centers_, statement(X, start, 4, m=m), atol=2e-3)


@pytest.mark.parametrize("name", CASES)
def test_weights_count_as_repeats_over_many_chunks(name):
    estimator, statement = CASES[name]
    X, start = samples(0, 20_000, 3)
    weights = np.random.default_rng(0).integers(0, 3, len(X))
    model = estimator(3, init=start, tol=0, max_iter=2).fit(X, sample_weight=weights)
    expected = statement(X.repeat(weights, axis=0), start, 2)
    np.testing.assert_allclose(model.cluster_centers_, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("metric", "name"),
    [("euclidean", "sqeuclidean"), ("cosine", "cosine"), ("manhattan", "cityblock")],
)
def test_feature_weights_enter_the_cost_and_the_objective(metric, name):
    (X, _), factors = samples(1, 200, 3), np.array([4, 0.5, 0])
    model = cluster.FuzzyCMeans(metric=metric, feature_weights=factors, tol=1e-6).fit(X)
    cost = cdist(X, model.cluster_centers_, name, w=factors)
    u = plain.memberships(cost)
    np.testing.assert_allclose(model.memberships_, u, atol=1e-3)
    assert model.objective_ == pytest.approx((u**2 * cost).sum(), rel=1e-3)
    if metric == "euclidean":  # The feature of weight 0 has its centres too.
        np.testing.assert_allclose(model.cluster_centers_, plain.means(X, u**2), atol=1e-3)


def test_mahalanobis_uses_the_covariance_within_clusters():
    X, truth = make_blobs(900, 3, centers=3, random_state=3)
    X = X @ [[1, 0, 0], [3, 1, 0], [0, 2, 30]]
    model = cluster.FuzzyCMeans(metric="mahalanobis").fit(X)
    pooled = np.mean([np.cov(X[truth == k].T, bias=True) for k in range(3)], axis=0)
    np.testing.assert_allclose(model.covariance_, pooled, rtol=0.02, atol=0.02)
    cost = cdist(X, model.cluster_centers_, "mahalanobis", VI=np.linalg.inv(model.covariance_))
    np.testing.assert_allclose(model.memberships_, plain.memberships(cost**2), atol=1e-4)


def test_typicalities_and_the_objective_follow_the_equations():
    X, _ = samples(2, 300, 2)
    model = cluster.PossibilisticFuzzyCMeans(a=2, b=3, eta=2.5, tol=1e-6).fit(X)
    d = plain.squared(X, model.cluster_centers_)
    t = 1 / (1 + (3 * d / model.widths_) ** (1 / 1.5))
    np.testing.assert_allclose(model.predict_typicality(X), t, atol=1e-5)
    terms = (2 * plain.memberships(d) ** 2 + 3 * t**2.5) * d + model.widths_ * (1 - t) ** 2.5
    assert model.objective_ == pytest.approx(terms.sum(), rel=1e-4)


def test_outlier_scores_are_the_noise_clusters_memberships():
    X, _ = samples(2, 300, 2)
    model = cluster.NoiseFuzzyCMeans(noise_distance=3).fit(X)
    d = plain.squared(X, model.cluster_centers_)
    u = plain.memberships(np.column_stack([d, np.full(len(X), 9)]))
    np.testing.assert_allclose(model.outlier_score(X), u[:, -1], atol=1e-5)
    np.testing.assert_array_equal(model.labels_ == -1, d.min(axis=1) > 9)


def test_gustafson_kessel_reports_the_fuzzy_covariances():
    X = samples(2, 300, 2)[0] * [1, 50]
    model = cluster.GustafsonKessel(tol=1e-6).fit(X)
    expected = [np.cov(X.T, aweights=u**2, bias=True) for u in model.memberships_.T]
    np.testing.assert_allclose(model.covariances_, expected, rtol=1e-2)


@pytest.mark.parametrize(
    ("kernel", "gram"),
    [("gaussian", rbf_kernel), ("polynomial", partial(polynomial_kernel, degree=2))],
)
@pytest.mark.parametrize("n", [150, 900])
def test_kernel_features_give_what_the_whole_gram_matrix_gives(kernel, gram, n):
    X, start = samples(4, n, 2)
    model = cluster.KernelFuzzyCMeans(
        kernel=kernel, gamma=0.03, spectral=False, init=start, tol=0, max_iter=5
    ).fit(X)
    cost = (
        np.diag(gram(X, gamma=0.03))[:, None]
        - 2 * gram(X, start, gamma=0.03)
        + np.diag(gram(start, gamma=0.03))
    )
    expected = plain.kernel_memberships(gram(X, gamma=0.03), plain.memberships(cost), 5)
    np.testing.assert_allclose(model.memberships_, expected, atol=1e-3)


def test_each_medoid_is_the_sample_with_the_least_weighted_dissimilarity():
    X, _ = samples(3, 300, 2)
    model = cluster.FuzzyCMedoids(metric="manhattan").fit(X)
    table = cdist(X, X, "cityblock")
    np.testing.assert_array_equal(
        plain.medoids(table, model.medoid_indices_, 1), model.medoid_indices_
    )
    np.testing.assert_allclose(
        model.memberships_, plain.memberships(table[:, model.medoid_indices_], 1.5), atol=1e-5
    )
