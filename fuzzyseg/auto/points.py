"""The points on which classes are fitted: restored values, each with its neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.classes import Cloud
from fuzzyseg.auto.restoration import Restoration
from fuzzyseg.image.denoise import noise_left
from fuzzyseg.image.noise import quantiles
from fuzzyseg.image.tiles import Tiles

_BUSY = 0.2  # The share of points on slopes from which an image has structure nearly everywhere.
_LOOK_AHEAD = 3
_POINTS_2D, _POINTS_3D = 1 << 14, 1 << 16


@dataclass(frozen=True, eq=False)
class Points:
    """(channels, n) values after and before smoothing, and the smoothed ones a few steps ahead.

    `ahead` is (channels, axes, n). `is_pure` marks the points that are on no slope and no spike.
    The `cloud` holds those, if there are enough of them.
    """

    values: Array
    raw: Array
    ahead: Array
    is_pure: Array
    cloud: Cloud

    @classmethod
    def pick(cls, chosen: Restoration, raw: Tiles, smooth: Tiles, every: bool = False) -> Points:
        """Take some points, or `every` one, from the sampled tiles."""
        count = _POINTS_2D if smooth.shape[0] == 1 else _POINTS_3D
        count = smooth.flat.shape[1] if every else count
        axes = [axis for axis in smooth.fine_axes() if smooth.shape[axis] > 2 * _LOOK_AHEAD]
        # At a tile's own rim a slope would go unseen.
        margin = np.isin(np.arange(3), axes) * (len(smooth.origins) > 1 and not every)
        places = smooth.spots(count, margin, margin)
        places = places if len(places) else smooth.spots(count)
        beside = [
            smooth.beside(places, axis, step) for step in (1, -1, _LOOK_AHEAD) for axis in axes
        ]
        around = np.stack([*beside, smooth.flat[:, places], raw.flat[:, places]], axis=1)
        if chosen.shading:
            chosen.shading.remove_at(around, smooth.positions(places))
        values = around[:, -2]
        after, before, ahead = np.split(around[:, :-2], 3, axis=1)
        left = noise_left(chosen.noise.grain, smooth.spacing, chosen.levels)
        is_pure = _is_pure(values, after, before, chosen, left)
        share = float(is_pure.mean())
        pure = values.compress(is_pure, axis=1) if share > 0.1 else values
        cloud = Cloud(pure, chosen.noise, left, share < 1 - _BUSY, chosen.is_blank, chosen.backdrop)
        return cls(values, around[:, -1], ahead, is_pure, cloud)


def _is_pure(values: Array, ahead: Array, behind: Array, chosen: Restoration, left: float) -> Array:
    """A point is on a slope if its neighbours on an axis lie well to either side of it."""
    span = max(np.ptp(quantiles(channel[:4096], 0.002, 0.998)) for channel in values)
    sigma = chosen.noise.at(values[0]).astype(np.float32)
    up, down = ahead - values[:, None], values[:, None] - behind
    least = np.minimum(np.einsum("jan,jan->an", up, up), np.einsum("jan,jan->an", down, down))
    steep = least > np.square(np.maximum(1.5 * left * sigma, 0.02 * span))
    on_slope = (steep & (np.einsum("jan,jan->an", up, down) > 0)).any(axis=0)
    if not chosen.noise.sigma or not len(least):
        return np.asarray(~on_slope)
    return np.asarray(~on_slope & ~(least > np.square(4 * sigma)).all(axis=0))
