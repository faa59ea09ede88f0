"""A picture's dominant colours."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, fit
from fuzzyseg.engine.rows import Rows
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import name_of
from fuzzyseg.image.features import Features
from fuzzyseg.image.intake import as_image
from fuzzyseg.image.layout import Layout, count_codes
from fuzzyseg.image.masking import as_scenes
from fuzzyseg.image.scene import Scene, spread_indices

MAX_COLOURS = 64
# At m = 2 every centre leans towards the picture's mean colour.
_M = 1.5
_SAMPLE = 1 << 16
_BLOCK = 1 << 22


@dataclass(frozen=True, eq=False)
class Palette:
    """8-bit sRGB colours, (c, 3), and the share of the pixels nearest to each, largest first."""

    colours: Array
    shares: Array

    def hex(self) -> list[str]:
        """Return the colours as "#rrggbb"."""
        return [f"#{colour.tobytes().hex()}" for colour in self.colours]


def dominant_colours(image: Any, n_colours: int = 5, *, medoids: bool = False) -> Palette:
    """Cluster a picture's pixels in Lab, leaving out transparent ones.

    With `medoids`, each colour is that of some pixel. A picture with fewer colours gives those.
    """
    if not 1 <= n_colours <= MAX_COLOURS:
        raise InputError(f"a palette has 1 to {MAX_COLOURS} colours, not {n_colours}")
    scene = _as_picture(image)
    features, pixels = (
        Features.fit(scene, "lab"),
        Layout(scene.shape, scene.mask).gather(scene.pixels),
    )
    count = scene.count_distinct(n_colours)
    sample = pixels[:, spread_indices(pixels.shape[1], _SAMPLE)]
    sample, weights = np.unique(sample, axis=1, return_counts=True)
    if len(weights) < count:  # The sample has missed some of only a few colours.
        sample, weights = np.unique(pixels, axis=1, return_counts=True)
    rows, options = Rows(features.apply(sample), weights), FitOptions(count, _M)
    if medoids:
        centres = rows.values[:, _medoids(rows, options)].T.astype(np.float64)
    else:
        centres = fit(rows, options).centres
    blocks = (pixels[:, start : start + _BLOCK] for start in range(0, pixels.shape[1], _BLOCK))
    counts = sum(count_codes(Rows(features.apply(part)).labels(centres), 256) for part in blocks)
    shares = np.asarray(counts)[1 : count + 1] / pixels.shape[1]
    colours = np.rint(features.to_input(centres) * (255 / (scene.white or 1))).clip(0, 255)
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return Palette(colours.astype(np.uint8)[order], shares[order])


def _as_picture(source: Any) -> Scene:
    image = as_image(source)
    scene, *later = as_scenes(image, "auto")[0]
    is_gray = len(scene.pixels) == 1 and image.data.dtype in (np.uint8, np.uint16)
    if later or len(scene.shape) > 2 or not (scene.white or is_gray):
        raise InputError(
            f"{name_of(image)} is not one RGB or gray picture, so it has no palette; "
            "`fuzzyseg segment` finds its classes"
        )
    if not is_gray:
        return scene
    pixels = np.broadcast_to(scene.pixels, (3, *scene.shape))
    return replace(scene, pixels=pixels, white=float(np.iinfo(image.data.dtype).max))


def _medoids(rows: Rows, options: FitOptions) -> Array:
    from scipy.spatial.distance import cdist

    from fuzzyseg.engine.variants.medoids import fit_medoids

    colours = rows.values.T.astype(np.float64, order="C")

    def costs(candidates: Array, samples: Array | None) -> Array:
        return cdist(colours[candidates], colours if samples is None else colours[samples])

    return fit_medoids(costs, rows.each_weight(), options).centres
