"""What is done to an image before it has classes: impulses, noise and shading are removed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.auto.backdrop import find_backdrop, without_backdrop
from fuzzyseg.auto.separation import has_modes
from fuzzyseg.auto.shading import Shading
from fuzzyseg.image import denoise
from fuzzyseg.image.features import Features
from fuzzyseg.image.noise import (
    Noise,
    cut_patches,
    has_structure,
    measure_impulses,
    measure_noise,
    quantiles,
)
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.tiles import Tiles, cut_tiles
from fuzzyseg.settings import Settings

_TILES_2D, _TILES_3D = 1024, 400
_MOST_LEVELS = 3
# Smoothing stops once the image's contrast is this many times the noise that is left.
_ENOUGH_CONTRAST = 16
_FEWEST_PIXELS = 256
_FAINTEST_CHANNEL = 1e-3


@dataclass(frozen=True)
class Restoration:
    """The cleaning chosen for one image, in the units of its `features`.

    Attributes
    ----------
    impulses, tolerances
        The share of impulses, and how far a sound pixel strays in each channel of the input.
    channels, means
        The channels that show anything, and the mean of every channel.
    backdrop
        The value of the black around a cut-out subject, if the measurements leave that out.
    levels
        How many levels of smoothing to apply.
    is_blank
        Whether the sample held nothing but white noise.
    strength
        A factor on how much smoothing and voting do.
    """

    features: Features
    impulses: float = 0.0
    tolerances: tuple[float, ...] = ()
    channels: tuple[int, ...] = ()
    means: tuple[float, ...] = ()
    backdrop: float | None = None
    noise: Noise = Noise()  # noqa: RUF009 (frozen)
    levels: int = 0
    shading: Shading | None = None
    is_blank: bool = False
    strength: float = 1.0

    @property
    def reach(self) -> int:
        """How many pixels away a value can matter."""
        return denoise.impulse_rule(self.impulses)[1] + denoise.smoothing_reach(self.levels)

    @property
    def tolerated(self) -> Noise:
        """The noise that smoothing is set for."""
        return self.noise.times(self.strength)

    def apply(self, scene: Scene, origin: tuple[int, ...]) -> tuple[Tiles, Tiles]:
        """Return a block's `channels` without shading, and also without impulses and noise."""
        raw = self.block(scene, origin)
        return self.finish(scene, origin, raw, self.smoothed(raw))

    def block(self, scene: Scene, origin: tuple[int, ...]) -> Tiles:
        """Return the features of a block's `channels`, with impulses repaired."""
        tiles = self.prepare(scene.pixels[..., None], scene.mask, np.array([origin]), scene.spacing)
        return _only(tiles, self.channels)

    def smoothed(self, tiles: Tiles) -> Tiles:
        scratch = np.empty_like(tiles.values) if self.levels else None
        for level in range(self.levels):
            tiles = denoise.smooth(tiles, self.tolerated, level, scratch)
        return tiles

    def finish(
        self, scene: Scene, origin: tuple[int, ...], raw: Tiles, smooth: Tiles
    ) -> tuple[Tiles, Tiles]:
        """Do the rest of `apply`, in place, on a block that is already smoothed."""
        if self.impulses:
            raw = replace(self, impulses=0.0).block(scene, origin)
        if self.shading:
            self.shading.remove([raw] if raw is smooth else [raw, smooth])
        return raw, smooth

    def prepare(
        self, pixels: Array, mask: Array | None, origins: Array, spacing: tuple[float, ...]
    ) -> Tiles:
        """Return the features of (channels, *spatial, tiles) pixels, with impulses repaired."""
        if self.impulses:
            tiles = Tiles.of_pixels(pixels, mask, origins, spacing)
            tiles = denoise.repair_impulses(tiles, self.impulses, self.tolerances)
            pixels = tiles.values.reshape(pixels.shape)
        return Tiles.of_stack(self.features.apply(pixels), mask, origins, spacing)

    def widen(self, values: Array) -> Array:
        """Return (channels, n) values from those of the channels that show anything."""
        wide = np.repeat(np.array(self.means, values.dtype)[:, None], values.shape[1], axis=1)
        wide[list(self.channels)] = values
        return wide

    def steps(self) -> dict[str, Any]:
        """Return the choices as JSON values, with the noise in the input's units, or Lab's."""
        scale = self.features.scale[self.channels[0]]
        return {
            "channels": [j + 1 for j in self.channels],
            "backdrop": self.backdrop is not None,
            "noise": self.noise.sigma / scale,
            "noise_grain": round(self.noise.grain, 2),
            "noise_grows": self.noise.growth is not None,
            "impulses": round(self.impulses, 4),
            "smoothing": self.levels,
            "bias": self.shading.steps() if self.shading else False,
        }


def choose_restoration(
    scene: Scene,
    features: Features,
    settings: Settings,
    also: Array | None = None,
    channels: tuple[int, ...] = (),
) -> tuple[Restoration, Tiles, Tiles]:
    """Measure a sample of tiles. Return the choice, and the tiles before and after smoothing."""
    pixels, mask, origins = cut_tiles(
        scene, _TILES_2D if len(scene.shape) == 2 else _TILES_3D, also
    )
    bias, strength = settings.bias, 1.0 if settings.alpha == "auto" else settings.alpha
    chosen = Restoration(features, strength=strength)
    if strength:
        chosen = _with_impulses(chosen, Tiles.of_pixels(pixels, mask, origins, scene.spacing))
    raw = chosen.prepare(pixels, mask, origins, scene.spacing)
    chosen = _with_channels(chosen, raw)
    chosen = replace(chosen, channels=channels or chosen.channels)
    raw = _only(raw, chosen.channels)
    # With two classes, or given centres, the subject has no classes of its own to find.
    may_set_aside = settings.n_classes != 2 and isinstance(settings.init, str)
    if may_set_aside and (black := find_backdrop(raw, features)) is not None:
        chosen, raw = replace(chosen, backdrop=black), without_backdrop(raw, black)
    smooth, sample = raw, raw.spots(4096)
    chosen = _with_noise(chosen, raw, sample)
    least = settings.radius.bit_length()
    while strength and _wants_smoothing(chosen, smooth, sample, least):
        smooth = denoise.smooth(smooth, chosen.tolerated, chosen.levels)
        chosen = replace(chosen, levels=chosen.levels + 1)
    if bias is True or (bias == "auto" and not scene.is_calibrated and not chosen.is_blank):
        is_cut_out = chosen.backdrop is not None
        is_scan = is_cut_out or scene.mask is not None or smooth.shape[0] > 1
        kinds = ("gain",) if is_cut_out else ("gain", "offset")  # Black must stay black.
        sigma, force = chosen.noise.sigma, bias is True
        shading = Shading.fit(smooth, features, chosen.channels, sigma, kinds, force, is_scan)
        chosen = replace(chosen, shading=shading)
    return chosen, raw, smooth


def _only(tiles: Tiles, channels: tuple[int, ...]) -> Tiles:
    if len(channels) == len(tiles.values):
        return tiles
    return tiles.with_values(tiles.values[list(channels)])


def _with_impulses(chosen: Restoration, tiles: Tiles) -> Restoration:
    shares, tolerances = zip(*map(measure_impulses, cut_patches(tiles)), strict=True)
    # Where so many pixels stand alone and none agree, there is no image under them.
    is_chaos = max(shares) > 0.3 and not has_structure(tiles).any()
    return chosen if is_chaos else replace(chosen, impulses=max(shares), tolerances=tolerances)


def _with_channels(chosen: Restoration, tiles: Tiles) -> Restoration:
    """Set aside channels that are constant or only noise, if any other shows something."""
    values = tiles.flat[:, tiles.spots(4096)].astype(np.float64)
    spread = values.std(axis=1)
    varies = spread >= _FAINTEST_CHANNEL * spread.max()
    shows = varies & has_structure(tiles)
    channels = np.flatnonzero(shows if shows.any() else varies)
    is_blank = not shows.any() and values.shape[1] >= _FEWEST_PIXELS
    means = tuple(values.mean(axis=1).tolist())
    return replace(chosen, channels=tuple(channels.tolist()), means=means, is_blank=is_blank)


def _with_noise(chosen: Restoration, tiles: Tiles, sample: Array) -> Restoration:
    values = tiles.flat[:, sample]
    if chosen.is_blank and any(map(has_modes, values)):
        # Distinct levels in no spatial order are classes, and neighbours say nothing about them.
        return replace(chosen, is_blank=False)
    if chosen.is_blank:
        return replace(chosen, noise=Noise(math.sqrt(values.var(axis=1, dtype=float).mean())))
    if len(sample) < _FEWEST_PIXELS:
        return chosen
    noises = [measure_noise(patches) for patches in cut_patches(tiles)]
    if len(noises) == 1:
        return replace(chosen, noise=noises[0])
    # Distances add up over the channels, while an edge may show in only one of them.
    variances = np.square([noise.sigma for noise in noises])
    sigma = math.sqrt(variances.sum() / math.sqrt(len(noises)))
    return replace(chosen, noise=Noise(sigma, noises[int(variances.argmax())].grain))


def _wants_smoothing(chosen: Restoration, tiles: Tiles, sample: Array, least: int) -> bool:
    noise, level = chosen.noise, chosen.levels
    if level < least:
        return noise.sigma > 0 or noise.growth is not None
    values = tiles.flat[:, sample]
    share_left = denoise.noise_left(noise.grain, tiles.spacing, level)
    left = noise.at(values[0]).mean() * share_left
    contrast = math.sqrt(values.var(axis=1, dtype=float).sum())
    if level >= _MOST_LEVELS or contrast > _ENOUGH_CONTRAST * left:
        return False
    # A wider level helps only if most of the image is flat over its reach.
    lag, axes = 2 ** (level + 1), tiles.fine_axes()
    step = lag * tiles.strides[axes[0]]
    places = tiles.spots(2048, after=lag * (np.arange(3) == axes[0]))
    steps = np.abs(tiles.flat[:, places + step] - tiles.flat[:, places]).max(axis=0)
    steps = steps[np.isfinite(steps)]
    # While most of the noise is left, edges hardly stop the smoothing, so it must be flatter.
    limit = np.interp(share_left, (0.55, 0.75), (2.0, 1.4))
    return len(steps) > 0 and bool(quantiles(steps, 0.5)[0] < limit * left)
