"""Each variant beats plain FCM on the kind of data that it exists for."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs, make_circles, make_moons

from fuzzyseg import cluster
from fuzzyseg.metrics import adjusted_rand

MEANS = np.array([(0, 0), (7, 0), (3, 6)])


def ari(estimator, X, truth, **fit):
    return adjusted_rand(estimator.fit(X, **fit).labels_[: len(truth)], truth)


def plain_ari(X, truth):
    return ari(cluster.FuzzyCMeans(len(set(truth))), X, truth)


def miss(estimator, X, means=MEANS):
    """The farthest that any true mean lies from a centre."""
    return cdist(means, estimator.fit(X).cluster_centers_).min(axis=1).max()


def with_outliers(reach):
    X, truth = make_blobs(600, centers=MEANS, random_state=0)
    strays = np.random.default_rng(0).uniform(-reach, 2 * reach, (200, 2))
    return np.vstack([X, strays[cdist(strays, MEANS).min(axis=1) > 8][:30]]), truth


def long_clusters(angles, gap):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], 300)
    along, across = rng.normal(0, 6, 600), rng.normal(0, 0.3, 600)
    places = (along + 1j * across) * np.exp(1j * np.array(angles))[truth] + 1j * gap * truth
    return np.column_stack([places.real, places.imag]), truth


@pytest.mark.parametrize("reach", [15, 60])
@pytest.mark.parametrize(
    "estimator",
    [
        cluster.NoiseFuzzyCMeans(),
        cluster.PossibilisticFuzzyCMeans(a=0.02),
        cluster.PossibilisticFuzzyCMeans(a=0, b=1),
        cluster.FuzzyCMeans(metric="manhattan"),
        cluster.FuzzyCMedoids(),
    ],
    ids=repr,
)
def test_outliers_do_not_drag_robust_centres(estimator, reach):
    X, _ = with_outliers(reach)
    assert miss(estimator, X) < min(0.35, miss(cluster.FuzzyCMeans(), X))


def test_pfcm_keeps_a_cluster_that_fcm_gives_up_for_outliers():
    X, truth = with_outliers(60)
    assert ari(cluster.PossibilisticFuzzyCMeans(), X, truth) > 0.95 > plain_ari(X, truth) + 0.3


@pytest.mark.parametrize("reach", [15, 60, 1e4])
def test_the_noise_cluster_takes_the_outliers_and_few_others(reach):
    X, truth = with_outliers(reach)
    model = cluster.NoiseFuzzyCMeans().fit(X)
    assert (model.labels_[600:] == -1).all()
    assert model.outlier_scores_[600:].min() > model.outlier_scores_[:600].max()
    assert adjusted_rand(model.labels_[:600], truth) > 0.97


def test_a_wide_sparse_cluster_is_not_taken_for_noise():
    X, truth = make_blobs(
        [1700, 300], centers=[(0, 0), (60, 0)], cluster_std=[0.5, 8], random_state=0
    )
    assert ari(cluster.NoiseFuzzyCMeans(2), X, truth) > 0.97


def test_typicality_tells_a_far_sample_from_a_near_one_where_membership_cannot():
    X, _ = make_blobs(400, centers=[(-3, 0), (3, 0)], random_state=0)
    model, between = cluster.PossibilisticFuzzyCMeans(2).fit(X), [[0, 0], [0, 40]]
    np.testing.assert_allclose(model.predict_proba(between), 0.5, atol=0.05)
    near, far = model.predict_typicality(between).max(axis=1)
    assert near > 100 * far


def test_hesitation_corrects_the_outward_bias_of_overlapping_clusters():
    means = np.array([[-1.0], [1.0]])
    X, _ = make_blobs(20_000, centers=means, random_state=0)
    model = cluster.IntuitionisticFuzzyCMeans(2)
    assert miss(model, X, means) < 0.75 * miss(cluster.FuzzyCMeans(2), X, means)
    at_centre, at_border = model.predict_hesitation([model.cluster_centers_[0], [0]]).max(axis=1)
    assert at_centre < 1e-4 < 0.1 < at_border


@pytest.mark.parametrize(("angles", "gap", "least"), [((0.5, 0.5), 3, 0.99), ((0.3, 1.6), 0, 0.85)])
def test_gustafson_kessel_follows_long_clusters(angles, gap, least):
    X, truth = long_clusters(angles, gap)
    assert ari(cluster.GustafsonKessel(2), X, truth) > least > plain_ari(X, truth) + 0.7


def test_gustafson_kessel_survives_copied_and_constant_features():
    X, truth = make_blobs(300, centers=[[0], [9], [18]], random_state=0)
    assert ari(cluster.GustafsonKessel(), np.column_stack([X, X, X, np.ones(300)]), truth) == 1


def test_mahalanobis_sees_through_correlated_features():
    X, truth = long_clusters((0.5, 0.5), 3)
    assert (
        ari(cluster.FuzzyCMeans(2, metric="mahalanobis"), X, truth)
        > 0.99
        > plain_ari(X, truth) + 0.8
    )


def test_cosine_ignores_length():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    X = (np.eye(3)[truth] + 0.5 + rng.normal(0, 0.1, (600, 3))) * rng.lognormal(0, 1.5, (600, 1))
    assert ari(cluster.FuzzyCMeans(metric="cosine"), X, truth) == 1 > plain_ari(X, truth) + 0.8


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_balancing_keeps_a_small_cluster_beside_a_large_one(metric):
    X, truth = make_blobs(
        [3000, 60], centers=[(0, 0), (7, 0)], cluster_std=[1, 0.7], random_state=0
    )
    assert (
        ari(cluster.FuzzyCMeans(2, balance=True, metric=metric), X, truth)
        > 0.95
        > plain_ari(X, truth) + 0.8
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_few_labels_choose_the_split_and_the_numbers(metric):
    X, corner = make_blobs(
        800, centers=[(-3, 2.5), (3, 2.5), (-3, -2.5), (3, -2.5)], cluster_std=0.5, random_state=0
    )
    truth, known = corner // 2, np.full(800, -1)
    known[:20] = truth[:20]
    model = cluster.FuzzyCMeans(2, metric=metric).fit(X, partial_labels=known)
    assert np.mean(model.labels_ == truth) > 0.97 > plain_ari(X, truth) + 0.8
    np.testing.assert_array_equal(model.memberships_[:20], np.eye(2)[truth[:20]])


def test_a_cluster_without_labels_is_found_from_the_data():
    X, species = load_iris(return_X_y=True)
    known = np.where((np.arange(150) % 10 == 0) & (species > 0), species, -1)
    assert np.mean(cluster.FuzzyCMeans().fit_predict(X, partial_labels=known) == species) > 0.88


@pytest.mark.parametrize(
    "data",
    [
        make_circles(200, factor=0.3, noise=0.05, random_state=1),
        make_circles(1500, factor=0.5, noise=0.07, random_state=2),
        make_circles(800, factor=0.7, noise=0.03, random_state=3),
        make_moons(500, noise=0.06, random_state=4),
    ],
    ids=["few", "noisy", "close", "moons"],
)
def test_the_gaussian_kernel_separates_rings_and_moons(data):
    X, truth = data
    model = cluster.KernelFuzzyCMeans(2).fit(X[::2] if len(X) > 1000 else X)
    assert adjusted_rand(model.predict(X), truth) > 0.95 > plain_ari(X, truth) + 0.6


def test_the_kernel_needs_no_matrix_of_all_pairs():
    X, truth = make_circles(60_000, factor=0.5, noise=0.05, random_state=0)
    tracemalloc.start()
    score = ari(cluster.KernelFuzzyCMeans(2), X, truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.95
    assert peak < 60e6


def test_the_polynomial_kernel_joins_opposite_corners():
    X, corner = make_blobs(
        400, centers=[(2, 2), (-2, -2), (2, -2), (-2, 2)], cluster_std=0.4, random_state=0
    )
    model = cluster.KernelFuzzyCMeans(2, kernel="polynomial", coef0=0)
    assert ari(model, X, corner // 2) == 1 > plain_ari(X, corner // 2) + 0.8


def warping_distances(series):
    """Dynamic time warping between all pairs."""
    gaps = np.abs(series[:, None, :, None] - series[None, :, None, :])
    total = np.full((*gaps.shape[:2], gaps.shape[2] + 1, gaps.shape[3] + 1), np.inf)
    total[..., 0, 0] = 0
    for i, j in np.ndindex(gaps.shape[2:]):
        before = np.minimum(
            total[..., i, j], np.minimum(total[..., i + 1, j], total[..., i, j + 1])
        )
        total[..., i + 1, j + 1] = gaps[..., i, j] + before
    return total[..., -1, -1]


@pytest.mark.filterwarnings("ignore::fuzzyseg.cluster.CollapseWarning")  # Plain FCM collapses.
def test_medoids_on_warping_distances_group_shifted_shapes():
    rng = np.random.default_rng(0)
    truth, time = np.repeat([0, 1], 25), np.arange(40) - rng.uniform(5, 28, (50, 1))
    series = np.exp(-(time**2) / 3) + truth[:, None] * np.exp(-((time - 6) ** 2) / 3)
    table = warping_distances(series)
    model = cluster.FuzzyCMedoids(2, metric="precomputed")
    assert ari(model, table, truth) == 1 > plain_ari(series, truth) + 0.7
    np.testing.assert_array_equal(model.predict(table[:5]), model.labels_[:5])
