"""From an image whose data is a CuPy array to scenes. The pixels never leave the card."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import is_cupy
from fuzzyseg.engine.fit import count_distinct
from fuzzyseg.image import masking
from fuzzyseg.image.container import Image
from fuzzyseg.image.remote import RemotePixels, RemoteScene, recast
from fuzzyseg.image.scene import Scene


@dataclass(frozen=True, eq=False)
class CardPixels(RemotePixels):
    """`array` is a CuPy array."""

    def gather(self, points: Sequence[Array]) -> Array:
        index = (np.asarray(along, like=self.array) for along in points)
        return to_host(self.array[:, *index])


@dataclass(frozen=True, eq=False)
class CardScene(RemoteScene):
    """A scene of `CardPixels`. Its mask is an ordinary array."""

    backend = "fuzzyseg.cuda"

    def count_distinct(self, limit: int) -> int:
        if count_distinct(self.sample(), limit) == limit:
            return limit
        return fetched(self).count_distinct(limit)


def as_scenes(image: Image, mask: Any) -> tuple[list[Scene], list[str]]:
    """Do what `image.masking.as_scenes` does. Only masks that exclude something are fetched."""
    scenes, notes = masking.split_scenes(image, mask, None, _outside_fill, _settle)
    return [recast(CardScene, one, pixels=CardPixels(one.pixels)) for one in scenes], notes


def fetched(scene: Scene) -> Scene:
    """Return an ordinary scene, with a copy of any pixels that lie on the card."""
    pixels: Any = scene.pixels
    if not isinstance(pixels, CardPixels):
        return scene
    return recast(Scene, scene, pixels=to_host(pixels.convert(pixels.array)))


def to_host(array: Any) -> Array:
    return np.asarray(array.get() if is_cupy(array) else array)


def _settle(kept: Any) -> Array:
    return np.ones(1, bool) if kept.all() else np.ascontiguousarray(to_host(kept))


@dataclass(frozen=True)
class _Fetched:
    """A CuPy array whose slices come to the host."""

    array: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def __getitem__(self, index: Any) -> Array:
        return to_host(self.array[index])


def _outside_fill(volumes: Any, time_axis: int | None) -> Array | None:
    from fuzzyseg.image.fill import fill_value, joined_to_edges

    def find_fill(volume: Any) -> Array | None:
        value = fill_value(_Fetched(volume))
        if value is None:
            return None
        level = np.asarray(value[:, None, None, None], like=volume)
        return joined_to_edges(np.ascontiguousarray(to_host((volume == level).all(axis=0))))

    return masking.outside_fill(volumes, time_axis, find_fill)
