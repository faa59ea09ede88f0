import numpy as np
import pytest

import equations
from fuzzyseg import InputError
from fuzzyseg.cuda import rows as card_rows
from fuzzyseg.cuda.rows import CardRows
from fuzzyseg.engine.rows import Rows

# The simulator computes both sides of a `where` with NumPy, which warns of the unused one.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def random_rows(channels, n, extras=False):
    rng = np.random.default_rng(channels)
    values = rng.normal(size=(channels, n))
    return Rows(values, rng.random(n), rng.random(n)) if extras else Rows(values)


@pytest.mark.parametrize(
    ("channels", "n_classes", "m", "extras"),
    [(1, 2, 2.0, False), (3, 4, 2.0, True), (2, 3, 1.7, True), (4, 7, 1.001, False)],
)
def test_each_kernel_gives_what_the_cpu_and_the_equations_give(
    channels, n_classes, m, extras, scale
):
    rows = random_rows(channels, 37 * scale**4, extras)
    centres = rows.values[:, :n_classes].T.astype(float)  # Some distances are exactly 0.
    on_card = CardRows.upload(rows)
    sums, expected = (source.sweep(centres, centres, 0, m) for source in (on_card, rows))
    np.testing.assert_allclose(sums.step(), expected.step(), atol=1e-4)
    np.testing.assert_allclose(sums.mass, expected.mass, rtol=1e-4)
    assert sums.objective == pytest.approx(expected.objective, rel=1e-4)
    assert np.mean(on_card.labels(centres) == rows.labels(centres)) >= 0.9999
    cost = equations.squared_distances(rows.values, centres) + (rows.offsets if extras else 0)
    memberships = on_card.memberships(centres, m)
    np.testing.assert_allclose(
        memberships, equations.memberships(cost, m), atol=1e-4 / (m - 1) ** 0.4
    )


def test_one_sample_that_moves_outside_the_probe_keeps_the_fit_going(monkeypatch):
    monkeypatch.setattr(card_rows, "_PROBE", 2)
    values = np.zeros((1, 50))
    values[0, -1] = 0.5
    on_card = CardRows.upload(Rows(values))
    before, after = np.array([[0.0], [1.0]]), np.array([[0.0], [1.1]])
    assert not on_card.sweep(after, before, 1e-3, 2).settled
    assert on_card.sweep(after, after, 1e-3, 2).settled


def test_a_pass_gives_the_same_bits_every_time(scale):
    on_card = CardRows.upload(random_rows(3, 40 * scale**4))
    centres = np.eye(3)
    first, second = (on_card.sweep(centres, centres, 0, 2) for _ in range(2))
    assert np.array_equal(first.shift, second.shift)


def test_samples_are_those_that_the_cpu_draws(scale):
    rows = random_rows(2, 50 * scale)
    drawn, expected = (s.sample(9, np.random.default_rng(1)) for s in (CardRows.upload(rows), rows))
    assert np.array_equal(drawn.values, expected.values)


def test_more_sums_than_a_thread_can_keep_are_refused():
    with pytest.raises(InputError, match="300 classes of 3 channel"):
        CardRows.upload(random_rows(3, 400)).labels(np.zeros((300, 3)))
