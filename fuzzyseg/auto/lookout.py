"""Find the pixels that no class explains, which a sample can miss if they are few."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.features import Features
from fuzzyseg.image.scene import Scene

_SLABS = 16

Sighting = tuple[int, float, tuple[int, ...]]  # A slab, a distance, and a place in the image.


@dataclass(frozen=True, eq=False)
class Lookout:
    """Seeks the pixel farthest from all centres in each slab of an image of that `length`."""

    features: Features
    centres: Array
    least_distance: float
    length: int

    def scan(self, scene: Scene, origin: tuple[int, ...]) -> list[Sighting]:
        """Return the sightings in one block of the image."""
        cuts = np.clip(np.arange(_SLABS + 1) * self.length // _SLABS - origin[0], 0, scene.shape[0])
        centres = np.float32(self.centres).reshape(*self.centres.shape, *(1,) * len(origin))
        sightings = []
        for slab, (start, stop) in enumerate(pairwise(cuts)):
            if start == stop:
                continue
            values = self.features.apply(scene.pixels[:, start:stop])
            distances = np.full(values.shape[1:], np.inf, np.float32)
            for centre in centres:
                np.minimum(distances, np.abs(values - centre).max(axis=0), out=distances)
            if scene.mask is not None:
                np.copyto(distances, 0, where=~scene.mask[start:stop])
            first, *rest = np.unravel_index(distances.argmax(), distances.shape)
            if (distance := float(distances[first, *rest])) > self.least_distance:
                place = np.add((start + first, *rest), origin)
                sightings.append((slab, distance, tuple(place.tolist())))
        return sightings

    @staticmethod
    def spots(sightings: list[Sighting]) -> Array:
        """Return each slab's farthest place, whatever the blocks that were scanned."""
        ranked = sorted(sightings, key=lambda one: (one[0], -one[1], one[2]), reverse=True)
        return np.array(sorted({slab: place for slab, _, place in ranked}.values()), int)
