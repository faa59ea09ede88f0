"""Remove islands and fill holes. Regions are connected through faces, not corners."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import kernel
from fuzzyseg.image.components import Components
from fuzzyseg.image.lattice import Lattice
from fuzzyseg.image.memberships import top_class
from fuzzyseg.postprocess.inputs import as_memberships
from fuzzyseg.postprocess.steps import check_class, check_count

# Memberships are ranked to this precision, which makes the queue linear in time.
_LEVELS = 1024


def remove_islands(memberships: ArrayLike, min_size: int) -> Array:
    """Give the pixels of regions smaller than `min_size` pixels to their next-best class.

    The next-best class is the best one that a pixel can join: the larger regions grow into the
    islands, highest membership first. So no new island appears, and a bright speck in a dark area
    turns dark, not gray. An island that the mask cuts off from every larger region stays.
    """
    maps = as_memberships(memberships)
    check_count("min_size", min_size, 0)
    labels = top_class(maps)
    regions = Components(labels)
    pixels = regions.pixels((regions.sizes() < min_size) & (regions.values > 0))

    lattice = Lattice(labels.shape)
    state = np.zeros(lattice.size, np.int32)
    lattice.view(state)[...] = labels
    lattice.view(state)[np.unravel_index(pixels, labels.shape)] = ~np.arange(
        len(pixels), dtype=np.int32
    )
    faces = lattice.offsets[0, np.abs(lattice.moves).sum(axis=1) == 1]
    preference = maps.reshape(len(maps), -1).take(pixels, axis=1)
    joined = np.zeros(len(pixels), np.int32)
    # A pixel is queued again only for a better class, offered by another neighbour.
    queue = np.empty((len(pixels) * min(len(maps), len(faces)), 2), np.int32)
    ends = np.full((_LEVELS + 1, 2), -1, np.int32)
    _grow(state, np.flatnonzero(state < 0), faces, preference, joined, queue, ends)
    return _reassign(maps, pixels[joined > 0], joined[joined > 0])


def fill_holes(memberships: ArrayLike, label: int, max_size: int | None = None) -> Array:
    """Give the pixels that class `label` encloses to that class.

    Holes of more than `max_size` pixels stay, and excluded pixels stay excluded.
    """
    maps = as_memberships(memberships)
    check_class("label", label, len(maps))
    if max_size is not None:
        check_count("max_size", max_size, 1)
    labels = top_class(maps)
    pixels = find_holes(labels == label, max_size)
    pixels = pixels[labels.ravel()[pixels] > 0]
    return _reassign(maps, pixels, np.full(len(pixels), label))


def find_holes(shape: Array, max_size: int | None = None) -> Array:
    """Return the flat indices of the regions outside `shape` that do not reach the border."""
    regions = Components(shape)
    is_small = regions.sizes() <= (max_size or np.inf)
    return regions.pixels(~regions.values & is_small & ~regions.reach_border())


def _reassign(maps: Array, pixels: Array, labels: Array) -> Array:
    """Rule out, at each flat index, the classes that beat or tie its new one, and renormalise."""
    cleaned = maps.copy()
    flat = cleaned.reshape(len(maps), -1)
    shares = flat.take(pixels, axis=1)
    winners = (labels - 1, np.arange(len(pixels)))
    kept = shares[winners]
    # Near-ties go too: the division below could round them into ties.
    shares *= shares < kept * np.float32(1 - 1e-6)
    shares[winners] = np.where(kept > 0, kept, 1)
    flat[:, pixels] = shares / shares.sum(axis=0)
    return cleaned


@kernel
def _grow(
    state: Array,
    places: Array,
    faces: Array,
    preference: Array,
    joined: Array,
    queue: Array,
    ends: Array,
) -> None:
    """Grow the classes (`state` > 0) into the island pixels, highest `preference` first.

    Island pixel i lies at `places[i]`, where `state` is ~i, and its new class goes to `joined[i]`.
    `queue` holds linked entries (pixel, next entry), and `ends` each level's first and last entry.
    """
    used, level, scanned = 0, 0, 0
    while True:
        settling = scanned == len(places)
        if settling:
            while level >= 0 and ends[level, 0] < 0:
                level -= 1
            if level < 0:
                return
            entry = ends[level, 0]
            pixel, ends[level, 0] = int(queue[entry, 0]), queue[entry, 1]
            if state[places[pixel]] > 0:
                continue
            state[places[pixel]] = joined[pixel]
        else:
            pixel = scanned
            scanned += 1
        for offset in faces:
            # At first each island pixel hears its neighbours; once settled, it calls on them.
            here, there = state[places[pixel]], state[places[pixel] + offset]
            label, target = (here, ~there) if settling else (there, ~here)
            if label <= 0 or target < 0:
                continue
            share = preference[label - 1, target]
            if joined[target] > 0 and not share > preference[joined[target] - 1, target]:
                continue
            joined[target] = label
            rank = int(share * _LEVELS) if 0 <= share <= 1 else _LEVELS
            queue[used, 0], queue[used, 1] = target, -1
            if ends[rank, 0] < 0:
                ends[rank, 0] = used
            else:
                queue[ends[rank, 1], 1] = used
            ends[rank, 1] = used
            level = rank if rank > level else level
            used += 1
