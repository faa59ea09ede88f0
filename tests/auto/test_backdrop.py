import numpy as np
import pytest

from fuzzyseg import fit_shared, segment
from scenes import blobs, paint

Y, X = np.mgrid[-1:1:192j, -1:1:192j]
INSIDE = np.hypot(Y, X) < 0.7


def stripped_slice(seed=0):
    truth = blobs([0.1, 0.5, 0.4], width=4, seed=seed)
    image = paint(truth, (60, 110, 160), noise=9, seed=seed) * (1 + 0.3 * X)
    return (image * INSIDE).astype(np.uint8), 1 + truth * INSIDE


def test_a_subject_on_black_gets_the_classes_that_it_gets_under_a_mask():
    image, truth = stripped_slice()
    result, masked = segment(image, 4), segment(image, 3, mask=INSIDE)
    assert result.choices["backdrop"]
    assert result.centers[0] == 0
    assert (result.memberships[0, ~INSIDE] > 0.99).all()
    assert (result.labels == masked.labels + 1).mean() > 0.995
    assert (result.labels == truth).mean() > 0.99


def test_the_backdrop_counts_as_a_class():
    assert segment(stripped_slice()[0], "auto").n_classes == 4
    plain = segment(paint(INSIDE + 1, (0, 100)) * INSIDE, "auto")
    np.testing.assert_array_equal(plain.labels, INSIDE + 1)
    assert plain.n_classes == 2


@pytest.mark.parametrize("others", [[], [paint(blobs([0.3, 0.3, 0.4]), (60, 110, 160), 9)]])
def test_a_shared_fit_keeps_the_backdrop_as_its_first_class(others):
    images, truths = zip(*map(stripped_slice, range(3)), strict=True)
    model = fit_shared([*images, *others], 4)
    assert (segment(images[0], model=model).labels == truths[0]).mean() > 0.98


@pytest.mark.parametrize(
    "image",
    [
        pytest.param(paint(blobs([0.6, 0.2, 0.2]), (0, 60, 120), 9).clip(0), id="clipped noise"),
        pytest.param((200 * np.exp(-8 * (X**2 + Y**2)) - 5).clip(0), id="fading into a floor"),
        pytest.param(np.random.default_rng(0).poisson(1 + 20 * INSIDE), id="few photons"),
    ],
)
def test_a_dark_background_is_no_backdrop(image):
    assert not segment(image, 3).choices["backdrop"]
