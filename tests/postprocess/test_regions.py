import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

from fuzzyseg import InputError
from fuzzyseg.postprocess import fill_holes, remove_islands
from soft_maps import assert_valid, labels_of, random_maps, soft

shapes = st.lists(st.integers(2, 11), min_size=2, max_size=3)


def region_sizes(labels):
    regions = label(labels, connectivity=1)
    return np.bincount(regions.ravel())[regions]


@given(shapes, st.integers(2, 5), st.integers(0, 9), st.integers(0, 99))
def test_no_island_is_left_that_could_join_a_region(shape, n_classes, min_size, seed):
    maps = random_maps(shape, n_classes, seed)
    before, original = labels_of(maps), maps.copy()
    cleaned = remove_islands(maps, min_size)
    large = (region_sizes(before) >= min_size) & (before > 0)
    reachable = ndimage.binary_propagation(large, mask=before > 0)
    assert_valid(cleaned, before > 0)
    assert (region_sizes(labels_of(cleaned))[reachable] >= min_size).all()
    np.testing.assert_array_equal(cleaned[:, large | ~reachable], maps[:, large | ~reachable])
    np.testing.assert_array_equal(maps, original)


@pytest.mark.parametrize(("shares", "label"), [([0.3, 0.1, 0.6], 1), ([0.1, 0.3, 0.6], 2)])
def test_an_island_between_two_regions_goes_to_its_next_best_class(shares, label):
    maps = soft(np.tile([1, 1, 1, 2, 2, 2], (5, 1)), 3)
    maps[:, 2, 2] = shares
    cleaned = remove_islands(maps, 2)
    assert cleaned[label - 1, 2, 2] == pytest.approx(0.75)
    assert cleaned[2, 2, 2] == 0


@pytest.mark.parametrize("shares", [[0.1, 0.3, 0.6], [0, 0, 1]])
def test_a_bright_speck_in_a_dark_area_turns_dark_not_gray(shares):
    maps = soft(np.ones((7, 7)), 3)
    maps[:, 2:5, 2:5] = np.reshape(shares, (3, 1, 1))
    assert (labels_of(remove_islands(maps, 10)) == 1).all()
    assert (labels_of(remove_islands(maps, 9)) == 3).sum() == 9


@given(shapes, st.integers(0, 99))
def test_filled_holes_are_scipys(shape, seed):
    maps = random_maps(shape, 2, seed)
    before, filled = labels_of(maps), fill_holes(maps, 1)
    assert_valid(filled, before > 0)
    expected = ndimage.binary_fill_holes(before == 1) & (before > 0)
    np.testing.assert_array_equal(labels_of(filled) == 1, expected)


@pytest.mark.parametrize("shape", [(6, 9), (1, 6, 9)])
def test_holes_above_the_size_limit_stay(shape):
    labels = np.full((6, 9), 2)
    labels[2, 2] = labels[2:4, 5:7] = 1
    maps = soft(labels.reshape(shape))
    left = [(labels_of(fill_holes(maps, 2, size)) == 1).sum() for size in (3, 4, None)]
    assert left == [4, 0, 0]


def test_misplaced_axes_and_classes_are_refused():
    maps = soft(np.ones((5, 6)), 3)
    with pytest.raises(InputError, match="class axis first"):
        remove_islands(np.moveaxis(maps, 0, -1), 3)
    with pytest.raises(InputError, match="class axis first"):
        remove_islands(np.ones((5, 6)), 3)
    with pytest.raises(InputError, match="from 1 to 3"):
        fill_holes(maps, 4)
