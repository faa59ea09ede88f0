"""Shading across the channels of an image, for the default method and for `bias=True`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.bias import Field, fit_field
from fuzzyseg.image.features import Features
from fuzzyseg.image.scene import Scene
from fuzzyseg.image.tiles import Tiles

_POINTS_2D, _POINTS_3D = 2500, 16000
_SLAB = 1 << 17
# Dimming the light scales Lab about this point.
_LAB_BLACK = (-16.0, 0.0, 0.0)


@dataclass(frozen=True)
class Shading:
    """For each of the `channels` of some `features`, a field or None, and the value of black."""

    features: Features
    channels: tuple[int, ...]
    fields: tuple[Field | None, ...]
    blacks: tuple[float, ...]

    @classmethod
    def fit(
        cls,
        tiles: Tiles,
        features: Features,
        channels: tuple[int, ...],
        noise: float,
        kinds: tuple[str, ...],
        force: bool,
        is_scan: bool,
    ) -> Shading | None:
        """Fit denoised tiles: one field for the light of a picture, or else one per channel."""
        places = tiles.spots(_POINTS_2D if tiles.shape[0] == 1 else _POINTS_3D)
        positions = tiles.positions(places)

        def fit(signal: Array) -> Field | None:
            return fit_field(signal, positions, noise, kinds, force, is_scan)

        is_lab = features.kind == "lab"
        every_black = _LAB_BLACK if is_lab else -np.multiply(features.offset, features.scale)
        blacks = tuple(float(every_black[j]) for j in channels)
        signals = tiles.flat[:, places] - np.array(blacks)[:, None]
        if is_lab:
            light = fit(signals[0]) if channels[0] == 0 else None
            colour = light if light and light.kind == "gain" else None
            fields = (light, colour, colour)[: len(channels)]
        else:
            fields = tuple(map(fit, signals))
        return cls(features, channels, fields, blacks) if any(fields) else None

    def remove(self, blocks: list[Tiles]) -> None:
        """Correct, in place, blocks that cover the same part of the image."""
        origin, (depth, height, width) = blocks[0].origins[0], blocks[0].shape
        axis = 0 if depth > 1 else 1
        length, step = (depth, height)[axis], max(1, _SLAB // (width * (height, 1)[axis]))

        def run(first: int, last: int) -> None:
            for start in range(first * step, last * step, step):
                part = (slice(None),) * axis + (slice(start, start + step),)
                corner = origin + start * (np.arange(3) == axis)
                shape = blocks[0].values[0][part].shape
                on_grid = cache(partial(Field.on_grid, origin=corner, shape=shape))
                for j, (field, black) in enumerate(zip(self.fields, self.blacks, strict=True)):
                    if field is None:
                        continue
                    for block in blocks:
                        field.remove(block.values[j][part], on_grid(field), black)

        split_range(run, -(-length // step), grain=2)

    def remove_at(self, values: Array, positions: Array) -> None:
        """Correct, in place, (channels, ..., n) values at (3, n) positions."""
        for channel, field, black in zip(values, self.fields, self.blacks, strict=True):
            if field:
                field.remove(channel, field.at(positions), black)

    def corrected(self, scene: Scene, origin: tuple[int, ...]) -> Array:
        """Return a block's pixels without shading, as float32 in their own units."""
        values = self.features.apply(scene.pixels, scene.mask)
        block = Tiles.of_block(values[list(self.channels)], None, origin, scene.spacing)
        self.remove([block])
        values[list(self.channels)] = block.values.reshape(-1, *scene.shape)
        flat = values.reshape(len(values), -1)
        for start in range(0, flat.shape[1], _SLAB):
            part = flat[:, start : start + _SLAB]
            part[:] = self.features.to_input(part.T).T
        if scene.mask is not None:
            np.copyto(values, 0, where=~scene.mask)
        return values

    def maps(self, scene: Scene, origin: tuple[int, ...]) -> dict[str, Callable[[], Array]]:
        """Return the fields and the corrected channels by name, each made when it is called for."""
        corrected = cache(partial(self.corrected, scene, origin))
        count, is_lab = len(scene.pixels), self.features.kind == "lab"
        maps: dict[str, Callable[[], Array]] = {}
        for j, field in zip(self.channels[: 1 if is_lab else count], self.fields, strict=False):
            name = "bias_field" if count == 1 or is_lab else f"bias_field_{j + 1}"
            if field:
                maps[name] = partial(self._field_map, field, j, scene.shape, origin)
        for j in range(count):
            name = "corrected" if count == 1 else f"corrected_{j + 1}"
            maps[name] = partial(lambda j: corrected()[j], j)
        return maps

    def steps(self) -> list[dict[str, Any]]:
        """Return the fields as JSON values."""
        pairs = zip(self.channels, self.fields, strict=True)
        return [{"channel": j + 1, **_as_lists(asdict(field))} for j, field in pairs if field]

    def _field_map(
        self, field: Field, channel: int, shape: tuple[int, ...], origin: tuple[int, ...]
    ) -> Array:
        values = field.on_grid((0, *origin)[-3:], (1, *shape)[-3:]).reshape(shape)
        return values if field.kind == "gain" else values / self.features.scale[channel]


def _as_lists(record: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(value).tolist() for name, value in record.items()}
