import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equations
from fuzzyseg.engine import jit, rules
from fuzzyseg.engine.kernels import CHUNK
from fuzzyseg.engine.lanes import LANES
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.threads import use_workers

power = numba.njit(lambda x, exponent: rules.power(x, exponent))


@given(
    n=st.sampled_from([1, 7, LANES, LANES + 1, CHUNK + 3]),
    channels=st.integers(1, 7),
    n_classes=st.integers(1, 9),
    m=st.sampled_from([1.05, 1.3, 1.7, 2.0, 2.5, 6.0]),
    weighted=st.booleans(),
    offset=st.booleans(),
    seed=st.integers(0, 999),
)
def test_one_pass_follows_the_equations(n, channels, n_classes, m, weighted, offset, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(channels, n)).astype(np.float32)
    centres = rng.normal(size=(n_classes, channels)).astype(np.float32).astype(float)
    rows = Rows(x, rng.random(n * weighted), rng.random(n * offset))
    cost = equations.squared_distances(x, centres) + (rows.offsets if offset else 0)
    u = equations.memberships(cost, m)
    pull = u**m * (rows.weights if weighted else 1)

    sums = rows.sweep(centres, centres, 0, m)

    np.testing.assert_allclose(rows.memberships(centres, m), u, atol=2e-5)
    np.testing.assert_allclose(u[rows.labels(centres) - 1, np.arange(n)], u.max(axis=0), atol=2e-5)
    np.testing.assert_allclose(sums.mass, pull.sum(axis=1), rtol=1e-4, atol=1e-20)
    shift = pull @ x.T - pull.sum(axis=1, keepdims=True) * centres
    np.testing.assert_allclose(sums.shift, shift, rtol=1e-4, atol=2e-5 * pull.sum())
    assert sums.objective == pytest.approx((pull * cost).sum(), rel=1e-4)


@given(x=st.floats(2.0**-60, 1024, width=32), exponent=st.floats(-2, 2, width=32))
def test_power_matches_the_exact_one(x, exponent):
    assert power(np.float32(x), np.float32(exponent)) == pytest.approx(x**exponent, rel=2e-5, abs=0)


@pytest.mark.parametrize("m", [1.001, 1.5, 2.0, 10.0])
def test_a_sample_on_a_centre_belongs_wholly_to_it(m):
    rows = Rows(np.array([[0, 0, 255, 255]]))
    u = rows.memberships(np.array([[0.0], [255.0]]), m)
    assert u.tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]


def test_settled_means_that_no_membership_moved_by_the_tolerance():
    x = np.zeros((1, 3 * CHUNK))
    x[0, -1] = 0.5  # Only the very last sample notices the move.
    before, after = np.array([[0.0], [1.0]]), np.array([[0.0], [1.01]])
    old, new = (equations.memberships(equations.squared_distances(x, v)) for v in (before, after))
    change = np.abs(new - old).max()
    assert Rows(x).sweep(after, before, change * 1.01, 2.0).settled
    assert not Rows(x).sweep(after, before, change * 0.99, 2.0).settled


def test_sums_have_the_same_bits_on_any_thread_count():
    rng = np.random.default_rng(0)
    rows, centres = Rows(rng.random((3, 40 * CHUNK + 5))), rng.random((5, 3))
    found = set()
    for workers in (1, 2, 3, 5):
        with use_workers(workers):
            sums = rows.sweep(centres, centres, 0, 1.7)
        found.add((sums.shift.tobytes(), sums.mass.tobytes(), sums.objective))
    assert len(found) == 1


def test_sums_of_millions_of_samples_keep_their_precision():
    rows = Rows(np.full((1, 1 << 24), 0.1, np.float32))
    sums = rows.sweep(np.zeros((1, 1)), np.zeros((1, 1)), 0, 2.0)
    assert sums.step()[0, 0] == pytest.approx(0.1, rel=1e-5)


def test_more_than_255_classes_get_wider_labels():
    values = np.arange(300.0)
    labels = Rows(values[None]).labels(values[:, None])
    assert labels.dtype == np.uint16
    assert labels.tolist() == list(range(1, 301))


def test_a_kernel_runs_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # Numba finds no cache folder for such code.
    announced = []
    with jit.on_compile(lambda: announced.append(True)):
        assert jit.kernel(namespace["double"])(21) == 42
    assert announced == [True]
