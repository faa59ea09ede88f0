"""The exact black around a subject that was cut out, such as a slice of a stripped brain.

It is a class, but it has no noise, shading or edges, so the subject is measured without it.
"""

from __future__ import annotations

import numpy as np

from fuzzyseg.image.features import Features
from fuzzyseg.image.noise import quantiles
from fuzzyseg.image.tiles import Tiles

_LEAST_SHARE = 0.1
_FEWEST_LEVELS = 16
_FAINT, _FAINT_SHARE = 0.15, 0.05
_SOLID = 0.85


def find_backdrop(tiles: Tiles, features: Features) -> float | None:
    """Return the feature value of a gray image's backdrop, or None if it has none."""
    if len(features.scale) > 1 or not tiles.fine_axes():
        return None
    places = tiles.spots(4096)
    values, beside = tiles.flat[0, places], tiles.beside(places, tiles.fine_axes()[0], 1)[0]
    black = values.min()
    is_black, subject = values == black, values[values > black] - black
    if min(is_black.mean(), 1 - is_black.mean()) < _LEAST_SHARE:
        return None
    bright = quantiles(subject, 0.9)[0]
    is_zero = abs(black + features.offset[0] * features.scale[0]) < 1e-4 * bright
    # A clipped background fades into its floor, and clipped noise leaves specks.
    is_cut = np.mean(subject < _FAINT * bright) < _FAINT_SHARE
    is_solid = np.mean(beside[~is_black] != black) > _SOLID
    is_scan = len(np.unique(subject)) >= _FEWEST_LEVELS
    return float(black) if is_zero and is_cut and is_solid and is_scan else None


def without_backdrop(tiles: Tiles, black: float) -> Tiles:
    """Return the tiles with their backdrop excluded."""
    return tiles.with_values(np.where(tiles.values == black, np.float32(np.nan), tiles.values))
