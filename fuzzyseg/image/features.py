"""From pixel values to the numbers that are clustered, and back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import split_range
from fuzzyseg.errors import InputError
from fuzzyseg.image import colour
from fuzzyseg.image.embedding import Embedding
from fuzzyseg.image.noise import estimate_noise
from fuzzyseg.image.scene import Scene

_STRIP = 1 << 16
# Features are clipped here so that squares of no-data values such as −3e38 stay finite.
LARGEST = 2.0**40
# A noise-free channel counts as having this share of its spread as noise.
_LEAST_NOISE = 0.01


@dataclass(frozen=True)
class Features:
    """A map of each pixel on its own: Lab, or (x − offset) · scale per channel.

    `kind` is "lab", "raw" (one scale for all channels), "standardized" (unit variance) or
    "noise" (unit noise). `white` is full scale if the channels are red, green and blue.

    An `embedding` adds to this map what the pixel's surroundings and place say. It is applied by
    `methods.embedded`, which hands the result to a method as the channels of a new image.
    """

    kind: str
    offset: tuple[float, ...]
    scale: tuple[float, ...]
    white: float | None = None
    embedding: Embedding | None = None

    def __post_init__(self) -> None:
        if self.embedding is not None and not isinstance(self.embedding, Embedding):
            object.__setattr__(self, "embedding", Embedding(**self.embedding))  # From a model file.
        for name in ("offset", "scale"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))

    @classmethod
    def fit(cls, scene: Scene, kind: str) -> Features:
        """Resolve the `features` option for a scene."""
        kind = resolve_kind(scene, kind)
        noise = estimate_noise(scene.pixels, scene.mask) if kind == "noise" else None
        return cls.from_sample(kind, scene.sample(), noise, scene.white)

    @classmethod
    def from_sample(
        cls, kind: str, sample: Array, noise: Array | None, white: float | None
    ) -> Features:
        """Fit a resolved kind to (channels, n) pixel values."""
        if kind == "lab":
            return cls(kind, (0.0,) * 3, (1.0,) * 3, white or 1.0)
        # An offset that occurs and a power-of-two scale keep integer data exact.
        offset = np.sort(sample, axis=1)[:, sample.shape[1] // 2]
        if kind == "raw":
            gaps = np.abs(sample - offset[:, None]).max(axis=0)
            typical = np.median(gaps[gaps > 0]) if gaps.any() else np.abs(offset).max()
            spread = np.full(len(sample), 2.0 ** np.frexp(typical)[1])
        elif kind == "standardized" or noise is None:
            spread = sample.std(axis=1)
        else:
            spread = np.maximum(noise, _LEAST_NOISE * sample.std(axis=1))
        scale = 1 / np.where(spread > 0, spread, spread.max() or 1)
        return cls(kind, tuple(offset.tolist()), tuple(scale.tolist()), white)

    @property
    def unit(self) -> float:
        """The size of one step in the features, in the units in which the objective is reported."""
        is_plain = self.embedding is None or not self.embedding.axes
        return 1 / self.scale[0] if self.kind == "raw" and is_plain else 1.0

    @property
    def width(self) -> int:
        """The number of features that are clustered."""
        return self.embedding.width(len(self.scale)) if self.embedding else len(self.scale)

    def apply(self, pixels: Array, mask: Array | None = None) -> Array:
        """Return C-ordered float32 features of (channels, ...) pixels, 0 outside the mask."""
        out = np.empty(pixels.shape, np.float32)
        length = pixels.shape[1]
        step = max(1, _STRIP * length // max(pixels[0].size, 1))

        def convert(first: int, last: int) -> None:
            for start in range(first * step, last * step, step):
                strip = slice(start, start + step)
                with np.errstate(invalid="ignore", over="ignore"):
                    self._convert(pixels[:, strip], out[:, strip])
                if mask is not None:
                    np.copyto(out[:, strip], 0, where=~mask[strip])

        split_range(convert, -(-length // step), grain=4)
        return out

    def to_input(self, centres: Array) -> Array:
        """Return (c, channels) centres in the input's units."""
        if self.kind == "lab":
            return colour.lab_to_rgb(centres.T, self.white or 1.0).T
        return np.asarray(centres / self.scale + self.offset)

    def order(self, centres: Array) -> Array:
        """Return the indices that sort centres from dark to bright."""
        if self.kind == "lab":
            return np.argsort(centres[:, 0], kind="stable")
        weights = colour.LUMA if self.white else 1
        return np.argsort((self.to_input(centres) * weights).sum(axis=1), kind="stable")

    def _convert(self, pixels: Array, out: Array) -> None:
        if self.kind == "lab":
            colour.rgb_to_lab(pixels.reshape(3, -1), self.white or 1.0, out.reshape(3, -1))
            return
        exact = np.result_type(pixels.dtype, np.float32)
        for channel, plane, offset, scale in zip(pixels, out, self.offset, self.scale, strict=True):
            centred = np.subtract(channel, offset, dtype=exact)
            np.multiply(centred, scale, out=plane, casting="same_kind")
        if pixels.dtype.itemsize > 2:
            np.clip(out, -LARGEST, LARGEST, out=out)


def resolve_kind(scene: Scene, kind: str) -> str:
    """Return the map of each pixel that the `features` option means for a scene."""
    channels = len(scene.pixels)
    if kind == "lab" and not scene.white:
        raise InputError(
            "features='lab' needs red, green and blue as uint8, uint16 or floats from 0 to 1, "
            f"not {channels} channel(s) of {scene.pixels.dtype}; use 'auto'"
        )
    if kind not in ("auto", "texture", "deep"):
        return kind
    if channels == 1:
        return "raw"
    # One stain beside two empty channels is a measurement, which Lab would bend.
    is_stain = (
        kind == "auto" and scene.white and np.count_nonzero(np.ptp(scene.sample(), axis=1)) == 1
    )
    return "lab" if scene.white and not is_stain else "noise"
