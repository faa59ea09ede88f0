"""Opening and closing by reconstruction (Vincent 1993), with masks, in 2-D and 3-D.

scikit-image's `reconstruction` sorts all pixels, which alone takes longer than a whole fit.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.lanes import LANES, bank, get, load, put, store, where
from fuzzyseg.engine.threads import thread_map
from fuzzyseg.image.lattice import Lattice

_OUTSIDE = np.float32(-np.inf)
# Scans are cheap per pixel, and a queue only per change: switch when this share still changes.
_QUEUE_SHARE = 0.02
_MAX_SCANS = 16


def open_then_close(planes: Array, mask: Array | None, reach: Sequence[int]) -> Array:
    """Flatten the bright, then the dark, details that a window does not fit into.

    `planes` is (k, *spatial). The result is float32, and 0 outside the mask.
    """
    lattice = Lattice(planes.shape[1:], reach)
    window = lattice.offsets[0]
    touching = window[np.abs(lattice.moves).max(axis=1, initial=0) == 1]
    starts = lattice.blocks(mask)

    def simplify(plane: Array) -> Array:
        values = lattice.flatten(plane[None], -np.inf, mask)
        inside, marker = values > _OUTSIDE, np.full_like(values, _OUTSIDE)
        for _ in ("open", "open the negative"):
            _erode(values, window, starts, marker)
            _reconstruct(marker, values, touching, starts)
            np.negative(marker, out=values, where=inside)
        return lattice.to_grid(np.where(inside, values, 0)[0])

    return np.array(thread_map(simplify, planes))


def _reconstruct(marker: Array, limit: Array, offsets: Array, starts: Array) -> None:
    """Dilate `marker` under `limit`, in place, until nothing changes."""
    rose = np.zeros(marker.shape, np.uint8)
    for scan in range(_MAX_SCANS):
        _scan(marker, limit, offsets, starts, 1 in offsets, scan % 2 == 1, bank(1), rose)
        if np.count_nonzero(rose) < _QUEUE_SHARE * len(starts) * LANES:
            break
    # Only a pixel that rose in the last scan can still raise another.
    is_queued = rose[0].view(bool)
    sources = np.flatnonzero(is_queued)
    queue = np.empty(len(starts) * LANES + 1, np.int64)
    queue[: len(sources)] = sources
    _flood(marker[0], limit[0], offsets, queue, len(sources), is_queued)


@kernel
def _erode(values: Array, offsets: Array, starts: Array, out: Array) -> None:
    for at in starts:
        least = load(values, 0, at)
        for offset in offsets:
            value = load(values, 0, at + offset)
            least = where(value > _OUTSIDE, min(value, least), least)
        store(out, 0, at, least)


@kernel
def _scan(
    marker: Array,
    limit: Array,
    offsets: Array,
    starts: Array,
    along_rows: bool,
    backward: bool,
    line: Array,
    rose: Array,
) -> None:
    """Dilate each block in turn, then carry its values along the row in the scan's direction."""
    for block in range(len(starts)):
        at = starts[len(starts) - 1 - block if backward else block]
        highest = before = load(marker, 0, at)
        for offset in offsets:
            highest = max(highest, load(marker, 0, at + offset))
        put(line, 0, min(highest, load(limit, 0, at)))
        last = _OUTSIDE
        for step in range(LANES if along_rows else 0):
            i = LANES - 1 - step if backward else step
            value, ceiling = line[0, i], limit[0, np.uint64(at + i)]
            last = last if last < ceiling else ceiling
            line[0, i] = last = last if last > value else value
        store(marker, 0, at, get(line, 0))
        store(rose, 0, at, where(get(line, 0) > before, 1, 0))


@kernel
def _flood(
    marker: Array, limit: Array, offsets: Array, queue: Array, count: int, is_queued: Array
) -> None:
    """Spread from the first `count` pixels of the circular `queue` until it is empty."""
    head, tail = 0, count
    while head != tail:
        place = queue[head]
        head = head + 1 if head + 1 < len(queue) else 0
        is_queued[place], value = False, marker[place]
        for offset in offsets:
            near = np.uint64(place + offset)
            reach = value if value < limit[near] else limit[near]
            if marker[near] < reach:
                marker[near] = reach
                if not is_queued[near]:
                    is_queued[near], queue[tail] = True, near
                    tail = tail + 1 if tail + 1 < len(queue) else 0
