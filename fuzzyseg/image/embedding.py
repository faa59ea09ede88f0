"""Features that depend on more than a pixel's own value: texture, deep features and position."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.scene import Scene

_TEXTURE_COMPONENTS = 8
_DEEP_COMPONENTS = 12
# The spread of colour beside that of the deep features, which know objects but not their edges.
_DEEP_COLOUR = 0.5
_RIDGE = 0.02


@dataclass(frozen=True, eq=False)
class Derived(Scene):
    """An image whose channels are features. Those in `sharp` show where its edges are."""

    sharp: range = range(0)


class Described(NamedTuple):
    """What is known about n pixels besides their values. Each part is (rows, n); rows may be 0.

    `noise` shows how the `descriptors` vary within a class, and `places` are from `places_of`.
    """

    descriptors: Array
    noise: Array
    places: Array


@dataclass(frozen=True)
class Embedding:
    """The features [axes · (descriptors − mean), colour · plain features, position · place].

    A part whose weights are empty or 0 is left out.
    """

    mean: tuple[float, ...] = ()
    axes: tuple[tuple[float, ...], ...] = ()
    colour: float = 1.0
    position: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("mean", "position"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        object.__setattr__(self, "axes", tuple(tuple(map(float, axis)) for axis in self.axes))
        object.__setattr__(self, "colour", float(self.colour))
        numbers = np.concatenate([self.mean, *self.axes, [self.colour], self.position])
        if any(len(axis) != len(self.mean) for axis in self.axes) or not np.isfinite(numbers).all():
            raise ValueError("its feature transform is damaged")

    @classmethod
    def fit(cls, kind: str, position: float, plain: Array, sample: Described) -> Embedding:
        """Fit the `features` and `position` options to n pixels, given their plain features too."""
        descriptors = sample.descriptors.astype(np.float64)
        mean = descriptors.mean(axis=1)
        descriptors -= mean[:, None]
        axes, colour = np.empty((0, 0)), 1.0
        if kind == "texture":
            axes, colour = _steadiest_axes(descriptors, sample.noise), 0.0
        elif kind == "deep":
            axes = _principal_axes(descriptors, _DEEP_COMPONENTS)[0]
            axes /= _spread(axes @ descriptors)
            colour = _DEEP_COLOUR / _spread(plain)
        spread = _spread(np.concatenate([axes @ descriptors, colour * plain]))
        weights = (position * spread,) * len(sample.places) if position else ()
        return cls(tuple(mean), tuple(axes), colour, weights)

    def width(self, channels: int) -> int:
        """Return the number of features of an image with that many channels."""
        return len(self.axes) + channels * bool(self.colour) + len(self.position)

    def reduce(self, descriptors: Array) -> Array:
        """Project (d, ...) descriptors on the axes."""
        axes = np.reshape(self.axes, (len(self.axes), len(self.mean)))
        projected = np.tensordot(axes, descriptors, 1)
        return np.asarray((projected.T - axes @ self.mean).T, np.float32)

    def join(self, reduced: Array, plain: Array, places: Array | list[Array]) -> Array:
        """Return all features as float32, from parts that lie on one grid or sample."""
        parts = [*reduced, *(self.colour * plane for plane in plain if self.colour)]
        parts += [weight * place for weight, place in zip(self.position, places, strict=False)]
        return np.array(np.broadcast_arrays(*parts), np.float32)


def places_of(shape: tuple[int, ...], spacing: tuple[float, ...]) -> list[Array]:
    """Return each axis's coordinates, ready to broadcast: centred, with a total variance of 1."""
    extents = np.multiply(shape, spacing)
    sides = extents / np.sqrt(np.sum(extents**2) / 12)
    lines = [((np.arange(n) + 0.5) / n - 0.5) * side for n, side in zip(shape, sides, strict=True)]
    return [line.astype(np.float32) for line in np.ix_(*lines)]


def _spread(values: Array) -> float:
    return float(np.sqrt(values.var(axis=1, dtype=np.float64).sum())) or 1.0


def _principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """Return the main axes of (d, n) values as rows, and the variance along each."""
    variances, vectors = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    return vectors.T[::-1][:count], variances[::-1][:count]


def _steadiest_axes(centred: Array, noise: Array) -> Array:
    """PCA after whitening the noise: the minimum noise fraction transform (Green et al. 1988).

    Each axis is then shrunk by the share of its variance that is noise.
    """
    sizes = np.sqrt(np.mean(np.square(noise, dtype=np.float64), axis=1, keepdims=True))
    sizes[sizes == 0] = np.inf
    scaled = noise / sizes
    covariance = scaled @ scaled.T / scaled.shape[1] + _RIDGE * np.eye(len(noise))
    whiten = np.linalg.inv(np.linalg.cholesky(covariance)) / sizes.T
    axes, variances = _principal_axes(whiten @ centred, _TEXTURE_COMPONENTS)
    signal = np.maximum(1 - 1 / np.maximum(variances, 1), 0.01)
    return np.asarray(signal[:, None] * axes @ whiten)
