import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from skimage.measure import label

from fuzzyseg.metrics import adjusted_rand, object_f1
from fuzzyseg.postprocess import split_objects
from soft_maps import labels_of, random_maps, soft


def balls(shape, centres, radii, spacing=1):
    """Number overlapping balls, which meet at the plane through their crossing."""
    points = np.moveaxis(np.indices(shape), 0, -1) * spacing
    power = [np.square(points - c).sum(-1) - r**2 for c, r in zip(centres, radii, strict=True)]
    return (np.argmin(power, axis=0) + 1) * (np.min(power, axis=0) < 0)


def test_touching_discs_of_very_different_sizes_are_split():
    centres = [(50, 45), (50, 115), (110, 20), (110, 29), (50, 160)]
    truth = balls((120, 180), centres, [40, 40, 5, 5, 7])
    assert object_f1(split_objects(soft(1 + (truth > 0))), truth, iou=0.85) == 1


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("colour", [[100], [-100], [1e-3, 0, -40]])
def test_a_dim_seam_splits_what_has_no_neck_and_a_dim_spot_does_not(ndim, colour):
    inside = balls((40,) * ndim, [(20,) * ndim], [15]) > 0
    spot = balls((40,) * ndim, [(20,) * ndim], [4]) > 0
    seam = np.broadcast_to(abs(np.arange(40) - 19.5) < 1, inside.shape)
    for dim, count in ((seam, 2), (spot, 1)):
        image = 500 + np.multiply.outer(inside * (1 - 0.4 * dim), colour)
        objects = split_objects(soft(1 + inside), image=image)
        np.testing.assert_array_equal(objects > 0, inside)
        np.testing.assert_allclose(
            np.bincount(objects[inside])[1:], [inside.sum() / count] * count, rtol=0.1
        )


@given(st.floats(0, 0.4), st.integers(0, 99))
def test_noise_in_the_image_makes_no_seam(noise, seed):
    y, x = np.mgrid[-20:20, -45:45]
    inside = np.hypot(x / 3, y) < 12
    image = inside + np.random.default_rng(seed).normal(0, noise, inside.shape)
    assert split_objects(soft(1 + inside), image=image).max() == 1


def test_spacing_finds_the_neck_between_thick_slices():
    spacing = (3, 1, 1)
    truth = balls((16, 28, 28), [(13, 14, 14), (32, 14, 14)], [11, 11], spacing)
    maps = soft(1 + (truth > 0))
    assert object_f1(split_objects(maps, spacing=spacing), truth, iou=0.9) == 1
    assert split_objects(maps).max() == 1


@given(st.floats(0, np.pi), st.floats(3, 12), st.floats(1, 4))
@example(1.46, 4.34, 1)
def test_ellipses_and_rods_stay_whole(angle, radius, stretch):
    y, x = np.mgrid[-50:50, -50:50] + 0.3
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    for length in (along / stretch, np.maximum(abs(along) - 30, 0)):
        assert split_objects(soft(1 + (np.hypot(length, across) < radius))).max() == 1


@pytest.mark.parametrize("value", [0, 1])
def test_a_pinhole_or_dead_pixel_cuts_nothing(value):
    labels = 1 + balls((40, 40), [(20, 20)], [15])
    labels[20, 20] = labels[14, 25] = value
    np.testing.assert_array_equal(split_objects(soft(labels)), labels == 2)


@given(st.lists(st.integers(1, 12), min_size=2, max_size=3), st.integers(0, 99))
def test_objects_cover_the_class_and_neck_0_gives_its_components(shape, seed):
    maps = random_maps(shape, 3, seed)
    inside, objects = labels_of(maps) == 1, split_objects(maps, 1, min_size=1)
    np.testing.assert_array_equal(objects > 0, inside)
    assert len(np.unique(objects[inside])) == objects.max() == label(objects).max()
    assert adjusted_rand(split_objects(maps, 1, neck=0, min_size=1), label(inside)) == 1


def test_small_parts_join_a_neighbour_or_go():
    truth = balls((40, 60), [(20, 15), (20, 32), (8, 50)], [12, 6, 4])
    maps = soft(1 + (truth > 0))
    assert split_objects(maps).max() == 3
    np.testing.assert_array_equal(split_objects(maps, min_size=150), (truth == 1) | (truth == 2))


def test_specks_are_no_objects_unless_all_objects_are_that_small():
    labels = np.ones((40, 60))
    labels[2:4, 2:4] = labels[6:8, 2:4] = labels[30:34, 2:6] = 2
    assert split_objects(soft(labels)).max() == 3
    labels[5:35, 20:50] = 2
    assert split_objects(soft(labels)).max() == 2
    assert split_objects(soft(labels), min_size=1).max() == 4


def test_an_empty_and_a_full_class():
    maps = soft(np.ones((5, 6)))
    assert not split_objects(maps, 2).any()
    assert (split_objects(maps, 1) == 1).all()


def test_more_objects_than_16_bits_hold():
    labels = np.ones((520, 520))
    labels[::2, ::2] = 2
    assert split_objects(soft(labels)).max() == 260**2
