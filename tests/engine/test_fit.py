import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st

import equations
from fuzzyseg.engine.fit import FitOptions, first_centres, fit
from fuzzyseg.engine.rows import Rows

STARTS = ["spread", "k-means++", "random"]


def blobs(n=900, channels=2, count=3, spread=0.15, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.random((channels, count)) * 2
    return (means[:, np.arange(n) % count] + rng.normal(0, spread, (channels, n))).astype("f4")


@pytest.mark.parametrize("m", [1.4, 2.0, 3.0])
def test_iterations_follow_the_equations(m):
    x, weights = blobs(), np.random.default_rng(1).random(900)
    start = x[:, :3].T + 0.25
    centres, objective = equations.fcm(x, start, 12, m, weights)
    found = fit(Rows(x, weights), FitOptions(3, m, start, tol=0, max_iter=12))
    np.testing.assert_allclose(found.centres, centres, atol=1e-5)
    np.testing.assert_allclose(found.objective, objective, rtol=1e-5)
    assert (found.n_iter, found.converged) == (12, False)


@pytest.mark.parametrize("m", [1.7, 2.0])
def test_memberships_match_scikit_fuzzy_from_the_same_start(m):
    x = blobs(channels=3, count=4)
    start = x[:, :4].T + 0.25
    first = equations.memberships(equations.squared_distances(x, start), m)
    theirs = skfuzzy.cmeans(x.astype(float), 4, m, 1e-9, 1000, init=first)[1]
    found = fit(Rows(x), FitOptions(4, m, start, tol=1e-6))
    assert found.converged
    np.testing.assert_allclose(Rows(x).memberships(found.centres, m), theirs, atol=1e-4)


def test_it_stops_at_the_first_iteration_whose_largest_change_is_under_tol():
    x, tol = blobs(spread=0.5), 1e-3
    start = x[:, :3].T + 0.25
    found = fit(Rows(x), FitOptions(3, init=start, tol=tol))
    u = [
        equations.memberships(equations.squared_distances(x, equations.fcm(x, start, n)[0]))
        for n in range(found.n_iter)
    ]
    changes = np.abs(np.diff(u, axis=0)).max(axis=(1, 2))
    assert changes[-1] < tol <= changes[:-1].min()


@given(seed=st.integers(0, 999), n_classes=st.integers(2, 6), init=st.sampled_from(STARTS))
def test_an_accelerated_fit_descends_to_a_fixed_point(seed, n_classes, init):
    x = blobs(count=4, spread=0.3, seed=seed)
    found = fit(Rows(x), FitOptions(n_classes, init=init, rng=seed))
    assert found.converged
    assert (np.diff(found.objective) <= 2e-6 * found.objective[0]).all()
    np.testing.assert_allclose(equations.fcm(x, found.centres, 1)[0], found.centres, atol=3e-4)


@pytest.mark.parametrize("init", STARTS)
def test_one_iteration_is_one_and_is_not_converged(init):
    found = fit(Rows(blobs()), FitOptions(3, init=init, max_iter=1))
    assert (found.n_iter, found.converged) == (1, False)


@pytest.mark.parametrize("init", STARTS)
def test_centres_of_many_samples_do_not_collapse_onto_the_mean(init):
    x = np.random.default_rng(0).normal(np.arange(600_000) % 2 * 10, 1)[None]
    found = fit(Rows(x), FitOptions(2, init=init))
    np.testing.assert_allclose(np.sort(found.centres[:, 0]), [0, 10], atol=0.05)


@pytest.mark.parametrize("init", STARTS)
def test_starts_find_values_too_rare_for_the_first_sample(init):
    x = np.zeros((1, 300_000))
    x[0, [1234, 200_001]] = 1, 2
    (start,) = first_centres(Rows(x), FitOptions(3, init=init))
    np.testing.assert_allclose(np.sort(start[:, 0]), [0, 1, 2], atol=1e-3)


def test_several_starts_keep_the_lowest_objective():
    rows = Rows(blobs(count=12, spread=0.01))
    options = FitOptions(12, m=1.2, init="random", n_init=6)
    each = [
        fit(rows, FitOptions(12, m=1.2, init=start)).objective[-1]
        for start in first_centres(rows, options)
    ]
    assert max(each) > 1.5 * min(each)
    assert fit(rows, options).objective[-1] <= 1.001 * min(each)


def test_a_weight_counts_as_repeats():
    x, repeats = blobs(60), np.arange(60) % 4
    options = FitOptions(3, init=x[:, :3].T + 0.1, tol=0, max_iter=5)
    weighted, repeated = fit(Rows(x, repeats), options), fit(Rows(x.repeat(repeats, 1)), options)
    np.testing.assert_allclose(weighted.centres, repeated.centres, atol=1e-6)
