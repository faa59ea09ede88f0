"""`image.fill.find_fill` for a volume in blocks: components are joined across the blocks' faces."""

from __future__ import annotations

from itertools import combinations, product

import dask.array as da
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Index
from fuzzyseg.chunked.mask import PackedMask
from fuzzyseg.image.components import Components
from fuzzyseg.image.fill import fill_value

# A component's name is its block's number, then its own within the block.
_OWN_BITS = 32
_NOT_FILL, _OUTSIDE = -1, -2
_ENDS = (0, -1)


def outside_fill(volume: da.Array) -> PackedMask | None:
    """Return where a (channels, z, y, x) volume holds data, or None if it has no fill."""
    value = fill_value(volume)
    if value is None:
        return None
    same = PackedMask.of((volume == value[:, None, None, None]).all(axis=0))
    return unless_joined_to_edges(same)


def unless_joined_to_edges(same: PackedMask) -> PackedMask:
    """Return False where `same` holds and is joined, face to face, to an edge of the volume."""
    outside = _outside_components(same)

    def data(index: Index) -> Array:
        block = np.ascontiguousarray(same.block(index))
        if not same.blocks[index].n_true:
            return ~block
        starts, names = _named_runs(same, index, block)
        is_fill = outside[outside.searchsorted(names) % len(outside)] == names
        return np.repeat(~is_fill, np.diff(starts)).reshape(block.shape)

    return PackedMask.build(same.grid, data)


def _outside_components(same: PackedMask) -> Array:
    """Return the sorted names of the components that lead to an edge."""
    links = [np.array([[_OUTSIDE], [_OUTSIDE]])]
    waiting: dict[tuple[Index, int], Array] = {}  # Far faces, by the block that lies beyond.
    last = np.subtract(same.grid.counts, 1)
    for index in same.grid:
        facing = [waiting.pop((index, axis), None) for axis in range(3)]
        if not same.blocks[index].n_true:
            continue
        faces = _faces(same, index)
        for axis, face in enumerate(facing):
            if face is not None:
                links.append(_links(face, faces[axis, 0]))
            if index[axis] < last[axis]:
                beyond = (*index[:axis], index[axis] + 1, *index[axis + 1 :])
                waiting[beyond, axis] = faces[axis, -1]
        outer = [(a, end) for a, end in faces if index[a] == (last[a] if end else 0)]
        for (axis, end), (other, other_end) in combinations(outer, 2):
            if axis < other:
                edge = faces[axis, end].take(other_end, other - 1)
                links.append(_links(edge, np.full_like(edge, _OUTSIDE)))
    names, nodes = np.unique(np.concatenate(links, axis=1).ravel(), return_inverse=True)
    first, second = nodes.reshape(2, -1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(names),) * 2)
    parts = connected_components(graph, directed=False)[1]
    return np.asarray(names[parts == parts[0]])


def _named_runs(same: PackedMask, index: Index, block: Array) -> tuple[Array, Array]:
    runs = Components(block)
    number = int(np.ravel_multi_index(index, same.grid.counts))
    return runs.bounds, np.where(runs.values, (number << _OWN_BITS) + runs.roots, _NOT_FILL)


def _faces(same: PackedMask, index: Index) -> dict[tuple[int, int], Array]:
    """Return the component of each voxel on a block's six faces, by axis and end."""
    block = np.ascontiguousarray(same.block(index))
    starts, names = _named_runs(same, index, block)
    faces = {}
    for axis, end in product(range(3), _ENDS):
        along = [np.arange(length) for length in block.shape]
        along[axis] = along[axis][[end]]
        places = np.ravel_multi_index(np.ix_(*along), block.shape).squeeze(axis)
        faces[axis, end] = names[starts.searchsorted(places, "right") - 1]
    return faces


def _links(first: Array, second: Array) -> Array:
    """Return the distinct (2, n) pairs of components that lie against each other."""
    pairs = np.array([first.ravel(), second.ravel()])
    pairs = pairs[:, (pairs != _NOT_FILL).all(axis=0)]
    is_new = np.diff(pairs, prepend=_NOT_FILL).any(axis=0)  # Most repeat the one before.
    return np.unique(pairs[:, is_new], axis=1)
