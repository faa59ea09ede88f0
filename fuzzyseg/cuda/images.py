"""Features and neighbourhoods on the card, a thread per pixel.

Grids are (channels, z, y, x) device arrays, with a z of 1 for a 2-D image.
"""

# Numba's annotations give `cuda.grid` an argument that callers do not pass.
# mypy: disable-error-code="call-arg"

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import cuda

from fuzzyseg.arrays import Array
from fuzzyseg.cuda import card
from fuzzyseg.cuda.intake import CardPixels
from fuzzyseg.cuda.rules import on_card
from fuzzyseg.image import colour, neighbours
from fuzzyseg.image.features import LARGEST, Features
from fuzzyseg.image.neighbours import as_volume
from fuzzyseg.image.scene import Scene

lab_of, neighbour_mean_terms = on_card(colour.lab_of), on_card(neighbours.neighbour_mean_terms)
# sRGB's curve is read from a table over this range, which has room for overshoot.
_DARKEST, _LIGHTEST, _STEPS = -0.5, 1.5, 1 << 16


def pixels_on_card(scene: Scene) -> Any:
    """Return the scene's pixels as a grid: a view of a CuPy array, and otherwise a copy."""
    pixels: Any = scene.pixels
    if isinstance(pixels, CardPixels):
        return cuda.as_cuda_array(as_volume(pixels.convert(pixels.array), len(scene.shape)))
    shape = (len(pixels), *(1, *scene.shape)[-3:])
    return cuda.to_device(np.ascontiguousarray(pixels).reshape(shape))


def mask_on_card(mask: Array | None) -> tuple[Any, bool]:
    """Return the mask as kernels take it: (z, y, x) booleans, and whether to read them."""
    inside = np.ones((1, 1, 1), bool) if mask is None else mask.reshape((1, *mask.shape)[-3:])
    return cuda.to_device(inside), mask is not None


def features_of(pixels: Any, features: Features) -> Any:
    """Return the features of a grid. Where a pixel is not finite they may be anything."""
    out, length = cuda.device_array(pixels.shape, np.float32), math.prod(pixels.shape[1:])
    if features.kind == "lab":
        curve = cuda.to_device(colour.linear(np.linspace(_DARKEST, _LIGHTEST, _STEPS + 1)))
        card.launch(to_lab, length, pixels, float(features.white or 1), curve, out)
    else:
        offset, scale = (cuda.to_device(np.array(a)) for a in (features.offset, features.scale))
        card.launch(to_scaled, length, pixels, offset, scale, out)
    return out


def blend(values: Any, mask: Array | None, reach: Sequence[int], alpha: float) -> tuple[Any, Any]:
    """Return what `image.neighbours.blend` does, within the mask."""
    blended = cuda.device_array(values.shape, np.float32)
    offsets = cuda.device_array(values.shape[1:], np.float32)
    inside, is_masked = mask_on_card(mask)
    radii, alpha = tuple(map(int, (0, *reach)[-3:])), float(alpha)
    card.launch(
        blend_pixels, offsets.size, values, inside, is_masked, *radii, alpha, blended, offsets
    )
    return blended, offsets


@cuda.jit(device=True)
def place_of(at: int, height: int, width: int) -> tuple[int, int, int]:
    line = at // width
    return line // height, line % height, at - line * width


@cuda.jit
def to_scaled(pixels: Array, offset: Array, scale: Array, out: Array) -> None:
    channels, depth, height, width = out.shape
    for at in range(cuda.grid(1), depth * height * width, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        for j in range(channels):
            value = (np.float64(pixels[j, z, y, x]) - offset[j]) * scale[j]
            out[j, z, y, x] = min(max(value, -LARGEST), LARGEST)


@cuda.jit(device=True)
def light_of(value: float, white: float, curve: Array) -> np.float32:
    place = (np.float64(value) / white - _DARKEST) * (_STEPS / (_LIGHTEST - _DARKEST))
    step = int(min(place, _STEPS - 1.0)) if place > 0 else 0
    return np.float32(curve[step] + (place - step) * (curve[step + 1] - curve[step]))


@cuda.jit
def to_lab(rgb: Array, white: float, curve: Array, out: Array) -> None:
    _, depth, height, width = out.shape
    for at in range(cuda.grid(1), depth * height * width, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        lab = lab_of(
            light_of(rgb[0, z, y, x], white, curve),
            light_of(rgb[1, z, y, x], white, curve),
            light_of(rgb[2, z, y, x], white, curve),
        )
        for j in range(3):
            out[j, z, y, x] = lab[j]


@cuda.jit
def blend_pixels(
    values: Array,
    inside: Array,
    is_masked: bool,
    rz: int,
    ry: int,
    rx: int,
    alpha: float,
    blended: Array,
    offsets: Array,
) -> None:
    channels, depth, height, width = values.shape
    for at in range(cuda.grid(1), depth * height * width, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        if is_masked and not inside[z, y, x]:
            continue
        constant = 0.0
        for j in range(channels):
            total = squares = count = 0.0
            for zz in range(max(z - rz, 0), min(z + rz + 1, depth)):
                for yy in range(max(y - ry, 0), min(y + ry + 1, height)):
                    for xx in range(max(x - rx, 0), min(x + rx + 1, width)):
                        if not is_masked or inside[zz, yy, xx]:
                            value = np.float64(values[j, zz, yy, xx])
                            total += value
                            squares += value * value
                            count += 1
            own = np.float64(values[j, z, y, x])
            blended[j, z, y, x], part = neighbour_mean_terms(own, total, squares, count, alpha, 1.0)
            constant += part
        offsets[z, y, x] = constant
