import pytest

from fuzzyseg import InputError, fit_shared, segment
from scenes import blobs, paint, unequal_classes


@pytest.mark.parametrize("n_classes", range(2, 7))
@pytest.mark.parametrize("seed", range(4))
def test_the_number_of_unequal_classes_is_found(n_classes, seed):
    result = segment(unequal_classes(n_classes, seed), "auto")
    scores = result.choices["n_classes_scores"]
    assert result.n_classes == n_classes == int(max(scores, key=scores.get))


@pytest.mark.parametrize("method", ["auto", "fcm", "fcm_s"])
def test_colours_are_counted_for_any_method(method):
    truth = blobs([0.25] * 4)
    colours = [(20, 20, 90), (150, 30, 30), (30, 160, 60), (220, 220, 100)]
    result = segment(paint(truth, colours).clip(0, 255).astype("u1"), "auto", method=method)
    assert (result.labels == truth).mean() > 0.99


def test_a_shared_fit_counts_the_classes_of_the_richer_images():
    images = [paint(blobs(shares)) for shares in ([0.5, 0.5], [0.4, 0.3, 0.3], [0.2, 0.3, 0.5])]
    assert fit_shared(images, "auto").n_classes == 3


def test_given_centres_leave_no_count_to_choose():
    with pytest.raises(InputError, match="fix the number of classes"):
        segment(unequal_classes(3, 0), "auto", init=[1, 2, 3])
