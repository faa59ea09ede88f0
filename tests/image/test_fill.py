import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg.image import fill
from fuzzyseg.image.fill import find_fill

SHAPE = (40, 56, 64)
Z, Y, X = np.meshgrid(*(np.linspace(-1, 1, size) for size in SHAPE), indexing="ij")
RADIUS = np.sqrt(Z**2 + Y**2 + X**2)
OUTSIDE = RADIUS > 0.85
CLEAN = np.select([RADIUS < 0.5, RADIUS < 0.75, ~OUTSIDE], [150.0, 100.0, 40.0])
NOISE = np.random.default_rng(0).normal(size=SHAPE)
BRAIN = (CLEAN + 4 * NOISE) * ~OUTSIDE


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_outside_of_a_stripped_brain_is_fill(dtype, order):
    np.testing.assert_array_equal(find_fill(BRAIN.astype(dtype, order)[None]), OUTSIDE)


def test_interior_zeros_are_kept():
    np.testing.assert_array_equal(find_fill((BRAIN * (RADIUS > 0.2))[None]), OUTSIDE)


def test_a_hole_through_a_slab_is_kept():
    slab = (BRAIN * (np.hypot(X, Y) > 0.2))[17:23]
    np.testing.assert_array_equal(find_fill(slab[None]), OUTSIDE[17:23])


def test_fill_may_lie_inside_the_range_of_the_data():
    standardized = np.where(OUTSIDE, 0, (BRAIN - 90) / 40)
    np.testing.assert_array_equal(find_fill(standardized[None]), OUTSIDE)


def test_an_edge_softened_by_resampling_still_has_fill_around_it():
    moved = ndimage.shift(ndimage.zoom(BRAIN, 2, order=0), 0.4, order=1)
    np.testing.assert_array_equal(find_fill(moved[None]), moved == 0)


def test_nan_in_the_data_does_not_matter():
    np.testing.assert_array_equal(find_fill(np.where(RADIUS < 0.2, np.nan, BRAIN)[None]), OUTSIDE)


def test_fill_is_where_every_channel_has_its_value():
    wider = (CLEAN + 50 + 4 * NOISE) * (RADIUS <= 0.9)
    np.testing.assert_array_equal(find_fill(np.stack([BRAIN, wider - 1])), RADIUS > 0.9)


@pytest.mark.parametrize("value", [-3024, -2000, -1024])
def test_the_corners_of_a_ct_reconstruction_are_fill_and_its_air_is_not(value):
    corners = np.hypot(X, Y) > 1.01
    scan = np.where(corners, value, np.where(RADIUS < 0.6, 40, -1000) + 4 * NOISE).astype(np.int16)
    np.testing.assert_array_equal(find_fill(scan[None]), corners)


def blobs(count):
    seeds = np.zeros(SHAPE, bool)
    seeds[tuple(np.random.default_rng(1).integers(8, np.subtract(SHAPE, 8), (count, 3)).T)] = True
    return ndimage.distance_transform_edt(~seeds) < 5


@pytest.mark.parametrize(
    "volume",
    [
        pytest.param(CLEAN + 4 * NOISE, id="noisy everywhere"),
        pytest.param(CLEAN, id="noise-free phantom"),
        pytest.param(ndimage.gaussian_filter(100.0 * (RADIUS < 0.8), 1), id="blurred phantom"),
        pytest.param(np.zeros(SHAPE), id="constant"),
        pytest.param(np.where(OUTSIDE, np.nan, BRAIN), id="NaN outside"),
        pytest.param(np.maximum(CLEAN + 5 * NOISE, 0), id="half of the background clipped"),
        pytest.param(np.maximum(CLEAN + 5 * NOISE - 9, 0), id="most of it clipped"),
        pytest.param(blobs(12) * (100 + 5 * NOISE), id="nuclei on a floor"),
        pytest.param(np.maximum(200 * np.exp(-8 * RADIUS**2) - 5, 0), id="a cell that fades out"),
    ],
)
def test_a_background_that_is_a_class_is_kept(volume):
    assert find_fill(volume[None]) is None


@given(st.integers(0, 999), st.tuples(*[st.integers(1, 9)] * 3), st.floats(0.2, 0.8))
def test_the_region_matches_scipys_labelling(seed, shape, share):
    same = np.random.default_rng(seed).random(shape) < share
    faces = sum(
        (index == 0) | (index == size - 1)
        for index, size in zip(np.indices(shape), shape, strict=True)
    )
    expected = ndimage.binary_propagation(same & (faces >= 2), mask=same)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fill, "fill_value", lambda pixels: np.array([True]))
        np.testing.assert_array_equal(find_fill(same[None]), expected)
