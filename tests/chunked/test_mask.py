import dask.array as da
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fuzzyseg.chunked.fill import unless_joined_to_edges
from fuzzyseg.chunked.grid import Grid
from fuzzyseg.chunked.mask import PackedMask, find_ranks
from fuzzyseg.image.fill import joined_to_edges
from fuzzyseg.image.scene import Scene

sides = st.tuples(*[st.integers(2, 9)] * 3)
shares = st.sampled_from([0.1, 0.3, 0.5, 0.95])


def random_mask(shape, block, share):
    mask = np.random.default_rng(sum(shape)).random(shape) < share
    mask[1, 1, 1] = True
    grid = Grid.regular(shape, block)
    return mask, PackedMask.build(grid, lambda index: mask[grid.box(index)])


def whole(packed):
    return packed.read(tuple(slice(0, length) for length in packed.shape))


@given(sides, sides, shares)
def test_fill_is_followed_across_blocks(shape, block, share):
    mask, packed = random_mask(shape, np.subtract(block, 1), share)
    assert np.array_equal(~whole(unless_joined_to_edges(packed)), joined_to_edges(mask.copy()))


@given(sides, sides, shares)
def test_a_packed_mask_answers_as_the_array_does(shape, block, share):
    mask, packed = random_mask(shape, block, share)
    box = Scene(mask[None], mask).bounds()
    assert packed.bounds == box
    assert np.array_equal(whole(packed.cropped(box)), mask[box])
    assert np.array_equal(packed[*np.indices(shape)], mask)
    assert np.array_equal(np.argwhere(packed), np.argwhere(mask))


@given(sides, sides, sides, shares)
def test_ranks_lead_to_the_same_pixels_in_any_blocks(shape, block, other_block, share):
    mask, packed = random_mask(shape, block, share)
    names, grid = np.arange(mask.size).reshape(shape), Grid.regular(shape, other_block)
    found = np.full(mask.sum(), -1)
    for index, (places, ranks) in find_ranks(packed, grid, np.arange(mask.sum())).items():
        found[places] = names[grid.box(index)][mask[grid.box(index)]][ranks]
    assert np.array_equal(found, names[mask])


def test_empty_chunks_do_no_harm():
    mask = np.eye(6, dtype=bool)
    assert np.array_equal(whole(PackedMask.of(da.from_array(mask, ((2, 0, 4), 3)))), mask)
