from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equations
from fuzzyseg import segment
from scenes import paint, three_regions


def ahmed(image, mask, reach, alpha, centres, iterations):
    """FCM-S with its neighbour loops written out. Returns centres, memberships and objective."""
    points = list(map(tuple, np.argwhere(mask)))
    index = {point: i for i, point in enumerate(points)}
    average = np.zeros((len(points),) * 2)
    for point, i in index.items():
        window = product(*(range(p - r, p + r + 1) for p, r in zip(point, reach, strict=True)))
        near = [index[other] for other in window if other in index and other != point] or [i]
        average[near, i] = 1 / len(near)
    x, objective = image[mask].T, []
    for step in range(iterations + 1):
        d = equations.squared_distances(x, centres)
        cost = d + alpha * d @ average
        u = equations.memberships(cost)
        if step < iterations:
            objective.append((u**2 * cost).sum())
            centres = u**2 @ (x + alpha * x @ average).T / (1 + alpha) / (u**2).sum(1)[:, None]
    order = np.argsort(centres.sum(axis=1))
    return centres[order], u[order], objective


@given(
    grid=st.sampled_from(
        [
            ((9, 11), (1, 1), 1, (1, 1)),
            ((9, 11), (1, 1), 3, (3, 3)),
            ((2, 30), (1, 1), 4, (4, 4)),
            ((5, 6, 7), (1, 1, 1), 1, (1, 1, 1)),
            ((5, 6, 7), (5, 1, 1), 1, (0, 1, 1)),
            ((5, 6, 7), (0.5, 0.5, 1), 2, (2, 2, 1)),
        ]
    ),
    channels=st.integers(1, 3),
    alpha=st.sampled_from([0.0, 0.7, 3.8]),
    kept=st.sampled_from([0.25, 0.8, 1.0]),
    seed=st.integers(0, 999),
)
def test_fcm_s_follows_ahmeds_equations(grid, channels, alpha, kept, seed):
    shape, spacing, radius, reach = grid
    rng = np.random.default_rng(seed)
    image, mask = rng.random((*shape, channels)) * 100 + 1000, rng.random(shape) < kept
    start = 1000 + np.linspace(20, 80, 3)[:, None].repeat(channels, 1)
    centres, u, objective = ahmed(image, mask, reach, alpha, start, 4)

    result = segment(
        *(image, 3),
        **{"method": "fcm_s", "alpha": alpha, "radius": radius, "spacing": spacing, "mask": mask},
        **{"channel_axis": -1, "features": "raw", "init": start, "tol": 0, "max_iter": 4},
    )

    np.testing.assert_allclose(result.centers, centres, atol=1e-3)
    np.testing.assert_allclose(result.memberships[:, mask], u, atol=1e-4)
    np.testing.assert_allclose(result.objective, objective, rtol=1e-4)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", ">i2", "i4", "f4", "f8"])
def test_fcm_follows_the_equations_on_histograms_and_on_pixels(dtype):
    low = 0 if dtype[0] == "u" else -60
    image = np.random.default_rng(0).integers(low, 120, (30, 40)).astype(dtype)
    x, start = image.reshape(1, -1).astype(float), np.array([[10.5], [50.0], [90.0]])
    centres, objective = equations.fcm(x, start, 6)
    result = segment(image, 3, method="fcm", init=start, tol=0, max_iter=6)
    expected = equations.memberships(equations.squared_distances(x, centres))
    np.testing.assert_allclose(result.memberships.reshape(3, -1), expected, atol=1e-5)
    np.testing.assert_allclose(result.objective, objective, rtol=1e-5)


def test_strength_follows_the_noise():
    truth = three_regions((96, 128))
    clean, noisy = (segment(paint(truth, noise=noise), 3, method="fcm_s") for noise in (2, 35))
    plain = segment(paint(truth, noise=35), 3, method="fcm")
    assert clean.choices["alpha"] < 0.5 < 2 < noisy.choices["alpha"]
    assert (plain.labels == truth).mean() < 0.85 < 0.97 < (noisy.labels == truth).mean()


def test_a_pixel_without_neighbours_is_labelled_by_its_own_value():
    image, mask = paint(three_regions()), np.ones((48, 64), bool)
    mask[-3:, -3:], mask[-1, -1], image[-1, -1] = False, True, 210
    assert segment(image, 3, method="fcm_s", alpha=8, mask=mask).labels[-1, -1] == 3
