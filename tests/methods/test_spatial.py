"""The named spatial methods against their equations, written out on the pixel grid."""

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import equations
import windows
from fuzzyseg import InputError, Model, fit_shared, segment
from fuzzyseg.image.noise import estimate_noise
from scenes import paint, three_regions
from soft_maps import assert_valid, labels_of

METHODS = ["fcm_s1", "fcm_s2", "enfcm", "flicm", "frfcm", "rfcm"]
ALPHA, ITERATIONS = 3.8, 3
# No dark–bright edge, along which the linear methods rightly put the middle class.
BANDS = np.tile(np.repeat([1, 2, 3], 30), (64, 1))
# shape, spacing, radius, and the pixels per axis that the window then reaches
GRIDS = [
    ((9, 11), (1, 1), 1, (1, 1)),
    ((9, 70), (1, 1), 2, (2, 2)),
    ((5, 6, 7), (1, 1, 1), 1, (1, 1, 1)),
    ((5, 6, 7), (5, 1, 1), 1, (0, 1, 1)),
    ((5, 6, 7), (0.5, 0.5, 1), 2, (2, 2, 1)),
]


class Case:
    """A random image. Samples are the masked pixels, (channels or classes, n)."""

    def __init__(self, grid, channels, kept, m, seed):
        shape, self.spacing, self.radius, self.reach = grid
        rng = np.random.default_rng(seed)
        self.image, self.mask = rng.random((channels, *shape)) * 100, rng.random(shape) < kept
        self.mask.flat[[0, -1]] = True
        self.x, self.m = self.image[:, self.mask], m
        self.start = np.linspace(20, 80, 3)[:, None].repeat(channels, 1)

    def segment(self, method, **options):
        return segment(
            *(self.image, 3),
            **{"method": method, "radius": self.radius, "spacing": self.spacing, "m": self.m},
            **{"mask": self.mask, "channel_axis": 0, "features": "raw"},
            **{"init": self.start, "alpha": ALPHA, "tol": 0, "max_iter": ITERATIONS, **options},
        )

    def around(self, samples, with_self=False):
        """Return the moves and each sample's neighbours, (moves, k, n), with NaN for none."""
        planes = np.zeros((len(samples), *self.mask.shape))
        planes[:, self.mask] = samples
        moves, shifted = windows.neighbours(planes, self.mask, self.reach, with_self)
        return moves, shifted[..., self.mask]

    def means(self, u, x):
        return u**self.m @ x.T / (u**self.m).sum(axis=1, keepdims=True)

    def neighbour_mean(self, samples):
        near = self.around(samples)[1]
        count = np.isfinite(near).sum(axis=0)
        return np.where(count, np.nansum(near, axis=0) / np.maximum(count, 1), samples)

    def check(self, result, centres, u):
        order = np.argsort(centres.sum(axis=1))
        np.testing.assert_allclose(result.centers, centres[order], atol=2e-3)
        np.testing.assert_allclose(result.memberships[:, self.mask], u[order], atol=1e-4)
        assert_valid(result.memberships, self.mask)
        np.testing.assert_array_equal(result.labels, labels_of(result.memberships))


cases = st.builds(
    Case,
    *(st.sampled_from(GRIDS), st.integers(1, 3), st.sampled_from([0.3, 0.8, 1.0])),
    *(st.sampled_from([2.0, 1.6]), st.integers(0, 999)),
)
few = settings(max_examples=20)


@pytest.mark.parametrize(("method", "average"), [("fcm_s1", np.nanmean), ("fcm_s2", np.nanmedian)])
@few
@given(case=cases)
def test_s1_and_s2_follow_chen_and_zhang(method, average, case):
    x, filtered = case.x, average(case.around(case.x, with_self=True)[1], axis=0)
    centres, objective = case.start, []
    for step in range(ITERATIONS + 1):
        cost = equations.squared_distances(x, centres)
        cost += ALPHA * equations.squared_distances(filtered, centres)
        u = equations.memberships(cost, case.m)
        if step < ITERATIONS:
            objective.append((u**case.m * cost).sum())
            centres = case.means(u, x + ALPHA * filtered) / (1 + ALPHA)
    result = case.segment(method)
    case.check(result, centres, u)
    np.testing.assert_allclose(result.objective, objective, rtol=1e-4)


@few
@given(cases)
def test_enfcm_is_fcm_on_the_blended_image(case):
    blended = (case.x + ALPHA * case.neighbour_mean(case.x)) / (1 + ALPHA)
    centres, objective = equations.fcm(blended, case.start, ITERATIONS, case.m)
    u = equations.memberships(equations.squared_distances(blended, centres), case.m)
    result = case.segment("enfcm")
    case.check(result, centres, u)
    np.testing.assert_allclose(result.objective, objective, rtol=1e-4)


@few
@given(cases, st.sampled_from([np.uint8, np.int16, np.float32]))
def test_frfcm_reconstructs_clusters_and_takes_medians(case, dtype):
    case.image = case.image.astype(dtype)
    x = windows.open_then_close(case.image.astype(float), case.mask, case.reach)[:, case.mask]
    assume(np.unique(x, axis=1).shape[1] > 3)
    case.start = np.linspace(x.min(axis=1), x.max(axis=1), 3)
    centres, _ = equations.fcm(x, case.start, ITERATIONS, case.m)
    u = equations.memberships(equations.squared_distances(x, centres), case.m)
    medians = np.nanmedian(case.around(u, with_self=True)[1], axis=0)
    assume(medians.sum(axis=0).min() > 0.01)  # Otherwise rounding decides the shares.
    case.check(case.segment("frfcm"), centres, medians / medians.sum(axis=0))


def flicm_cost(case, u, d):
    moves, near = case.around((1 - u) ** case.m * d)
    distances = np.linalg.norm(moves * case.spacing, axis=1) / min(case.spacing)
    return d + np.nansum(near.T / (1 + distances), axis=-1).T


def rfcm_cost(case, u, d):
    moves, near = case.around((u**case.m).sum(axis=0) - u**case.m)
    beta = ALPHA * np.mean(estimate_noise(case.image, case.mask) ** 2) / len(moves)
    return d + beta * np.nansum(near, axis=0)


@pytest.mark.parametrize(("method", "cost"), [("flicm", flicm_cost), ("rfcm", rfcm_cost)])
@few
@given(case=cases, hurried=st.booleans())
@example(case=Case(GRIDS[2], 1, 0.3, 2.0, 0), hurried=True)  # Overshooting circles here.
def test_flicm_and_rfcm_end_where_their_equations_change_nothing(method, cost, case, hurried):
    init = "spread" if hurried else case.start
    result = case.segment(method, init=init, tol=1e-5, max_iter=5000)
    assert result.converged
    u = result.memberships[:, case.mask].astype(float)
    d = equations.squared_distances(case.x, result.centers)
    case.check(result, case.means(u, case.x), equations.memberships(cost(case, u, d), case.m))


def test_flicm_finds_what_the_published_iteration_finds():
    case = Case(((64, 90), (1, 1), 1, (1, 1)), 1, 0.9, 2.0, 0)
    case.image = paint(BANDS, noise=30)[None]
    x, centres = case.image[:, case.mask], np.array([[60.0], [130], [190]])
    u = equations.memberships(equations.squared_distances(x, centres))
    for _ in range(60):
        u = equations.memberships(flicm_cost(case, u, equations.squared_distances(x, centres)))
        centres = case.means(u, x)
    case.check(case.segment("flicm", init="spread", tol=1e-5, max_iter=300), centres, u)


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_beats_plain_fcm_on_noise_at_any_intensity_scale(self, method):
        truth = BANDS
        image = paint(truth, noise=25)
        result = segment(image, 3, method=method)
        assert result.converged
        plain = segment(image, 3, method="fcm")
        assert (result.labels != truth).sum() < (plain.labels != truth).sum() / 4
        scaled = segment(image / 256 - 3, 3, method=method)
        np.testing.assert_array_equal(scaled.labels, result.labels)

    def test_a_saved_model_repeats_the_fit_and_labels_an_image_that_lacks_a_class(
        self, method, tmp_path
    ):
        truth = three_regions()
        image = paint(truth, noise=15)
        fitted = segment(image, 3, method=method)
        fitted.model.save(tmp_path / "model.json")
        model = Model.load(tmp_path / "model.json")
        again = segment(image, model=model)
        np.testing.assert_allclose(again.memberships, fitted.memberships, atol=2e-3)
        assert (segment(np.full((1, 9), 120.0), model=model).labels == 2).all()

    def test_shares_centres_between_images(self, method):
        truth = BANDS
        images = [paint(np.maximum(truth, 2), noise=10), paint(truth, noise=10)]
        model = fit_shared(images, 3, method=method)
        np.testing.assert_allclose(model.centers.ravel(), (40, 120, 210), atol=6)
        assert (segment(images[1], model=model).labels == truth).mean() > 0.97

    def test_an_exact_image_and_a_lone_pixel_keep_their_values(self, method):
        labels = np.repeat([[1] * 5 + [2] * 5], 9, axis=0)
        mask = np.ones(labels.shape, bool)
        mask[:2, :2], mask[0, 0], labels[0, 0] = False, True, 2
        result = segment(np.uint8(255 * (labels - 1)), 2, method=method, mask=mask)
        np.testing.assert_array_equal(result.labels, labels * mask)
        assert_valid(result.memberships, mask)

    def test_the_thread_count_changes_no_bit(self, method, monkeypatch):
        monkeypatch.setattr("fuzzyseg.methods.coupled_sweep._THREAD_WORK", 1)
        image = paint(three_regions((700, 800)), noise=25).astype(np.float32)
        one, two = (segment(image, 4, method=method, workers=n, max_iter=8) for n in (1, 2))
        np.testing.assert_array_equal(one.memberships, two.memberships)


def test_frfcm_keeps_a_pixels_own_class_where_every_median_is_0():
    image = np.kron(np.array([[0, 80], [160, 240]], np.uint8), np.ones((5, 5), np.uint8))
    result = segment(image, 4, method="frfcm", init=[0, 80, 160, 240])
    np.testing.assert_array_equal(result.labels, image // 80 + 1)
    assert_valid(result.memberships, np.ones(image.shape))


def test_frfcm_says_when_it_has_erased_everything():
    with pytest.raises(InputError, match="thinner than its window"):
        segment(np.eye(20), 2, method="frfcm")
