import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

from fuzzyseg import InputError, cluster

X = np.array([[0.0], [2.0], [8.0], [10.0]])
U = np.array([[1, 0], [0.8, 0.2], [0.4, 0.6], [0.1, 0.9]])


def test_indices_of_a_small_case_worked_by_hand():
    assert cluster.validity(X, U, [[1], [9]]) == pytest.approx(
        {
            "partition_coefficient": (1 + 0.68 + 0.52 + 0.82) / 4,
            "partition_entropy": (0.500402 + 0.673012 + 0.325083) / 4,
            "xie_beni": (1 + 0.64 + 0.04 * 49 + 0.16 * 49 + 0.36 + 0.01 * 81 + 0.81) / (4 * 64),
            "silhouette": (7 / 9 + 5 / 7) / 2,
            "within_sse": 4,
            "mean_top_membership": 0.825,
        },
        rel=1e-5,
    )


@given(seed=st.integers(0, 999), c=st.integers(2, 9), sharpness=st.floats(0.05, 20))
def test_indices_lie_between_those_of_equal_and_of_crisp_memberships(seed, c, sharpness):
    drawn = np.random.default_rng(seed).dirichlet(np.full(c, sharpness), 20)
    for index, equal, crisp in (
        (cluster.partition_coefficient, 1 / c, 1),
        (cluster.mean_top_membership, 1 / c, 1),
        (cluster.partition_entropy, math.log(c), 0),
    ):
        assert (index(np.full((5, c), 1 / c)), index(np.eye(c))) == pytest.approx(
            (equal, crisp), abs=1e-6
        )
        assert min(equal, crisp) <= index(drawn) <= max(equal, crisp)


def test_degenerate_partitions_get_the_worst_scores():
    assert cluster.xie_beni(X, U, [[5], [5]]) == math.inf
    assert math.isnan(cluster.silhouette(X, [0, 0, 0, 0]))


def test_the_silhouette_of_a_large_table_is_sampled():
    points, labels = make_blobs(80_000, random_state=0)
    assert cluster.silhouette(points, labels) == pytest.approx(
        silhouette_score(points[:2500], labels[:2500]), abs=0.02
    )


def test_agreement_matches_numbers_to_names():
    scores = cluster.agreement([1, 1, 0, 0, 0], ["a", "a", "b", "b", "a"])
    expected = {"accuracy": 0.8, "f1": 0.8, "nmi": 0.432538, "rand": 0.6, "adjusted_rand": 1 / 6}
    assert scores == pytest.approx(expected, abs=1e-5)


def test_typical_and_boundary_samples():
    assert cluster.typical_samples(U, 2).tolist() == [[0, 1], [3, 2]]
    assert cluster.boundary_samples(U, 2).tolist() == [2, 1]


def test_coinciding_names_only_the_clusters_that_merged():
    assert cluster.coinciding(U) == []
    assert cluster.coinciding(np.column_stack([U[:, 0] / 2, U[:, 1], U[:, 0] / 2])) == [0, 2]


def test_memberships_with_the_classes_first_are_refused():
    with pytest.raises(InputError, match="transpose"):
        cluster.partition_coefficient(U.T)
