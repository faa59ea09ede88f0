"""All that the default method decides about an image, and how that labels any block of it."""

from __future__ import annotations

import math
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
from fuzzyseg.methods.problem import Assignment

# The share of a class's pure points that have another class three pixels ahead: in large regions,
# and in structure as fine as a brain's cortex.
_COARSE, _FINE = 0.09, 0.14
_PULL = 16.0
# The passes and the radius of the vote. A volume's window is full enough at a smaller radius.
_VOTE_2D, _VOTE_3D = (4, 3), (2, 2)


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

    def apply(self, scene: Scene, origin: tuple[int, ...]) -> Assignment:
        """Label a block of the image, whose first pixel is at `origin`."""
        box = scene.bounds()
        part, partition = scene.cropped(box), self.partition
        corner = tuple(int(start + side.start) for start, side in zip(origin, box, strict=True))
        raw, smooth = self.restoration.apply(part, corner)
        first = partition.nearest(smooth.flat)
        final = self.edges.apply(first.reshape(smooth.shape), raw, smooth).reshape(part.shape)
        labels = final if part.shape == scene.shape else np.zeros(scene.shape, final.dtype)
        labels[box] = final
        moved = np.flatnonzero(final.ravel() != first)
        targets, values, mask = final.ravel()[moved], smooth.flat, part.mask
        layout = Layout(scene.shape, scene.mask)

        def memberships() -> Array:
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
    centres, impulses = partition.centres, restoration.impulses
    labels = partition.nearest(points.values)[points.is_pure]
    pull = _PULL * _coarseness(partition, labels, points.ahead[..., points.is_pure])
    gaps = np.square(nearest_gaps(centres))
    # Neighbours share coarse noise, so each of them says less.
    variances = _scatter(points.raw[:, points.is_pure], labels, centres)
    variances *= restoration.noise.grain / WHITE_GRAIN
    variances += (0.01 if impulses else 0.001) * gaps
    is_doubtful = pull > 0 and (impulses > 0 or (gaps < 6 * pull * variances).any())
    passes, radius = _VOTE_3D if points.ahead.shape[1] == 3 else _VOTE_2D
    return EdgeRule(
        *(np.ascontiguousarray(centres), partition.handicaps(), variances),
        mends_rims=is_plain and pull > 0 and len(centres) > 2,
        passes=passes if is_doubtful else 0,
        radius=radius,
        pull=pull,
        ceiling=math.log(6 / impulses) if impulses else math.inf,
    )


def _coarseness(partition: Partition, labels: Array, ahead: Array) -> float:
    """Return 1 if all the main classes form large regions, down to 0 if one is finely divided."""
    count = len(partition.centres)
    if count < 2 or not ahead.size or not nearest_gaps(partition.centres).all():
        return 0.0
    others = partition.nearest(ahead.reshape(len(ahead), -1)).reshape(-1, len(labels))
    pairs = np.bincount(labels, (others > 0).sum(axis=0))
    changes = np.bincount(labels, ((others != labels) & (others > 0)).sum(axis=0))
    is_main = pairs >= min(0.2 * pairs.sum(), pairs.max())
    return float(
        np.interp((changes / np.maximum(pairs, 1))[is_main].max(), (_COARSE, _FINE), (1, 0))
    )


def _scatter(values: Array, labels: Array, centres: Array) -> Array:
    """Return each class's variance, of noise or texture, along any one direction."""
    squares = np.square(values - centres[labels - 1].T).sum(axis=0) / math.sqrt(len(values))
    sums, sizes = (np.bincount(labels, each, len(centres) + 1)[1:] for each in (squares, None))
    return np.asarray((sums + squares.sum() / max(len(labels), 1)) / (sizes + 1))
