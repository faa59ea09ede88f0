"""Scenes whose pixels lie elsewhere: in chunks on disk, or on a graphics card.

A method measures such a scene with its ordinary code, as long as it reads pixels only at chosen
points. That is why every back end comes to the same decisions.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.scene import Scene

Kind = TypeVar("Kind")


def recast(kind: type[Kind], value: Any, **changes: Any) -> Kind:
    """Do `dataclasses.replace`, but return a subclass or base class with the same fields."""
    return kind(**{field.name: getattr(value, field.name) for field in fields(value)} | changes)


@dataclass(frozen=True, eq=False)
class RemotePixels(ABC):
    """Stands in for a (channels, *spatial) array that is read as `pixels[:, *points]`.

    `conversions` are maps of each pixel on its own, applied in turn to whatever is read.
    """

    array: Any
    conversions: tuple[Callable[[Array], Array], ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.convert(np.zeros((len(self), 1), self.array.dtype)).dtype

    @property
    def convert(self) -> Callable[[Array], Array]:
        return _Chain(self.conversions)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: tuple[Any, ...]) -> Array:
        channels, *points = index
        points = list(np.broadcast_arrays(*points))
        values = self.convert(self.gather([along.ravel() for along in points]))
        return np.asarray(values.reshape(len(self), *points[0].shape)[channels])

    def cropped(self, box: tuple[slice, ...]) -> RemotePixels:
        return replace(self, array=self.array[:, *box])

    def tiles(self, mask: Any, origins: Array, shape: Sequence[int]) -> tuple[Array, Array | None]:
        """Return the pixels and the mask in equal boxes at `origins`, with the box's axis last."""
        steps = np.indices(shape, sparse=True)
        points = [step[..., None] + start for step, start in zip(steps, origins.T, strict=True)]
        return self[:, *points], None if mask is None else mask[*points]

    @abstractmethod
    def gather(self, points: Sequence[Array]) -> Array:
        """Return the stored values at flat points, as (channels, n) in this process's memory."""


@dataclass(frozen=True, eq=False)
class RemoteScene(Scene):
    """A scene of `RemotePixels`."""

    pixels: Any
    mask: Any = None

    def cropped(self, box: tuple[slice, ...] | None = None) -> Scene:
        box, mask = box or self.bounds(), self.mask
        if mask is not None:
            is_plain = isinstance(mask, np.ndarray)
            mask = np.ascontiguousarray(mask[box]) if is_plain else mask.cropped(box)
        return replace(self, pixels=self.pixels.cropped(box), mask=mask)

    def mapped(self, function: Callable[[Array], Array]) -> Scene:
        conversions = (*self.pixels.conversions, function)
        return replace(self, pixels=replace(self.pixels, conversions=conversions))


@dataclass(frozen=True)
class _Chain:
    functions: tuple[Callable[[Array], Array], ...]

    def __call__(self, pixels: Array) -> Array:
        for function in self.functions:
            pixels = function(pixels)
        return pixels
