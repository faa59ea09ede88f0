"""All that the default method decides about an image, and how that labels any block of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.edges import EdgeRule
from fuzzyseg.auto.partition import Partition
from fuzzyseg.auto.points import Points
from fuzzyseg.auto.restoration import Restoration
from fuzzyseg.auto.separation import nearest_gaps
from fuzzyseg.image.layout import Layout
from fuzzyseg.image.noise import WHITE_GRAIN
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.tiles import Tiles
from fuzzyseg.methods.problem import Assignment

# The share of a class's pure points that have another class three pixels ahead: in large regions,
# and in structure as fine as a brain's cortex.
_COARSE, _FINE = 0.1, 0.14
_MAIN_SHARE = 0.06
_PULL, _NEAR_PULL = 16.0, 5.0
# The passes and the radius of the vote. A volume's window is full enough at a smaller radius.
_VOTE_2D, _VOTE_3D, _TEXTURE_VOTE, _NEAR_VOTE = (4, 3), (1, 2), (2, 2), (2, 1)


@dataclass(frozen=True, eq=False)
class Decision:
    """Small and picklable. With `halo` pixels around it, a block is labelled as in the whole."""

    restoration: Restoration
    partition: Partition
    edges: EdgeRule
    m: float

    @property
    def halo(self) -> int:
        return self.restoration.reach + self.edges.reach

    def apply(
        self, scene: Scene, origin: tuple[int, ...], smoothed: Sequence[Tiles] = ()
    ) -> Assignment:
        """Label a block of the image, whose first pixel is at `origin`.

        `smoothed` may hand over the block before and after smoothing, if that has been done.
        """
        box = scene.bounds()
        part, partition = scene.cropped(box), self.partition
        corner = tuple(int(start + side.start) for start, side in zip(origin, box, strict=True))
        if smoothed:
            raw, smooth = self.restoration.finish(part, corner, *smoothed)
        else:
            raw, smooth = self.restoration.apply(part, corner)
        first = partition.nearest(smooth.flat)
        final = self.edges.apply(first.reshape(smooth.shape), raw, smooth).reshape(part.shape)
        labels = final if part.shape == scene.shape else np.zeros(scene.shape, final.dtype)
        labels[box] = final
        moved = np.flatnonzero(final.ravel() != first)
        targets, restored, mask = final.ravel()[moved], smooth.flat, part.mask
        layout = Layout(scene.shape, scene.mask)

        def memberships() -> Array:
            values = np.asarray(restored)  # They may lie on a card.
            if mask is None:
                return layout.to_grid(partition.memberships(values, moved, targets, self.m))
            rows = np.searchsorted(np.flatnonzero(mask), moved) if len(moved) else moved
            inside = values.compress(mask.ravel(), axis=1)
            return layout.to_grid(partition.memberships(inside, rows, targets, self.m))

        shading = self.restoration.shading
        return Assignment(labels, memberships, shading.maps(scene, origin) if shading else {})


def choose_edges(
    restoration: Restoration, partition: Partition, points: Points, is_plain: bool
) -> EdgeRule:
    """Let neighbours weigh in as far as regions are large and single pixels are unreliable."""
    centres, impulses, is_pure = partition.centres, restoration.impulses, points.is_pure
    labels = partition.nearest(points.values)
    coarseness = _coarseness(partition, labels, points)
    pull = _PULL * coarseness
    passes, radius = _VOTE_3D if points.ahead.shape[1] == 3 else _VOTE_2D
    # Fine structure has a say only if its edges are sharp, and then only from next door.
    if (
        pull < _NEAR_PULL
        and points.ahead.size
        and (impulses or (is_plain and not points.cloud.is_busy))
    ):
        pull, (passes, radius) = _NEAR_PULL, _NEAR_VOTE
    pull *= restoration.strength * (len(centres) > 1 and nearest_gaps(centres).all())
    gaps = np.square(nearest_gaps(centres))
    raw, smooth = (values.compress(is_pure, axis=1) for values in (points.raw, points.values))
    noise = _variances(raw - smooth, labels[is_pure], len(centres))
    texture = _variances(raw - centres[labels[is_pure] - 1].T, labels[is_pure], len(centres))
    # Neighbours share coarse noise, so each of them says less.
    noise *= math.sqrt(restoration.noise.grain / WHITE_GRAIN)
    # Texture alone never lets the neighbours overrule a pixel that is at its centre.
    variances = np.maximum(noise, np.minimum(texture, gaps / (2 * _PULL)))
    variances += (0.01 if impulses else 0.001) * gaps
    is_doubtful = pull > 0 and (impulses > 0 or (gaps < 6 * pull * variances).any())
    if radius > 2 and not impulses and not is_plain and (noise < gaps / (4 * _PULL)).all():
        passes, radius = _TEXTURE_VOTE
    return EdgeRule(
        centres=np.ascontiguousarray(centres),
        handicaps=partition.handicaps(),
        variances=variances,
        mends_rims=bool(is_plain and coarseness * pull > 0 and len(centres) > 2),
        passes=passes if is_doubtful else 0,
        radius=radius,
        pull=float(pull),
        ceiling=math.log(6 / impulses) if impulses else math.inf,
    )


def _coarseness(partition: Partition, labels: Array, points: Points) -> float:
    """Return 1 if all the main classes form large regions, down to 0 if one is finely divided."""
    ahead = points.ahead
    if len(partition.centres) < 2 or not ahead.size:
        return 0.0
    others = partition.nearest(ahead.reshape(len(ahead), -1)).reshape(-1, len(labels))
    counted = (others > 0) & points.is_pure
    pairs = np.bincount(labels, counted.sum(axis=0))
    changes = np.bincount(labels, (counted & (others != labels)).sum(axis=0))
    sizes = np.bincount(labels)
    borders = (changes / np.maximum(pairs, 1))[sizes >= min(_MAIN_SHARE * len(labels), sizes.max())]
    return float(np.interp(borders.max(), (_COARSE, _FINE), (1, 0)))


def _variances(errors: Array, labels: Array, count: int) -> Array:
    """Return each class's mean square of (channels, n) errors, along a typical direction."""
    squares = np.einsum("jn,jn->n", errors, errors) / math.sqrt(len(errors))
    sums, sizes = (np.bincount(labels, each, count + 1)[1:] for each in (squares, None))
    return np.asarray((sums + squares.sum() / max(len(labels), 1)) / (sizes + 1))
