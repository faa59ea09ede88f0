import json
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

from fuzzyseg import metrics, segment
from scenes import blobs, dice, paint

TRUTH = blobs([0.5, 0.3, 0.2])
CLEAN = paint(TRUTH, (20, 60, 100), 0)


def grainy(rng, shape, blur):
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), blur)
    return noise / noise.std()


def impulses(rng, share, values):
    image = CLEAN + rng.normal(0, 3, CLEAN.shape)
    return np.where(rng.random(CLEAN.shape) < share, rng.choice(values, CLEAN.shape), image)


NOISES = {
    "Gaussian": lambda rng: rng.normal(CLEAN, 20),
    "Rician": lambda rng: np.hypot(rng.normal(CLEAN, 20), rng.normal(0, 20, CLEAN.shape)),
    "Poisson": lambda rng: rng.poisson(CLEAN / 10),
    "speckle": lambda rng: CLEAN * rng.gamma(8, 1 / 8, CLEAN.shape),
    "salt and pepper": lambda rng: impulses(rng, 0.2, [0, 255]),
    "random impulses": lambda rng: impulses(rng, 0.2, 256),
    "correlated": lambda rng: CLEAN + 18 * grainy(rng, CLEAN.shape, 1),
}


@pytest.mark.parametrize("noise", NOISES)
def test_each_kind_of_noise_is_overcome(noise):
    image = NOISES[noise](np.random.default_rng(0))
    assert (segment(image, 3).labels == TRUTH).mean() > 0.975
    assert (segment(image, 3, method="fcm").labels == TRUTH).mean() < 0.87


@pytest.mark.parametrize("noise", NOISES)
def test_memberships_sum_to_one_and_favour_the_label(noise):
    result = segment(NOISES[noise](np.random.default_rng(1)), 3)
    np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(result.memberships.argmax(axis=0) + 1, result.labels)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("gain", "shift"), [(1e-3, 0), (37, -900), (1, 5000)])
def test_scale_and_offset_do_not_matter(noise, gain, shift):
    image = NOISES[noise](np.random.default_rng(2))
    moved = segment(image * gain + shift, 3)
    assert (moved.labels == segment(image, 3).labels).mean() > 0.9995


@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize("line", [2, 3])
def test_lines_of_one_pixel_are_kept_in_a_clean_image(noise, line):
    truth = np.ones((160, 160), np.uint8)
    truth[:, 90:] = 5 - line
    truth[20:150:32, 5:155] = truth[10:150, 30] = truth[range(60, 100), range(40, 80)] = line
    np.testing.assert_array_equal(segment(paint(truth, noise=noise), 3).labels, truth)


@pytest.mark.parametrize("shape", [(256, 256), (1024, 768), (48, 64, 64)])
@pytest.mark.parametrize("small", [1, 2, 3])
def test_half_a_percent_is_found_beside_two_large_classes(shape, small):
    truth = blobs(np.insert([0.55, 0.445], small - 1, 0.005), shape, width=5)
    labels = segment(paint(truth, (50, 120, 190), noise=10), 3).labels
    assert dice(labels == small, truth == small) > 0.98


def test_a_few_pixels_that_the_sample_misses_are_still_a_class():
    truth = np.ones((1500, 1500), np.uint8)
    truth[701:707, 903:909] = 2
    np.testing.assert_array_equal(segment(paint(truth), 2).labels, truth)


EMPTY = {
    "Gaussian": lambda rng: rng.normal(100, 5, (200, 200)),
    "Poisson": lambda rng: rng.poisson(3, (200, 200)),
    "Rayleigh": lambda rng: rng.rayleigh(5, (200, 200)),
    "correlated": lambda rng: grainy(rng, (200, 200), 1.5),
    "shaded": lambda rng: rng.normal(np.linspace(100, 130, 200), 5, (200, 200)),
    "colour": lambda rng: rng.normal(100, 5, (100, 100, 3)).astype(np.uint8),
    "volume": lambda rng: rng.normal(100, 5, (30, 50, 50)),
}


@pytest.mark.parametrize("field", EMPTY)
def test_an_empty_field_is_not_split(field):
    result = segment(EMPTY[field](np.random.default_rng(0)), 3)
    assert (result.labels == 1).all()
    assert (result.memberships[0] == 1).all()
    assert result.notes == ("Only 1 class stands out from the noise, so classes 2 to 3 are empty.",)


@pytest.mark.parametrize("shape", [(128, 128), (24, 64, 64)])
@pytest.mark.parametrize("noise", [0, 5])
def test_a_blurred_edge_gets_no_rim_of_the_middle_class(shape, noise):
    *_, y, x = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")
    truth = np.where(x < 0.25, 2, np.where(np.hypot(x - 0.65, y - 0.5) < 0.25, 3, 1))
    image = ndimage.gaussian_filter(paint(truth, noise=0), 1)
    image += np.random.default_rng(0).normal(0, noise, shape)
    assert not (segment(image, 3).labels == 2)[x > 0.3].any()
    assert (segment(image, 3, method="fcm").labels == 2)[x > 0.3].mean() > 0.01


def test_metal_in_a_ct_belongs_wholly_to_the_brightest_class():
    image = paint(TRUTH, (-1000, 40, 700), noise=20)
    image[90:96, 90:96] = 30_000
    result = segment(image, 3)
    np.testing.assert_allclose(result.centers.ravel(), (-1000, 40, 700), atol=10)
    assert (result.memberships[2, 90:96, 90:96] > 0.999).all()


def test_an_alpha_of_zero_turns_off_all_that_is_spatial():
    image = NOISES["Gaussian"](np.random.default_rng(0))
    labels = segment(image, 3, alpha=0).labels
    assert (np.diff(labels.ravel()[image.argsort(axis=None)].astype(int)) >= 0).all()


def test_it_records_what_it_measured_and_chose():
    plain, spotted = (
        json.loads(json.dumps(segment(NOISES[name](np.random.default_rng(0)), 3).choices))
        for name in ("Gaussian", "salt and pepper")
    )
    assert plain["noise"] == pytest.approx(20, rel=0.1)
    assert (plain["impulses"], plain["bias"], plain["classes_found"]) == (0, False, 3)
    assert spotted["impulses"] == pytest.approx(0.2, abs=0.07)
    assert plain["smoothing"] > spotted["smoothing"]


def test_labels_of_a_shaded_volume_take_under_32_bytes_per_voxel():
    truth = np.tile(blobs([0.3, 0.3, 0.4], (40, 64, 64), width=4), (4, 2, 2))
    image = (paint(truth, noise=15) * np.linspace(0.7, 1.3, 128)).astype(np.int16)
    assert segment(image, 3).choices["bias"]
    tracemalloc.start()
    segment(image, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 * image.size


def test_of_many_classes_only_those_that_noise_does_not_explain_are_used():
    truth = blobs([0.1] * 10)
    colours = np.random.default_rng(0).uniform(0, 200, (10, 5))
    result = segment(paint(truth, colours, noise=2), 24, channel_axis=-1)
    assert result.choices["classes_found"] == 10
    assert metrics.accuracy(result.labels, truth, match=True) > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_fine_smooth_structure_is_not_taken_for_coarse_noise(seed):
    truth = blobs([0.45, 0.3, 0.25], width=2, seed=seed)
    result = segment(ndimage.gaussian_filter(paint(truth, (20, 60, 100), 0), 1), 3)
    assert result.choices["classes_found"] == 3
    assert (result.labels == truth).mean() > 0.85
